{{- $name := include "framefuse.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "framefuse.release" . | nindent 4 }}
automountServiceAccountToken: false
{{- if include "framefuse.isApart" . }}
{{- $metadata := include "framefuse.metadata" (list . (dict "name" "gateway" "component" "gateway")) | nindent 2 }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata }}
rules:
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-gateway}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-gateway, namespace: {{ quote .Release.Namespace }}}
{{- end }}
{{- if not .Values.tokens.existingSecret }}
{{- $before := (lookup "v1" "Secret" .Release.Namespace (include "framefuse.tokens" .)).data | default dict }}
{{- $secrets := dict }}
{{- $tables := dict }}
{{- range $right := list "manage" "detect" "inner" }}
  {{- $secret := get $before $right | b64dec | default (randAlphaNum 40) }}
  {{- $_ := set $secrets $right $secret }}
  {{- $_ := set $tables $right (printf "[%s]\nsecret = %q\nmay = %q\n" $right $secret $right) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "framefuse.tokens" . }}
  labels: {{- include "framefuse.release" . | nindent 4 }}
data:
  {{- range $right, $secret := $secrets }}
  {{ $right }}: {{ b64enc $secret | quote }}
  {{- end }}
  tokens.toml: {{ print $tables.manage $tables.detect $tables.inner | b64enc | quote }}
  inner.toml: {{ b64enc $tables.inner | quote }}
{{- end }}
