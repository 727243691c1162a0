# Healthy: one restart, three days ago. The status is written, since the lab is not that old.
pods=0
create() {
  live_node
  deployment catalog '' "$ON_NODE"
  run_pods 1 'ago(3 * 86400) as $crash | .startTime = ago(9 * 86400) | .conditions[].lastTransitionTime = $crash
    | .containerStatuses[0] += {restartCount: 1, state: {running: {startedAt: $crash}},
      lastState: {terminated: {exitCode: 1, reason: "Error", startedAt: .startTime, finishedAt: $crash}}}'
}
ready() { up deployment/catalog; }
remove() { remove_labelled nodes; }
