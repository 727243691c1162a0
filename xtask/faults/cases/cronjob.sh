# Every run of a CronJob fails. Two are started by hand, to save two minutes.
create() {
  cronjob dump 'echo "ERROR bucket nightly-dumps: access denied"; exit 1' . '.spec.failedJobsHistoryLimit = 3'
  k create job dump-1 --from=cronjob/dump
  k create job dump-2 --from=cronjob/dump
}
ready() { is jobs '[.items[] | select(condition("Failed"; "True"))] | length >= 3'; }
expect CronJob dump 'nightly-dumps'
