# Healthy: a bad revision has already been rolled back.
pods=2
create() {
  released cart '[ "$DB_HOST" = db-primary ] || exit 1; '"$SERVE" "$PROBED"' | setenv("DB_HOST"; "db-primary")'
  k set env deployment/cart DB_HOST=db-primry
  await restarted 1
  k rollout undo deployment/cart
}
ready() { up deployment/cart && is pods '.items | length == 1'; }
