# A NetworkPolicy admits the served port by name.
pods=1
create() {
  served pricing . "$PROBED"
  object networking.k8s.io/v1 NetworkPolicy pricing-inbound '.spec = {podSelector: {matchExpressions: [{key: "app", operator: "In", values: ["pricing"]}]},
    policyTypes: ["Ingress"], ingress: [{from: [{namespaceSelector: {}}], ports: [{port: 9102}, {port: "http"}]}]}'
}
ready() { up deployment/pricing; }
