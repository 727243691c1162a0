# Four members each keep up with a partition.
pods=1
. "$FAULTS/kafka.sh"
TOPIC=$NS.scans GROUP=$NS-tracker
create() {
  topic 4
  producer scanner 160
  consumers 4 1000
  await group_is 'all(.offset)'
}
ready() { keeping_up; }
