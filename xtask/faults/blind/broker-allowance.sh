# A memory quota refuses a StatefulSet's third member.
pods=3
create() {
  k create quota messaging-compute --hard=requests.memory=100Mi,pods=10
  await is resourcequota/messaging-compute .status.used
  service nats '.clusterIP = "None"'
  statefulset nats '' 'main.resources.requests.memory = "40Mi"' '.spec.replicas = 3'
}
ready() { refused 'exceeded quota' && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect ResourceQuota messaging-compute 'requests\.memory'
