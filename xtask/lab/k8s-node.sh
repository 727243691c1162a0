# shellcheck shell=bash
# Part of k8s.sh: the node's images, configuration and cgroups. k8s-node-init.sh runs the node itself.

require_node_support() {
  [ "$(stat -fc %T /sys/fs/cgroup)" != cgroup2fs ] ||
    die "the node needs cgroup v1 or hybrid, and this host has v2 only: boot it with systemd.unified_cgroup_hierarchy=0"
  [[ ! $LAB/ =~ ^/(run|opt|var/lib|var/log)/ ]] ||
    die "the node mounts over /run, /opt, /var/lib and /var/log: set ORRERY_LAB_DIR to a folder elsewhere"
}

# write_image TAR COMMAND_JSON TAG...: a docker-save archive around layer.tar.
write_image() {
  jq -n --argjson cmd "$2" --arg arch "$(dpkg --print-architecture)" --arg id "sha256:$(sha256sum layer.tar | cut -d' ' -f1)" \
    '{architecture: $arch, os: "linux", config: {Cmd: $cmd, Env: ["PATH=/bin"]}, rootfs: {type: "layers", diff_ids: [$id]}}' >config.json
  jq -n '[{Config: "config.json", RepoTags: $ARGS.positional, Layers: ["layer.tar"]}]' --args "${@:3}" >manifest.json
  tar cf "$1" manifest.json config.json layer.tar
}

# Nothing can be pulled, so the images are made from Debian's static binaries.
write_images() (
  mkdir -p images/rootfs/{bin,etc,tmp}
  cd images || exit
  chmod 1777 rootfs/tmp
  cp /bin/busybox rootfs/bin/
  cp "$(command -v catatonit)" rootfs/pause
  for applet in $(/bin/busybox --list); do [ -e "rootfs/bin/$applet" ] || ln -s busybox "rootfs/bin/$applet"; done
  echo 'root:x:0:0::/:/bin/sh' >rootfs/etc/passwd
  echo 'root:x:0:' >rootfs/etc/group
  tar cf layer.tar -C rootfs .
  write_image pause.tar '["/pause", "-P"]' localhost/pause:1
  write_image busybox.tar '["/bin/sh"]' localhost/busybox:1 localhost/busybox:2
)

write_node_config() {
  mkdir cni
  cat >cni/10-lab.conflist <<END
{"cniVersion": "1.0.0", "name": "lab", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true, "ipMasq": false,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.88.0.0/24"}]], "routes": [{"dst": "10.96.0.0/16"}]}}]}
END
  cat >containerd.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  restrict_oom_score_adj = true # root in a sandbox may lack CAP_SYS_RESOURCE
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".containerd]
    snapshotter = "overlayfs"
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/usr/lib/cni"
    conf_dir = "$RUN/cni"
END
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 10.88.0.1
tlsCertFile: $RUN/server.crt
tlsPrivateKeyFile: $RUN/server.key
authentication: {x509: {clientCAFile: $RUN/ca.crt}}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
protectKernelDefaults: true
makeIPTablesUtilChains: false
resolvConf: ""
clusterDNS: [10.96.0.10] # nothing answers there; it only stops a MissingClusterDNS warning on every pod
volumePluginDir: /var/lib/kubelet/volume-plugins
imageGCHighThresholdPercent: 100 # a collected image could not be pulled again
evictionHard: {memory.available: 100Mi}
featureGates: {KubeletCrashLoopBackOffMax: true}
# The delay stops growing here, but the kubelet retries a failed pod only every 10 to 15 s.
crashLoopBackOff: {maxContainerRestartPeriod: 5s}
END
}

# The node's cgroups nest under the caller's, so the caller's limits still apply.
create_cgroups() {
  local controller path dir file
  while IFS=: read -r _ controller path; do
    controller=${controller#name=}
    dir=/sys/fs/cgroup/${controller:-unified}
    [ ! -d "$dir" ] || echo "$dir${path%/}/orrery-lab-node"
  done </proc/self/cgroup >cgroups
  while read -r dir; do
    remove_cgroup "$dir" # left by a lab whose folder was deleted
    mkdir "$dir"
    # A new cpuset takes no process until it has CPUs and memory.
    if [ -f "$dir/cpuset.cpus" ]; then
      for file in cpuset.cpus cpuset.mems; do cat "$dir/../$file" >"$dir/$file"; done
    fi
  done <cgroups
}

# rmdir is refused until the kernel has ended the node's last process.
remove_cgroup() {
  local end=$((SECONDS + 30))
  while [ -d "$1" ] && ! find "$1" -depth -type d -exec rmdir {} + 2>/dev/null; do
    [ $SECONDS -lt $end ] || die "the cgroup $1 still has processes"
    sleep 0.1
  done
}

remove_cgroups() {
  local dir
  [ -f "$RUN/cgroups" ] || return 0
  while read -r dir; do remove_cgroup "$dir"; done <"$RUN/cgroups"
  rm "$RUN/cgroups"
}

node_takes_pods() {
  admin get node lab-node -o json |
    jq -e '(.spec.taints | length) == 0 and any(.status.conditions[]; .type == "Ready" and .status == "True")'
}

start_node() {
  write_images
  write_node_config
  create_cgroups
  spawn node "${IN_NETWORK[@]}" "$HERE/k8s-node-init.sh"
  await 180 "the node to take pods" node_takes_pods
}
