# Revision 2 mistypes DB_HOST, so the group named in its settings has no members and a growing lag.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=3
create() {
  topic 3
  producer shop 100
  consuming_app cart
  k set env deployment/cart DB_HOST=db-primry
}
ready() { restarted && group_is 'members == 0 and lag > 2000'; }
healed() { up deployment/cart && keeping_up; }
expect Deployment cart 'DB_HOST'
