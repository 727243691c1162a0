#!/bin/bash
# Chromium, a desktop's fonts, and the packages of tests/browser. $LAB/bin/node is a Node new enough for them.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"

TESTS=$HERE/../../tests/browser

module_sums() { (cd "$TESTS" && sha256sum package.json package-lock.json); }
modules_present() { [ -x "$TESTS/node_modules/.bin/playwright" ] && module_sums | cmp -s - "$TESTS/node_modules/.sums"; }
modules_install() {
  (cd "$TESTS" && PATH=$NODE_BIN:$PATH npm ci --include=dev --ignore-scripts --no-audit --no-fund) &&
    module_sums >"$TESTS/node_modules/.sums"
}

# Debian would draw the generic families in DejaVu. The browser reads this in place of the system's file.
write_font_config() {
  local family
  echo '<fontconfig>'
  for family in {system-ui,sans,sans-serif,Arial}=Inter monospace='JetBrains Mono'; do
    echo "<match><test name='family' qual='first'><string>${family%=*}</string></test>"
    echo "<edit name='family' mode='prepend_first' binding='strong'><string>${family#*=}</string></edit></match>"
  done
  # For system-ui, Chromium names no family at all.
  echo "<match><edit name='family' mode='append_last' binding='weak'><string>Inter</string></edit></match>"
  echo '<include>/etc/fonts/fonts.conf</include></fontconfig>'
} >"$LAB/env/fonts.conf"

install_server() {
  need_debs chromium fontconfig fonts-inter fonts-jetbrains-mono
  write_font_config
  need_node
  ensure "the browser tests' packages" modules_present modules_install
  ln -sf "$NODE_BIN/node" "$LAB/bin/"
}

start_server() { :; }
stop_server() { :; }

dispatch "$@"
