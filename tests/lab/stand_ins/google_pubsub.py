"""One Pub/Sub pull subscription over REST, with deadlines short enough for tests."""

import asyncio
import base64
import itertools
import secrets
import time
from dataclasses import dataclass

from google_common import need, read_json, read_query, timestamp, violations

SUBSCRIPTION = "projects/lab/subscriptions/chat"
ACK_DEADLINE, PULL_WAIT = 2, 2


@dataclass
class Entry:
    message: dict
    due: float = 0
    ack_id: str | None = None
    leased: bool = False


backlog = {}  # messageId -> Entry, until acknowledged
issued = {}  # ackId -> messageId
numbers = itertools.count(10**15)


def publish(data):
    number = str(next(numbers))
    message = {"messageId": number, "publishTime": timestamp()}
    if data:
        message["data"] = base64.b64encode(data.encode()).decode()
    backlog[number] = Entry(message)


def expire():
    for number, entry in backlog.items():
        if entry.leased and entry.due <= time.monotonic():
            entry.leased = False
            violations.append(f"ack: Pub/Sub message {number} passed its ack deadline")


async def read(request, **shape):
    name = "projects/{project}/subscriptions/{subscription}".format_map(request.match_info)
    need(name == SUBSCRIPTION, f"Resource not found (resource={name}).", 404)
    read_query(request)
    return await read_json(request, shape, "request")


def outstanding(body):
    ids = body.get("ackIds")
    need(ids, "ackIds must not be empty.")
    need(set(ids) <= issued.keys(), "An ack ID is invalid.")
    expire()
    return {ack_id: backlog[issued[ack_id]] for ack_id in ids if issued[ack_id] in backlog}


async def pull(request):
    body = await read(request, maxMessages=int, returnImmediately=bool)
    need(body.get("maxMessages", 0) > 0, "maxMessages must be positive.")
    until = time.monotonic() + (0 if body.get("returnImmediately") else PULL_WAIT)
    # A puller that has hung up must not be handed a message.
    while request.transport is not None:
        expire()
        now = time.monotonic()
        ready = [entry for entry in backlog.values() if not entry.leased and entry.due <= now]
        if ready := ready[: body["maxMessages"]]:
            for entry in ready:
                entry.ack_id, entry.due, entry.leased = secrets.token_urlsafe(24), now + ACK_DEADLINE, True
                issued[entry.ack_id] = entry.message["messageId"]
            return {"receivedMessages": [{"ackId": e.ack_id, "message": e.message} for e in ready]}
        if now >= until:
            break
        await asyncio.sleep(0.02)
    return {}


async def permissions(request):
    asked = (await read(request, permissions=[str])).get("permissions", [])
    return {"permissions": [name for name in asked if name == "pubsub.subscriptions.consume"]}


async def acknowledge(request):
    for entry in outstanding(await read(request, ackIds=[str])).values():
        backlog.pop(entry.message["messageId"], None)
    return {}


async def modify_ack_deadline(request):
    body = await read(request, ackIds=[str], ackDeadlineSeconds=int)
    seconds = body.get("ackDeadlineSeconds", 0)
    need(0 <= seconds <= 600, "ackDeadlineSeconds must be from 0 to 600.")
    for ack_id, entry in outstanding(body).items():
        if ack_id == entry.ack_id:
            entry.due, entry.leased = time.monotonic() + seconds, seconds > 0
    return {}


def excuse():
    """After an injected failure the app cannot be blamed for the deadlines now running."""
    for entry in backlog.values():
        entry.leased = False
