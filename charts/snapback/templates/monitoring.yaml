{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: snapback-webhook
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- merge (include "snapback.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: snapback}
  endpoints:
    - {port: metrics, interval: {{ .interval }}}
{{- end }}
{{- end }}
{{- with .Values.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: snapback
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- merge (include "snapback.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: snapback
      rules:
        - alert: SnapbackCleanupStuck
          expr: time() - min(snapback_oldest_pending_cleanup_timestamp_seconds) > {{ int64 .afterSeconds }}
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: A fault has not been undone.
            description: Run kubectl snapback status, or read the log of the last snapback-sweeper Job.
        - alert: SnapbackSweeperStopped
          expr: time() - max(snapback_last_sweep_timestamp_seconds) > {{ int64 .afterSeconds }}
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: Nothing would undo the fault of a killed injector.
            description: Check the CronJob snapback-sweeper in {{ $.Release.Namespace }}, and its pods.
{{- end }}
{{- end }}
