{{- range list "snapback-webhook" "snapback-sweeper" "snapback-probe" }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "snapback.metadata" (list $ . $.Release.Namespace) }}
{{- end }}
{{- range .Values.experimentNamespaces }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "snapback.metadata" (list $ "snapback-injector" .) }}
{{- end }}
