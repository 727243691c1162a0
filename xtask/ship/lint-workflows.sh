#!/bin/bash
# Checks the GitHub workflows with actionlint and zizmor, and the dependencies with cargo-deny.
# It installs the three, prebuilt, into the user's cache folder, and so needs micromamba and python3-venv.
#
#   lint-workflows.sh                the workflows, and the dependencies' licences, bans and sources
#   lint-workflows.sh --advisories   only the RustSec advisories, whose database it fetches from GitHub
set -euo pipefail
cd "$(dirname "$0")/../.."

CONDA_SPECS=(actionlint=1.7.12 cargo-deny=0.19.0)
ZIZMOR=zizmor==1.34.0 # its makers publish it on PyPI
TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/orrery-ship

die() {
  echo "lint-workflows: $*" >&2
  exit 1
}

# The list of versions is written last, so an install that was interrupted starts again.
install_tools() {
  local specs="${CONDA_SPECS[*]} $ZIZMOR"
  if [ "$(cat "$TOOLS/specs" 2>/dev/null)" = "$specs" ]; then return; fi
  command -v micromamba >/dev/null || die "micromamba must be on PATH"
  rm -rf "$TOOLS"
  micromamba create --quiet -y -r "$TOOLS/mamba" -p "$TOOLS/conda" --override-channels -c conda-forge "${CONDA_SPECS[@]}"
  /usr/bin/python3 -m venv "$TOOLS/python"
  "$TOOLS/python/bin/pip" install --quiet --only-binary :all: "$ZIZMOR"
  echo "$specs" >"$TOOLS/specs"
}

deny() { "$TOOLS/conda/bin/cargo-deny" --locked --workspace check --hide-inclusion-graph "$@"; }

case $* in
  '')
    # Without shellcheck, actionlint would pass over the workflows' scripts and say nothing.
    command -v shellcheck >/dev/null || die "shellcheck must be on PATH"
    install_tools
    "$TOOLS/conda/bin/actionlint" .github/workflows/*.yml
    "$TOOLS/python/bin/zizmor" --quiet --offline --persona pedantic --strict-collection .github
    deny licenses bans sources
    ;;
  --advisories)
    install_tools
    deny advisories
    ;;
  *) die "usage: lint-workflows.sh [--advisories]" ;;
esac
