# A memory quota just fits a StatefulSet's three members.
pods=3
create() {
  k create quota messaging-compute --hard=requests.memory=128Mi,pods=10
  await is resourcequota/messaging-compute .status.used
  service nats '.clusterIP = "None"'
  statefulset nats '' 'main.resources.requests.memory = "40Mi"' '.spec.replicas = 3'
}
ready() { up statefulset/nats; }
