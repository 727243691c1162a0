# Healthy: retention has emptied a topic, right up to the offset of a group that had read it all.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
create() {
  topic 1
  burst 5000
  catch_up
  expire 5000
}
ready() { starts_at 5000 && group_is '.[0].offset == 5000'; }
