apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "orrery.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}

{{- /* Each role, with the namespaces to bind it in. None means the whole cluster. */}}
{{- $rbac := .Values.rbac }}
{{- $roles := dict }}
{{- if ne $rbac.profile "none" }}
  {{- $roles = dict "read" $rbac.namespaces "read-cluster" list }}
{{- end }}
{{- if eq $rbac.profile "operate" }}
  {{- $_ := set $roles "operate" $rbac.namespaces }}
{{- end }}
{{- if or $rbac.impersonate.users $rbac.impersonate.anyUser }}
  {{- $_ := set $roles "impersonate" list }}
{{- end }}

{{- range $role, $namespaces := $roles }}
{{- $name := printf "%s:%s:%s" (include "orrery.name" $) $.Release.Namespace $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "orrery.labels" $ | nindent 4 }}
rules:
  {{- include (print "orrery.rules." $role) $rbac | trim | nindent 2 }}
{{- range $namespace := default (list "") $namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not $namespace }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "orrery.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "orrery.name" $ }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
