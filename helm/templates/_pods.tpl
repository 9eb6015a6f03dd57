{{/* What every pod's spec has: the restricted level of Pod Security. */}}
{{- define "framefuse.pod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
# They would set FRAMEFUSE_ variables for a release of that name.
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "framefuse.container" -}}
name: framefuse
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Ends in the list `env`, which the caller may go on with. */}}
{{- define "framefuse.catalogEnv" -}}
{{- with .Values.bucket.existingSecret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
env:
  {{- if include "framefuse.isApart" . }}
  - name: FRAMEFUSE_CATALOG
    valueFrom:
      secretKeyRef: {name: {{ quote .Values.database.existingSecret }}, key: url}
  - {name: FRAMEFUSE_FILES, value: {{ quote .Values.bucket.url }}}
  {{- else }}
  - {name: FRAMEFUSE_CATALOG, value: /var/lib/framefuse/catalog}
  {{- end }}
  {{- with .Values.preset }}
  - {name: FRAMEFUSE_PRESET, value: {{ quote . }}}
  {{- end }}
  {{- range $name, $value := .Values.env }}
  - {name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
  {{- end }}
{{- end }}

{{- define "framefuse.tlsArguments" -}}
{{- if .Values.tls.existingSecret }}
- --tls-certificate=/etc/framefuse/tls/tls.crt
- --tls-key=/etc/framefuse/tls/tls.key
- --tls-authority=/etc/framefuse/tls/ca.crt
{{- else if .Values.tls.mutual }}
{{- fail "tls.mutual needs tls.existingSecret" }}
{{- end }}
{{- end }}

{{/* A service's pod. It takes a list of the chart's context and a unit. */}}
{{- define "framefuse.template" -}}
{{- $unit := last . }}
{{- with first . }}
{{- $name := include "framefuse.name" . }}
{{- $isApart := include "framefuse.isApart" . }}
{{- $isGateway := eq $unit.component "gateway" }}
{{- $discovers := and $isGateway (not (empty $isApart)) }}
metadata:
  labels: {{- include "framefuse.labels" (list . $unit) | nindent 4 }}
spec:
  {{- include "framefuse.pod" . | nindent 2 }}
  serviceAccountName: {{ $name }}{{ if $discovers }}-gateway{{ end }}
  automountServiceAccountToken: {{ $discovers }}
  terminationGracePeriodSeconds: 40
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "framefuse.labels" (list . $unit) | nindent 10 }}
  containers:
    - {{- include "framefuse.container" . | nindent 6 }}
      args:
        - serve
        {{- if $isApart }}
        - {{ $unit.component }}
        {{- end }}
        - --listen=0.0.0.0:50051
        - --metrics-listen=0.0.0.0:9464
        - --workers={{ $unit.values.workers }}
        - --tokens=/etc/framefuse/tokens/tokens.toml
        {{- with $unit.shard }}
        - --shard={{ . }}
        - --shards={{ $unit.values.shards }}
        {{- end }}
        {{- if $discovers }}
        - --discovery=kubernetes
        - --selector=app.kubernetes.io/name=framefuse,app.kubernetes.io/instance={{ .Release.Name }},app.kubernetes.io/component!=gateway
        {{- end }}
        {{- if or $isGateway (eq $unit.component "extractor") }}
        {{- range .Values.allowSources }}
        - {{ printf "--allow-source=%s" . | quote }}
        {{- end }}
        {{- end }}
        {{- include "framefuse.tlsArguments" . | nindent 8 }}
        {{- if .Values.tls.existingSecret }}
        - --tls-name={{ $name }}-gateway
        {{- end }}
        {{- if .Values.tls.mutual }}
        - --mutual-tls
        {{- end }}
      {{- include "framefuse.catalogEnv" . | nindent 6 }}
      ports:
        - {name: grpc, containerPort: 50051}
        - {name: metrics, containerPort: 9464}
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 3
        timeoutSeconds: 3
      livenessProbe:
        httpGet: {path: /livez, port: metrics}
        timeoutSeconds: 5
        failureThreshold: 6
      lifecycle:
        # Until the gateways and the Service have heard that it is going.
        preStop: {sleep: {seconds: 5}}
      resources: {{ toJson $unit.values.resources }}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
        - {name: tokens, mountPath: /etc/framefuse/tokens, readOnly: true}
        {{- if .Values.tls.existingSecret }}
        - {name: tls, mountPath: /etc/framefuse/tls, readOnly: true}
        {{- end }}
        {{- if not $isApart }}
        - {name: catalog, mountPath: /var/lib/framefuse}
        {{- end }}
  volumes:
    - {name: scratch, emptyDir: {}}
    - name: tokens
      secret:
        secretName: {{ include "framefuse.tokens" . }}
        # An inner service never sees the callers' tokens.
        items: [{key: {{ $isGateway | ternary "tokens.toml" "inner.toml" }}, path: tokens.toml}]
    {{- with .Values.tls.existingSecret }}
    - {name: tls, secret: {secretName: {{ quote . }}}}
    {{- end }}
{{- end }}
{{- end }}
