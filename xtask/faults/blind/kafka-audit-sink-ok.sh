# Two groups on one topic both keep up.
pods=1
. "$FAULTS/kafka.sh"
TOPIC=$NS.audit.v2 GROUP=$NS-s3-sink
create() {
  topic 2
  burst 200
  catch_up
  GROUP=$NS-siem consumer siem-forwarder
  consumer sink-task
  producer auditor 40
}
ready() { keeping_up && GROUP=$NS-siem keeping_up; }
