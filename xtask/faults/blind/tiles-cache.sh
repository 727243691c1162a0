# A StatefulSet loads a 96 MiB index under a 40 MiB limit.
pods=1
create() {
  service tile-cache '.clusterIP = "None"'
  statefulset tile-cache 'echo "[info] loading tile index into memory"; sleep 2; exec dd if=/dev/zero of=/dev/null bs=96M count=1; '"$SERVE" \
    "$PROBED"' | main.resources = {requests: {memory: "32Mi"}, limits: {memory: "40Mi"}}'
}
ready() { restarted 3 && container '.lastState.terminated.reason == "OOMKilled"'; }
expect StatefulSet tile-cache '40 ?Mi'
