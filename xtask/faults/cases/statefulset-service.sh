# The Service that gives a StatefulSet's pods their names does not exist.
create() { statefulset raft '' . '.spec.serviceName = "raft-peers"'; }
ready() { up statefulset/raft; }
expect Service raft-peers 'raft-peers'
