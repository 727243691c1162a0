# shellcheck shell=bash
# Part of k8s.sh: the node's images and configuration. k8s-node-init.sh runs the node itself.

# write_image TAR COMMAND_JSON TAG...: a docker-save archive around layer.tar.
write_image() {
  jq -n --argjson cmd "$2" --arg arch "$(dpkg --print-architecture)" --arg id "sha256:$(sha256sum layer.tar | cut -d' ' -f1)" \
    '{architecture: $arch, os: "linux", config: {Cmd: $cmd, Env: ["PATH=/bin"]}, rootfs: {type: "layers", diff_ids: [$id]}}' >config.json
  jq -n '[{Config: "config.json", RepoTags: $ARGS.positional, Layers: ["layer.tar"]}]' --args "${@:3}" >manifest.json
  tar cf "$1" manifest.json config.json layer.tar
}

write_images() (
  mkdir images
  cd images || exit
  write_rootfs
  cp "$(command -v catatonit)" rootfs/pause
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

node_takes_pods() {
  admin get node lab-node -o json |
    jq -e '(.spec.taints | length) == 0 and any(.status.conditions[]; .type == "Ready" and .status == "True")'
}

start_node() {
  write_images
  write_node_config
  create_cgroups node
  spawn node "${IN_NETWORK[@]}" "$HERE/box-init.sh" "$HERE/k8s-node-init.sh"
  await 180 "the node to take pods" node_takes_pods
}
