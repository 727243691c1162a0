#!/bin/bash
# Fills the lab's brokers (xtask/lab/lab.sh up kafka) with partitions and groups, and times Orrery against Kafka's own tool.
#
#   kafka.sh ORRERY_BINARY
#
# PARTITIONS (5000) are spread over TOPICS (100). Each of CONSUMER_GROUPS (500; bash reserves the name GROUPS)
# is empty, and one record behind on every partition of one topic.
# It needs a fresh lab and removes nothing: `lab.sh up` resets the lab.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

PARTITIONS=${PARTITIONS:-5000} TOPICS=${TOPICS:-100} CONSUMER_GROUPS=${CONSUMER_GROUPS:-500}
BOOTSTRAP=127.0.0.1:19092
TARGET=("KAFKA_BOOTSTRAP_SERVERS=$BOOTSTRAP")
TOOL=("$LAB/bin/kafka-consumer-groups" --bootstrap-server "$BOOTSTRAP")

[ $# -eq 1 ] || usage
prepare "$1"
/usr/bin/python3 -c 'import confluent_kafka' || die "needs Debian's package python3-confluent-kafka"
read -r BROKER _ <"$LAB/run/kafka/broker-1.pid" || die "the lab is not up: run xtask/lab/lab.sh up kafka"
# A partition keeps one file open, and briefly more. A broker that runs out takes its log folder offline.
FILES=$(awk '/^Max open files/ { print $4 }' "/proc/$BROKER/limits")
((FILES > PARTITIONS + 1000)) || die "the brokers may open only $FILES files: raise ulimit -n before lab.sh up"
"${ISOLATED[@]}" /usr/bin/python3 "$(dirname "$0")/fill_kafka.py" "$BOOTSTRAP" "$PARTITIONS" "$TOPICS" "$CONSUMER_GROUPS" ||
  die "could not fill the brokers"
say "filled in $SECONDS s"

echo "$PARTITIONS partitions, $TOPICS topics, $CONSUMER_GROUPS groups; medians"
measure rank 3 "$ORRERY" call rank_consumer_lag --json || failed rank
RANKED=$(jq --argjson lag $((PARTITIONS / TOPICS)) \
  '[.result.groups[]? | select((.group | startswith("scale-")) and .lag == $lag)] | length' "$WORK/rank.out")
echo "orrery call rank_consumer_lag: $WALL s, $RANKED of $CONSUMER_GROUPS groups listed with the right lag"
measure_triage 3
measure describe 3 "${TOOL[@]}" --describe --all-groups || failed describe
DESCRIBE=$WALL
DESCRIBED=$(awk '/^scale-/ && !seen[$1]++ { count++ } END { print count + 0 }' "$WORK/describe.out")
echo "kafka-consumer-groups --describe --all-groups: $DESCRIBE s, $DESCRIBED of $CONSUMER_GROUPS groups listed"
measure list 3 "${TOOL[@]}" --list || failed list
echo "kafka-consumer-groups --list, for the JVM's start: $WALL s; the difference: $(calculate "$DESCRIBE - $WALL") s"
say "$SECONDS s; outputs are in $WORK"
((RANKED == CONSUMER_GROUPS && DESCRIBED == CONSUMER_GROUPS)) || die "some groups are missing or wrong, so the times do not compare"
