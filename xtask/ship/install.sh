#!/bin/bash
# Installs Orrery outside the checkout as a user would, and checks that `orrery demo` serves its console:
# first from a release archive made of BINARY, and then with `cargo install --git`.
#
#   install.sh [--archive-only] BINARY
#
# Cargo builds the last commit, not the working tree. With CARGO_TARGET_DIR it reuses the dependencies built there.
set -euo pipefail

say() { echo "install: $*" >&2; }
die() {
  say "$@"
  exit 1
}

archive_only=false
binaries=()
for argument; do
  if [ "$argument" = --archive-only ]; then archive_only=true; else binaries+=("$argument"); fi
done
[ ${#binaries[@]} -eq 1 ] || die "usage: install.sh [--archive-only] BINARY"

checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
demo=

stop_demo() {
  [ -n "$demo" ] || return 0
  kill "$demo" 2>/dev/null || true
  wait "$demo" || true
  demo=
}
trap 'stop_demo; rm -rf "$work"' EXIT

# get HOME URL: as a browser with that home's cookies, and past any proxy.
get() {
  curl --disable --silent --show-error --fail --max-time 30 --noproxy '*' --cookie "$1/cookies" --cookie-jar "$1/cookies" "$2"
}

# check_demo WHAT PROGRAM
check_demo() {
  local what=$1 program=$2 home end=$((SECONDS + 60)) link origin page assets asset
  home=$(mktemp -d "$work/home.XXXXXX")
  touch "$home/out"
  # The demo opens a browser only when its output is a terminal.
  env -i --chdir="$home" "HOME=$home" "TMPDIR=$home" DOCKER_HOST=none ORRERY_LISTEN=127.0.0.1:0 \
    "$program" demo --json </dev/null >"$home/out" 2>"$home/log" &
  demo=$!
  until link=$(grep -oP '"sign_in":\s*"\Khttp://(127\.0\.0\.1|localhost):\d+/[^"]+(?=")' "$home/out"); do
    if ! kill -0 "$demo" 2>/dev/null || [ $SECONDS -ge $end ]; then
      cat "$home/log" >&2
      die "$what: the demo printed no link to sign in with"
    fi
    sleep 0.1
  done
  origin=${link%%/console/*}

  get "$home" "$link" >/dev/null || die "$what: the link does not sign in"
  page=$(get "$home" "$origin/console/findings") || die "$what: there is no page of findings"
  [[ $page == *shop/cart* ]] || die "$what: the console does not show the recorded incident"
  assets=$(grep -oP '(href|src)="\K/console/assets/[^"#]+' <<<"$page" | sort -u) || die "$what: the page loads no assets"
  for asset in $assets; do get "$home" "$origin$asset" >/dev/null || die "$what: $asset is not served"; done
  stop_demo
  say "$what: the demo serves its console"
}

archive=$("$checkout/xtask/ship/release.sh" "${binaries[0]}" "$work/release")
(cd "$work/release" && sha256sum --check --quiet "$archive.sha256")
mkdir "$work/unpacked"
tar --extract --file "$archive" --directory "$work/unpacked" --strip-components 1
check_demo "the archive" "$work/unpacked/orrery"

if ! $archive_only; then
  cargo install --locked --git "file://$checkout" orrery --root "$work/cargo"
  check_demo "cargo install" "$work/cargo/bin/orrery"
fi
