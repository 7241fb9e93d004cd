{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "opencl-exporter.name" $ }}-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $.Values.dashboards.namespace | default $.Release.Namespace | quote }}
  labels:
    {{- include "opencl-exporter.labels" $ | nindent 4 }}
    {{- include "opencl-exporter.strings" $.Values.dashboards.labels | indent 4 }}
  {{- with $.Values.dashboards.annotations }}
  annotations: {{- include "opencl-exporter.strings" . | indent 4 }}
  {{- end }}
data:
  opencl-{{ base $path }}: {{ $.Files.Get $path | toJson }}
{{- end }}
{{- end }}
