# A Java StatefulSet dies on its keystore password; shutdown noise follows the cause.
pods=1
RUN=$(cat <<'EOF'
echo 'INFO 1 --- [main] c.n.ledger.LedgerApplication : Starting LedgerApplication v4.12.0 using Java 21.0.4'
echo 'ERROR 1 --- [main] o.s.boot.SpringApplication : Application run failed'
echo "org.springframework.beans.factory.BeanCreationException: Error creating bean with name 'signingService'"
for i in 1 2 3 4 5 6 7 8 9 10 11 12; do printf '\tat org.springframework.beans.factory.support.AbstractBeanFactory.doGetBean(AbstractBeanFactory.java:3%s)\n' "$i"; done
echo 'Caused by: java.io.IOException: keystore password was incorrect'
printf '\tat java.base/sun.security.pkcs12.PKCS12KeyStore.engineLoad(PKCS12KeyStore.java:2097)\n\t... 41 common frames omitted\n'
echo 'INFO 1 --- [ionShutdownHook] com.zaxxer.hikari.HikariDataSource : HikariPool-1 - Shutdown completed.'
exit 1
EOF
)
create() {
  service ledger '.clusterIP = "None"'
  statefulset ledger "$RUN; $SERVE" "$PROBED"
}
ready() { restarted 3; }
expect StatefulSet ledger 'keystore password was incorrect'
