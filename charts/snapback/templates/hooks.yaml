{{/* A hook's Job. One that fails stays, with its log, until the hook is run again. */}}
{{- define "snapback.hookJob" -}}
apiVersion: batch/v1
kind: Job
{{ include "snapback.metadata" (list .root (print "snapback-" .name) .root.Release.Namespace) }}
  annotations:
    helm.sh/hook: {{ .events }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    metadata:
      {{- include "snapback.podMetadata" (list .root .name) | nindent 6 }}
    spec:
      {{- include "snapback.taskPod" . | nindent 6 }}
{{- end -}}

{{- $probe := dict "root" . "name" "probe" "account" "snapback-probe" "args" (list "probe") "resources" .Values.resources -}}
{{ include "snapback.hookJob" (dict "root" . "events" "pre-delete" "name" "uninstall" "account" "snapback-sweeper" "args" (list "uninstall") "resources" .Values.sweeper.resources) }}
{{- if .Values.webhook.replicas }}
---
# --wait returns once the pods are ready, which is before the API server can reach them.
{{ include "snapback.hookJob" (merge (dict "events" "post-install,post-upgrade") $probe) }}
{{- end }}
---
{{- $metadata := include "snapback.podMetadata" (list . "probe") | fromYaml }}
apiVersion: v1
kind: Pod
metadata:
  name: snapback-test
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- toYaml $metadata.labels | nindent 4 }}
  annotations:
    {{- merge (dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation") $metadata.annotations | toYaml | nindent 4 }}
spec:
  {{- include "snapback.taskPod" (merge (dict "args" (list "probe" "--timeout" "20s")) $probe) | nindent 2 }}
