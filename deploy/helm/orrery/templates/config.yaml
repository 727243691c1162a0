apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "orrery.metadata" . | nindent 2 }}
data:
  {{- range $name, $content := .Values.config }}
  {{- if $content }}
  {{ $name }}.yaml: |
    {{- toYaml $content | nindent 4 }}
  {{- end }}
  {{- end }}
