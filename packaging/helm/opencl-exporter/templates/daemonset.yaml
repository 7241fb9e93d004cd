{{- $name := include "opencl-exporter.name" . }}
{{- $variables := include "opencl-exporter.variables" . | fromYaml }}
{{- $privileged := has .Values.vendor (list "amd" "intel") }}
{{- $nvidia := ternary .Values.nvidia (dict) (eq .Values.vendor "nvidia") }}
{{- $nfd := .Values.nfd | default dict }}
{{- $features := $nfd.featuresPath | default "/etc/kubernetes/node-feature-discovery/features.d" }}
{{- if and $privileged (not .Values.deviceGroups) }}
{{- fail "deviceGroups is empty, so the exporter could not open a device. Give it the ids that `stat -c %g /dev/kfd /dev/dri/*` prints on the nodes, as in --set 'deviceGroups={44,109}'" }}
{{- end }}
{{- if hasKey $variables "OPENCL_EXPORTER_WEB_LISTEN_ADDRESS" }}
{{- fail "set `port` in place of the setting web.listen-address, so that the probes and the PodMonitor follow it" }}
{{- end }}
{{- if hasKey $variables "OPENCL_EXPORTER_WEB_CONFIG_FILE" }}
{{- fail "set `webConfig.secretName` in place of the setting web.config.file, so that the probes need no login" }}
{{- end }}
{{- if hasKey $variables "OPENCL_EXPORTER_NFD_FEATURE_FILE" }}
{{- fail "set `nfd.enabled` in place of the setting nfd.feature-file, so that the file lies where Node Feature Discovery reads it" }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "opencl-exporter.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "opencl-exporter.selector" . | nindent 6 }}
  updateStrategy: {{- toYaml .Values.updateStrategy | nindent 4 }}
  template:
    metadata:
      labels:
        {{- include "opencl-exporter.labels" . | nindent 8 }}
        {{- include "opencl-exporter.strings" .Values.podLabels | indent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: exporter
        {{- if $nvidia.nri }}
        nvidia.cdi.k8s.io/container.exporter: management.nvidia.com/gpu=all
        {{- end }}
        {{- include "opencl-exporter.strings" .Values.podAnnotations | indent 8 }}
    spec:
      {{- if and $nvidia.runtimeClassName (not $nvidia.nri) }}
      runtimeClassName: {{ $nvidia.runtimeClassName | quote }}
      {{- end }}
      hostPID: {{ $nvidia.hostPID | default false }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      {{- $selector := dict "kubernetes.io/os" "linux" }}
      {{- if $nvidia.followOperator }}
      {{- /* The operator waits only for pods that name this label in nodeSelector, so an affinity would not do. */}}
      {{- $_ := set $selector "nvidia.com/gpu.deploy.client" "true" }}
      {{- end }}
      nodeSelector:
        {{- include "opencl-exporter.strings" (merge (dict) (.Values.nodeSelector | default dict) $selector) | indent 8 }}
      affinity: {{ toJson .Values.affinity }}
      tolerations: {{ include "opencl-exporter.tolerations" . }}
      {{- $security := dict "supplementalGroups" .Values.deviceGroups "seccompProfile" (dict "type" "RuntimeDefault") }}
      securityContext: {{ mergeOverwrite $security (.Values.podSecurityContext | default dict) | toJson }}
      initContainers:
        # The kubelet makes the node's folder for root, and fsGroup does not apply to it.
        - name: own-state
          {{- include "opencl-exporter.init" (dict "root" . "user" 0) | nindent 10 }}
          command: [chown, "10146:10146", /var/lib/opencl-exporter]
          volumeMounts:
            - {name: state, mountPath: /var/lib/opencl-exporter}
        {{- if $nfd.enabled }}
        # features.d is root's, and holds other programs' files. So the exporter gets a hidden folder in it,
        # which Node Feature Discovery passes over, and a link that it follows.
        - name: link-feature-file
          {{- include "opencl-exporter.init" (dict "root" . "user" 0) | nindent 10 }}
          command: [sh, -ec, "cd /run/features.d; chown -h 10146:10146 .{{ $name }}; ln -sfn .{{ $name }}/label {{ $name }}"]
          volumeMounts:
            - {name: features, mountPath: /run/features.d}
        {{- end }}
        {{- if $nvidia.followOperator }}
        # The node's label returns before the new driver works, and a container keeps the libraries of its start.
        - name: wait-for-driver
          {{- include "opencl-exporter.init" (dict "root" . "user" 10146) | nindent 10 }}
          command:
            - sh
            - -c
            - |
              trap 'exit 1' TERM
              until test -e /run/nvidia/validations/toolkit-ready; do
                echo "Waiting until the GPU Operator has validated the driver and the toolkit."
                sleep 5
              done
          volumeMounts:
            - {name: run-nvidia, mountPath: /run/nvidia, readOnly: true}
        {{- end }}
      containers:
        - name: exporter
          image: {{ include "opencl-exporter.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - {name: OPENCL_EXPORTER_WEB_LISTEN_ADDRESS, value: ":{{ .Values.port }}"}
            {{- if .Values.webConfig.secretName }}
            - {name: OPENCL_EXPORTER_WEB_CONFIG_FILE, value: /etc/opencl-exporter/web.yml}
            {{- end }}
            {{- if $nfd.enabled }}
            - {name: OPENCL_EXPORTER_NFD_FEATURE_FILE, value: /run/feature/label}
            {{- end }}
            {{- if eq .Values.vendor "nvidia" }}
            # NVIDIA's runtime then shows every GPU, and the scheduler counts none as taken.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
            {{- end }}
            {{- range $variable, $value := $variables }}
            - {name: {{ $variable }}, value: {{ quote $value }}}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          # Neither fails for a device's or a driver's fault.
          livenessProbe:
            {{- include "opencl-exporter.probe" (dict "root" . "path" "/-/healthy") | nindent 12 }}
            periodSeconds: 30
          readinessProbe:
            {{- include "opencl-exporter.probe" (dict "root" . "path" "/-/ready") | nindent 12 }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            runAsNonRoot: true
            runAsUser: 10146
            runAsGroup: 10146
            readOnlyRootFilesystem: true
            {{- if $privileged }}
            # Any other container may open only the devices that were allocated to it, and so taken from jobs.
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            {{- end }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/opencl-exporter}
            - {name: cache, mountPath: /var/cache/opencl-exporter}
            - {name: tmp, mountPath: /tmp}
            {{- if $privileged }}
            - {name: dri, mountPath: /dev/dri}
            {{- end }}
            {{- if .Values.webConfig.secretName }}
            - {name: web-config, mountPath: /etc/opencl-exporter, readOnly: true}
            {{- end }}
            {{- if $nfd.enabled }}
            - {name: own-feature, mountPath: /run/feature}
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # On the node, so that a new pod still misses a card that went before it came.
        - name: state
          hostPath:
            path: {{ .Values.state.hostPath | default (printf "/var/lib/opencl-exporter-pods/%s" $name) | quote }}
            type: DirectoryOrCreate
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- if $privileged }}
        # Mounted, so that a card that is reset shows again. /dev/kfd comes with the privilege: as a
        # hostPath it would keep the pod from starting, or become a folder, on a node whose driver is down.
        - {name: dri, hostPath: {path: /dev/dri, type: DirectoryOrCreate}}
        {{- end }}
        {{- with .Values.webConfig.secretName }}
        - {name: web-config, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if $nfd.enabled }}
        - {name: features, hostPath: {path: {{ quote $features }}, type: DirectoryOrCreate}}
        - {name: own-feature, hostPath: {path: {{ printf "%s/.%s" $features $name | clean | quote }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- if $nvidia.followOperator }}
        - {name: run-nvidia, hostPath: {path: /run/nvidia, type: DirectoryOrCreate}}
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
