# A release passes a flag that the program does not know; the old pod still serves.
pods=3
RUN=$(cat <<'EOF'
for flag in "$@"; do
  case $flag in
    --listen=* | --index-shards=*) ;;
    *) echo "flag provided but not defined: ${flag%=*}"; echo 'Usage of searchd:'; echo '  --listen string'; echo '  --index-shards int'; exit 2 ;;
  esac
done
EOF
)
create() {
  released searchd "$RUN; $SERVE" "$PROBED"' | main.args = ["searchd", "--listen=:8080"]'
  service searchd
  deployment searchd "$RUN; $SERVE" "$PROBED"' | main.args = ["searchd", "--listen=:8080", "--shard-count=8"]'
}
ready() { restarted 3; }
expect Deployment searchd shard-count
