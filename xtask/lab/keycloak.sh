#!/bin/bash
# Keycloak on http://127.0.0.1:18180. Every password and client secret is lab-secret, the administrator `admin`'s too.
#   /realms/lab        keycloak-lab.json; Kafka trusts its key, so leave that alone
#   /realms/rotation   keycloak-rotation.json, for the test that replaces a signing key
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"

VERSION=26.7.3
SHA256=77657f30b7e90d70f727712ce1c967f430fd6a5e9f458d32d8c6df0635345f47
KEYCLOAK=$LAB/env/keycloak
SEED=$KEYCLOAK/seed
PORT=18180
URL=http://127.0.0.1:$PORT
# Not kc.sh, which keeps the JVM as a child that a KILL would miss. With a hosts file, Java never asks DNS.
JAVA=("${QUICK_JAVA[@]}" -Xms128m -Xmx384m -XX:MetaspaceSize=192m -XX:+ExitOnOutOfMemoryError
  -Djdk.net.hosts.file=/etc/hosts -Duser.language=en -Duser.country=US
  --add-opens=java.base/java.{lang,security,util,util.concurrent}'=ALL-UNNAMED'
  -Djava.util.logging.manager=org.jboss.logmanager.LogManager
  -Djava.util.concurrent.ForkJoinPool.common.threadFactory=io.quarkus.bootstrap.forkjoin.QuarkusForkJoinWorkerThreadFactory
  "-Dkc.home.dir=$KEYCLOAK")
MAIN=(-jar "$KEYCLOAK/lib/quarkus-run.jar")

built() { [ -f "$KEYCLOAK/lib/quarkus-run.jar" ] && [ "$(cat "$KEYCLOAK/specs" 2>/dev/null)" = "$SHA256 $*" ]; }
build() {
  local archive=$KEYCLOAK/keycloak-quarkus-dist-$VERSION.tar.gz
  rm -rf "$KEYCLOAK" && mkdir -p "$KEYCLOAK" &&
    (cd "$KEYCLOAK" && mvn -B -C org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
      -Dartifact=org.keycloak:keycloak-quarkus-dist:$VERSION:tar.gz -DoutputDirectory=.) &&
    sha256sum -c <<<"$SHA256  $archive" &&
    tar -xf "$archive" -C "$KEYCLOAK" --strip-components=1 --no-same-owner && rm "$archive" &&
    "${CLEAN[@]}" "${JAVA[@]}" -Xmx1g "${MAIN[@]}" build "$@" &&
    echo "$SHA256 $*" >"$KEYCLOAK/specs"
}

seed_sums() { (cd "$HERE" && sha256sum keycloak.sh keycloak-*.json); }
seeded() { [ -f "$SEED/keycloak.mv.db" ] && seed_sums | cmp -s - "$SEED/sums"; }
# Creating the schema and the realms is most of a first start, so each start copies a database that has them.
seed() {
  local keycloak=("${CLEAN[@]}" KC_BOOTSTRAP_ADMIN_USERNAME=admin KC_BOOTSTRAP_ADMIN_PASSWORD=lab-secret "${JAVA[@]}")
  local realm
  rm -rf "$SEED" && mkdir -p "$SEED/realms" || return
  for realm in lab rotation; do cp "$HERE/keycloak-$realm.json" "$SEED/realms/$realm-realm.json" || return; done
  "${keycloak[@]}" -XX:ArchiveClassesAtExit="$SEED/classes.jsa" "${MAIN[@]}" import --optimized --dir "$SEED/realms" \
    --db-url "$(database "$SEED")" && seed_sums >"$SEED/sums"
}

database() { echo "jdbc:h2:file:$1/keycloak;NON_KEYWORDS=VALUE"; }

install_server() {
  need_java
  need_debs curl iproute2
  ensure "Keycloak" built build --db=dev-file
  ensure "Keycloak's realms" seeded seed
}

issues_tokens() {
  "${CLEAN[@]}" curl -fsS -m 30 -o /dev/null -u ci:lab-secret -d grant_type=client_credentials \
    $URL/realms/lab/protocol/openid-connect/token
}

start_server() {
  require_free_ports $PORT
  cp "$SEED/keycloak.mv.db" .
  spawn keycloak "${JAVA[@]}" -XX:SharedArchiveFile="$SEED/classes.jsa" "${MAIN[@]}" start --optimized \
    --db-url "$(database "$RUN")" --cache=local --http-enabled=true --http-host=127.0.0.1 --http-port=$PORT --hostname=$URL
  await 180 "a token" issues_tokens
}

stop_server() { halt KILL keycloak; }

dispatch "$@"
