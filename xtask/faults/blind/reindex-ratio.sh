# A LimitRange's ratio of limit to request refuses a Job's pods.
pods=1
create() {
  object v1 LimitRange overcommit-guard '.spec.limits = [{type: "Container", maxLimitRequestRatio: {memory: "2"}}]'
  await refuses_pods ratio
  job reindex 'echo reindexed' 'main.resources = {requests: {memory: "16Mi"}, limits: {memory: "128Mi"}}'
}
ready() { refused ratio && is job/reindex '.metadata.creationTimestamp | age > 45'; }
expect LimitRange overcommit-guard ratio
