{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $here := list (dict "podSelector" dict) }}
{{- $gateway := dict "name" "gateway" "component" "gateway" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "framefuse.name" . }}
  labels: {{- include "framefuse.release" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "framefuse.release" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 50051}]
      from:
        - podSelector:
            matchLabels: {{- include "framefuse.labels" (list . $gateway) | nindent 14 }}
    - ports: [{port: 9464}]
      from: {{ concat $here $policy.scrapers | toJson }}
  {{- with $policy.egress }}
  egress:
    - ports: [{port: 50051}]
      to:
        - podSelector:
            matchLabels: {{- include "framefuse.release" $ | nindent 14 }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "framefuse.metadata" (list . $gateway) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "framefuse.labels" (list . $gateway) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 50051}]
      from: {{ concat $here $policy.clients | toJson }}
{{- end }}
