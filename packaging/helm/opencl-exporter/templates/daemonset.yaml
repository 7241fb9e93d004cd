{{- $name := include "opencl-exporter.name" . }}
{{- $variables := include "opencl-exporter.variables" . | fromYaml }}
{{- $privileged := has .Values.vendor (list "amd" "intel") }}
{{- if and $privileged (not .Values.deviceGroups) }}
{{- fail "deviceGroups is empty, so the exporter could not open a device. Give it the ids that `stat -c %g /dev/kfd /dev/dri/*` prints on the nodes, as in --set 'deviceGroups={44,109}'" }}
{{- end }}
{{- if hasKey $variables "OPENCL_EXPORTER_WEB_LISTEN_ADDRESS" }}
{{- fail "set `port` in place of the setting web.listen-address, so that the probes and the PodMonitor follow it" }}
{{- end }}
{{- if hasKey $variables "OPENCL_EXPORTER_WEB_CONFIG_FILE" }}
{{- fail "set `webConfig.secretName` in place of the setting web.config.file, so that the probes need no login" }}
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
        {{- include "opencl-exporter.strings" .Values.podAnnotations | indent 8 }}
    spec:
      {{- if and (eq .Values.vendor "nvidia") .Values.nvidia.runtimeClassName }}
      runtimeClassName: {{ .Values.nvidia.runtimeClassName | quote }}
      {{- end }}
      hostPID: {{ and (eq .Values.vendor "nvidia") .Values.nvidia.hostPID | default false }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector:
        {{- include "opencl-exporter.strings" (merge (dict) (.Values.nodeSelector | default dict) (dict "kubernetes.io/os" "linux")) | indent 8 }}
      affinity: {{ toJson .Values.affinity }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- $security := dict "supplementalGroups" .Values.deviceGroups "seccompProfile" (dict "type" "RuntimeDefault") }}
      securityContext: {{ mergeOverwrite $security (.Values.podSecurityContext | default dict) | toJson }}
      initContainers:
        # The kubelet makes the node's folder for root, and fsGroup does not apply to it.
        - name: own-state
          image: {{ include "opencl-exporter.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [chown, "10146:10146", /var/lib/opencl-exporter]
          resources: {{ toJson .Values.resources }}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/opencl-exporter}
      containers:
        - name: exporter
          image: {{ include "opencl-exporter.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - {name: OPENCL_EXPORTER_WEB_LISTEN_ADDRESS, value: ":{{ .Values.port }}"}
            {{- if .Values.webConfig.secretName }}
            - {name: OPENCL_EXPORTER_WEB_CONFIG_FILE, value: /etc/opencl-exporter/web.yml}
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
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
