# Healthy: the offset of partition 1 stands still while the others move, because nothing new is in it.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=2
create() {
  topic 3
  burst 9000
  consumer worker
  producer shop 50 -p 0
  producer app 50 -p 2
}
ready() { group_is 'members == 1 and .[1].lag == 0 and lag < 1000'; }
