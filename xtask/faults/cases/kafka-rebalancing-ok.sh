# Healthy: a group rebalanced once, to take in a second member, and has settled.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=2
create() {
  topic 2
  producer shop 50
  consumer worker-0
  consumer worker-1
}
ready() { holds worker-0 0 && holds worker-1 1 && keeping_up; }
