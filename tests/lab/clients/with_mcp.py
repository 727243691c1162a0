"""Orrery as the official MCP SDK sees it: over `http`, through the stdio `relay`, or `local`."""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from person import AGENT, PERSON, URL, approve


async def main(way, mode, binary, replicas):
    settings = {name: os.environ[name] for name in ["HOME", "KUBECONFIG", "DOCKER_HOST"]}
    settings["ORRERY_TOKEN"] = os.environ["AGENT_TOKEN"]
    if way == "http":
        server = streamable_http_client(
            f"{URL}/mcp", http_client=httpx2.AsyncClient(headers=AGENT, timeout=90)
        )
    else:
        args = ["mcp", "--server", URL] if way == "relay" else ["mcp"]
        server = StdioServerParameters(command=binary, args=args, env=settings)

    async with Client(server, mode=mode) as client:

        async def call(tool, **args):
            result = await client.call_tool(tool, args)
            answer = json.loads(result.content[0].text)
            assert bool(result.is_error) == (answer["status"] in ["error", "blocked", "access_denied"]), (
                answer
            )
            return answer

        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert hints["triage"].read_only_hint and hints["list_pods"].read_only_hint
        assert "web-1" in str(await call("list_pods"))
        pending = await call("scale_deployment", name="web", replicas=int(replicas))
        if way == "local":
            assert pending["status"] == "blocked" and "--server" in pending["message"]
            writers = {name for name, hint in hints.items() if not hint.read_only_hint}
            assert writers == {"log_operation", "save_note", "delete_note", "set_preference"}, writers
            return

        assert (
            hints["scale_deployment"].read_only_hint is False and hints["scale_deployment"].destructive_hint
        )
        action_id = pending["action"]["action_id"]
        assert pending["link"] == f"{URL}/console/actions/{action_id}"
        for tool in ["approve", "decide", f"/approve {action_id}"]:
            assert (await call(tool, action_id=action_id))["status"] == "error"
        assert approve(action_id, AGENT) == 403
        waiting = await call("wait_for_action", action_id=action_id, timeout_seconds=0)
        assert waiting["status"] == "confirmation_required"

        ended, status = await asyncio.gather(
            call("wait_for_action", action_id=action_id), asyncio.to_thread(approve, action_id, PERSON)
        )
        assert (status, ended["status"], ended["action"]["verification"]["outcome"]) == (
            200,
            "success",
            "worked",
        )


asyncio.run(main(*sys.argv[1:]))
