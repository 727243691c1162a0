# A topic asks for three replicas in sync, and has only two.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
create() { topic 3 2 --config min.insync.replicas=3; }
ready() { partitions_are 'all(.isrs | length == 2)'; }
expect Topic "$TOPIC" 'min\.insync\.replicas' -
