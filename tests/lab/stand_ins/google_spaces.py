"""The Chat API under app authentication: spaces.get, and messages.create and patch."""

import re
import secrets
import time
from dataclasses import dataclass

from google_cards import MESSAGE, View
from google_common import need, read_json, read_query, timestamp, violations

APP = {"name": "users/100000000000000000000", "displayName": "Orrery", "type": "BOT"}
USERS = {
    name: {
        "name": f"users/10000000000000000000{number}",
        "displayName": name,
        "email": f"{name}@example.com",
        "type": "HUMAN",
        "domainId": "lab",
    }
    for number, name in enumerate(["admin", "operator", "viewer"], 1)
}
USERS["bot"] = {"name": "users/100000000000000000004", "displayName": "bot", "type": "BOT"}
ROOM = {"type": "ROOM", "spaceType": "SPACE", "spaceThreadingState": "THREADED_MESSAGES"}
DM = {"type": "DM", "spaceType": "DIRECT_MESSAGE", "singleUserBotDm": True}
SPACES = {
    space["name"]: space
    for space in [
        ROOM | {"name": "spaces/OPS", "displayName": "ops"},
        ROOM | {"name": "spaces/SHARED", "displayName": "shared", "externalUserAllowed": True},
        *(DM | {"name": f"spaces/DM-{name}"} for name in USERS),
    ]
}
FALL_BACK, OR_FAIL = "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD", "REPLY_MESSAGE_OR_FAIL"
CONTENT = ["text", "cardsV2", "accessoryWidgets"]
MASKS = {field: field for field in CONTENT} | {"cards_v2": "cardsV2", "accessory_widgets": "accessoryWidgets"}
# The quota is one write a second. Google states no burst; this one forgives jitter, not a missing pacer.
WRITES_PER_SECOND, BURST = 1, 3


@dataclass
class Posted:
    name: str
    space: str
    thread: str
    created: str
    content: dict
    view: View
    only_for: str | None
    edits: int = 0

    def names(self):
        return {"name": self.name, "space": {"name": self.space}, "thread": {"name": self.thread}}

    def resource(self):
        return self.content | self.names() | {"sender": APP, "createTime": self.created}

    def summary(self):
        return {
            "name": self.name,
            "space": self.space,
            "thread": self.thread,
            "text": self.view.text,
            "buttons": [button.get("text", "") for button in self.view.buttons],
            "edits": self.edits,
            "only_for": self.only_for,
        }


messages = {}  # name -> Posted, oldest first
aliases = {}  # name with a client-assigned ID -> Posted
requests = {}  # space, requestId -> Posted
threads = set()
thread_keys = {}  # space, threadKey -> thread
allowances = {}  # space -> writes left, as of when


def is_member(user, space):
    return user in USERS and (SPACES[space]["type"] == "ROOM" or space == f"spaces/DM-{user}")


def new_thread(space):
    name = f"{space}/threads/{secrets.token_urlsafe(8)}"
    threads.add(name)
    return name


def message_name(thread):
    return f"{thread.replace('/threads/', '/messages/')}.{secrets.token_urlsafe(8)}"


def find_space(request):
    space = f"spaces/{request.match_info['space']}"
    need(space in SPACES, f"This Chat app is not a member of {space}.", 403)
    return space


def spend_write(space):
    now = time.monotonic()
    left, then = allowances.get(space, (BURST, now))
    left = min(BURST, left + (now - then) * WRITES_PER_SECOND)
    need(left >= 1, f"Resource has been exhausted: too many writes to {space}.", 429, kind="rate")
    allowances[space] = left - 1, now


def choose_thread(space, wanted, option):
    if option not in (FALL_BACK, OR_FAIL):
        if wanted:
            violations.append("invalid: Chat ignores a thread without messageReplyOption")
        return new_thread(space)
    if name := wanted.get("name"):
        need(re.fullmatch(rf"{space}/threads/[\w-]+", name), f"{name} is not a thread name in {space}.")
        need(name in threads or option == FALL_BACK, f"Thread {name} not found.", 404)
        return name if name in threads else new_thread(space)
    if key := wanted.get("threadKey"):
        need(len(key) <= 4000, "threadKey is too long.")
        if (space, key) not in thread_keys:
            thread_keys[space, key] = new_thread(space)
        return thread_keys[space, key]
    return new_thread(space)


def post(space, body, option):
    view, only_for = View(body), None
    if "privateMessageViewer" in body:
        viewer = body["privateMessageViewer"].get("name")
        only_for = next((name for name, user in USERS.items() if user["name"] == viewer), None)
        need(is_member(only_for, space), f"privateMessageViewer {viewer} is not a member of {space}.")
    thread = choose_thread(space, body.get("thread", {}), option)
    content = {field: value for field, value in body.items() if field not in ("name", "thread")}
    message = Posted(message_name(thread), space, thread, timestamp(), content, view, only_for)
    messages[message.name] = message
    violations.extend(view.problems)
    return message


def edit(message, body, fields):
    content = {field: value for field, value in message.content.items() if field not in fields}
    content |= {field: body[field] for field in fields if field in body}
    message.view = View(content)
    message.content = content
    message.edits += 1
    violations.extend(message.view.problems)


async def listing(_):
    return {"spaces": [{"name": "spaces/OPS", "spaceType": "SPACE"}]}


async def get(request):
    read_query(request)
    return SPACES[find_space(request)]


async def create(request):
    space = find_space(request)
    options = {FALL_BACK, OR_FAIL, "MESSAGE_REPLY_OPTION_UNSPECIFIED"}
    query = read_query(request, messageReplyOption=options, requestId=str, messageId=str)
    body = await read_json(request, MESSAGE, "message")
    spend_write(space)
    if earlier := requests.get((space, query.get("requestId"))):
        # A repeat echoes the request, not what is stored.
        return body | earlier.names()
    if custom := query.get("messageId"):
        need(re.fullmatch(r"client-[a-z0-9-]{1,56}", custom), f"Invalid messageId {custom}.")
        # An honest retry gets this too, so it is no violation.
        need(f"{space}/messages/{custom}" not in aliases, f"{custom} already exists.", 409, kind=None)
    message = post(space, body, query.get("messageReplyOption"))
    if custom:
        aliases[f"{space}/messages/{custom}"] = message
        message.content["clientAssignedMessageId"] = custom
    if query.get("requestId"):
        requests[space, query["requestId"]] = message
    return message.resource()


async def patch(request):
    space = find_space(request)
    mask = read_query(request, updateMask=str).get("updateMask")
    body = await read_json(request, MESSAGE, "message")
    need(mask, "updateMask is required.")
    paths = CONTENT if mask == "*" else mask.split(",")
    need(set(paths) <= MASKS.keys(), f"Unsupported path in updateMask {mask}.")
    name = f"{space}/messages/{request.match_info['message']}"
    message = messages.get(name) or aliases.get(name)
    need(message, f"{name} is not a message of this Chat app.", 404)
    spend_write(space)
    edit(message, body, [MASKS[path] for path in paths])
    return message.resource()
