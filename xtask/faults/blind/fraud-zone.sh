# Required node affinity names a zone with no nodes.
pods=1
create() {
  deployment fraud-scorer '' '{matchExpressions: [{key: "topology.kubernetes.io/zone", operator: "In", values: ["eu-north-1d"]}]} as $term
    | .affinity.nodeAffinity = {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [$term]}}'
}
ready() { unschedulable && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect Deployment fraud-scorer 'eu-north-1d|topology\.kubernetes\.io/zone'
