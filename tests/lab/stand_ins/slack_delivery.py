"""How the Slack stand-in reaches the app: signed HTTP or Socket Mode, with the deadline and the retries."""

import asyncio
import contextlib
import hmac
import json
import time
from ipaddress import ip_address
from itertools import count
from urllib.parse import parse_qs, urlencode
from uuid import uuid4

import aiohttp
from aiohttp import web
from slack_workspace import APP, BOT, SIGNING_SECRET, TEAM
from yarl import URL

DEADLINE = 3
RETRY_DELAYS = (0.1, 1, 1)  # Slack's are at once, a minute and five minutes.
WARNING = 1  # Between a disconnect's warning and the disconnect; Slack gives about ten seconds.
PING_EVERY, MAX_SOCKETS, SOCKET_WAIT = 5, 10, 30
PING_PATIENCE = 3  # Unanswered pings before a socket is given up.


def is_loopback(url):
    try:
        url = URL(url)
        return url.scheme == "http" and (url.host == "localhost" or ip_address(url.host).is_loopback)
    except (TypeError, ValueError):
        return False


def signed(body, forge):
    stamp = str(int(time.time()) - (600 if forge == "timestamp" else 0))
    secret = "not-the-secret" if forge == "signature" else SIGNING_SECRET
    digest = hmac.new(secret.encode(), f"v0:{stamp}:{body}".encode(), "sha256").hexdigest()
    return {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": f"v0={digest}"}


class Socket:
    def __init__(self, connection, transport):
        self.connection, self.transport = connection, transport
        self.acks = {}  # A future for each envelope sent; false once the socket is gone.
        self.unanswered_pings = 0
        self.retiring = (
            False  # Warned, cut or closed by this side, so lost envelopes are not the app's fault.
        )

    async def send(self, frame):
        with contextlib.suppress(ConnectionError):
            await self.connection.send_json(frame)


class Delivery:
    """An attempt ends in a status: the HTTP one, 200 for a socket's ack, or 0 for no answer."""

    def __init__(self, workspace, port):
        self.workspace, self.port = workspace, port
        self.urls, self.sockets, self.tickets, self.tasks = [], [], set(), set()
        self.connections, self.turns, self.echo_turns = 0, count(), count()

    def spawn(self, work):
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task

    def callback(self, channel, event):
        event = event | {"channel": channel, "event_ts": event["ts"]}
        if event["type"] == "message":
            event["channel_type"] = self.workspace.channel_type(channel)
        install = {"enterprise_id": None, "team_id": TEAM, "user_id": BOT, "is_bot": True}
        return {
            "type": "event_callback",
            "token": "unused",
            "team_id": TEAM,
            "context_team_id": TEAM,
            "context_enterprise_id": None,
            "api_app_id": APP,
            "event": event,
            "event_id": "Ev" + uuid4().hex[:10].upper(),
            "event_time": int(float(event["ts"])),
            "authorizations": [install | {"is_enterprise_install": False}],
            "is_ext_shared_channel": self.workspace.channels[channel].get("is_ext_shared", False),
        }

    def echo(self, channel, event):
        # Echoes rotate on their own, so that they do not change where a test's next delivery goes.
        self.spawn(self.deliver(self.callback(channel, event), next(self.echo_turns), echo=True))

    async def deliver(self, payload, turn, forge=None, echo=False):
        """Delivers until acknowledged or out of retries, and returns the last status."""
        is_event = payload["type"] == "event_callback"
        what = f"{payload['event']['type']} {payload['event']['ts']}" if is_event else payload["type"]
        reason = ""
        # Slack never retries a press, and a forgery is not Slack's.
        for attempt, delay in enumerate((0, *RETRY_DELAYS) if is_event and not forge else (0,)):
            await asyncio.sleep(delay)
            if self.urls:
                url = self.urls[(turn + attempt) % len(self.urls)]
                status, reason, _ = await self.post(url, payload, forge, attempt, reason)
            else:
                status, reason = await self.push(payload, turn + attempt, attempt, reason)
            if forge:
                if 200 <= status < 300:
                    self.workspace.violation("forged", f"{what} accepted with a bad {forge}")
            elif 200 <= status < 300:
                break
            # A test may stop the app while an echo is on its way.
            elif reason != "retired" and not (echo and reason == "connection_failed"):
                self.workspace.violation(
                    "ack", f"{what}, attempt {attempt + 1}: {reason} {status or ''}".strip()
                )
        return status

    async def post(self, url, payload, forge=None, attempt=0, reason=""):
        body, kind = json.dumps(payload).replace("/", "\\/"), "application/json"  # Slack escapes slashes.
        if payload["type"] == "block_actions":
            body, kind = urlencode({"payload": body}), "application/x-www-form-urlencoded"
        headers = {"Content-Type": kind, **signed(body, forge)}
        if attempt:
            headers |= {"X-Slack-Retry-Num": str(attempt), "X-Slack-Retry-Reason": reason}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=DEADLINE)) as client,
                # A redirect could lead off loopback.
                client.post(url, data=body.encode(), headers=headers, allow_redirects=False) as response,
            ):
                return response.status, "http_error", await response.text(errors="replace")
        except TimeoutError:
            return 0, "http_timeout", ""
        except aiohttp.ClientError:
            return 0, "connection_failed", ""

    async def verify(self, url):
        challenge = uuid4().hex
        payload = {"type": "url_verification", "token": "unused", "challenge": challenge}
        status, _, answer = await self.post(url, payload)
        try:
            echoed = json.loads(answer)["challenge"]
        except (ValueError, TypeError, KeyError):
            echoed = parse_qs(answer).get("challenge", [answer.strip()])[0]
        return status == 200 and echoed == challenge

    async def reachable(self):
        for _ in range(SOCKET_WAIT * 50):
            if self.urls or self.sockets:
                return True
            await asyncio.sleep(0.02)
        return False

    async def push(self, payload, turn, attempt, reason):
        if not await self.reachable() or not self.sockets:
            return 0, "connection_failed"
        socket, envelope_id = self.sockets[turn % len(self.sockets)], str(uuid4())
        envelope = {"envelope_id": envelope_id, "payload": payload, "accepts_response_payload": False}
        if payload["type"] == "event_callback":
            envelope |= {"type": "events_api", "retry_attempt": attempt, "retry_reason": reason and "timeout"}
        else:
            envelope["type"] = "interactive"
        ack = socket.acks[envelope_id] = asyncio.get_running_loop().create_future()
        await socket.send(envelope)
        try:
            if await asyncio.wait_for(ack, DEADLINE):
                return 200, ""
        except TimeoutError:
            return 0, "timeout"
        return 0, "retired" if socket.retiring else "connection_failed"

    def socket_url(self):
        self.tickets.add(ticket := uuid4().hex)
        return f"ws://127.0.0.1:{self.port}/link/?ticket={ticket}&app_id={APP}"

    async def link(self, request):
        if request.query.get("ticket") not in self.tickets:
            self.workspace.violation("invalid", "a socket URL that was never issued or is already used")
            raise web.HTTPUnauthorized
        self.tickets.remove(request.query["ticket"])
        connection = web.WebSocketResponse(autoping=False, compress=False)
        await connection.prepare(request)
        socket = Socket(connection, request.transport)
        if len(self.sockets) >= MAX_SOCKETS:
            self.workspace.violation("invalid", f"more than {MAX_SOCKETS} sockets")
            await socket.send({"type": "disconnect", "reason": "too_many_websockets"})
            return connection
        hello = {
            "type": "hello",
            "num_connections": len(self.sockets) + 1,
            "connection_info": {"app_id": APP},
        }
        await socket.send(hello | {"debug_info": {"host": "lab", "approximate_connection_time": 3600}})
        self.connections += 1
        self.sockets.append(socket)
        pinger = self.spawn(self.ping(socket))
        try:
            with contextlib.suppress(ConnectionError):
                async for frame in connection:
                    if frame.type == aiohttp.WSMsgType.PING:
                        await connection.pong(frame.data)
                    elif frame.type == aiohttp.WSMsgType.PONG:
                        socket.unanswered_pings = 0
                    elif frame.type != aiohttp.WSMsgType.ERROR:
                        self.acknowledge(socket, frame.data)
        finally:
            pinger.cancel()
            self.forget(socket)
            for ack in socket.acks.values():
                if not ack.done():
                    ack.set_result(False)
        return connection

    def acknowledge(self, socket, data):
        try:
            ack = socket.acks[json.loads(data)["envelope_id"]]
        except (ValueError, TypeError, KeyError):
            self.workspace.violation("invalid", f"a frame that acknowledges nothing: {data[:100]!r}")
        else:
            if not ack.done():
                ack.set_result(True)

    async def ping(self, socket):
        with contextlib.suppress(ConnectionError):
            while socket.unanswered_pings < PING_PATIENCE:
                socket.unanswered_pings += 1
                await socket.connection.ping(b"lab")
                await asyncio.sleep(PING_EVERY)
            self.workspace.violation("ack", f"no pong for {PING_PATIENCE * PING_EVERY} seconds")
            self.drop(socket)

    def forget(self, socket):
        if socket in self.sockets:
            self.sockets.remove(socket)

    def drop(self, socket):
        socket.retiring = True
        self.forget(socket)
        socket.transport.abort()

    async def refresh(self, socket):
        socket.retiring = True
        await socket.send({"type": "disconnect", "reason": "warning", "debug_info": {"host": "lab"}})
        await asyncio.sleep(WARNING)
        self.forget(socket)
        await socket.send(
            {"type": "disconnect", "reason": "refresh_requested", "debug_info": {"host": "lab"}}
        )
        self.spawn(socket.connection.close())
