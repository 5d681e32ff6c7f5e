{{/* Names are fixed, and the programs rely on them: a cluster has one release. */}}

{{/* The labels of an object. No fault may target one that is part of snapback. */}}
{{- define "snapback.labels" -}}
{{- $own := dict
  "app.kubernetes.io/name" "snapback"
  "app.kubernetes.io/part-of" "snapback"
  "app.kubernetes.io/instance" .Release.Name
  "app.kubernetes.io/version" .Chart.AppVersion
  "app.kubernetes.io/managed-by" .Release.Service
  "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_") -}}
{{- toYaml (merge $own .Values.commonLabels) -}}
{{- end -}}

{{/* An object's metadata. Takes the root, a name, and a namespace or "". */}}
{{- define "snapback.metadata" -}}
metadata:
  name: {{ index . 1 | quote }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "snapback.labels" (first .) | nindent 4 }}
{{- end -}}

{{- define "snapback.webhookSelector" -}}
app.kubernetes.io/name: snapback
app.kubernetes.io/component: webhook
{{- end -}}

{{- define "snapback.tlsProvider" -}}
{{- if ne .Values.tls.provider "auto" -}}
{{ .Values.tls.provider }}
{{- else -}}
{{ .Capabilities.APIVersions.Has "cert-manager.io/v1" | ternary "cert-manager" "self" }}
{{- end -}}
{{- end -}}

{{/* The enabled faults, as a JSON list of the entries in files/faults.yaml. */}}
{{- define "snapback.faults" -}}
{{- $enabled := list -}}
{{- range .Files.Get "files/faults.yaml" | fromYamlArray -}}
{{- if has .type $.Values.faults }}{{ $enabled = append $enabled . }}{{ end -}}
{{- end -}}
{{- toJson $enabled -}}
{{- end -}}

{{/*
Not empty when Snapback's rights end at targetNamespaces. A RoleBinding is deleted with its namespace, so
NamespaceDeletion cannot do with those.
*/}}
{{- define "snapback.confined" -}}
{{- if and .Values.targetNamespaces (not (has "NamespaceDeletion" .Values.faults)) }}true{{ end -}}
{{- end -}}
