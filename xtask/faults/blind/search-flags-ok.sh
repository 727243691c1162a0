# A release passes a new flag and rolls out.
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
  deployment searchd "$RUN; $SERVE" "$PROBED"' | main.args = ["searchd", "--listen=:8080", "--index-shards=8"]'
}
ready() { up deployment/searchd; }
