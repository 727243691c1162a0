"""An Orrery plugin for feature flags, kept in a JSON file as {"name": true}."""

import argparse
import json
import os
import shutil
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

MANIFEST = {
    "description": "Lists, switches and deletes feature flags",
    "instruction": "Find a flag's exact name with list_flags. To turn a flag off, set it; do not delete it.",
    "read_only": ["list_flags"],
    "confirm": ["set_flag"],
    # No list names delete_flag, so Orrery treats it as destructive.
    "env": ["FLAGS_FILE"],
}


@dataclass
class Flag:
    name: str
    enabled: bool


@dataclass
class Listing:
    flags: list[Flag]


def serve(path: Path) -> None:
    # The SDK is slow to import, and --describe does not need it.
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    server = MCPServer("flags", log_level="WARNING")
    writing = threading.Lock()  # each call runs in a thread of its own

    def load(expected: str | None = None) -> dict[str, bool]:
        try:
            flags = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise ToolError(f"cannot read {path}: {error}") from error
        if not isinstance(flags, dict) or not all(isinstance(value, bool) for value in flags.values()):
            raise ToolError(f"{path} must map each name to true or false")
        if expected is not None and expected not in flags:
            raise ToolError(f"no flag is named {expected!r}; there are: {', '.join(sorted(flags)) or 'none'}")
        return flags

    def save(flags: dict[str, bool]) -> None:
        # Renamed into place, so that no reader sees half a file.
        try:
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, path.name)
                draft.write_text(json.dumps(flags, indent=2) + "\n")
                shutil.copymode(path, draft)
                draft.replace(path)
        except OSError as error:
            raise ToolError(f"cannot write {path}: {error}") from error

    @server.tool()
    def list_flags() -> Listing:
        """List every feature flag and whether it is on."""
        return Listing([Flag(name, enabled) for name, enabled in sorted(load().items())])

    @server.tool()
    def set_flag(name: str, enabled: bool) -> Flag:
        """Turn an existing feature flag on or off."""
        with writing:
            save(load(expected=name) | {name: enabled})
        return Flag(name, enabled)

    @server.tool()
    def delete_flag(name: str) -> str:
        """Delete a feature flag for good."""
        with writing:
            save({other: enabled for other, enabled in load(expected=name).items() if other != name})
        return f"Deleted {name}."

    server.run()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--describe", action="store_true", help="print the manifest instead of serving MCP")
    if parser.parse_args().describe:
        print(json.dumps(MANIFEST))
    else:
        serve(Path(os.environ.get("FLAGS_FILE") or sys.exit("FLAGS_FILE must name a JSON file")).resolve())
