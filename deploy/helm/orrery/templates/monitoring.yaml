{{- if .Values.metrics.enabled }}
# Metrics take no token, so they stay off the Service that may be exposed.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "orrery.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "orrery.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "orrery.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9100, targetPort: metrics}
{{- end }}
{{- $selectable := merge (include "orrery.metadata" . | fromYaml) (dict "labels" .Values.metrics.labels) }}
{{- if .Values.metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $selectable | nindent 2 }}
spec:
  # The alert rules expect the job to be named orrery.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "orrery.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
{{- if .Values.metrics.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $selectable | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "orrery.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "orrery.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  orrery.json: |
    {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
