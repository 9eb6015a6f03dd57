{{- range $unit := include "framefuse.units" . | fromJsonArray }}
{{- $isGateway := eq $unit.component "gateway" }}
---
# Headless: the gateway, Prometheus, and a client that balances its own calls each need every pod's address.
apiVersion: v1
kind: Service
metadata: {{- include "framefuse.metadata" (list $ (merge (dict "name" ($isGateway | ternary "gateways" $unit.name)) $unit)) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "framefuse.labels" (list $ $unit) | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
    - {name: metrics, port: 9464}
{{- if $isGateway }}
---
apiVersion: v1
kind: Service
metadata: {{- include "framefuse.metadata" (list $ $unit) | nindent 2 }}
spec:
  selector: {{- include "framefuse.labels" (list $ $unit) | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
{{- end }}
{{- end }}
