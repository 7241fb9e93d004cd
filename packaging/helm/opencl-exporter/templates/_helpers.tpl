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

{{- define "opencl-exporter.taint" -}}
feature.node.kubernetes.io/opencl-unhealthy
{{- end -}}

{{/* AMD's operator clears a node with taints, and no toleration can say "all but those". So a pod that follows it names the rest. */}}
{{- define "opencl-exporter.tolerations" -}}
{{- $follows := and (eq .Values.vendor "amd") (.Values.amd).followOperator }}
{{- $tolerations := list }}
{{- range .Values.tolerations }}
{{- if or .key (not $follows) }}
{{- $tolerations = append $tolerations . }}
{{- end }}
{{- end }}
{{- $keys := $follows | empty | ternary (list) (list "amd.com/gpu" "amd-gpu-unhealthy") }}
{{- if or $follows (.Values.nfd).enabled }}
{{- /* Also where another release has the rule, which acts on every node. */}}
{{- $keys = append $keys (include "opencl-exporter.taint" .) }}
{{- end }}
{{- range $keys }}
{{- $tolerations = append $tolerations (dict "key" . "operator" "Exists") }}
{{- end }}
{{- toJson $tolerations }}
{{- end -}}

{{/* What the init containers share. Takes the root and a user id. Root keeps only the right to hand over a folder. */}}
{{- define "opencl-exporter.init" -}}
image: {{ include "opencl-exporter.image" .root | quote }}
imagePullPolicy: {{ .root.Values.image.pullPolicy }}
resources: {{ toJson .root.Values.resources }}
securityContext:
  runAsUser: {{ .user }}
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]{{ if eq .user 0 }}, add: [CHOWN]{{ end }}}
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

{{/* The exporter passes over a variable that it does not know, so a misspelt setting is refused here. */}}
{{- define "opencl-exporter.flags" -}}
collector.capabilities devices.exclude devices.expect enumerate.asleep-interval enumerate.interval enumerate.timeout
log.format log.level nfd.feature-file path.sysfs probe.beside-jobs probe.disable probe.exclude probe.exclusive-mode
probe.interval probe.max-memory probe.timeout state.directory web.config.file web.listen-address web.systemd-socket web.telemetry-path
{{- end -}}

{{/* The settings as NAME: VALUE. */}}
{{- define "opencl-exporter.variables" -}}
{{- include "opencl-exporter.setting" (list "" (.Values.settings | default dict)) }}
{{- end -}}

{{/* Takes a name and its value. `--set settings.probe.interval=1m` nests its keys, and a file need not. */}}
{{- define "opencl-exporter.setting" -}}
{{- $name := first . | trimAll ".-" }}
{{- $value := last . }}
{{- $flags := include "opencl-exporter.flags" . | replace "\n" " " | splitList " " }}
{{- if kindIs "map" $value }}
{{- range $key, $inner := $value }}
{{- include "opencl-exporter.setting" (list (printf "%s.%s" $name $key) $inner) }}
{{- end }}
{{- else if not (has $name $flags) }}
{{- fail (printf "settings: %s is no flag of the exporter. It has: %s" $name (join ", " $flags)) }}
{{- else }}
{{- /* Helm would print a file's large number with an exponent. */}}
OPENCL_EXPORTER_{{ $name | upper | replace "." "_" | replace "-" "_" }}: {{ ternary (toJson $value) (join "," $value) (kindIs "float64" $value) | quote }}
{{- end }}
{{- end -}}
