#!/bin/bash
# Prometheus on 127.0.0.1:20090, sending alerts to Alertmanager on 127.0.0.1:20093. Watchdog always fires.
# In $LAB/run/prometheus, tests add targets/*.json (job `files`), and rules/*.yml followed by POST /-/reload.
# $LAB/bin has both programs, for tests that start their own.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"

BIN=$LAB/env/prometheus/usr/bin
TEMPLATES=/usr/share/prometheus/alertmanager
PORT=20090
ALERTMANAGER_PORT=20093

install_server() {
  need_debs curl jq iproute2
  need_unpacked prometheus 'usr/bin/prometheus usr/bin/prometheus-alertmanager' prometheus prometheus-alertmanager
  # Debian's build reads its templates from this fixed path.
  mkdir -p $TEMPLATES
  cp --no-clobber "$LAB/env/prometheus$TEMPLATES"/*.tmpl $TEMPLATES
  ln -sf "$BIN/prometheus" "$LAB/bin/prometheus"
  ln -sf "$BIN/prometheus-alertmanager" "$LAB/bin/alertmanager"
}

write_config() {
  mkdir targets rules
  echo '{route: {receiver: none, group_by: [alertname], group_wait: 1s}, receivers: [{name: none}]}' >alertmanager.yml
  cat >prometheus.yml <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [watchdog.yml, "rules/*.yml"]
alerting:
  alertmanagers:
    - static_configs: [{targets: ["127.0.0.1:$ALERTMANAGER_PORT"]}]
scrape_configs:
  - job_name: self
    static_configs: [{targets: ["127.0.0.1:$PORT"]}]
  - job_name: files
    file_sd_configs: [{files: ["targets/*.json"], refresh_interval: 1s}]
END
  cat >watchdog.yml <<END
groups:
  - name: lab
    rules:
      - alert: Watchdog
        expr: vector(1)
        labels: {severity: none}
        annotations: {summary: Always firing to show that alerts are delivered}
END
}

get() { "${CLEAN[@]}" curl -fsSm 5 "http://127.0.0.1:$1"; }
scraped() { get "$PORT/api/v1/query?query=up" | jq -e 'any(.data.result[]; .value[1] == "1")'; }
delivered() { get $ALERTMANAGER_PORT/api/v2/alerts | jq -e 'any(.labels.alertname == "Watchdog")'; }

start_server() {
  require_free_ports $PORT $ALERTMANAGER_PORT
  write_config
  # Without the empty cluster address, it would gossip on every interface.
  spawn alertmanager "$LAB/bin/alertmanager" --config.file=alertmanager.yml --storage.path=alertmanager-data \
    --web.listen-address=127.0.0.1:$ALERTMANAGER_PORT --web.external-url=http://127.0.0.1:$ALERTMANAGER_PORT \
    --cluster.listen-address=
  # The first alerts go out before Alertmanager is discovered, and by default are sent again only a minute later.
  spawn prometheus "$LAB/bin/prometheus" --config.file=prometheus.yml --storage.tsdb.path=data \
    --web.listen-address=127.0.0.1:$PORT --web.external-url=http://127.0.0.1:$PORT \
    --web.enable-remote-write-receiver --web.enable-lifecycle --rules.alert.resend-delay=1s
  await 60 "the first scrape" scraped
  await 60 "Watchdog to reach Alertmanager" delivered
}

stop_server() { halt KILL prometheus alertmanager; }

dispatch "$@"
