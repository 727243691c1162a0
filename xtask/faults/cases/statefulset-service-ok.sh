# Healthy: the StatefulSet has its headless Service, which needs no ports.
create() {
  service raft-peers '{clusterIP: "None", selector: {app: "raft"}}'
  statefulset raft '' . '.spec.serviceName = "raft-peers"'
}
ready() { up statefulset/raft; }
