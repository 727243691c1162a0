"""The Slack stand-in's Web API: tokens, encodings, rate limits and the methods."""

import json
import math
import time
from base64 import b64encode
from urllib.parse import parse_qsl

import slack_blocks
from aiohttp import web
from slack_workspace import APP, APP_TOKEN, BOT, BOT_ID, BOT_TOKEN, TEAM, Message, Refusal

METHODS = {  # Calls a minute, burst, and whether a JSON body is read. Slack does not publish its bursts.
    "auth.test": (300, 30, True),
    "apps.connections.open": (50, 10, True),
    "users.info": (100, 20, False),
    "usergroups.list": (20, 5, False),
    "conversations.info": (50, 10, False),
    "conversations.replies": (50, 10, False),
    "chat.postMessage": (60, 5, True),  # For each channel.
    "chat.update": (50, 10, True),
    "chat.postEphemeral": (100, 20, True),
}
SENDER = {"type": "message", "user": BOT, "bot_id": BOT_ID, "app_id": APP, "team": TEAM}


def on(value):
    return value in (True, "true", "1")


def off(value):
    return value in (False, "false", "0")


def required(args, name):
    if not args.get(name):
        raise Refusal("invalid_arguments", f"missing required field: {name}")
    return args[name]


def limited(seconds):
    body = {"ok": False, "error": "ratelimited"}
    return web.json_response(body, status=429, headers={"Retry-After": str(seconds)})


async def arguments(request, takes_json):
    args, raw = dict(request.query), await request.read()
    if not raw:
        return args
    if "Content-Type" not in request.headers:
        raise Refusal("missing_post_type")
    if (request.charset or "utf-8").lower() not in ("utf-8", "iso-8859-1"):
        raise Refusal("invalid_charset")
    if request.content_type == "application/x-www-form-urlencoded":
        return args | dict(parse_qsl(raw.decode(errors="replace"), keep_blank_values=True))
    if request.content_type != "application/json":
        raise Refusal("invalid_post_type", request.content_type)
    if not takes_json:
        raise Refusal("invalid_arguments", "this method reads a query or a form, not JSON")
    try:
        body = json.loads(raw)
    except ValueError:
        raise Refusal("invalid_json") from None
    if not isinstance(body, dict):
        raise Refusal("json_not_object")
    args |= {name: value for name, value in body.items() if value is not None and name != "token"}
    for name in ("channel", "user", "text", "ts", "thread_ts", "parse"):
        if not isinstance(args.get(name, ""), str):
            raise Refusal("invalid_arguments", f"{name} must be a string")
    return args


def authenticate(request, method, args):
    for_app = method == "apps.connections.open"
    if "token" in request.query:
        raise Refusal("invalid_auth", "token in the query")
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme != "Bearer":
        token = None if for_app else args.get("token")
    if not token:
        raise Refusal("not_authed")
    if token not in (BOT_TOKEN, APP_TOKEN):
        raise Refusal("invalid_auth")
    if (token == APP_TOKEN) != for_app:
        raise Refusal("not_allowed_token_type")


def content(method, args):
    """The checked text and blocks of a post or an edit."""
    text, blocks = args.get("text", ""), args.get("blocks", [])
    for name in ("attachments", "markdown_text"):
        if args.get(name):
            raise Refusal("invalid_arguments", f"the stand-in does not implement {name}")
    if isinstance(blocks, str):
        try:
            blocks = json.loads(blocks)
        except ValueError:
            raise Refusal("invalid_blocks_format") from None
    if not isinstance(blocks, list):
        raise Refusal("invalid_blocks_format")
    if not text and not blocks:
        raise Refusal("no_text")
    # Slack truncates a long post instead, which loses text just the same. Bytes are the stricter reading.
    if len(text.encode()) > (4000 if method == "chat.update" else 40_000):
        raise Refusal("msg_too_long", f"{len(text.encode())} bytes of text")
    if not blocks:
        return {"text": text}
    slack_blocks.validate(blocks)
    # Slack names whatever the app left unnamed.
    for i, block in enumerate(blocks):
        block.setdefault("block_id", f"=b{i}")
    for i, (_, button) in enumerate(slack_blocks.buttons(blocks)):
        button.setdefault("action_id", f"=a{i}")
    return {"text": text, "blocks": blocks}


class Api:
    def __init__(self, workspace, delivery):
        self.workspace, self.delivery = workspace, delivery
        self.failures = {}  # By method, from /control/fail.
        self.buckets = {}  # Calls left, and when that was counted.
        self.barred = {}  # When the Retry-After of an injected 429 was given, and when it ends.

    async def handle(self, request):
        method = request.match_info["method"]
        self.workspace.calls[method] += 1
        try:
            if method not in METHODS:
                raise Refusal("unknown_method")
            args = await arguments(request, METHODS[method][2])
            authenticate(request, method, args)
            scope = (method, args.get("channel") if method == "chat.postMessage" else None)
            for obstacle in (self.injected, self.throttled):
                if (response := obstacle(scope)) is not None:
                    return response
            answer = {"ok": True, **getattr(self, method.replace(".", "_").lower())(args)}
        except Refusal as refusal:
            answer = {"ok": False, "error": refusal.error}
            if refusal.detail:
                answer["response_metadata"] = {"messages": [f"[ERROR] {refusal.detail}"]}
            if refusal.blame:
                self.workspace.violation("invalid", f"{method}: {refusal.error} {refusal.detail}".strip())
        if request.content_type == "application/json" and not request.charset:
            answer["warning"] = "missing_charset"
        return web.json_response(answer)

    def injected(self, scope):
        now, (since, until) = time.monotonic(), self.barred.get(scope, (0, 0))
        if now < until:
            # A call already on its way when the 429 went out is not the app's fault.
            if now > since + 0.25:
                self.workspace.violation("rate", f"{scope[0]} called again before Retry-After had passed")
            return limited(math.ceil(until - now))
        failure = self.failures.get(scope[0])
        if not failure or failure["times"] <= 0:
            return None
        failure["times"] -= 1
        status = failure.get("status") or 200
        if status == 429:
            seconds = failure.get("retry_after", 1)
            self.barred[scope] = (now, now + seconds)
            return limited(seconds)
        if status != 200 and not failure.get("error"):
            return web.Response(status=status, text="<h1>Server error</h1>", content_type="text/html")
        body = {"ok": False, "error": failure.get("error") or "internal_error"}
        return web.json_response(body, status=status)

    def throttled(self, scope):
        per_minute, burst, _ = METHODS[scope[0]]
        now, rate = time.monotonic(), per_minute / 60
        left, then = self.buckets.get(scope, (burst, now))
        left = min(burst, left + (now - then) * rate)
        if left < 1:
            self.workspace.violation("rate", f"{' in '.join(filter(None, scope))} over {per_minute} a minute")
            return limited(math.ceil((1 - left) / rate))
        self.buckets[scope] = (left - 1, now)
        return None

    def channel(self, args, joined=True):
        channel = required(args, "channel")
        if channel not in self.workspace.channels:
            raise Refusal("channel_not_found", channel)
        if joined and not self.workspace.has_bot(channel):
            raise Refusal("not_in_channel", blame=False)
        return channel

    def auth_test(self, _):
        names = {"url": "https://lab.slack.example/", "team": "Lab", "user": "bot"}
        return names | {"team_id": TEAM, "user_id": BOT, "bot_id": BOT_ID, "is_enterprise_install": False}

    def apps_connections_open(self, _):
        return {"url": self.delivery.socket_url()}

    def users_info(self, args):
        if required(args, "user") not in self.workspace.users:
            raise Refusal("user_not_found", blame=False)
        return {"user": self.workspace.users[args["user"]]}

    def usergroups_list(self, args):
        groups = [group | {"team_id": TEAM, "date_delete": 0} for group in self.workspace.groups]
        if not on(args.get("include_users")):
            for group in groups:
                del group["users"]
        return {"usergroups": groups}

    def conversations_info(self, args):
        return {"channel": self.workspace.channels[self.channel(args, joined=False)]}

    def conversations_replies(self, args):
        channel = self.channel(args)
        named = self.workspace.find(channel, required(args, "ts"))
        if not named or named.only_for:
            raise Refusal("thread_not_found", blame=False)
        root = named.body.get("thread_ts", args["ts"])
        bodies = [m.body for m in self.workspace.messages if m.channel == channel and not m.only_for]
        replies = sorted((b for b in bodies if b.get("thread_ts") == root), key=lambda b: b["ts"])
        parent = self.workspace.find(channel, root).body
        if replies:
            parent = parent | {"thread_ts": root, "reply_count": len(replies)}
        try:
            oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or "inf")
            limit = max(1, min(int(args.get("limit") or 1000), 1000))
        except ValueError:
            raise Refusal("invalid_arguments", "oldest, latest and limit must be numbers") from None
        edges = (oldest, latest) if on(args.get("inclusive")) else ()
        replies = [b for b in replies if oldest < float(b["ts"]) < latest or float(b["ts"]) in edges]
        cursors = [b64encode(f"next_ts:{b['ts']}".encode()).decode() for b in replies]
        if args.get("cursor") and args["cursor"] not in cursors:
            raise Refusal("invalid_cursor")
        start = cursors.index(args["cursor"]) if args.get("cursor") else 0
        end = start + limit
        # The parent leads every page, whatever the bounds.
        page = {"messages": [parent, *replies[start:end]], "has_more": end < len(replies)}
        return page | ({"response_metadata": {"next_cursor": cursors[end]}} if page["has_more"] else {})

    def audit(self, method, args, message):
        parse = args.get("parse")
        names = parse == "full" or on(args.get("link_names"))
        found = [
            *slack_blocks.markup_effects(message.body["text"], parse != "none", names),
            *slack_blocks.effects(message.body.get("blocks", [])),
        ]
        if message.unfurls:
            found += [("unfurl", what) for kind, what in found if kind == "link"]
        for kind, what in found:
            self.workspace.violation(kind, f"{what} in {method} to {message.channel}")

    def post(self, method, args, only_for=None):
        channel = self.channel(args)
        if self.workspace.channels[channel].get("is_archived"):
            raise Refusal("is_archived", blame=False)
        body = SENDER | content(method, args) | {"ts": self.workspace.stamp()}
        if thread := args.get("thread_ts"):
            parent = self.workspace.find(channel, thread)
            if not parent or parent.only_for:
                self.workspace.violation("invalid", f"{method}: no message {thread} in {channel} to reply to")
            else:
                body["thread_ts"] = parent.body.get("thread_ts", thread)
                if body["thread_ts"] != thread:
                    self.workspace.violation("invalid", f"{method}: thread_ts {thread} is itself a reply")
        quiet = only_for or (off(args.get("unfurl_links")) and off(args.get("unfurl_media")))
        message = Message(channel, body, only_for, unfurls=not quiet)
        self.workspace.messages.append(message)
        self.audit(method, args, message)
        return message

    def chat_postmessage(self, args):
        if args.get("channel") in self.workspace.users:
            args["channel"] = "D" + args["channel"]
        message = self.post("chat.postMessage", args)
        self.delivery.echo(message.channel, message.body)
        return {"channel": message.channel, "ts": message.body["ts"], "message": message.body}

    def chat_postephemeral(self, args):
        if required(args, "user") not in self.workspace.users:
            raise Refusal("user_not_in_channel")
        return {"message_ts": self.post("chat.postEphemeral", args, args["user"]).body["ts"]}

    def chat_update(self, args):
        message = self.workspace.find(self.channel(args), required(args, "ts"))
        if not message or message.only_for:
            raise Refusal("message_not_found")
        if message.body["user"] != BOT:
            raise Refusal("cant_update_message")
        old, new = message.body, content("chat.update", args)
        was_rich, is_rich = (any(b["type"] == "rich_text" for b in m.get("blocks", [])) for m in (old, new))
        if was_rich and "blocks" in new and not is_rich:
            raise Refusal("block_mismatch", "rich_text blocks replaced by blocks without any")
        now = self.workspace.stamp()
        kept = {name: value for name, value in old.items() if name != "blocks"}
        message.body = kept | new | {"edited": {"user": BOT_ID, "ts": now}}
        message.earlier.append(old)
        self.audit("chat.update", args, message)
        change = {"type": "message", "subtype": "message_changed", "hidden": True, "ts": now}
        self.delivery.echo(message.channel, change | {"message": message.body, "previous_message": old})
        return {"channel": message.channel, "ts": old["ts"], "text": new["text"], "message": message.body}
