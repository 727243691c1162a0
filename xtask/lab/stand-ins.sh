#!/bin/bash
# A Python for tests/lab/stand_ins, which the tests start themselves.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"

install_server() { need_venv stand-ins aiohttp==3.14.5 PyJWT==2.16.0 cryptography==51.0.1; }
start_server() { :; }
stop_server() { :; }

dispatch "$@"
