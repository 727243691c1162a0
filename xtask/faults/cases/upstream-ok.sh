# Healthy: a client reaches its database in another namespace.
pods=2
create() {
  namespace "$NS-data"
  NS=$NS-data service postgres
  NS=$NS-data released postgres '' "$PROBED"
  await kubectl -n "$NS-data" exec deployment/postgres -- sh -c 'nc -w 2 "$POSTGRES_SERVICE_HOST" 80 -e true'
  client orders postgres "$NS-data"
}
ready() { up deployment/orders; }
