# Two faults: a DaemonSet's ServiceAccount is missing, and a Service targets a port that nothing serves.
pods=2
create() {
  daemonset attestor '' '.serviceAccountName = "workload-attestor"'
  served login '.ports[0].targetPort = 3000' "$PROBED"
}
ready() { up deployment/login && refused workload-attestor && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect ServiceAccount workload-attestor workload-attestor
expect Service login 3000
