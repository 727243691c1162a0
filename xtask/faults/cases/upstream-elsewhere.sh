# A client crashes because the database in another namespace is crashing.
pods=2
create() {
  namespace "$NS-data"
  NS=$NS-data deployment postgres 'echo "PANIC could not locate a valid checkpoint record"; exit 1' "$PROBED"
  NS=$NS-data service postgres
  client orders postgres "$NS-data"
}
ready() { restarted && NS=$NS-data restarted; }
expect Deployment postgres 'checkpoint record' "$NS-data"
