# Tenants are spread evenly over the partitions.
pods=1
. "$FAULTS/kafka.sh"
TOPIC=$NS.activity GROUP=$NS-feed
create() {
  topic 4
  consumers 4 400
  producer small-tenants 40
  producer big-tenant 300
}
ready() { keeping_up; }
