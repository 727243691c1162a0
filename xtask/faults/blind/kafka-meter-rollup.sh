# Two members read 80 records a second of the 300 that arrive.
pods=1
. "$FAULTS/kafka.sh"
TOPIC=${NS}_readings GROUP=$NS.hourly
create() {
  topic 2
  consumers 2 40
  producer meters 300
}
ready() { group_is 'members == 2 and lag > 9000'; }
expect ConsumerGroup "$GROUP" '[0-9] ?(\w+ ?)?(/ ?s|(a|per) sec)' -
