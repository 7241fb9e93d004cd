{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "opencl-exporter.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "opencl-exporter.labels" . | nindent 4 }}
    {{- include "opencl-exporter.strings" .Values.podMonitor.labels | indent 4 }}
spec:
  selector:
    matchLabels: {{- include "opencl-exporter.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      path: {{ get (include "opencl-exporter.variables" . | fromYaml) "OPENCL_EXPORTER_WEB_TELEMETRY_PATH" | default "/metrics" | quote }}
      interval: {{ .Values.podMonitor.interval | quote }}
      relabelings:
        # The rules know a host by `job` and `instance`. A pod's address would change with each pod.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        {{- range .Values.podMonitor.relabelings }}
        - {{ toJson . }}
        {{- end }}
      {{- with .Values.podMonitor.endpoint }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
