# A deleted namespace is held up by a finalizer on one ConfigMap.
pods=0
create() {
  namespace "$NS-staging"
  NS=$NS-staging k create configmap release-state
  NS=$NS-staging hold configmap/release-state
  kubectl delete namespace "$NS-staging" --wait=false
}
ready() { overdue "namespace/$NS-staging"; }
expect 'ConfigMap|Namespace' "release-state|$NS-staging" 'backup\.example\.com/archive' "$NS-staging"
