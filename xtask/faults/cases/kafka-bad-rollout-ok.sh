# Healthy: revision 2 changes a harmless setting, and the group has caught up after the pause.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=3
create() {
  topic 3
  producer shop 100
  consuming_app cart
  k set env deployment/cart LOG_LEVEL=debug
}
ready() { up deployment/cart && keeping_up; }
