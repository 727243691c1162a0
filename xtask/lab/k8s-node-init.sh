#!/bin/bash
# Started by k8s.sh in its state folder: runs containerd, kube-proxy and the kubelet in their own pid, mount,
# cgroup, ipc and uts namespaces, so that killing this one process takes every container and mount with it.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
  while read -r dir; do echo $$ >"$dir/cgroup.procs"; done <cgroups
  exec unshare --pid --kill-child --mount-proc --cgroup --ipc --uts catatonit -- "$0" --inside
fi

hostname lab-node

# Mounted afresh, each hierarchy has the node's own cgroup as its root.
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
while IFS=: read -r _ controller _; do
  dir=${controller#name=}
  dir=/sys/fs/cgroup/${dir:-unified}
  mkdir "$dir"
  case $controller in
    '') mount -t cgroup2 cgroup2 "$dir" ;;
    name=*) mount -t cgroup -o "none,$controller" cgroup "$dir" ;;
    *) mount -t cgroup -o "$controller" cgroup "$dir" ;;
  esac
done </proc/self/cgroup

# containerd and the kubelet write to fixed paths; keep that in the lab's folder.
mount -t tmpfs tmpfs /run
for dir in /var/lib /var/log /opt; do
  mkdir -p "root$dir"
  mount --bind "root$dir" "$dir"
done
mount --make-rshared /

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
