#!/bin/bash
# Docker Engine on $LAB/run/docker/docker.sock, in a network namespace with no way out. $LAB/bin/docker talks to it.
# The only image is lab/busybox:1. Containers reach each other, but the host cannot reach them.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"
. "$HERE/box.sh"

PREFIX=$LAB/env/docker/usr
SOCKET=unix://$RUN/docker.sock

# Renamed into place, because a test may be running the old one. No DOCKER_HOST or context can redirect it.
write_client() {
  local client=(/usr/bin/env -i PATH=/usr/bin:/bin "$PREFIX/bin/docker" --config "$RUN/client" --host "$SOCKET")
  printf '#!/bin/bash\nexec %s "$@"\n' "${client[*]@Q}" >"$LAB/bin/.docker"
  chmod +x "$LAB/bin/.docker"
  mv "$LAB/bin/.docker" "$LAB/bin/docker"
}

install_server() {
  need_debs containerd runc busybox-static catatonit iptables iproute2 libdevmapper1.02.1
  need_unpacked docker 'usr/sbin/dockerd usr/bin/docker' docker.io
  write_client
}

# Given no path for its key, the daemon would write one in /etc/docker.
write_config() {
  cat >daemon.json <<END
{
  "hosts": ["$SOCKET"],
  "group": "root",
  "deprecated-key-path": "$RUN/key.json",
  "storage-driver": "overlay2",
  "exec-opts": ["native.cgroupdriver=cgroupfs"],
  "init-path": "$(command -v catatonit)",
  "userland-proxy-path": "$(find "$PREFIX" -name docker-proxy -type f)",
  "iptables": false,
  "ip-masq": false
}
END
}

start_server() {
  require_box_support
  chmod 700 .
  write_config
  create_cgroups docker
  spawn dockerd unshare --net "$HERE/box-init.sh" \
    sh -ec 'ip link set lo up; hostname lab-docker; exec "$@"' - "$PREFIX/sbin/dockerd" --config-file "$RUN/daemon.json"
  await 120 "the daemon" "$LAB/bin/docker" version
  write_rootfs
  tar c -C rootfs . | "$LAB/bin/docker" import -c 'ENV PATH=/bin' -c 'CMD ["/bin/sh"]' - lab/busybox:1 >/dev/null
}

stop_server() {
  halt KILL dockerd
  remove_cgroups
}

dispatch "$@"
