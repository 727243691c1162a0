# shellcheck shell=bash
# Throw-away certificates, written to the current folder.

# new_cert FILE SUBJECT OPENSSL_OPTION...: FILE.crt and FILE.key.
new_cert() {
  local output
  output=$(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 \
    -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}" 2>&1) || die "openssl: $output"
}

new_ca() { new_cert ca "/CN=orrery-lab-$NAME-ca"; }

# issue FILE SUBJECT EXTENSION
issue() { new_cert "$1" "$2" -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext "$3"; }
