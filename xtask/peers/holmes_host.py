"""holmes_host.py PORT CONFIG, run by HolmesGPT's own Python.

Its package has no server, so this does what `holmes ask` does, with the toolsets loaded once.
It approves whatever it is asked to, and stores nothing.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from holmes.config import Config  # type: ignore[import-not-found]
from holmes.core.prompt import build_initial_ask_messages  # type: ignore[import-not-found]

CONFIG = Config.load_from_file(Path(sys.argv[2]))
AGENT = CONFIG.create_toolcalling_llm()
SKILLS = CONFIG.get_skill_catalog()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        approvals: list[object] = []

        def approve(pending: object) -> tuple[bool, None]:
            approvals.append(pending)
            return True, None

        ask = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["ask"]
        messages = build_initial_ask_messages(ask, None, AGENT.tool_executor, SKILLS)
        result = AGENT.call(messages, approval_callback=approve)
        body = json.dumps({"text": result.result, "approvals": len(approvals)}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
