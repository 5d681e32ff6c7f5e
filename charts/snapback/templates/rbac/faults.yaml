{{- if .Values.rbac.create }}
{{- $rules := list }}
{{- $clusterRules := list }}
{{- range include "snapback.faults" . | fromJsonArray }}
{{- $rules = concat $rules (.rules | default list) }}
{{- if or (not $.Values.targetNamespaces) (eq .type "NamespaceDeletion") }}
{{- $clusterRules = concat $clusterRules (.clusterRules | default list) }}
{{- end }}
{{- end }}
{{- $both := list "injector" "sweeper" }}

{{- with $rules }}
{{- include "snapback.role" (list $ "snapback-faults" "") }}
rules:
  {{- range uniq . }}
  - {{ toJson . }}
  {{- end }}
{{- include "snapback.bind" (dict "root" $ "name" "snapback-faults" "in" $.Values.targetNamespaces "to" $both) }}
{{- end }}

{{- with $clusterRules }}
{{- include "snapback.role" (list $ "snapback-cluster-faults" "") }}
rules:
  {{- range uniq . }}
  - {{ toJson . }}
  {{- end }}
{{- include "snapback.bind" (dict "root" $ "name" "snapback-cluster-faults" "to" $both) }}
{{- end }}
{{- end }}
