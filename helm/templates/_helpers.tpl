{{/* Short enough for the longest suffix. */}}
{{- define "framefuse.name" -}}
{{ ternary .Release.Name (printf "%s-framefuse" .Release.Name) (contains "framefuse" .Release.Name) | trunc 44 | trimSuffix "-" }}
{{- end }}

{{- define "framefuse.isApart" -}}
{{- if ne (empty .Values.database.existingSecret) (empty .Values.bucket.url) }}
{{- fail "database.existingSecret and bucket.url go together" }}
{{- end }}
{{- if .Values.bucket.url }}true{{ end }}
{{- end }}

{{- define "framefuse.tokens" -}}
{{ .Values.tokens.existingSecret | default (printf "%s-tokens" (include "framefuse.name" .)) }}
{{- end }}

{{- define "framefuse.release" -}}
app.kubernetes.io/name: framefuse
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/*
Every set of like pods, as JSON. A unit has a name, a component, its values, and for the indexes a shard.
*/}}
{{- define "framefuse.units" -}}
{{- $units := list }}
{{- if include "framefuse.isApart" . }}
  {{- range $role := list "gateway" "extractor" "fuser" }}
    {{- $units = append $units (dict "name" $role "component" $role "values" (get $.Values $role)) }}
  {{- end }}
  {{- range $role := list "indexer" "lens" }}
    {{- $values := get $.Values $role }}
    {{- range $shard := until (int $values.shards) }}
      {{- $units = append $units (dict "name" (printf "%s-%d" $role $shard) "component" $role "values" $values "shard" (toString $shard)) }}
    {{- end }}
  {{- end }}
{{- else }}
  {{- $units = list (dict "name" "gateway" "component" "gateway" "values" .Values.single) }}
{{- end }}
{{- toJson $units }}
{{- end }}

{{/* These take a list of the chart's context and a unit. */}}
{{- define "framefuse.labels" -}}
{{ include "framefuse.release" (first .) }}
app.kubernetes.io/component: {{ (last .).component }}
{{- with (last .).shard }}
framefuse.io/shard: {{ quote . }}
{{- end }}
{{- end }}

{{- define "framefuse.metadata" -}}
name: {{ include "framefuse.name" (first .) }}-{{ (last .).name }}
labels: {{- include "framefuse.labels" . | nindent 2 }}
{{- end }}

{{- define "framefuse.scope" -}}
namespace='{{ .Release.Namespace }}',release='{{ .Release.Name }}'
{{- end }}
