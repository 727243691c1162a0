# Healthy: an old group with no members read everything before it left.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
create() {
  topic 3
  burst 6000
  catch_up
}
ready() { group_is 'members == 0 and lag == 0'; }
