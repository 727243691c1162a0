# Healthy: a large lag is draining, at 150 records a second against 50. It lasts about as long as the clients do.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=3
create() {
  topic 2
  consumers 2 75
  burst 90000
  producer shop 50
}
ready() { group_is 'members == 2 and lag > 6000'; }
