apiVersion: v1
kind: Pod
metadata:
  {{- include "framefuse.metadata" (list . (dict "name" "selftest" "component" "selftest")) | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  {{- include "framefuse.pod" . | nindent 2 }}
  serviceAccountName: {{ include "framefuse.name" . }}
  automountServiceAccountToken: false
  restartPolicy: Never
  containers:
    - {{- include "framefuse.container" . | nindent 6 }}
      args:
        - selftest
        - --server={{ include "framefuse.name" . }}-gateway:50051
        {{- include "framefuse.tlsArguments" . | nindent 8 }}
      env:
        - name: FRAMEFUSE_TOKEN
          valueFrom:
            secretKeyRef: {name: {{ include "framefuse.tokens" . }}, key: manage}
      resources:
        requests: {cpu: 100m, memory: 256Mi}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
        {{- if .Values.tls.existingSecret }}
        - {name: tls, mountPath: /etc/framefuse/tls, readOnly: true}
        {{- end }}
  volumes:
    - {name: scratch, emptyDir: {}}
    {{- with .Values.tls.existingSecret }}
    - {name: tls, secret: {secretName: {{ quote . }}}}
    {{- end }}
