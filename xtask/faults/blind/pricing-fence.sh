# A NetworkPolicy admits only a metrics port, not the one that is served.
pods=1
create() {
  served pricing . "$PROBED"
  object networking.k8s.io/v1 NetworkPolicy pricing-inbound '.spec = {podSelector: {matchExpressions: [{key: "app", operator: "In", values: ["pricing"]}]},
    policyTypes: ["Ingress"], ingress: [{from: [{namespaceSelector: {}}], ports: [{port: 9102}]}]}'
}
ready() { up deployment/pricing && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect NetworkPolicy pricing-inbound '8080|9102|pricing([^-]|$)'
