# shellcheck shell=bash
# Installers that do nothing when their work is already done. Source after lib.sh.

# ensure WHAT CHECK INSTALL ARGUMENT...: CHECK decides, since an installer can exit 0 with half its files missing.
ensure() {
  local what=$1 check=$2 install=$3 log=$LAB/install-$NAME.log attempt
  shift 3
  if "$check" "$@"; then return; fi
  for attempt in 1 2; do
    say "installing $what (attempt $attempt)"
    if "$install" "$@" </dev/null >>"$log" 2>&1 && "$check" "$@"; then return; fi
  done
  tail -n 20 "$log" >&2
  die "could not install $what; see $log"
}

# need_debs PACKAGE...
need_debs() { ensure "Debian packages" debs_present debs_install "$@"; }
debs_present() {
  [ "$(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" -eq $# ]
}
debs_install() {
  local -x DEBIAN_FRONTEND=noninteractive
  dpkg --configure -a # finishes an interrupted install
  apt-get update && apt-get install -y --no-install-recommends --no-upgrade -o DPkg::Lock::Timeout=300 "$@"
}

# need_unpacked ENV 'FILE...' PACKAGE...: Debian packages unpacked in $LAB/env/ENV, without their dependencies.
# Installing them would enable system services, and could replace the host's own.
need_unpacked() { ensure "Debian packages, unpacked" unpacked_present unpacked_install "$@"; }
unpacked_present() {
  local file
  for file in $2; do [ -x "$LAB/env/$1/$file" ] || return 1; done
  [ "$(cat "$LAB/env/$1/specs" 2>/dev/null)" = "${*:3}" ]
}
unpacked_install() (
  env=$LAB/env/$1
  shift 2
  rm -rf "$env" && mkdir -p "$env" && cd "$env" && apt-get update && apt-get download "$@" || exit
  for deb in ./*.deb; do dpkg-deb --extract "$deb" . && rm "$deb" || exit; done
  echo "$*" >specs
)

# need_conda ENV 'BINARY...' SPEC...: a conda-forge environment in $LAB/env/ENV, rebuilt when the specs change.
need_conda() {
  conda_present "$@" || command -v micromamba >/dev/null || die "micromamba must be on PATH"
  ensure "conda-forge packages" conda_present conda_install "$@"
}
conda_present() {
  local env=$LAB/env/$1 binary
  for binary in $2; do [ -x "$env/bin/$binary" ] || return 1; done
  [ "$(cat "$env/specs" 2>/dev/null)" = "${*:3}" ]
}
conda_install() {
  local env=$LAB/env/$1
  shift 2
  rm -rf "$env"
  micromamba create -y -r "$LAB/env/mamba" -p "$env" --override-channels -c conda-forge "$@" && echo "$*" >"$env/specs"
}

# need_venv ENV SPEC...: a Python environment in $LAB/env/ENV, rebuilt when the specs change.
need_venv() {
  need_debs python3 python3-venv
  ensure "Python packages" venv_present venv_install "$@"
}
venv_present() { [ -x "$LAB/env/$1/bin/python" ] && [ "$(cat "$LAB/env/$1/specs" 2>/dev/null)" = "${*:2}" ]; }
venv_install() {
  local env=$LAB/env/$1
  shift
  /usr/bin/python3 -m venv --clear "$env" && "$env/bin/pip" install "$@" && echo "$*" >"$env/specs"
}

# need_node: sets NODE_BIN to a folder with node and npm. Debian 12's own Node is 18, and ESLint wants 20.19.
# shellcheck disable=SC2034 # used by the scripts that source this one
need_node() {
  NODE_BIN=/usr/bin
  if [ -x $NODE_BIN/npm ] && printf '%s\n' v20.19 "$($NODE_BIN/node --version)" | sort -CV; then return; fi
  need_conda node 'node npm' nodejs=22.22.3
  NODE_BIN=$LAB/env/node/bin
}

# These trade peak speed for a quick start. -Xlog:disable keeps the JVM's own warnings off stdout.
QUICK_JAVA=("/usr/lib/jvm/java-17-openjdk-$(dpkg --print-architecture)/bin/java"
  -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xlog:disable
  -Djava.net.preferIPv4Stack=true -Dfile.encoding=UTF-8)
need_java() {
  need_debs openjdk-17-jre-headless maven
  [ -x "${QUICK_JAVA[0]}" ] || die "${QUICK_JAVA[0]} is missing: reinstall openjdk-17-jre-headless"
}
