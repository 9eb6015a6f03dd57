{{- if .Values.monitoring.enabled }}
{{- $name := include "framefuse.name" . }}
{{- $labels := merge dict .Values.monitoring.labels (include "framefuse.release" . | fromYaml) }}
{{- $scope := include "framefuse.scope" . }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "framefuse.release" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: 30s
      relabelings:
        - {sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_instance], targetLabel: release}
        - {sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component], targetLabel: component}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "SCOPE" $scope | replace "RUNBOOK" .Values.monitoring.runbookUrl | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  {{ .Release.Namespace }}-{{ $name }}.json: {{ .Files.Get "files/dashboard.json" | replace "SCOPE" $scope | replace "TITLE" (printf "%s/%s" .Release.Namespace $name) | quote }}
{{- end }}
