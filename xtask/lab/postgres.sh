#!/bin/bash
# PostgreSQL 15 on 127.0.0.1:25432: user postgres, no password.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"

BIN=/usr/lib/postgresql/15/bin
PORT=25432

install_server() {
  need_debs postgresql-15 postgresql-client-15 iproute2
  [ -x $BIN/postgres ] || die "$BIN/postgres is missing: reinstall postgresql-15"
}

start_server() {
  local as_postgres=(setpriv --reuid=postgres --regid=postgres --init-groups)
  require_free_ports $PORT
  chown postgres: .
  "${as_postgres[@]}" test -w "$RUN" || die "the user postgres cannot reach $RUN: set ORRERY_LAB_DIR to a folder that it can"
  "${CLEAN[@]}" "${as_postgres[@]}" $BIN/initdb -D data -U postgres -A trust -E UTF8 --locale=C --no-sync >initdb.log
  # fsync stays on, so that commits cost what they cost in production.
  spawn postgres "${as_postgres[@]}" $BIN/postgres -D data -h 127.0.0.1 -p $PORT -k "$RUN" \
    -c max_connections=300 -c shared_preload_libraries=pg_stat_statements
  await 60 "connections" "${CLEAN[@]}" $BIN/pg_isready -h 127.0.0.1 -p $PORT -U postgres
}

# QUIT neither waits for clients nor checkpoints data that the next start throws away.
stop_server() { halt QUIT postgres; }

dispatch "$@"
