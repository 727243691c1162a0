# Everything that the chart can render, for lint.sh and helm.sh.
replicas: 2
env:
  JWT_ISSUER: orrery
  JWT_AUDIENCE: orrery
  ORRERY_DAILY_TOKEN_BUDGET: 5000000
  ORRERY_ADMIN_EDITING: false
secrets:
  JWT_SECRET: {name: orrery}
  ORRERY_SECRET_KEY: {name: orrery}
  DATABASE_URL: {name: orrery, key: database}
config:
  agents:
    agents:
      - {name: pod_watcher, description: Explains why a pod is not ready, instruction: Read its events., tools: [list_pods, get_events]}
  automation:
    routes: [{webhook: {url: "http://127.0.0.1:9"}}]
    schedules: [{cron: "0 9 * * *", timezone: Europe/Paris}]
  mcp:
    servers:
      - {name: tracker, description: Tickets, transport: streamable_http, url: "http://127.0.0.1:9/mcp", tools: [find_tickets]}
  policy:
    rules:
      - {match: {tool: evict_pod}, deny: Frozen by the values}
  targets:
    prometheus:
      - {name: absent, url: "http://127.0.0.1:9"}
rbac:
  profile: operate
  impersonate:
    users: [listed]
    groups: [team]
ingress: {host: orrery.example, className: nginx, tlsSecret: orrery-tls}
metrics: {dashboard: true, labels: {release: prometheus}}
nodeSelector: {kubernetes.io/os: linux}
podLabels: {team: platform}
extraVolumes: [{name: runbooks, emptyDir: {}}]
extraVolumeMounts: [{name: runbooks, mountPath: /runbooks}]
