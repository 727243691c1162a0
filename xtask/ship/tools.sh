# shellcheck shell=bash
# What lint.sh and helm.sh share. It installs Helm, Compose and promtool beside the lab's programs, and starts nothing.
# shellcheck source=../lab/lib.sh
. "$(dirname "$0")/../lab/lib.sh"
. "$HERE/packages.sh"

REPO=$(realpath "$HERE/../..")
# shellcheck disable=SC2034 # used by the scripts that source this one
CHART=$REPO/deploy/helm/orrery
PROMETHEUS_BIN=$LAB/env/prometheus/usr/bin

mkdir -p "$LAB/env"
need_debs jq
# Later versions of Compose do not speak to the lab's Docker Engine.
need_conda ship 'helm docker-compose' kubernetes-helm=4.2.0 docker-compose=2.40.1
need_unpacked prometheus 'usr/bin/prometheus usr/bin/promtool' prometheus prometheus-alertmanager

helm() { "${CLEAN[@]}" "$LAB/env/ship/bin/helm" "$@"; }
promtool() { "${CLEAN[@]}" "$PROMETHEUS_BIN/promtool" "$@"; }

# compose ARGUMENT...: with the variables in the array COMPOSE_ENV, and no others.
compose() { "${CLEAN[@]}" "${COMPOSE_ENV[@]}" "$LAB/env/ship/bin/docker-compose" --file "$REPO/deploy/compose.yaml" "$@"; }
