{{- if .Values.rbac.create }}
{{- $self := eq (include "snapback.tlsProvider" .) "self" }}
{{- $webhook := list "webhook" }}
{{- include "snapback.role" (list . "snapback-webhook" "") }}
rules:
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, watch]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
  {{- if $self }}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [snapback-webhook], verbs: [patch]}
  {{- end }}
{{- include "snapback.bind" (dict "root" . "name" "snapback-webhook" "to" $webhook) }}

{{- include "snapback.role" (list . "snapback-webhook" .Release.Namespace) }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [snapback-config, snapback-status], verbs: [list, watch]}
  {{- if $self }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [snapback-webhook-ca], verbs: [get, list, watch, update]}
  # For a CA that was deleted. RBAC cannot limit create to a name.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  {{- end }}
{{- include "snapback.bind" (dict "root" . "name" "snapback-webhook" "local" true "in" (list .Release.Namespace) "to" $webhook) }}

{{- include "snapback.role" (list . "snapback-admission" "") }}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
  {{- if has "NamespaceDeletion" .Values.faults }}
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
  {{- end }}
{{- include "snapback.bind" (dict "root" . "name" "snapback-admission" "in" .Values.experimentNamespaces "to" $webhook) }}

{{- include "snapback.role" (list . "snapback-probe" "") }}
# With no rights to any target, the probe can submit only what admission refuses.
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get]}
{{- include "snapback.bind" (dict "root" . "name" "snapback-probe" "in" .Values.experimentNamespaces "to" (list "probe")) }}
{{- end }}
