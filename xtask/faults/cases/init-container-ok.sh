# Healthy: one init container has finished, and another is a sidecar that never will.
create() {
  deployment ledger '' '.initContainers = [main | del(.ports) | (.name = "migrate" | .command[2] = "echo 0 errors"),
    (.name = "proxy" | .restartPolicy = "Always" | .command[2] = "exec sleep 86400")]'
}
ready() { up deployment/ledger; }
