#!/bin/bash
# Runs containerd, kube-proxy and the kubelet. k8s.sh starts it in its state folder, through box-init.sh.
set -euo pipefail

hostname lab-node

# The kubelet insists on these machine-wide settings: show it private copies and leave the host's alone.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  copy=/run/sysctl-$(basename "${setting%=*}")
  echo "${setting#*=}" >"$copy"
  mount --bind "$copy" "/proc/sys/${setting%=*}"
done

containerd --config containerd.toml >containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do
  kill -0 $! 2>/dev/null || { tail containerd.log && exit 1; }
  sleep 0.1
done
for image in pause busybox; do ctr -n k8s.io images import "images/$image.tar"; done

kube-proxy --kubeconfig=admin.kubeconfig --proxy-mode=nftables --cluster-cidr=10.88.0.0/24 --oom-score-adj=0 \
  --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0 \
  --healthz-bind-address=127.0.0.1:10256 >kube-proxy.log 2>&1 &
exec kubelet --config="$PWD/kubelet.yaml" --kubeconfig="$PWD/node.kubeconfig" --node-ip=10.88.0.1
