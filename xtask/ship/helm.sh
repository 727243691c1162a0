#!/bin/bash
# helm.sh BINARY: builds the image, starts it with Compose, and installs the chart on the lab's cluster in each of its
# shapes. The lab's k8s, docker and postgres must be up. STEPS picks some of the steps below.
# shellcheck source=tools.sh
. "$(dirname "$0")/tools.sh"

[ $# -eq 1 ] || die "usage: helm.sh BINARY"
BINARY=$(realpath "$1")
STEPS=${STEPS:-compose read_only scrape namespaces operate restart replicas}
NS=ship-orrery-$$ SHOP=ship-shop-$$ TAG=localhost/orrery:ship-$$ DATABASE=ship_$$
COMPOSE_ENV=("IMAGE=$TAG" "JWT_SECRET=$(openssl rand -hex 32)" "DOCKER_HOST=unix://$LAB/run/docker/docker.sock"
  "COMPOSE_PROJECT_NAME=$NS")
CLEAN+=("KUBECONFIG=$LAB/run/k8s/admin.kubeconfig")

lab_pid() { RUN=$LAB/run/k8s alive "$1" && RUN=$LAB/run/k8s pid_of "$1"; }
NETWORK=$(lab_pid network) || die "the lab is not up"
NODE=$(lab_pid node) || die "the lab's node is not up"
IN_NETWORK=(nsenter "--net=/proc/$NETWORK/ns/net")

kubectl() { "${CLEAN[@]}" kubectl "$@"; }
ctr() { "${CLEAN[@]}" nsenter "--mount=/proc/$NODE/ns/mnt" ctr --namespace k8s.io "$@"; }
psql() { "${CLEAN[@]}" psql --quiet --host 127.0.0.1 --port 25432 --username postgres "$@"; }
fetch() { "${CLEAN[@]}" "${IN_NETWORK[@]}" curl --silent --show-error --max-time 120 "$@"; }

clean_up() {
  local status=$?
  set +e
  [ $status -eq 0 ] || kubectl -n $NS logs deployment/orrery --tail 20 >&2
  halt KILL prometheus
  {
    compose down --volumes
    helm uninstall orrery --namespace $NS
    kubectl delete namespace $NS $SHOP --ignore-not-found --timeout 120s
    kubectl delete persistentvolume $NS --ignore-not-found --timeout 30s
    psql --command "DROP DATABASE IF EXISTS $DATABASE WITH (FORCE)"
    ctr images remove --sync $TAG "$("$LAB/bin/docker" inspect --format '{{.Id}}' $TAG)"
    "$LAB/bin/docker" rmi $TAG
  } >"$RUN/clean-up.log" 2>&1
  halt KILL relay
  exit $status
}

# expect WHAT JQ_CONDITION: judges the JSON on stdin. The condition may use $shop.
expect() {
  local json
  json=$(cat)
  if [ -z "$json" ] || ! jq -e --arg shop $SHOP "$2" <<<"$json" >/dev/null; then die "not so: $1. Got: $json"; fi
  say "ok: $1"
}

# install OPTION...: installs or upgrades, and signs in. Other tests' custom resources must not be holes.
install() {
  local groups
  groups=$(kubectl get customresourcedefinitions -o json | jq -c '[.items[].spec.group, "kafka.strimzi.io"] | unique')
  helm upgrade orrery "$CHART" --install --namespace $NS --wait --timeout 3m --reset-values \
    --set "image.repository=${TAG%:*},image.tag=${TAG#*:},image.pullPolicy=Never,persistence.storageClass=$NS" \
    --set env.JWT_ISSUER=orrery,env.JWT_AUDIENCE=orrery,secrets.JWT_SECRET.name=orrery \
    --set-json "rbac.customGroups=$groups" "$@" >"$RUN/notes"
  find_pods
  sign_in listed
}

find_pods() {
  mapfile -t PODS < <(kubectl -n $NS get pods -o json | jq -r '.items[] | select(.metadata.deletionTimestamp | not).status.podIP')
}
sign_in() { TOKEN=$(kubectl -n $NS exec deployment/orrery -- orrery token --subject "$1" --role admin); }

# api PATH [BODY]: asks the first pod, or number POD.
api() { fetch --header "Authorization: Bearer $TOKEN" "http://${PODS[${POD:-0}]}:8000$1" ${2:+--json "$2"}; }
triage() { api /triage "{\"namespaces\": [\"$SHOP\"]}"; }
propose() { api "/tools/$1" "$(jq -c ". + {namespace: \"$SHOP\"}" <<<"$2")"; }
approve() { api "/confirmations/$(jq -r .action.action_id <<<"$1")/decision" '{"decision": "approve"}'; }

# Cart's second revision crashes, and checkout lacks its Secret.
plant_faults() {
  # shellcheck disable=SC2016 # for the pod's shell
  local script='[ -z "$DB_HOST" ] || { echo "FATAL cannot resolve $DB_HOST"; exit 1; }; exec sleep 9999' name
  kubectl create namespace $SHOP
  for name in cart checkout; do
    kubectl create deployment $name --image localhost/busybox:1 --dry-run=client -o json -- sh -c "$script" |
      jq '.spec.strategy = {type: "Recreate"} | .spec.template.spec.terminationGracePeriodSeconds = 0
        | if .metadata.name == "checkout" then .spec.template.spec.containers[0].envFrom = [{secretRef: {name: "stripe"}}] else . end' |
      kubectl -n $SHOP create -f -
  done
  kubectl -n $SHOP rollout status deployment/cart --timeout 120s
  kubectl -n $SHOP set env deployment/cart DB_HOST=db-primry
}

faults_show() {
  kubectl -n $SHOP get pods -o json | jq -e '[.items[].status.containerStatuses[]?]
    | any(.restartCount >= 3) and any(.state.waiting.reason == "CreateContainerConfigError")'
}

# The lab has no provisioner, so the claim gets a folder of the node's.
prepare_cluster() {
  "$LAB/bin/docker" save $TAG | ctr images import -
  kubectl create namespace $NS
  kubectl label namespace $NS pod-security.kubernetes.io/enforce=restricted
  kubectl -n $NS create secret generic orrery --from-literal "JWT_SECRET=$(openssl rand -hex 32)" \
    --from-literal "ORRERY_SECRET_KEY=$(openssl rand -hex 32)" \
    --from-literal "database=postgresql://postgres@10.88.0.1:25432/$DATABASE"
  mkdir volume
  kubectl create -f - <<END
apiVersion: v1
kind: PersistentVolume
metadata: {name: $NS}
spec:
  storageClassName: $NS
  capacity: {storage: 5Gi}
  accessModes: [ReadWriteOnce]
  local: {path: $RUN/volume}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}
END
}

step_compose() {
  compose up --wait --wait-timeout 120 2>"$RUN/compose.log" || die "Compose did not start it: $(cat compose.log && compose logs)"
  compose ps --format json | expect "Compose starts a healthy container" '.Health == "healthy"'
  compose exec --no-TTY orrery orrery token --subject someone --role admin >/dev/null
  compose stop 2>>"$RUN/compose.log"
  compose ps --all --format json | expect "it stops cleanly on a signal" '.ExitCode == 0'
}

FOUND='any(.findings[]; .fix.tool == "rollback_deployment" and .fix.args.name == "cart")
  and any(.findings[]; .check == "k8s.missing_reference" and (.title | contains("Secret stripe")))'
REFUSED='.status == "error" and (.message | test("Kubernetes refused.*forbidden"))'

step_read_only() {
  local call
  install
  triage | expect "read-only: both faults are found, and Secrets are the only hole" "$FOUND"' and [.coverage_holes[].what] == ["secrets"]'
  propose rollback_deployment '{"name": "cart"}' | expect "read-only: the cluster refuses the fix" "$REFUSED"
  for call in get_pod_logs describe_pod get_owner_chain; do
    propose $call "$(kubectl -n $SHOP get pods -l app=cart -o json | jq '{pod_name: .items[0].metadata.name}')" |
      expect "read-only: $call works" '.status == "success"'
  done
  install --set rbac.readSecrets=true
  api /triage '{}' | expect "with readSecrets, a triage of the whole cluster has no hole" "$FOUND"' and .coverage_holes == []'
}

# Debian's Prometheus has no Kubernetes discovery, so it is given the endpoints that a ServiceMonitor would find.
step_scrape() {
  local targets
  install
  triage >/dev/null
  propose list_pods '{}' >/dev/null
  targets=$(kubectl -n $NS get endpointslices -l app.kubernetes.io/name=orrery -o json |
    jq -c '[.items[] | "\(.endpoints[].addresses[]):\(.ports[] | select(.name == "metrics").port)"]')
  cat >prometheus.yml <<END
global: {scrape_interval: 1s}
rule_files: [$CHART/monitoring/alerts.yaml]
scrape_configs: [{job_name: orrery, static_configs: [{targets: $targets}]}]
END
  spawn prometheus "${IN_NETWORK[@]}" "$PROMETHEUS_BIN/prometheus" --config.file=prometheus.yml --storage.tsdb.path=tsdb \
    --web.listen-address=127.0.0.1:20091
  await 60 "a scrape" has_sample 'up == 1'
  await 30 "the call to be counted" has_sample 'orrery_tool_calls_total{tool="list_pods", status="success"} >= 1'
  await 30 "a loop's success" has_sample 'time() - orrery_job_last_success_timestamp_seconds < 60'
  await 30 "the catalog's version" has_sample orrery_catalog_version
  say "ok: Prometheus scrapes it"
  halt KILL prometheus
}
has_sample() { fetch http://127.0.0.1:20091/api/v1/query --data-urlencode "query=$1" | jq -e '.data.result | length > 0'; }

step_namespaces() {
  install --set "rbac.profile=operate,rbac.readSecrets=true,rbac.namespaces={$SHOP}"
  triage | expect "limited to a namespace: it has no hole there" "$FOUND"' and .coverage_holes == []'
  # shellcheck disable=SC2016 # for jq
  api /triage '{}' | expect "limited: the others are a hole" "$FOUND"' and [.coverage_holes[].what] == ["namespaces other than \($shop)"]'
  propose scale_deployment '{"name": "cart", "replicas": 2}' | expect "limited: a change there gets a card" '.action.state == "pending"'
  api /tools/restart_deployment "{\"name\": \"orrery\", \"namespace\": \"$NS\"}" | expect "limited: a change elsewhere is refused" "$REFUSED"
  api /tools/cordon_node '{"name": "lab-node"}' | expect "limited: so is a cordon" "$REFUSED"
}

step_operate() {
  local report
  install --set rbac.profile=operate
  report=$(triage)
  expect "operate: both faults are found, and Secrets are the only hole" "$FOUND"' and [.coverage_holes[].what] == ["secrets"]' <<<"$report"
  approve "$(api /tools/rollback_deployment "$(jq -c 'first(.findings[].fix | select(.args.name == "cart")).args' <<<"$report")")" |
    expect "operate: the fix is approved and applied" '.state == "applied"'
  kubectl -n $SHOP rollout status deployment/cart --timeout 120s >/dev/null
  kubectl -n $SHOP get deployment cart -o json |
    expect "operate: kubectl sees it mended" '.status.availableReplicas == 1 and .spec.template.spec.containers[0].env == null'
  # A card proves the right, since its preview is a dry run.
  api /tools/cordon_node '{"name": "lab-node"}' | expect "operate: a cordon gets a card" '.action.state == "pending"'
  propose evict_pod "$(kubectl -n $SHOP get pods -l app=checkout -o json | jq '{pod_name: .items[0].metadata.name}')" |
    expect "operate: an eviction gets a card" '.action.state == "pending"'
}

step_restart() {
  local card
  install --set rbac.profile=operate
  card=$(propose scale_deployment '{"name": "checkout", "replicas": 0}')
  install --set rbac.profile=operate --set-json 'config.policy={"rules": [{"match": {"tool": "get_nodes"}, "deny": "Frozen"}]}'
  api /tools/get_nodes '{}' | expect "a change to a file in the values takes effect" '.status == "access_denied"'
  approve "$card" | expect "an action outlives its pod" '.state == "applied"'
}

step_replicas() {
  local card
  psql --command "CREATE DATABASE $DATABASE"
  spawn relay "${IN_NETWORK[@]}" socat TCP-LISTEN:25432,bind=10.88.0.1,reuseaddr,fork "UNIX-CONNECT:$LAB/run/postgres/.s.PGSQL.25432"
  kubectl -n $SHOP create rolebinding listed --clusterrole "orrery:$NS:read" --user listed --user unlisted >/dev/null
  kubectl -n $SHOP create rolebinding operate --clusterrole "orrery:$NS:operate" --user listed >/dev/null
  install --values "$REPO/xtask/ship/values.yaml"
  api /tools | expect "the agents in the values are served" 'any(.agents[]; .name == "pod_watcher")'
  card=$(propose restart_deployment '{"name": "cart"}')
  POD=1 approve "$card" | expect "on PostgreSQL, one replica approves what the other raised" '.state == "applied"'
  api /tools/get_nodes '{}' | expect "a listed user has their own rights, and not Orrery's" "$REFUSED"' and (.message | contains("listed"))'
  sign_in unlisted
  propose list_pods '{}' | expect "another user cannot be impersonated" '.message | contains("cannot impersonate")'
}

exec 9>"$LAB/ship.lock"
flock --nonblock 9 || die "another helm.sh is running"
empty_run_dir
trap clean_up EXIT
PATH=$LAB/bin:$PATH "$REPO/xtask/ship/image.sh" "$BINARY" $TAG
plant_faults >setup.log
prepare_cluster >>setup.log
await 180 "the faults to show" faults_show
for step in $STEPS; do "step_$step" 9>&-; done
say "passed $STEPS in $SECONDS s"
