# Healthy: idle topics with exactly as many replicas in sync as they ask for, and with one to spare.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
create() {
  topic 3 2 --config min.insync.replicas=2
  TOPIC=$NS-payments topic 3 3 --config min.insync.replicas=2
}
ready() { partitions_are 'all(.isrs | length == 2)' && TOPIC=$NS-payments partitions_are 'all(.isrs | length == 3)'; }
