#!/bin/bash
# Checks the chart, the alert rules, the dashboard and the Compose file. It needs no lab.
# shellcheck source=tools.sh
. "$(dirname "$0")/tools.sh"

cd "$REPO"
empty=$(mktemp -d)
trap 'rm -rf "$empty"' EXIT
CLEAN+=("HOME=$empty")
EVERYTHING=(--values xtask/ship/values.yaml --set metrics.serviceMonitor=true --set metrics.prometheusRule=true)

render() { helm template orrery "$CHART" --set image.repository=localhost/orrery "$@"; }

# refuses WORDS OPTION...: the chart does not render, and says why in those words.
refuses() {
  local output
  if output=$(render "${@:2}" 2>&1); then die "the chart takes ${*:2}"; fi
  [[ $output == *"$1"* ]] || die "the chart refuses ${*:2} without saying '$1': $output"
}

# Each takes a pattern, and looks in $rendered.
has() { grep -qE -- "$1" <<<"$rendered" || die "line ${BASH_LINENO[0]}: the chart does not render $1"; }
lacks() { ! grep -E -- "$1" <<<"$rendered" || die "line ${BASH_LINENO[0]}: the chart renders $1"; }

check_refusals() {
  local name names
  refuses image.repository --set image.repository=
  refuses 'need PostgreSQL' --set replicas=2
  refuses secrets.ORRERY_SECRET_KEY --set replicas=2,secrets.DATABASE_URL.name=db
  refuses 'no servers' --set-json 'config.mcp={"servers": []}'
  refuses rulez --set-json 'config.policy={"rulez": []}'
  refuses replicaCount --set replicaCount=2
  refuses profile --set rbac.profile=admin
  refuses customGroups --set 'rbac.customGroups={*}'
  refuses namespaces --set-json 'rbac.namespaces=[""]'
  refuses runAs --set runAs=0
  refuses metrics.enabled --set metrics.enabled=false,metrics.serviceMonitor=true
  refuses 'no wildcards' --set 'rbac.impersonate.users={*@example.com}'
  refuses 'system: name' --set 'rbac.impersonate.users={a},rbac.impersonate.groups={system:masters}'
  refuses 'makes void' --set 'rbac.impersonate.users={a},rbac.impersonate.anyUser=true'
  refuses 'needs rbac.impersonate.users' --set 'rbac.impersonate.groups={team}'
  refuses 'needs rbac.impersonate.users' --set env.ORRERY_IMPERSONATION=kubernetes
  refuses 'go unused' --set 'rbac.impersonate.users={a},env.ORRERY_IMPERSONATION=elasticsearch'
  refuses 'The chart sets' --set env.ORRERY_SHUTDOWN_GRACE_SECONDS=600
  refuses 'both env and secrets' --set env.LOKI_URL=http://loki,secrets.LOKI_URL.name=loki
  refuses JWT_SECRET --set secrets.JWT_SECRET=inline
  refuses 'looks like a secret' --set env.LOKI_URL=https://user:word@loki
  refuses 'looks like a secret' --set-json 'env.KAFKA_CLIENT_PROPERTIES="{\"sasl.password\": \"word\"}"'
  # Every setting that the source declares as a secret.
  names=$(git grep -ohP 'Secret\w*>* = "\K[A-Z_]+(?=")' -- '*/src/*.rs' | sort -u)
  for name in $names DATABASE_URL LOKI_PASSWORD LOKI_BEARER_TOKEN OTEL_EXPORTER_OTLP_HEADERS; do
    refuses 'looks like a secret' --set "env.$name=word"
  done
  render --set env.ORRERY_TOKEN_EXCHANGE_URL=https://sso:8443/token,env.ORRERY_SECRETS_DIR=/s,env.AUTH_ENABLED=true >/dev/null
}

check_rendering() {
  local rendered before plural plurals
  rendered=$(render)
  has 'type: Recreate'
  has 'kind: PersistentVolumeClaim'
  has "image: \"localhost/orrery:$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)\""
  lacks 'secrets|patch|eviction|impersonate|PodDisruptionBudget|kind: Ingress'

  # Every kind that the specialist knows by name.
  rendered=$(render --set rbac.readSecrets=true)
  plurals=$(grep -oP '^ +[A-Z_]+ = "[^"]+" "\K[a-z]+' specialists/k8s/src/names.rs)
  for plural in $plurals; do has "resources: \[([a-z]+, )*${plural}[],]"; done

  rendered=$(render --set shutdownGraceSeconds=600,runAs=null,rbac.profile=none)
  has 'terminationGracePeriodSeconds: 615'
  lacks 'runAsUser|ClusterRole'

  rendered=$(render --set 'rbac.impersonate.users={a}')
  has 'resources: \[users\].*resourceNames: \["a"\]'
  lacks 'resources: \[groups\]'
  rendered=$(render --set rbac.impersonate.anyUser=true,rbac.impersonate.anyGroup=true)
  has 'resources: \[groups\]'
  lacks resourceNames

  rendered=$(render "${EVERYTHING[@]}")
  has 'value: "5000000"'
  has 'value: "https://orrery.example"'
  has 'kind: PodDisruptionBudget'
  has 'alert: OrreryDown'
  has 'release: prometheus'
  lacks 'kind: PersistentVolumeClaim|Recreate'
  before=$(grep checksum/config <<<"$rendered")
  rendered=$(render "${EVERYTHING[@]}" --set config.automation.explain=true)
  lacks "$before"
}

# The chart takes the same top-level keys in each file as Orrery does.
check_schemas() {
  local name
  for name in $(jq -r '.properties.config.properties | keys[]' "$CHART/values.schema.json"); do
    diff <(jq '.properties | keys' "docs/schemas/$name.json") \
      <(jq ".properties.config.properties.$name.propertyNames.enum" "$CHART/values.schema.json") ||
      die "values.schema.json differs from docs/schemas/$name.json"
  done
}

check_monitoring() {
  local name names
  promtool check rules --lint-fatal "$CHART/monitoring/alerts.yaml" >/dev/null
  promtool test rules xtask/ship/alerts-test.yaml >"$empty/log" || die "$(<"$empty/log")"
  names=$(grep -oP 'alert: \K\w+' "$CHART/monitoring/alerts.yaml")
  for name in $names; do
    grep -qw "$name" xtask/ship/alerts-test.yaml || die "$name has no test"
    grep -qw "$name" docs/deploy.md || die "docs/deploy.md does not list $name"
  done
  # As recording rules, so that promtool parses the dashboard's queries.
  jq '{groups: [{name: "dashboard", rules: [.panels[].targets[] | {record: "query", expr: (.expr | gsub("\\$__\\w+"; "5m"))}]}]}' \
    "$CHART/monitoring/dashboard.json" >"$empty/queries.json"
  promtool check rules --lint=none "$empty/queries.json" >/dev/null

  names=$(grep -ohE 'orrery_[a-z_]+' "$CHART"/monitoring/* | sed 's/_bucket$//' | sort -u)
  for name in $names; do grep -qw "$name" docs/metrics.md || die "docs/metrics.md does not name $name"; done
}

check_compose() {
  COMPOSE_ENV=(IMAGE=localhost/orrery JWT_SECRET=word DOCKER_HOST=none)
  compose config --format json | jq -e '.services.orrery | .read_only and all(.ports[]; .host_ip == "127.0.0.1")' >/dev/null ||
    die "the Compose file must parse, with a read-only root and ports on loopback"
  COMPOSE_ENV=(IMAGE=localhost/orrery DOCKER_HOST=none)
  [[ $(compose config 2>&1) == *"Set JWT_SECRET"* ]] || die "the Compose file does not ask for JWT_SECRET"
}

# The manual's examples of values.
check_examples() {
  local file
  awk -v to="$empty/example" '/^```/ {file = /yaml/ ? to (++count) ".yaml" : ""; next} file {print >file}' docs/deploy.md
  for file in "$empty"/example*.yaml; do render --values "$file" >/dev/null; done
}

helm lint --quiet --strict "$CHART" --set image.repository=localhost/orrery
helm lint --quiet --strict "$CHART" --set image.repository=localhost/orrery "${EVERYTHING[@]}"
check_refusals
check_rendering
check_schemas
check_monitoring
check_compose
check_examples
say "passed in $SECONDS s"
