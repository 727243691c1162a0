# Healthy: an earlier run failed, and the latest succeeded.
create() {
  cronjob dump 'echo "ERROR bucket nightly-dumps: access denied"; exit 1' . '.spec.suspend = true'
  k create job dump-1 --from=cronjob/dump
  await is job/dump-1 'condition("Failed"; "True")'
  cronjob dump 'echo "dumped 14 tables"' . '.spec.suspend = false'
}
ready() { is cronjob/dump .status.lastSuccessfulTime; }
