# shellcheck shell=bash
# What Kubernetes and Docker share: an image's files, and the cgroups that box-init.sh runs them in.

require_box_support() {
  [ "$(stat -fc %T /sys/fs/cgroup)" != cgroup2fs ] ||
    die "containers need cgroup v1 or hybrid, and this host has v2 only: boot it with systemd.unified_cgroup_hierarchy=0"
  [[ ! $LAB/ =~ ^/(run|opt|var/lib|var/log)/ ]] ||
    die "box-init.sh mounts over /run, /opt, /var/lib and /var/log: set ORRERY_LAB_DIR to a folder elsewhere"
}

# write_rootfs: nothing can be pulled, so images are made from Debian's static busybox.
write_rootfs() {
  local applet
  mkdir -p rootfs/{bin,etc,tmp}
  chmod 1777 rootfs/tmp
  cp /bin/busybox rootfs/bin/
  for applet in $(/bin/busybox --list); do [ -e "rootfs/bin/$applet" ] || ln -s busybox "rootfs/bin/$applet"; done
  echo 'root:x:0:0::/:/bin/sh' >rootfs/etc/passwd
  echo 'root:x:0:' >rootfs/etc/group
}

# create_cgroups NAME: they nest under the caller's, so the caller's limits still apply.
create_cgroups() {
  local controller path dir file
  while IFS=: read -r _ controller path; do
    controller=${controller#name=}
    dir=/sys/fs/cgroup/${controller:-unified}
    [ ! -d "$dir" ] || echo "$dir${path%/}/orrery-lab-$1"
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

# rmdir is refused until the kernel has ended the box's last process.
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
