{{- range $unit := include "framefuse.units" . | fromJsonArray }}
{{- $both := list $ $unit }}
---
apiVersion: apps/v1
{{- if include "framefuse.isApart" $ }}
kind: Deployment
{{- else }}
kind: StatefulSet
{{- end }}
metadata: {{- include "framefuse.metadata" $both | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "framefuse.labels" $both | nindent 6 }}
  template: {{- include "framefuse.template" $both | nindent 4 }}
  {{- if not (include "framefuse.isApart" $) }}
  replicas: 1
  serviceName: {{ include "framefuse.name" $ }}-gateways
  volumeClaimTemplates:
    - metadata: {name: catalog}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote $unit.values.size }}}}
        {{- with $unit.values.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- else }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  {{- if $unit.shard }}
  replicas: {{ $unit.values.replicas }}
  {{- else }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "framefuse.metadata" $both | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "framefuse.name" $ }}-{{ $unit.name }}}
  minReplicas: {{ $unit.values.minReplicas }}
  maxReplicas: {{ $unit.values.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $.Values.targetUtilization }}}
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "framefuse.metadata" $both | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "framefuse.labels" $both | nindent 6 }}
  {{- end }}
{{- end }}
