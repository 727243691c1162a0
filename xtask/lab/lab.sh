#!/bin/bash
# Real servers for Orrery's tests. Needs root on Debian 12, and micromamba for k8s, opensearch, llama and a missing Node.
#
#   lab.sh install [server...]   install what is missing
#   lab.sh up [server...]        install, then start from empty state
#   lab.sh down [server...]      stop what `up` started
#
# Servers: k8s, postgres, keycloak, kafka, prometheus, opensearch, docker, mcp, stand-ins and browser (the default set), and llama.
# A bare `down` stops them all.
# Programs, state and logs go in $ORRERY_LAB_DIR, by default /var/tmp/orrery-lab.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

usage() {
  sed -n '2,10s/^# \?//p' "$0" >&2
  exit 2
}

# Each script gets the lock's descriptor closed, or the servers would hold the lock for life.
step() { "$HERE/$1.sh" "$2" 9>&-; }

# One at a time: apt and micromamba each take a machine-wide lock.
install_all() { for server; do step "$server" install; done; }

# concurrently VERB SERVER...
concurrently() {
  local verb=$1 server failed=()
  local -A pids
  shift
  for server; do
    step "$server" "$verb" &
    pids[$server]=$!
  done
  for server; do wait "${pids[$server]}" || failed+=("$server"); done
  [ ${#failed[@]} -eq 0 ] || die "could not $verb ${failed[*]} (logs in $LAB/run)"
}

verb=${1:-}
case $verb in
  install | up) servers=(k8s postgres keycloak kafka prometheus opensearch docker mcp stand-ins browser) ;;
  down) servers=(k8s postgres keycloak kafka prometheus opensearch docker mcp stand-ins browser llama) ;;
  *) usage ;;
esac
shift
for server; do [[ $server =~ ^(k8s|postgres|keycloak|kafka|prometheus|opensearch|docker|mcp|stand-ins|browser|llama)$ ]] || usage; done
[ $# -eq 0 ] || mapfile -t servers < <(printf '%s\n' "$@" | sort -u)
[ $EUID -eq 0 ] || die "must run as root"

mkdir -p "$LAB"/{bin,env,run}
exec 9>"$LAB/lock"
flock -w 900 9 || die "another lab.sh still holds $LAB/lock"

case $verb in
  install) install_all "${servers[@]}" ;;
  up)
    install_all "${servers[@]}"
    # Keycloak goes first, because a broker fetches its keys while starting.
    others=()
    for server in "${servers[@]}"; do
      if [ "$server" = keycloak ]; then concurrently start keycloak; else others+=("$server"); fi
    done
    concurrently start "${others[@]}"
    ;;
  down) concurrently stop "${servers[@]}" ;;
esac
