{{- if has .Release.Namespace .Values.experimentNamespaces }}
{{- fail (printf "experimentNamespaces: %s is the release namespace, where the webhook and the sweeper must run; name another" .Release.Namespace) }}
{{- end }}
{{- if .Values.createExperimentNamespaces }}
{{- range .Values.experimentNamespaces }}
---
apiVersion: v1
kind: Namespace
{{ include "snapback.metadata" (list $ . "") }}
  annotations:
    # It may hold rollback records, and an upgrade that drops it runs no hook.
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
