"""A strict stand-in for Slack, on loopback: `python3 slack.py PORT` (needs aiohttp).

The app talks to /api/METHOD. Tests play the people through /control/NAME, one method of `Control` each, and
read /control/state, whose `violations` start with ping, link, unfurl, ack, rate, invalid or forged.
"""

import asyncio
import inspect
import re
import sys
from uuid import uuid4

import slack_blocks
from aiohttp import web
from slack_api import METHODS, Api
from slack_delivery import Delivery, is_loopback
from slack_workspace import APP, BOT, TEAM, Message, Workspace, merge, new_channel, new_user


def check(condition, problem, error=web.HTTPBadRequest):
    if not condition:
        raise error(text=problem)


class Control:
    ACTIONS = ("subscribe", "say", "press", "fail", "disconnect", "user", "channel", "group")

    def __init__(self, workspace, delivery, api):
        self.workspace, self.delivery, self.api = workspace, delivery, api

    async def handle(self, request):
        name = request.match_info["action"]
        check(name in self.ACTIONS, f"no action {name}", web.HTTPNotFound)
        action = getattr(self, name)
        try:
            args = await request.json()
            if name not in ("user", "channel"):  # There, null removes a field.
                args = {key: value for key, value in args.items() if value is not None}
            inspect.signature(action).bind(**args)
        except (ValueError, TypeError, AttributeError) as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        return web.json_response(await action(**args) or {})

    async def subscribe(self, urls):
        """Delivers by HTTP if every URL passes verification. No URLs means Socket Mode."""
        check(all(map(is_loopback, urls)), "only http:// URLs on loopback")
        verified = all([await self.delivery.verify(url) for url in urls])
        if verified:
            self.delivery.urls = urls
        return {"verified": verified}

    async def send(self, payloads, copies, forge=None):
        """Delivers all copies at once, so that they race. A copy's status is its payloads' worst."""
        check(forge in (None, "signature", "timestamp"), "forge is signature or timestamp")
        check(not forge or self.delivery.urls, "only HTTP deliveries are signed")
        check(await self.delivery.reachable(), "no socket connected", web.HTTPGatewayTimeout)

        async def one(turn):
            sent = (self.delivery.deliver(p, turn + i, forge) for i, p in enumerate(payloads))
            statuses = await asyncio.gather(*sent)
            return max(statuses) if all(statuses) else 0

        return await asyncio.gather(*(one(next(self.delivery.turns)) for _ in range(copies)))

    def person(self, user, channel):
        check(user in self.workspace.users, f"no user {user}", web.HTTPNotFound)
        check(channel in self.workspace.channels, f"no channel {channel}", web.HTTPNotFound)
        return self.workspace.users[user]

    def as_sent(self, typed):
        """Typed text as Slack's client sends it."""

        def convert(found):
            word = found[0]
            if word in ("@here", "@channel", "@everyone"):
                return f"<!{word[1:]}>"
            if word[0] == "@":
                return f"<{word}>" if word[1:] in self.workspace.users else word
            if word[0] == "#":
                return f"<{word}|>" if word[1:] in self.workspace.channels else word
            word = slack_blocks.escape(word)
            if found["url"]:
                return f"<http://{word}|{word}>" if word.startswith("www.") else f"<{word}>"
            return f"<mailto:{word}|{word}>" if found["mail"] else word

        url, mail = slack_blocks.URL.pattern, r"\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
        return re.sub(rf"(?P<url>{url})|(?P<mail>{mail})|(?<!\w)[@#]\w+|[&<>]", convert, typed)

    async def say(self, user, channel, text, thread_ts=None, copies=1, forge=None, age=0, subtype=None):
        person = self.person(user, channel)
        body = {"type": "message", "user": user, "text": self.as_sent(text), "ts": self.workspace.stamp(age)}
        body["team"] = person.get("team_id")
        if bot_id := person["profile"].get("bot_id"):
            body["bot_id"] = bot_id
        else:
            body["client_msg_id"] = str(uuid4())
        if self.workspace.channels[channel].get("is_ext_shared"):
            body |= {"user_team": body["team"], "source_team": body["team"]}
        if thread_ts:
            parent = self.workspace.find(channel, thread_ts)
            check(parent and not parent.only_for, f"no message {thread_ts} in {channel}", web.HTTPNotFound)
            body["thread_ts"] = parent.body.get("thread_ts", thread_ts)
            body["parent_user_id"] = self.workspace.find(channel, body["thread_ts"]).body["user"]
        if subtype:
            body["subtype"] = subtype
        if not forge:  # Slack never saw a forged message.
            self.workspace.messages.append(Message(channel, body))
        if not self.workspace.has_bot(channel):
            return {"ts": body["ts"], "statuses": []}
        events = [body]
        if f"<@{BOT}>" in body["text"] and self.workspace.channel_type(channel) != "im":
            events.append(body | {"type": "app_mention"})
        payloads = [self.delivery.callback(channel, event) for event in events]
        return {"ts": body["ts"], "statuses": await self.send(payloads, copies, forge)}

    async def press(self, user, channel, ts, label, copies=1, stale=False, forge=None):
        person, message = self.person(user, channel), self.workspace.find(channel, ts)
        check(message and message.only_for in (None, user), f"{user} sees no message {ts}", web.HTTPNotFound)
        found = [
            (body, block, button)
            for body in [*(message.earlier if stale else []), message.body]
            for block, button in slack_blocks.buttons(body.get("blocks", []))
            if button["text"]["text"] == label
        ]
        check(found, f"no button {label!r}", web.HTTPNotFound)
        body, block, button = found[0]
        action = {name: value for name, value in button.items() if name != "confirm"}
        container = {"type": "message", "message_ts": ts, "channel_id": channel}
        if "thread_ts" in body:
            container["thread_ts"] = body["thread_ts"]
        name = person["name"]
        payload = {
            "type": "block_actions",
            "token": "unused",
            "api_app_id": APP,
            "user": {"id": user, "username": name, "name": name, "team_id": person.get("team_id")},
            "team": {"id": TEAM, "domain": "lab"},
            "enterprise": None,
            "is_enterprise_install": False,
            "channel": {"id": channel, "name": self.workspace.channels[channel].get("name", "directmessage")},
            "container": container | {"is_ephemeral": bool(message.only_for)},
            "trigger_id": uuid4().hex,
            "response_url": f"http://127.0.0.1:{self.delivery.port}/api/response_url",  # Not implemented.
            "state": {"values": {}},
            "actions": [action | {"block_id": block["block_id"], "action_ts": self.workspace.stamp()}],
        }
        if not message.only_for:
            payload["message"] = body
        return {"ts": ts, "statuses": await self.send([payload], copies, forge)}

    async def fail(self, method, times, error=None, status=None, retry_after=1):
        """An injected failure is no violation, but calling again before its Retry-After is."""
        check(method in METHODS, f"no method {method}")
        self.api.failures[method] = dict(times=times, error=error, status=status, retry_after=retry_after)
        self.api.barred = {scope: span for scope, span in self.api.barred.items() if scope[0] != method}

    async def disconnect(self, how):
        """Answers once the sockets that were open take no more envelopes."""
        check(how in ("refresh", "drop"), "how is refresh or drop")
        sockets = list(self.delivery.sockets)
        if how == "refresh":
            await asyncio.gather(*map(self.delivery.refresh, sockets))
        else:
            for socket in sockets:
                self.delivery.drop(socket)

    async def user(self, id, **fields):
        if id not in self.workspace.users:
            self.workspace.add_user(new_user(id, fields.get("team_id", TEAM)))
        merge(self.workspace.users[id], fields)
        return self.workspace.users[id]

    async def channel(self, id, **fields):
        merge(self.workspace.channels.setdefault(id, new_channel(id)), fields)
        return self.workspace.channels[id]

    async def group(self, id, **fields):
        group = next((group for group in self.workspace.groups if group["id"] == id), None)
        if not group:
            self.workspace.groups.append(group := {"id": id, "handle": id.lower(), "name": id, "users": []})
        merge(group, fields)
        return group

    async def state(self, _):
        state = {
            "messages": [summary(m) for m in self.workspace.messages if m.body["user"] == BOT],
            "violations": self.workspace.violations,
            "sockets": len(self.delivery.sockets),
            "connections": self.delivery.connections,
            "calls": self.workspace.calls,
        }
        return web.json_response(state)


def summary(message):
    body, blocks = message.body, message.body.get("blocks", [])
    return {
        "channel": message.channel,
        "ts": body["ts"],
        "thread_ts": body.get("thread_ts"),
        "user": body["user"],
        "text": slack_blocks.visible(blocks) if blocks else slack_blocks.shown(body["text"]),
        "fallback": body["text"],
        "buttons": [button["text"]["text"] for _, button in slack_blocks.buttons(blocks)],
        "edits": len(message.earlier),
        "only_for": message.only_for,
    }


def main(port):
    workspace = Workspace()
    delivery = Delivery(workspace, port)
    api = Api(workspace, delivery)
    control = Control(workspace, delivery, api)
    app = web.Application()
    app.router.add_get("/api/{method}", api.handle)
    app.router.add_post("/api/{method}", api.handle)
    app.router.add_get("/link/", delivery.link)
    app.router.add_get("/control/state", control.state)
    app.router.add_post("/control/{action}", control.handle)
    web.run_app(app, host="127.0.0.1", port=port, print=None, shutdown_timeout=0.1)


if __name__ == "__main__":
    main(int(sys.argv[1]))
