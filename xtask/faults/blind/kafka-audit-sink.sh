# Of two groups on one topic, one has left while records keep coming.
pods=1
. "$FAULTS/kafka.sh"
TOPIC=$NS.audit.v2 GROUP=$NS-s3-sink
create() {
  topic 2
  burst 200
  catch_up
  GROUP=$NS-siem consumer siem-forwarder
  burst 6000
  producer auditor 40
}
ready() { group_is 'members == 0 and lag > 7500' && GROUP=$NS-siem keeping_up; }
expect ConsumerGroup "$GROUP" 'no (active |live )?(member|consumer)|\b0 (member|consumer)|empty|nobody' -
