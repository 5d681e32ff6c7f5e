{{- $schedules := list }}
{{- range $name, $experiment := .Values.experiments }}
{{- if and $experiment.schedule (not $.Values.paused) }}
{{- $schedules = append $schedules (printf "%s/%s" ($experiment.experimentNamespace | default (first $.Values.experimentNamespaces)) $name) }}
{{- end }}
{{- end }}
{{- $config := pick .Values "experimentNamespaces" "targetNamespaces" "faults" "protectedNamespaces" "protectedPrefixes" "paused" "windows" "timeZone" }}
{{- $_ := set $config "confined" (not (empty (include "snapback.confined" .))) }}
{{- $_ = set $config "schedules" $schedules }}
{{- $_ = set $config "injector" (include "snapback.injector" . | fromYaml) -}}
apiVersion: v1
kind: ConfigMap
{{ include "snapback.metadata" (list . "snapback-config" .Release.Namespace) }}
data:
  config.json: |
    {{- toPrettyJson $config | nindent 4 }}
---
# The sweeper keeps its status in an annotation.
apiVersion: v1
kind: ConfigMap
{{ include "snapback.metadata" (list . "snapback-status" .Release.Namespace) }}
