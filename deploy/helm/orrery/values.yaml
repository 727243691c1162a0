image:
  # Required.
  repository: ""
  # Unset, it is the chart's appVersion.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# More than one needs DATABASE_URL and ORRERY_SECRET_KEY under `secrets`.
replicas: 1

# Settings that are not secret, as in `PROMETHEUS_URL: http://prometheus.monitoring:9090`.
env: {}

# Settings from Secrets that you made, as in `JWT_SECRET: {name: orrery, key: jwt}`. Unset, the key is the setting's name.
secrets: {}

# Each is written to a file as it stands, and named to Orrery. A change to one replaces the pods.
config:
  agents: {}
  automation: {}
  mcp: {}
  policy: {}
  targets: {}

rbac:
  # read-only, operate, or none to bind roles of your own.
  profile: read-only
  # Unset, the profile holds in every namespace.
  namespaces: []
  # Orrery shows no Secret's values, but Kubernetes has no right to the names alone: with this, the service account's
  # token can read them all. Without it, triage reports Secrets as a coverage hole.
  readSecrets: false
  # API groups whose custom resources may be read. Triage reports any other that is installed as a coverage hole.
  customGroups:
    - kafka.strimzi.io
    - elasticsearch.k8s.elastic.co
    - kibana.k8s.elastic.co
    - gateway.networking.k8s.io
  # Whom Orrery may act as, named as the API server sees them, with any prefix. Naming a user turns impersonation on.
  impersonate:
    users: []
    groups: []
    # Either of these can make the service account's token as strong as a cluster administrator's.
    anyUser: false
    anyGroup: false

serviceAccount:
  annotations: {}

# The volume for SQLite, which outlives the release. With DATABASE_URL there is none.
persistence:
  size: 5Gi
  storageClass: ""
  existingClaim: ""

service:
  type: ClusterIP
  port: 8000
  annotations: {}

ingress:
  # Setting it makes an Ingress, and is the default for ORRERY_PUBLIC_URL, with https.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

metrics:
  enabled: true
  # These two need the Prometheus operator.
  serviceMonitor: false
  prometheusRule: false
  # Labels by which your Prometheus selects them.
  labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false

# How long running turns and changes get to end. Kubernetes waits 15 seconds longer.
shutdownGraceSeconds: 30

# Made only where there are several replicas.
podDisruptionBudget: true

resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}

# The user, group and volume group. Set null where the platform assigns them, as OpenShift does.
runAs: 65532

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

# For runbooks, certificates, kubeconfigs and plugins.
extraVolumes: []
extraVolumeMounts: []
