image:
  # Build it with `make image`, and push it to a registry of your own.
  repository: opencl-exporter
  # The chart's appVersion when empty. Quote one that looks like a number, or use --set-string.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# How the pod reaches the devices: nvidia, amd, intel, or none (a CPU runtime, or volumes of your own).
# None of them requests a GPU, so every GPU stays free for jobs. Install one release for each vendor.
vendor: nvidia

nvidia:
  # Empty where NVIDIA's runtime is the nodes' default.
  runtimeClassName: nvidia
  # NVIDIA's driver lists only the processes that its caller can see. Without this, a job that
  # holds a GPU but is idle at that moment goes unnoticed, and a probe runs beside it.
  hostPID: true
  # Leave a node while the GPU Operator changes its driver or MIG layout, and return when the driver works.
  # It needs the operator 26.7 or later. An older one does not label the nodes, and no pod would run.
  followOperator: false
  # Where the GPU Operator has cdi.nriPluginEnabled, and so no runtime class.
  nri: false

amd:
  # Leave a node while AMD's GPU Operator changes its driver or partitions, and return afterwards.
  # The pod then no longer tolerates every taint, so name your nodes' own taints in `tolerations`.
  followOperator: false

# Needed for amd and intel: the ids of the groups that own the device files, on any node.
# Find them with: stat -c %g /dev/kfd /dev/dri/*
deviceGroups: []

# The exporter's flags, as in `probe.interval: 30m` or `devices.expect: [gpu=8]`.
# They become variables, so commands run with `kubectl exec` see them too.
settings: {}

# More variables, in the form of a container's `env`.
env: []

port: 10146

webConfig:
  # A Secret with a key web.yml, for TLS and logins. Its other keys lie beside that file.
  secretName: ""

state:
  # The node's folder for the inventory. When empty: /var/lib/opencl-exporter-pods/NAME, with the DaemonSet's name.
  hostPath: ""

# A probe takes half of what is left under the limit, 512 MiB at most, and a driver's compiler up to 300 MB.
# Under a lower limit it shrinks, and may then measure a cache. A CPU limit would distort its readings.
resources:
  requests:
    cpu: 10m
    memory: 128Mi
  limits:
    memory: 1536Mi

# Choose the nodes that have this vendor's devices. On any other, the exporter alerts that OpenCL does not work.
nodeSelector: {}
affinity: {}
# GPU nodes are often tainted, and a faulty one more so. That is when it should be watched.
# Under amd.followOperator only the entries with a key count.
tolerations:
  - operator: Exists
priorityClassName: ""

updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 10%

# Added to the pod's. Nodes that enforce SELinux need `seLinuxOptions: {type: spc_t}` to write the inventory.
podSecurityContext: {}

podLabels: {}
podAnnotations: {}
volumes: []
volumeMounts: []

# These need Node Feature Discovery 0.15 or later.
nfd:
  # Label each node feature.node.kubernetes.io/opencl-healthy=true or false.
  enabled: false
  # The node's folder in which nfd-worker looks for feature files.
  featuresPath: /etc/kubernetes/node-feature-discovery/features.d
  # Taint a node whose label is false with feature.node.kubernetes.io/opencl-unhealthy. It needs nfd-master's enableTaints.
  # First let nfd-worker and the driver's pods tolerate it: see docs/kubernetes.md.
  taint:
    enabled: false
    # NoExecute also evicts the running pods.
    effect: NoSchedule

# These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # Applied after the one that makes `instance` the node's name.
  relabelings: []
  # More fields of the endpoint, such as scheme, tlsConfig and basicAuth.
  endpoint: {}

prometheusRule:
  enabled: false
  labels: {}
  # Added to every alert.
  alertLabels: {}
  # Your names for the two severities.
  severities:
    page: page
    ticket: ticket
  # The folder that holds your copy of alerts.md. When empty, the runbook's links name the file that the packages install.
  runbookBaseUrl: ""
  # By an alert's name, as in `OpenCLDeviceMissing: {delay: 15m, labels: {team: gpu}}` or `OpenCLNoRecentProbe: {enabled: false}`.
  alerts: {}

# A ConfigMap for each dashboard, for Grafana's sidecar.
dashboards:
  enabled: false
  # The release's when empty.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
