#!/bin/bash
# MCP servers, which the tests start themselves from $LAB/bin:
#   mcp-server-everything     the reference server; `PORT=N mcp-server-everything streamableHttp` serves 127.0.0.1:N/mcp
#   orrery-specialist-flags   examples/python-plugin
#   mcp-python                a Python with the official SDKs for MCP and A2A, and OpenTelemetry's messages
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"

EVERYTHING=$LAB/env/everything
SERVER=$EVERYTHING/node_modules/.bin/mcp-server-everything
VENV=$LAB/env/mcp
PLUGIN=$HERE/../../examples/python-plugin

everything_present() { [ -x "$SERVER" ] && [ "$(cat "$EVERYTHING/specs" 2>/dev/null)" = "$*" ]; }
everything_install() {
  rm -rf "$EVERYTHING" &&
    PATH=$NODE_BIN:$PATH npm install --prefix "$EVERYTHING" --save-exact --ignore-scripts --no-audit --no-fund "$@" &&
    echo "$*" >"$EVERYTHING/specs"
}

plugin_sums() { (cd "$PLUGIN" && sha256sum pyproject.toml ./*.py); }
plugin_present() { [ -x "$VENV/bin/orrery-specialist-flags" ] && plugin_sums | cmp -s - "$VENV/plugin-sums"; }
# Pip reinstalls a folder even at the same version, and hatchling builds without writing to it.
plugin_install() { "$VENV/bin/pip" install "$PLUGIN" && plugin_sums >"$VENV/plugin-sums"; }

# wrap NAME COMMAND...: renamed into place, because a test may be running the old one.
wrap() {
  local name=$1
  shift
  # Without the variables that bash adds, a test sees exactly the environment that Orrery gave.
  printf '#!/bin/bash\nexec /usr/bin/env -u PWD -u SHLVL -u _ %s "$@"\n' "${*@Q}" >"$LAB/bin/.$name"
  chmod +x "$LAB/bin/.$name"
  mv "$LAB/bin/.$name" "$LAB/bin/$name"
}

# The server would listen on every interface, and one of its tools fetches any URL.
write_preload() {
  cat >"$EVERYTHING/.loopback.cjs" <<'END'
const { prototype } = require("node:net").Server;
const { listen } = prototype;
prototype.listen = function (port, ready) {
  return listen.call(this, Number(port), "127.0.0.1", ready);
};
END
  mv "$EVERYTHING/.loopback.cjs" "$EVERYTHING/loopback.cjs"
}

install_server() {
  need_node
  # The server asks only for a range of the SDK, which is what speaks the protocol.
  ensure "the everything server" everything_present everything_install \
    @modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/sdk@1.32.3
  need_venv mcp mcp==2.4.1 pydantic==2.14.4 a2a-sdk==1.4.1 opentelemetry-proto==1.46.2
  ensure "the example plugin" plugin_present plugin_install
  write_preload
  wrap mcp-server-everything "$NODE_BIN/node" --require "$EVERYTHING/loopback.cjs" "$SERVER"
  wrap mcp-python "$VENV/bin/python" # through a link, Python would not find its venv
  ln -sf "$VENV/bin/orrery-specialist-flags" "$LAB/bin/"
}

start_server() { :; }
stop_server() { :; }

dispatch "$@"
