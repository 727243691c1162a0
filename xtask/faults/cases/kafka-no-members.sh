# A group has lost all its members, and records keep coming.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=2
create() {
  topic 3
  burst 300
  catch_up
  burst 6000
  producer shop 50
}
ready() { group_is 'members == 0 and lag > 6000'; }
expect ConsumerGroup "$GROUP" "$TOPIC" -
