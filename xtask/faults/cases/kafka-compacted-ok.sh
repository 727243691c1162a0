# Healthy: an idle compacted topic holds one key, so one partition has every record and the rest have no commits.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
create() {
  topic 4 1 --config cleanup.policy=compact
  burst 5000 -k settings
  consumer worker
}
ready() { group_is 'members == 1 and lag == 0'; }
