# Revision 2 mistypes DB_HOST, and has replaced revision 1.
create() {
  released cart '[ "$DB_HOST" = db-primary ] || { echo "FATAL cannot resolve $DB_HOST"; exit 1; }; '"$SERVE" \
    "$PROBED"' | setenv("DB_HOST"; "db-primary")' '.spec.strategy.type = "Recreate"'
  service cart
  k set env deployment/cart DB_HOST=db-primry
}
ready() { restarted; }
healed() { up deployment/cart; }
expect Deployment cart 'DB_HOST'
