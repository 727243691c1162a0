# A DaemonSet has its ServiceAccount, and a Service targets the served port.
pods=2
create() {
  k create serviceaccount workload-attestor
  daemonset attestor '' '.serviceAccountName = "workload-attestor"'
  served login '.ports[0].targetPort = 8080' "$PROBED"
}
ready() { up deployment/login && is daemonset/attestor '.status.numberReady == 1'; }
