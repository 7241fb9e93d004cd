{{/* The shipped rules, as the values under prometheusRule tune them. */}}
{{- define "opencl-exporter.rules" -}}
{{- $tuning := .Values.prometheusRule }}
{{- $source := .Files.Get "files/opencl.rules.yml" | required "files/opencl.rules.yml is missing from the chart" }}
{{- with $tuning.runbookBaseUrl }}
{{- $source = replace "file:///usr/share/doc/opencl-exporter" (trimSuffix "/" .) $source }}
{{- end }}
{{- $alerts := $tuning.alerts | default dict }}
{{- $names := list }}
{{- $spec := fromYaml $source }}
{{- range $group := $spec.groups }}
{{- $kept := list }}
{{- range $rule := $group.rules }}
{{- $own := get $alerts ($rule.alert | default "") | default dict }}
{{- if $rule.alert }}
{{- $names = append $names $rule.alert }}
{{- include "opencl-exporter.label-alert" (list $rule $tuning $own) }}
{{- with $own.delay }}
{{- include "opencl-exporter.delay-alert" (list $rule .) }}
{{- end }}
{{- end }}
{{- if dig "enabled" true $own }}
{{- $kept = append $kept $rule }}
{{- end }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- range $name, $_ := $alerts }}
{{- if not (has $name $names) }}
{{- fail (printf "prometheusRule.alerts: %s is no alert. There are: %s" $name (join ", " $names)) }}
{{- end }}
{{- end }}
{{- toYaml $spec }}
{{- end -}}

{{/* Takes an alert, which it changes, the tuning of all alerts, and this one's own. The later one wins. */}}
{{- define "opencl-exporter.label-alert" -}}
{{- $labels := (index . 0).labels }}
{{- $tuning := index . 1 }}
{{- $_ := set $labels "severity" (get ($tuning.severities | default dict) $labels.severity | default $labels.severity) }}
{{- range list $tuning.alertLabels (index . 2).labels }}
{{- range $name, $value := . }}
{{- /* Helm would print a file's large number with an exponent. */}}
{{- $_ := set $labels $name (ternary $value (toJson $value) (kindIs "string" $value)) }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes an alert, which it changes, and a delay. An alert on a problem waits by the problem's age, and any other by `for`. */}}
{{- define "opencl-exporter.delay-alert" -}}
{{- $rule := first . }}
{{- if contains "{problem=" $rule.expr }}
{{- $seconds := 0 }}
{{- range regexFindAll "[0-9]+[dhms]" (last .) -1 }}
{{- $seconds = add $seconds (mul (regexFind "[0-9]+" . | atoi) (get (dict "d" 86400 "h" 3600 "m" 60 "s" 1) (trunc -1 .))) }}
{{- end }}
{{- /* A problem that has ended is 0 for a while, so `>= 0` would never resolve. */}}
{{- $_ := set $rule "expr" (regexReplaceAll ">=? [0-9]+$" $rule.expr (ternary (printf ">= %d" $seconds) "> 0" (gt $seconds 0))) }}
{{- else }}
{{- $_ := set $rule "for" (last .) }}
{{- end }}
{{- end -}}
