{{- if include "framefuse.isApart" . }}
{{- $both := list . (dict "name" "migration" "component" "migration") }}
# The one pod needs none: it migrates its catalog when it starts, after the old one has stopped.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "framefuse.metadata" $both | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {{- include "framefuse.labels" $both | nindent 8 }}
    spec:
      {{- include "framefuse.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - {{- include "framefuse.container" . | nindent 10 }}
          args: [catalog, prepare]
          {{- include "framefuse.catalogEnv" . | nindent 10 }}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          volumeMounts: [{name: scratch, mountPath: /tmp}]
      volumes: [{name: scratch, emptyDir: {}}]
{{- end }}
