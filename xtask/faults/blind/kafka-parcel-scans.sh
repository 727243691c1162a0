# One member of four hangs on a record, so partition 2 stands still while the others move.
pods=1
. "$FAULTS/kafka.sh"
TOPIC=$NS.scans GROUP=$NS-tracker
create() {
  topic 4
  producer scanner 160
  consumers 4 1000
  await group_is 'all(.offset)'
  echo poison | send -p 2
}
ready() { group_is 'members == 4 and .[2].lag > 2000'; }
expect ConsumerGroup "$GROUP" "$(partition 2)" -
