# shellcheck shell=bash
# Settings and process control shared by the lab's scripts.
set -euo pipefail
umask 022 # postgres runs as its own user and must reach its folder

# shellcheck disable=SC2034 # used by the scripts that source this one
HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
LAB=$(realpath -m "${ORRERY_LAB_DIR:-/var/tmp/orrery-lab}")
export ORRERY_LAB_DIR=$LAB PATH=$PATH:/usr/sbin:/sbin
NAME=$(basename "$0" .sh)
RUN=$LAB/run/$NAME

# A prefix that hides the caller's credentials, proxies and settings from a server or its client.
CLEAN=(env -i "PATH=$LAB/env/k8s/bin:/usr/sbin:/usr/bin:/sbin:/bin" "HOME=$RUN" LANG=C.UTF-8)

say() { echo "$NAME: $*" >&2; }
die() {
  say "$@"
  exit 1
}

# identity PID: pids are reused, but not with the same boot and start time. Fails once it has exited.
identity() {
  local stat fields
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  # A zombie's other threads may still hold its ports.
  [ "${fields[0]}" != Z ] || [ "${fields[17]}" -gt 1 ] || return 1
  echo "$(</proc/sys/kernel/random/boot_id)/${fields[19]}"
}

# spawn PROCESS COMMAND...: run detached, with PROCESS.pid and PROCESS.log in $RUN.
spawn() {
  local process=$1
  shift
  setsid "${CLEAN[@]}" "$@" </dev/null >"$RUN/$process.log" 2>&1 &
  echo "$! $(identity $! || echo exited)" >"$RUN/$process.pid"
  disown
}

pid_of() { cut -d' ' -f1 "$RUN/$1.pid"; }

# alive PROCESS: true only while the recorded pid is the process that we started.
alive() {
  local pid recorded
  [ -f "$RUN/$1.pid" ] && read -r pid recorded <"$RUN/$1.pid" && [ "$(identity "$pid")" = "$recorded" ]
}

# halt SIGNAL PROCESS...: send SIGNAL, then KILL if 10 s were not enough.
halt() {
  local first=$1 process signal end
  shift
  for process; do
    for signal in "$first" KILL; do
      alive "$process" || break
      kill "-$signal" "$(pid_of "$process")" 2>/dev/null || true
      end=$((SECONDS + 10))
      while alive "$process" && [ $SECONDS -lt $end ]; do sleep 0.05; done
    done
    if alive "$process"; then die "$process (pid $(pid_of "$process")) does not stop"; fi
    rm -f "$RUN/$process.pid"
  done
}

# await SECONDS WHAT COMMAND...: poll until COMMAND succeeds. Gives up at once if a spawned process exits.
await() {
  local end=$((SECONDS + $1)) what=$2 output file process
  shift 2
  until output=$("$@" 2>&1); do
    for file in "$RUN"/*.pid; do
      process=$(basename "$file" .pid)
      if [ -f "$file" ] && ! alive "$process"; then
        tail -n 15 "$RUN/$process.log" >&2
        die "$process exited while waiting for $what; see $RUN/$process.log"
      fi
    done
    [ $SECONDS -lt $end ] || die "timed out waiting for $what; logs are in $RUN${output:+; last answer: $output}"
    sleep 0.2
  done
}

# Otherwise a readiness check could pass against someone else's server.
require_free_ports() {
  local port
  for port; do
    [ -z "$(ss -Hltn "sport = :$port")" ] || die "port $port is taken by a process that this lab did not start"
  done
}

empty_run_dir() {
  rm -rf --one-file-system "$RUN"
  mkdir -p "$RUN"
  cd "$RUN"
}

# dispatch VERB: the body of each server's script, which defines install_server, start_server and stop_server.
dispatch() {
  case ${1:-} in
    install) install_server ;;
    stop) stop_server ;;
    start)
      stop_server
      empty_run_dir
      trap stop_server EXIT # a failed start leaves logs but no processes
      start_server
      trap - EXIT
      say "ready in $SECONDS s"
      ;;
    *) die "run this through lab.sh" ;;
  esac
}
