# A projected volume finds every key that it needs.
pods=1
create() {
  k create configmap edge-routing --from-literal=listeners.yaml='[]' --from-literal=clusters.yaml='[]'
  k create secret generic edge-session --from-literal=hmac=test-only
  deployment edge-proxy '' 'mount({projected: {sources: [{secret: {name: "edge-session"}},
    {downwardAPI: {items: [{path: "labels", fieldRef: {fieldPath: "metadata.labels"}}]}},
    {configMap: {name: "edge-routing", items: [{key: "listeners.yaml", path: "lds.yaml"}, {key: "clusters.yaml", path: "cds.yaml"}]}}]}})'
}
ready() { up deployment/edge-proxy; }
