#!/bin/bash
# OpenSearch 3.5, one node, on 127.0.0.1:20200. It has no plugins, and so no authentication or index lifecycle.
# Snapshot repositories go under $LAB/run/opensearch/snapshots.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"

PREFIX=$LAB/env/opensearch
DIST=$PREFIX/libexec/opensearch
PORT=20200
TRANSPORT_PORT=20300

install_server() {
  need_debs curl iproute2
  need_conda opensearch 'opensearch java' opensearch=3.5.0
  mkdir -p "$DIST/plugins" # the package leaves it out, and the server may not create it
}

write_config() {
  mkdir logs snapshots tmp
  cp -r "$DIST/config" config
  cat >config/opensearch.yml <<END
cluster.name: lab
node.name: lab-node
discovery.type: single-node
network.host: 127.0.0.1
http.port: $PORT
transport.port: $TRANSPORT_PORT
path.data: $RUN/data
path.logs: $RUN/logs
path.repo: [$RUN/snapshots]
cluster.routing.allocation.disk.threshold_enabled: false
END
  # The stock options log into the installation, and choose a collector that starts slowly.
  sed -i -E '/^[^#]*(logs\/|G1|InitiatingHeapOccupancy|HeapDump)/d' config/jvm.options
}

start_server() {
  local as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups) # it refuses to run as root
  require_free_ports $PORT $TRANSPORT_PORT
  write_config
  chown -R nobody: .
  "${as_nobody[@]}" test -w "$RUN" || die "the user nobody cannot reach $RUN: set ORRERY_LAB_DIR to a folder that it can"
  spawn opensearch "${as_nobody[@]}" env "OPENSEARCH_PATH_CONF=$RUN/config" "OPENSEARCH_TMPDIR=$RUN/tmp" \
    "OPENSEARCH_JAVA_HOME=$PREFIX/lib/jvm" \
    'OPENSEARCH_JAVA_OPTS=-Xms512m -Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-AlwaysPreTouch -Djava.net.preferIPv4Stack=true' \
    "$DIST/bin/opensearch"
  await 240 "a green cluster" "${CLEAN[@]}" curl -fsSm 5 "http://127.0.0.1:$PORT/_cluster/health?wait_for_status=green&timeout=1s"
}

stop_server() { halt KILL opensearch; }

dispatch "$@"
