# Two members read faster than records arrive.
pods=1
. "$FAULTS/kafka.sh"
TOPIC=${NS}_readings GROUP=$NS.hourly
create() {
  topic 2
  consumers 2 2000
  producer meters 300
}
ready() { keeping_up; }
