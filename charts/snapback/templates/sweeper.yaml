apiVersion: batch/v1
kind: CronJob
{{ include "snapback.metadata" (list . "snapback-sweeper" .Release.Namespace) }}
spec:
  schedule: {{ quote .Values.sweeper.schedule }}
  concurrencyPolicy: Forbid
  # Also keeps the controller from counting every run that a long outage missed.
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      # The next sweep is the retry, and one that hangs must not hold it up for long.
      backoffLimit: 0
      activeDeadlineSeconds: 900
      template:
        metadata:
          {{- include "snapback.podMetadata" (list . "sweeper") | nindent 10 }}
        spec:
          {{- include "snapback.taskPod" (dict "root" . "name" "sweeper" "account" "snapback-sweeper" "resources" .Values.sweeper.resources
            "args" (.Values.sweeper.dryRun | ternary (list "sweep" "--dry-run") (list "sweep"))) | nindent 10 }}
