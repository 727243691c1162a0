# Broker 3 is down, which leaves partitions of three topics under-replicated, unwritable and offline.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
exclusive=yes
create() {
  topics_on_broker_3
  stop_broker 3
}
ready() { partitions_are 'all(.isrs | length == 2)' && TOPIC=$NS-clicks partitions_are 'any(.leader == -1)'; }
healed() { in_sync; }
remove() { start_broker 3 && remove_kafka; }
expect Broker 3 "$NS-clicks" -
