# Values for the chart of NVIDIA's GPU Operator, not for the exporter's. Apply them before nfd.taint.enabled.
# They let the operator's Node Feature Discovery taint a node, and keep the pods that mend the node and lift the taint on it.
# Each list replaces the operator's own, so it repeats those defaults. Add the taints of your own nodes too.
# Applying them replaces the operator's pods, which may include the driver's.

# The driver, the toolkit and the validator.
daemonsets:
  tolerations:
    - &gpu {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - &unhealthy {key: feature.node.kubernetes.io/opencl-unhealthy, operator: Exists}

# It must still find a node when a bad driver has closed them all. So must the master below.
operator:
  tolerations:
    - &control-plane {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
    - *unhealthy

# A chart inside the operator's, which `daemonsets` does not reach.
node-feature-discovery:
  master:
    enableTaints: true
    tolerations: [*control-plane, *unhealthy]
  worker:
    tolerations: [*control-plane, *gpu, *unhealthy]
