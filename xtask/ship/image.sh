#!/bin/bash
# image.sh BINARY TAG: builds the image from a stripped binary and this machine's libraries, with no base image.
# Needs Debian or Ubuntu with glibc 2.34 or later, and `docker`. Fails if the image is over MOST_MIB, by default 89.
set -euo pipefail
umask 022

die() {
  echo "image: $*" >&2
  exit 1
}

[ $# -eq 2 ] || die "usage: image.sh BINARY TAG"
binary=$1 tag=$2 most=${MOST_MIB:-89}
repo=$(cd "$(dirname "$0")/../.." && pwd)
context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
root=$context/root

# credit PACKAGE: its licence, and its version where vulnerability scanners look for it.
credit() {
  install -Dm644 "/usr/share/doc/${1%:*}/copyright" "$root/usr/share/doc/${1%:*}/copyright"
  dpkg-query --status "$1" >"$root/var/lib/dpkg/status.d/${1%:*}"
}

# Where /lib is a link into /usr, dpkg may know a file by either name.
package_of() {
  local file
  file=$(realpath "$1")
  { dpkg-query --search "$file" 2>/dev/null || dpkg-query --search "${file#/usr}"; } | sed -n '$s/: .*//p'
}

mkdir -p "$root"/{etc/ssl/certs,var/lib/dpkg/status.d} "$context/writable/data"
install -dm1777 "$root/tmp"
install -Dm755 "$binary" "$root/usr/local/bin/orrery"
install -Dm644 "$repo/LICENSE" "$root/usr/share/doc/orrery/copyright"
install -m644 /etc/os-release "$root/etc/"

linked=$(env -i /usr/bin/ldd "$binary")
[[ $linked != *"not found"* ]] || die "$binary needs libraries that this machine lacks: $linked"
while read -r library; do
  install -Dm755 "$library" "$root$library"
  package=$(package_of "$library")
  credit "$package"
done < <(grep -o '/[^ ]*' <<<"$linked")

# Mozilla's roots alone: the machine's bundle also has whatever was added to it locally.
awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
credit ca-certificates

# No home folder, since a settings file would be read from there.
echo 'orrery:x:65532:65532::/nonexistent:/sbin/nologin' >"$root/etc/passwd"
echo 'orrery:x:65532:' >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"

cp "$repo/deploy/image/Dockerfile" "$context/"
docker build --quiet --tag "$tag" "$context" >/dev/null
version=$(docker run --rm --network none --read-only "$tag" --version)

# Measured here, because some of Docker's image stores report the compressed size.
bytes=$(du --summarize --bytes "$root" | cut -f1)
echo "$tag: $version, $(awk "BEGIN {printf \"%.1f\", $bytes / 2^20}") MiB uncompressed"
[ "$bytes" -le $((most << 20)) ] || die "the image is over $most MiB; is the binary a stripped release build?"
