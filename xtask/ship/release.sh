#!/bin/bash
# Packs a binary for this machine into a release archive, with its checksum beside it, and prints the archive's path.
# The same binary and commit give the same bytes. SOURCE_DATE_EPOCH stands in for the commit's time.
#
#   release.sh BINARY OUTDIR
set -euo pipefail
umask 022

die() {
  echo "release: $*" >&2
  exit 1
}

[ $# -eq 2 ] || die "usage: release.sh BINARY OUTDIR"
if [ ! -f "$1" ] || [ ! -x "$1" ]; then die "$1 is not a program"; fi
binary=$(realpath -- "$1")
out=$(realpath -m -- "$2")
checkout=$(cd "$(dirname "$0")/../.." && pwd)
epoch=${SOURCE_DATE_EPOCH:-$(git -C "$checkout" log -1 --format=%ct)}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
orrery() { env -i "HOME=$work" DOCKER_HOST=none "$binary" "$@"; }

[[ $(orrery --version) =~ ^orrery\ ([0-9][0-9A-Za-z.+-]*)$ ]] || die "$1 is not Orrery"
name=orrery-${BASH_REMATCH[1]}-$(uname -m)-unknown-linux-gnu

mkdir -p "$work/$name/completions"
install -m 755 "$binary" "$work/$name/orrery"
install -m 644 "$checkout/LICENSE" "$checkout/README.md" "$work/$name/"
orrery completions bash >"$work/$name/completions/orrery.bash"
orrery completions zsh >"$work/$name/completions/_orrery"
orrery completions fish >"$work/$name/completions/orrery.fish"

cd "$work"
env -u TAR_OPTIONS tar --create --format=ustar --sort=name --mtime="@$epoch" --owner=0 --group=0 --numeric-owner \
  --mode=a-s "$name" | env -u GZIP gzip --no-name >"$name.tar.gz"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
mkdir -p "$out"
mv "$name.tar.gz" "$name.tar.gz.sha256" "$out/"
echo "$out/$name.tar.gz"
