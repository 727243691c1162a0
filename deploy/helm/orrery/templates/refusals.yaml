{{- /* Values that fit the schema, and would still lose data, leak a secret or grant too much. */}}
{{- $secrets := .Values.secrets }}

{{- if not .Values.image.repository }}
  {{- fail "Set image.repository to where your Orrery image is." }}
{{- end }}

{{- if and (gt (int .Values.replicas) 1) (not $secrets.DATABASE_URL) }}
  {{- fail "Several replicas need PostgreSQL: set secrets.DATABASE_URL." }}
{{- end }}
{{- if and $secrets.DATABASE_URL (not $secrets.ORRERY_SECRET_KEY) }}
  {{- fail "PostgreSQL needs a key that every replica shares: set secrets.ORRERY_SECRET_KEY." }}
{{- end }}

{{- $secretName := "(^|_)(SECRET|PASSWORD|PASSWD|TOKEN|KEY|APIKEY|AUTH|AUTHORIZATION|HEADERS)$|BEARER_TOKEN|^DATABASE_URL$" }}
{{- $secretValue := `://[^/@\s]*:[^/@\s]+@|(?i)(password|secret)"\s*:` }}
{{- range $name, $value := .Values.env }}
  {{- if or (regexMatch $secretName (upper $name)) (regexMatch $secretValue (toString $value)) }}
    {{- fail (printf "env.%s looks like a secret. Put it in a Secret, and name that under secrets.%s." $name $name) }}
  {{- end }}
  {{- if hasKey $secrets $name }}
    {{- fail (printf "%s is under both env and secrets. Remove one." $name) }}
  {{- end }}
{{- end }}
{{- range $name, $_ := include "orrery.derived" . | fromYaml }}
  {{- if or (hasKey $.Values.env $name) (hasKey $secrets $name) }}
    {{- fail (printf "The chart sets %s from its other values. Remove it." $name) }}
  {{- end }}
{{- end }}

{{- if and .Values.config.mcp (not .Values.config.mcp.servers) }}
  {{- fail "config.mcp has no servers. Add one, or remove config.mcp." }}
{{- end }}

{{- with .Values.metrics }}
  {{- if and (not .enabled) (or .serviceMonitor .prometheusRule .dashboard) }}
    {{- fail "A ServiceMonitor, alert rules and the dashboard need metrics.enabled." }}
  {{- end }}
{{- end }}

{{- with .Values.rbac.impersonate }}
  {{- range concat .users .groups }}
    {{- if contains "*" . }}
      {{- fail (printf "rbac.impersonate names %s, but Kubernetes has no wildcards in names. List each, or set anyUser or anyGroup." .) }}
    {{- end }}
    {{- if hasPrefix "system:" (lower .) }}
      {{- fail (printf "rbac.impersonate names %s, but Orrery never acts as a system: name. Remove it." .) }}
    {{- end }}
  {{- end }}
  {{- if or (and .users .anyUser) (and .groups .anyGroup) }}
    {{- fail "rbac.impersonate has a list that anyUser or anyGroup makes void. Remove one of the two." }}
  {{- end }}
  {{- $isGranted := or .users .anyUser }}
  {{- $systems := toString (default "" $.Values.env.ORRERY_IMPERSONATION) | lower }}
  {{- if and (not $isGranted) (or .groups .anyGroup (and (contains "kubernetes" $systems) (ne $.Values.rbac.profile "none"))) }}
    {{- fail "Impersonation needs rbac.impersonate.users, or anyUser." }}
  {{- end }}
  {{- if and $isGranted (hasKey $.Values.env "ORRERY_IMPERSONATION") (not (contains "kubernetes" $systems)) }}
    {{- fail "rbac.impersonate would go unused: add kubernetes to env.ORRERY_IMPERSONATION." }}
  {{- end }}
{{- end }}
