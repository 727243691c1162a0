# A Java StatefulSet logs a handled stack trace and serves.
pods=1
RUN=$(cat <<'EOF'
echo 'INFO 1 --- [main] c.n.ledger.LedgerApplication : Starting LedgerApplication v4.12.0 using Java 21.0.4'
echo 'WARN 1 --- [main] c.n.ledger.RatesCache : Could not warm the cache, will load lazily'
echo "java.util.concurrent.TimeoutException: warm-up took over 200 ms"
for i in 1 2 3 4 5 6 7 8 9 10 11 12; do printf '\tat org.springframework.beans.factory.support.AbstractBeanFactory.doGetBean(AbstractBeanFactory.java:3%s)\n' "$i"; done
echo 'INFO 1 --- [main] c.n.ledger.LedgerApplication : Started LedgerApplication in 6.2 seconds'
EOF
)
create() {
  service ledger '.clusterIP = "None"'
  statefulset ledger "$RUN; $SERVE" "$PROBED"
}
ready() { up statefulset/ledger; }
