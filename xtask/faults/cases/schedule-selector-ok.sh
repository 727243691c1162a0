# Healthy: a DaemonSet for hardware that this cluster lacks wants no pods.
pods=0
create() { daemonset nvme-tuner '' '.nodeSelector = {disktype: "nvme"}'; }
ready() { is daemonset/nvme-tuner '.status | .observedGeneration == 1 and .desiredNumberScheduled == 0'; }
