{{- if eq (include "snapback.tlsProvider" .) "self" }}
# The webhook keeps its CA here. Data rendered by the chart, even if empty, would conflict with it.
apiVersion: v1
kind: Secret
{{ include "snapback.metadata" (list . "snapback-webhook-ca" .Release.Namespace) }}
{{- else }}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "snapback.metadata" (list . "snapback-self-signed" .Release.Namespace) }}
spec:
  selfSigned: {}
---
# A lasting CA keeps the bundle valid while a renewed certificate makes its way into the pods.
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "snapback.metadata" (list . "snapback-ca" .Release.Namespace) }}
spec:
  isCA: true
  commonName: snapback-ca
  duration: 87600h0m0s
  renewBefore: 8760h0m0s
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: snapback-self-signed}
  secretName: snapback-ca
  secretTemplate:
    labels: {app.kubernetes.io/part-of: snapback}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "snapback.metadata" (list . "snapback-ca" .Release.Namespace) }}
spec:
  ca: {secretName: snapback-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "snapback.metadata" (list . "snapback-webhook" .Release.Namespace) }}
spec:
  dnsNames: [snapback-webhook.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {name: snapback-ca}
  secretName: snapback-webhook-tls
  secretTemplate:
    labels: {app.kubernetes.io/part-of: snapback}
{{- end }}
