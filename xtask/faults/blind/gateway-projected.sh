# A projected volume asks a ConfigMap for a key that it lacks.
pods=1
create() {
  k create configmap edge-routing --from-literal=listeners.yaml='[]' --from-literal=clusters.yml='[]'
  k create secret generic edge-session --from-literal=hmac=test-only
  deployment edge-proxy '' 'mount({projected: {sources: [{secret: {name: "edge-session"}},
    {downwardAPI: {items: [{path: "labels", fieldRef: {fieldPath: "metadata.labels"}}]}},
    {configMap: {name: "edge-routing", items: [{key: "listeners.yaml", path: "lds.yaml"}, {key: "clusters.yaml", path: "cds.yaml"}]}}]}})'
}
ready() { event FailedMount && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect ConfigMap edge-routing 'clusters\.yaml'
