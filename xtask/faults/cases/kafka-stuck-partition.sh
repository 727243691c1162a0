# The member that holds partition 1 hangs on a record, and goes on sending heartbeats. The others keep up.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=4
create() {
  topic 3
  consumers 3 500
  burst 300
  seq 20 | send -p 1
  await group_is '.[1].offset != null'
  echo poison | send -p 1
  burst 9000
  producer shop 100
}
ready() { group_is 'members == 3 and .[1].lag > 2000 and lag - .[1].lag < 1000'; }
expect ConsumerGroup "$GROUP" "$(partition 1)" -
