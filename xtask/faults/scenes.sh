# Set-up that a fault shares with its healthy look-alike.

# A pod filter: ready only while it serves.
PROBED='main.readinessProbe = probe(8080; "/healthz")'

# served NAME [SERVICE_FILTER] [POD_FILTER]: a healthy Deployment behind a Service.
served() {
  deployment "$1" '' "${3:-.}"
  service "$1" "${2:-.}"
}

# released NAME ARGUMENT...: a Deployment's good revision.
released() {
  deployment "$@"
  await up "deployment/$1"
}

# client NAME SERVICE NAMESPACE: exits unless it can connect. A host alias stands in for the cluster's DNS.
client() {
  local host=$2.$3.svc.cluster.local ip
  ip=$(kubectl -n "$3" get service "$2" -o 'jsonpath={.spec.clusterIP}')
  deployment "$1" 'nc -w 2 "${UPSTREAM%:*}" "${UPSTREAM#*:}" -e true || { echo "FATAL cannot connect to $UPSTREAM"; exit 1; }; '"$SERVE" \
    "$PROBED | setenv(\"UPSTREAM\"; \"$host:80\") | .hostAliases = [{ip: \"$ip\", hostnames: [\"$host\"]}]"
}

# volume_claim NAME STORAGE_CLASS
volume_claim() {
  object v1 PersistentVolumeClaim "$1" \
    ".spec = {storageClassName: \"$2\", accessModes: [\"ReadWriteOnce\"], resources: {requests: {storage: \"1Gi\"}}}"
}

# storage_class BINDING_MODE: the class $NS, whose volumes are made by hand.
storage_class() {
  cluster_object storage.k8s.io/v1 StorageClass "$NS" ".provisioner = \"kubernetes.io/no-provisioner\" | .volumeBindingMode = \"$1\""
}

# volume SIZE: a volume of the class $NS.
volume() {
  cluster_object v1 PersistentVolume "$NS" '.spec = {storageClassName: $ns, accessModes: ["ReadWriteOnce"],
    capacity: {storage: "'"$1"'"}, hostPath: {path: "/var/lib/faults/\($ns)", type: "DirectoryOrCreate"}}'
}

# grant ACCOUNT RESOURCE: a ServiceAccount that may read it.
grant() {
  k create serviceaccount "$1"
  k create role "$1" --verb=get,list,watch "--resource=$2"
  k create rolebinding "$1" "--role=$1" "--serviceaccount=$NS:$1"
}

# refusal ACCOUNT RESOURCE: a command that logs the API server's real refusal. Busybox itself cannot speak TLS to it.
refusal() {
  local answer
  answer=$(k get "$2" "--as=system:serviceaccount:$NS:$1" 2>&1) && return 1
  echo "echo 'ERROR failed to list $2: ${answer#*: }'"
}

# dead_webhook FAILURE_POLICY: left behind by an uninstalled policy engine. It matches this namespace only.
dead_webhook() {
  cluster_object admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration "$NS.policy.example.com" '.webhooks = [{
    $name, failurePolicy: "'"$1"'", sideEffects: "None", admissionReviewVersions: ["v1"],
    timeoutSeconds: 2, clientConfig: {service: {namespace: "\($ns)-system", name: "gatekeeper"}},
    namespaceSelector: {matchLabels: {"kubernetes.io/metadata.name": $ns}},
    rules: [{operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["pods"]}]}]'
}

# refuses_pods REGEX: admission has caught up with a new rule.
refuses_pods() { [[ $(k run trial "--image=$IMAGE" --dry-run=server 2>&1) =~ $1 ]]; }

limit_range() { object v1 LimitRange container-caps '.spec.limits = [{type: "Container", max: {memory: "128Mi"}}]'; }

# quota PODS
quota() {
  k create quota team-budget "--hard=pods=$1"
  await is resourcequota/team-budget .status.used
}

# autoscaler NAME TARGET [SPEC_FILTER]
autoscaler() {
  object autoscaling/v2 HorizontalPodAutoscaler "$1" '.spec = ({minReplicas: 1, maxReplicas: 3,
    scaleTargetRef: {apiVersion: "apps/v1", kind: "Deployment", name: "'"$2"'"}} | '"${3:-.})"
}

# definition GROUP VERSION PLURAL KIND: a custom resource that takes any fields.
definition() {
  cluster_object apiextensions.k8s.io/v1 CustomResourceDefinition "$3.$1" '
    .metadata.annotations["api-approved.kubernetes.io"] = "unapproved, a stand-in for tests"
    | .spec = {group: "'"$1"'", scope: "Namespaced", names: {plural: "'"$3"'", kind: "'"$4"'"}, versions: [{name: "'"$2"'",
      served: true, storage: true, schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}'
  await is "crd/$3.$1" 'condition("Established"; "True")'
}

# database READY REASON MESSAGE: a custom resource, with the status that its operator would write.
database() {
  definition "$NS.example.com" v1 databases Database
  await object "$NS.example.com/v1" Database orders '.spec.engine = "postgres" | .status.conditions = [{type: "Ready",
    status: "'"$1"'", reason: "'"$2"'", message: "'"$3"'", lastTransitionTime: (now - 1800 | todate)}]'
}

# ingress SERVICE PORT [TLS_SECRET]
ingress() {
  cluster_object networking.k8s.io/v1 IngressClass "$NS" '.spec.controller = "example.com/ingress"'
  k create ingress shop "--class=$NS" "--rule=shop.example.com/*=$1:$2${3:+,tls=$3}"
}

# route SERVICE PORT
route() {
  definition gateway.networking.k8s.io v1 httproutes HTTPRoute
  await object gateway.networking.k8s.io/v1 HTTPRoute shop \
    ".spec = {hostnames: [\"shop.example.com\"], rules: [{backendRefs: [{name: \"$1\", port: $2}]}]}"
}

deny_ingress() { object networking.k8s.io/v1 NetworkPolicy lockdown '.spec = {podSelector: {}, policyTypes: ["Ingress"]}'; }

# hold OBJECT: gives it a finalizer that no controller will remove.
hold() { k patch "$1" --type=merge -p '{"metadata": {"finalizers": ["backup.example.com/archive"]}}'; }
overdue() { is "$1" '.metadata.deletionTimestamp | age > 60'; }
