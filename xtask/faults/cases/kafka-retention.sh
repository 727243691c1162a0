# A group stopped at offset 1300, and the log now starts at 5000: 3700 records went unread.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
create() {
  topic 1
  burst 1300
  catch_up
  burst 6100
  expire 5000
}
ready() { starts_at 5000 && group_is '.[0].offset == 1300'; }
expect ConsumerGroup "$GROUP" '\b(3,?700|3\.7k|5,?000)\b' -
