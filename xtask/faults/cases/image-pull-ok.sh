# Healthy: the image is in no registry, but is on the node.
create() { daemonset log-shipper '' 'main.imagePullPolicy = "Never"'; }
ready() { is daemonset/log-shipper '.status.numberReady == 1'; }
