# A group reads about 50 records a second, and about 150 arrive.
# shellcheck source=kafka.sh
. "$FAULTS/kafka.sh"
pods=3
create() {
  topic 2
  consumers 2 25
  burst 6000
  producer shop 150
}
ready() { group_is 'members == 2 and lag > 6000'; }
# Both rates, whatever was measured.
expect ConsumerGroup "$GROUP" '(\d ?([a-z]+ ?)?(/|per |a )s(ec|econd)?\b[\s\S]*){2}' -
