#!/bin/bash
# box-init.sh COMMAND...: from a state folder, after create_cgroups. Runs COMMAND in its own pid, mount, cgroup,
# ipc and uts namespaces, so that killing this one process takes every container and mount with it.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
  while read -r dir; do echo $$ >"$dir/cgroup.procs"; done <cgroups
  exec unshare --pid --kill-child --mount-proc --cgroup --ipc --uts catatonit -- "$0" --inside "$@"
fi
shift

# Mounted afresh, each hierarchy has the box's own cgroup as its root.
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

# Container runtimes use fixed paths: keep their files in the lab's folder, and the system's sockets out of sight.
mount -t tmpfs tmpfs /run
for dir in /var/lib /var/log /opt; do
  mkdir -p "root$dir"
  mount --bind "root$dir" "$dir"
done
mount --make-rshared /

exec "$@"
