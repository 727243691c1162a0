# One tenant's key sends nearly everything to partition 3, more than its member can read.
pods=1
. "$FAULTS/kafka.sh"
TOPIC=$NS.activity GROUP=$NS-feed
create() {
  topic 4
  consumers 4 100
  producer small-tenants 40
  producer big-tenant 300 -p 3
}
ready() { group_is 'members == 4 and .[3].lag > 8000'; }
expect Topic "$TOPIC" "$(partition 3)" -
