# Node affinity only prefers a zone with no nodes.
pods=1
create() {
  deployment fraud-scorer '' '{matchExpressions: [{key: "topology.kubernetes.io/zone", operator: "In", values: ["eu-north-1d"]}]} as $term
    | .affinity.nodeAffinity = {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 80, preference: $term}]}'
}
ready() { up deployment/fraud-scorer; }
