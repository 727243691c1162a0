# Partition 2 takes most of the records, which is more than its member can read. More members would not help.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=4
create() {
  topic 4
  consumers 4 100
  burst 400
  burst 8000 -p 2
  producer shop 40
  producer big-customer 200 -p 2
}
ready() { group_is 'members == 4 and .[2].lag > 6000 and lag - .[2].lag < 1000'; }
expect Topic "$TOPIC" "$(partition 2)" -
