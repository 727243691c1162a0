{{/* Short enough for a Service's name with a suffix. */}}
{{- define "orrery.name" -}}
{{ ternary .Release.Name (print .Release.Name "-orrery") (contains "orrery" .Release.Name) | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "orrery.selector" -}}
app.kubernetes.io/name: orrery
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "orrery.labels" -}}
{{ include "orrery.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "orrery.metadata" -}}
name: {{ include "orrery.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "orrery.labels" . | nindent 2 }}
{{- end }}

{{/* The settings that follow from other values, as YAML. */}}
{{- define "orrery.derived" -}}
ORRERY_LISTEN: 0.0.0.0:8000
ORRERY_DATA_DIR: /data
ORRERY_SHUTDOWN_GRACE_SECONDS: {{ int .Values.shutdownGraceSeconds }}
ENABLE_METRICS_SERVER: {{ .Values.metrics.enabled }}
METRICS_PORT: 9100
{{- range $name, $content := .Values.config }}
{{- if $content }}
ORRERY_{{ upper $name }}_CONFIG: /etc/orrery/{{ $name }}.yaml
{{- end }}
{{- end }}
{{- end }}

{{/* The settings that `env` and `secrets` may replace, as YAML. */}}
{{- define "orrery.defaults" -}}
{{- with .Values.ingress.host }}
ORRERY_PUBLIC_URL: https://{{ . }}
{{- end }}
{{- if or .Values.rbac.impersonate.users .Values.rbac.impersonate.anyUser }}
ORRERY_IMPERSONATION: kubernetes
{{- end }}
{{- end }}
