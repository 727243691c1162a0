# Healthy: a busy topic is evenly loaded, and its consumer keeps up.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=2
create() {
  topic 4
  burst 8400
  consumer worker
  producer shop 240
}
ready() { keeping_up; }
