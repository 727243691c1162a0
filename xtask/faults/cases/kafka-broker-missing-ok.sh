# Healthy: broker 3 was restarted and is back in sync, though others still lead its partitions.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
exclusive=yes
create() {
  topics_on_broker_3
  stop_broker 3
  start_broker 3
}
ready() { in_sync; }
remove() { start_broker 3 && remove_kafka; }
