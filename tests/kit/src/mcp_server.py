#!/usr/bin/python3
"""An MCP server on stdio for tests. It serves the files beside it, and logs there what it receives."""

import json
import os
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent


def log(entry):
    with (HERE / "log").open("a") as file:
        file.write(json.dumps(entry) + "\n")


def call(name, args):
    log({"tool": name, "args": args})
    text = f"{name} done"
    match args.get("do"):
        case "exit":
            sys.exit("out of memory")
        case "wait":
            while not (HERE / "go").exists() and HERE.exists():
                time.sleep(0.01)
        case "flood":
            text = "x" * (9 << 20)
        case "chatter":
            print("noise\n" * 100_000, file=sys.stderr)
        case "env":
            # Python adds to os.environ, so this reads what the process was given.
            text = Path("/proc/self/environ").read_text().replace("=", " is ").replace("\0", "\n")
    return {"content": [{"type": "text", "text": text}], "isError": args.get("do") == "fail"}


def answer(method, params):
    if method == "initialize":
        info = {"name": "scripted", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        tools, start = json.loads((HERE / "tools").read_text()), int(params.get("cursor", 0))
        more = {"nextCursor": str(start + 3)} if len(tools) > start + 3 else {}
        return {"tools": tools[start : start + 3], **more}
    return call(params["name"], params.get("arguments", {}))


log({"pid": os.getpid(), "argv": sys.argv[1:]})
if "--describe" in sys.argv:
    print((HERE / "manifest").read_text())
else:
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
