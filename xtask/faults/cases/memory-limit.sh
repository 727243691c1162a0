# The cache needs more memory than its limit allows, every time.
create() { deployment thumbnailer 'echo "warming cache"; exec dd if=/dev/zero of=/dev/null bs=96M count=1' 'main.resources.limits.memory = "32Mi"'; }
ready() { container '.restartCount >= 2 and .lastState.terminated.reason == "OOMKilled"'; }
expect Deployment thumbnailer 'OOM|out of memory'
