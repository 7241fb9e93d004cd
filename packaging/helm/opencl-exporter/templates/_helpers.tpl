{{- define "opencl-exporter.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "opencl-exporter.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "opencl-exporter.labels" -}}
{{ include "opencl-exporter.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* `--set` makes numbers and booleans of values that must be text. */}}
{{- define "opencl-exporter.strings" -}}
{{- range $key, $value := . }}
{{ $key }}: {{ $value | toString | quote }}
{{- end }}
{{- end -}}

{{- define "opencl-exporter.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}

{{/* With a web configuration the routes may want TLS and a login, which the kubelet does not have. */}}
{{- define "opencl-exporter.probe" -}}
{{- if .root.Values.webConfig.secretName -}}
tcpSocket: {port: metrics}
{{- else -}}
httpGet: {port: metrics, path: {{ .path }}}
{{- end }}
timeoutSeconds: 10
{{- end -}}

{{/* The settings as NAME: VALUE. `--set settings.probe.interval=1m` nests its keys, and a file need not. */}}
{{- define "opencl-exporter.variables" -}}
{{- range $key, $value := .Values.settings }}
{{- range $rest, $value := ternary $value (dict "" $value) (kindIs "map" $value) }}
OPENCL_EXPORTER_{{ printf "%s.%s" $key $rest | trimSuffix "." | upper | replace "." "_" | replace "-" "_" }}: {{ join "," $value | quote }}
{{- end }}
{{- end }}
{{- end -}}
