# One member exits after each record and joins again, so its group never settles.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=2
create() {
  topic 2
  producer shop 50
  # A rebalance lasts until this one's next heartbeat.
  consumer steady 1000 heartbeat.interval.ms=5000
  background flapping flap
}
ready() { [ "$(grep -c assigned: "$MADE/flapping.log")" -ge 3 ]; }
expect ConsumerGroup "$GROUP" 'rebalanc' -
