#!/bin/bash
# Kubernetes with one node, in a network namespace with no way out. The API is relayed to 127.0.0.1:6443.
# $LAB/run/k8s holds admin.kubeconfig, agent.kubeconfig (no rights) and audit.log (the agent's requests).
# Pods can use the images localhost/busybox:1 and :2. There is no registry, cluster DNS or metrics API.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"
. "$HERE/pki.sh"
. "$HERE/box.sh"
. "$HERE/k8s-control-plane.sh"
. "$HERE/k8s-node.sh"

install_server() {
  local program
  need_debs containerd runc containernetworking-plugins busybox-static catatonit \
    iptables nftables iproute2 socat jq curl openssl ca-certificates
  for program in containerd ctr runc /usr/lib/cni/bridge /bin/busybox catatonit nft ip socat jq curl openssl; do
    command -v $program >/dev/null || die "$program is missing: reinstall its Debian package"
  done
  need_conda k8s 'etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy kubectl' \
    kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd
  ln -sfn "$LAB/env/k8s/bin/kubectl" "$LAB/bin/kubectl"
}

admin() { "${CLEAN[@]}" kubectl --kubeconfig="$RUN/admin.kubeconfig" --request-timeout=5s "$@"; }

# The namespace has no name and ends with its last process, so a crash cannot leave a stale one.
start_network() {
  spawn network unshare --net sh -ec '
    ip link set lo up
    ip link add cni0 type bridge
    ip addr add 10.88.0.1/24 dev cni0
    ip link set cni0 up
    touch network.ready
    exec sleep infinity'
  await 30 "the network namespace" test -e network.ready
  IN_NETWORK=(nsenter "--net=/proc/$(pid_of network)/ns/net")
  # A Unix socket is visible from both namespaces.
  spawn relay-inside "${IN_NETWORK[@]}" socat -b65536 UNIX-LISTEN:api.sock,fork,backlog=512 TCP:127.0.0.1:6443,nodelay
  spawn relay-outside socat -b65536 TCP-LISTEN:6443,bind=127.0.0.1,reuseaddr,fork,backlog=512,nodelay UNIX-CONNECT:api.sock
}

start_server() {
  require_box_support
  require_free_ports 6443
  chmod 700 .
  start_network
  start_control_plane
  start_node
  await 120 "the default service account" admin get serviceaccount default
}

# The state is thrown away, so nothing needs a graceful stop.
stop_server() {
  halt KILL node scheduler controller-manager apiserver etcd relay-outside relay-inside network
  remove_cgroups
}

dispatch "$@"
