"""A server on the official Python SDK, for testing Orrery's MCP client against."""

import argparse

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("sdk", log_level="WARNING")


class Host(BaseModel):
    name: str
    tags: list[str] | None
    limit: int | None


@server.tool()
def add(a: int, b: int) -> int:
    """Add two integers."""
    return a + b


@server.tool()
def describe_host(name: str, tags: list[str] | None = None, limit: int | None = None) -> Host:
    """Echo the arguments as a structured result."""
    return Host(name=name, tags=tags, limit=limit)


@server.tool()
def fail() -> None:
    """Always fail."""
    raise ToolError("it went wrong")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, help="serve http://127.0.0.1:PORT/mcp instead of stdio")
    port = parser.parse_args().port
    if port is None:
        server.run()
    else:
        server.run("streamable-http", host="127.0.0.1", port=port, streamable_http_path="/mcp")
