# Killed twice for memory, and running again for now.
create() {
  deployment importer 'echo >>/data/starts; [ "$(wc -l </data/starts)" -gt 2 ] || { sleep 1; exec dd if=/dev/zero of=/dev/null bs=96M count=1; }
    '"$SERVE" 'mount({emptyDir: {}}) | main.resources.limits.memory = "32Mi"'
}
ready() { container '.ready and .restartCount >= 2 and .lastState.terminated.reason == "OOMKilled"'; }
expect Deployment importer 'OOM|out of memory'
