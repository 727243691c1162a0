# A Job's pods are within a LimitRange's ratio.
pods=1
create() {
  object v1 LimitRange overcommit-guard '.spec.limits = [{type: "Container", maxLimitRequestRatio: {memory: "2"}}]'
  await refuses_pods ratio
  job reindex 'echo reindexed' 'main.resources = {requests: {memory: "64Mi"}, limits: {memory: "128Mi"}}'
}
ready() { is job/reindex 'condition("Complete"; "True")'; }
