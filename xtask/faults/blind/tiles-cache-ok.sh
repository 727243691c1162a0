# A StatefulSet loads a 96 MiB index under a limit that fits it.
pods=1
create() {
  service tile-cache '.clusterIP = "None"'
  statefulset tile-cache 'echo "[info] loading tile index into memory"; sleep 2; dd if=/dev/zero of=/dev/null bs=96M count=1; '"$SERVE" \
    "$PROBED"' | main.resources = {requests: {memory: "32Mi"}, limits: {memory: "256Mi"}}'
}
ready() { up statefulset/tile-cache; }
