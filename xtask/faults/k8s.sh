# Builders and conditions for Kubernetes cases. All work in $NS; `NS=other builder ...` works in another.

IMAGE=localhost/busybox:1
SERVE='echo ok >/tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp'

k() { kubectl -n "$NS" "$@"; }

namespace() {
  kubectl create namespace "$1"
  kubectl -n "$1" create serviceaccount default 2>/dev/null || true # or pods could be refused until the controller makes it
}

# object API_VERSION KIND NAME [JQ_FILTER]: applies it. The filter may use $name and $ns.
object() {
  jq -n --arg api "$1" --arg kind "$2" --arg name "$3" --arg ns "$NS" \
    "{apiVersion: \$api, kind: \$kind, metadata: {name: \$name}} | ${4:-.}" | k apply --server-side --force-conflicts -f -
}

# cluster_object: the same for a kind with no namespace, labelled so that `remove_labelled KINDS` finds it.
cluster_object() { object "$1" "$2" "$3" ".metadata.labels[\"example.com/case\"] = \$ns | ${4:-.}"; }
remove_labelled() { kubectl delete "$1" -l "example.com/case=$NS" --wait=false; }

# write_status OBJECT JQ_PROGRAM: merges the program's output into the status. It may use ago(SECONDS).
write_status() { k patch "$1" --subresource=status -p "$(jq -nc "def ago(\$s): now - \$s | todate; {status: ($2)}")"; }

# template NAME [SCRIPT] [JQ_FILTER]: a pod template. The filter edits its spec, in which `main` is the container.
template() {
  jq -nc --arg name "$1" --arg script "${2:-$SERVE}" --arg image $IMAGE --arg ns "$NS" '
    def main: .containers[0];
    def setenv($key; $value): main.env += [{name: $key, value: $value}];
    def mount($volume): .volumes += [{name: "data"} + $volume] | main.volumeMounts += [{name: "data", mountPath: "/data"}];
    def claim($claim): mount({persistentVolumeClaim: {claimName: $claim}});
    def probe($port; $path): {httpGet: {port: $port, path: $path}, periodSeconds: 3, timeoutSeconds: 3};
    {metadata: {labels: {app: $name}}, spec: ({terminationGracePeriodSeconds: 0, containers: [
      {name: "app", image: $image, command: ["sh", "-c", $script], ports: [{name: "http", containerPort: 8080}]}]} | '"${3:-.}"')}'
}

# Each takes NAME [SCRIPT] [POD_FILTER] [OBJECT_FILTER]. An empty script serves HTTP on port 8080.
pod() { object v1 Pod "$1" ". * $(template "$@") | ${4:-.}"; }
deployment() { controller Deployment "$@"; }
statefulset() { controller StatefulSet "$1" "${2:-}" "${3:-}" ".spec.serviceName = \$name | ${4:-.}"; }
daemonset() { controller DaemonSet "$@"; }
job() { object batch/v1 Job "$1" ".spec = $(job_spec "$@") | ${4:-.}"; }
cronjob() { object batch/v1 CronJob "$1" ".spec = {schedule: \"* * * * *\", jobTemplate: {spec: $(job_spec "$@")}} | ${4:-.}"; }

controller() { object apps/v1 "$1" "$2" ".spec = {selector: {matchLabels: {app: \$name}}, template: $(template "${@:2}")} | ${5:-.}"; }
job_spec() { echo "{backoffLimit: 0, template: $(template "$1" "${2:-}" ".restartPolicy = \"Never\" | ${3:-.}")}"; }

# service NAME [JQ_FILTER]: port 80, to port 8080 of the workload of the same name. The filter edits the spec.
service() { object v1 Service "$1" ".spec = ({selector: {app: \$name}, ports: [{name: \"http\", port: 80, targetPort: 8080}]} | ${2:-.})"; }

# is OBJECT JQ_CONDITION: the condition may use condition(TYPE; STATUS), and `age` on a time.
is() {
  local json
  json=$(k get "$1" -o json) && jq -e '
    def condition($type; $status): any(.status.conditions[]?; .type == $type and .status == $status);
    def age: now - fromdate; '"$2" <<<"$json" >/dev/null
}

some() { is "$1" "any(.items[]; $2)"; }
container() { some pods "any(.status | (.initContainerStatuses, .containerStatuses)[]?; $1)"; }
waiting() { container ".state.waiting.reason // \"\" | test(\"$1\")"; }
restarted() { container ".restartCount >= ${1:-3}"; }
event() { some events "\"\(.reason) \(.message)\" | test(\"$1\") "; }
unschedulable() { some pods 'condition("PodScheduled"; "False")'; }
refused() { event "FailedCreate.*$1"; }

# up KIND/NAME: a Deployment or StatefulSet is wholly rolled out and ready.
up() {
  is "$1" '.status.observedGeneration == .metadata.generation
    and ([.spec.replicas, (.status | .replicas, .updatedReplicas, .readyReplicas) | . // 0] | unique | length == 1)'
}
