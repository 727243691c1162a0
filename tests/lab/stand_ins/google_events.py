"""What people do in Chat, delivered to the app as interaction events or add-on events."""

import itertools
import json
from urllib.parse import urlsplit

import aiohttp
import google_pubsub as pubsub
import google_spaces as spaces
from google_cards import MESSAGE
from google_common import PROJECT_NUMBER, Refusal, conform, need, parse, timestamp, violations
from google_tokens import event_token

ANSWER_DEADLINE = 30
CLIENT = {"hostApp": "CHAT", "platform": "WEB", "userLocale": "en"}
CLASSIC_ANSWER = MESSAGE | {"actionResponse": {"type": {"NEW_MESSAGE", "UPDATE_MESSAGE"}}}
ADDON_ACTIONS = {"createMessageAction": {"message": MESSAGE}, "updateMessageAction": {"message": MESSAGE}}
ADDON_ANSWER = {"hostAppDataAction": {"chatDataAction": ADDON_ACTIONS}}


def is_loopback(url):
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    local = parts.hostname in ("127.0.0.1", "::1", "localhost")
    return local and parts.scheme == "http" and "@" not in parts.netloc


def event_space(space):
    # Google does not promise this field in events, so the app has to ask spaces.get.
    return {key: value for key, value in spaces.SPACES[space].items() if key != "externalUserAllowed"}


def check_member(user, space):
    need(space in spaces.SPACES and spaces.is_member(user, space), f"{user} is not in {space}", 404)


class Connection:
    """The app's connection settings, and the deliveries that follow from them."""

    def __init__(self):
        self.subscribe({})

    def subscribe(self, body):
        urls = body.get("urls", [])
        mode = body.get("mode", "project" if urls else "pubsub")
        need(urls or mode == "pubsub", f"mode {mode} needs urls")
        need(all(map(is_loopback, urls)), "only http URLs on loopback are allowed")
        self.mode, self.urls = mode, itertools.cycle(urls)
        self.audience = body.get("audience") or (urls[0] if mode in ("url", "addon") else PROJECT_NUMBER)
        return {}

    async def say(self, body):
        user, space, text = body["user"], body["space"], body["text"]
        check_member(user, space)
        need(self.mode != "pubsub" or "forge" not in body, "Pub/Sub events carry no token to forge")
        thread = body.get("thread") or spaces.new_thread(space)
        need(thread.startswith(f"{space}/threads/"), f"{thread} is not a thread of {space}")
        spaces.threads.add(thread)
        when = timestamp(body.get("age", 0))
        message = {
            "name": spaces.message_name(thread),
            "sender": spaces.USERS[user],
            "createTime": when,
            "text": text,
            "argumentText": text,
            "thread": {"name": thread},
            "space": event_space(space),
        }
        if body.get("thread"):
            message["threadReply"] = True
        if spaces.SPACES[space]["type"] == "ROOM":
            mention = "@" + spaces.APP["displayName"]
            note = {"type": "USER_MENTION", "startIndex": 0, "length": len(mention)}
            note["userMention"] = {"user": spaces.APP, "type": "MENTION"}
            message |= {"text": f"{mention} {text}", "argumentText": f" {text}", "annotations": [note]}
        event = self.event(user, message, when)
        return {"thread": thread, "statuses": await self.deliver(event, message, body)}

    async def press(self, body):
        user, label, posted = body["user"], body["label"], spaces.messages.get(body["message"])
        need(posted and posted.only_for in (None, user), f"{user} sees no such message", 404)
        check_member(user, posted.space)
        buttons = [b for b in posted.view.buttons if b.get("text") == label and not b.get("disabled")]
        need(buttons and "action" in buttons[0]["onClick"], f"no button {label}", 404)
        action = buttons[0]["onClick"]["action"]
        # An add-on's press goes to the URL in the button, so any other value never reaches the app.
        if self.mode == "addon" and action["function"] != self.audience:
            violations.append(f"invalid: an add-on's button calls {action['function']}, not {self.audience}")
            return {"thread": posted.thread, "statuses": []}
        message = posted.resource() | {"space": event_space(posted.space)}
        event = self.event(user, message, timestamp(), action)
        return {"thread": posted.thread, "statuses": await self.deliver(event, message, body)}

    def event(self, user, message, when, action=None):
        actor = {"user": spaces.USERS[user], "eventTime": when}
        payload = {"space": message["space"], "message": message}
        common = dict(CLIENT)
        if pairs := (action or {}).get("parameters"):
            common["parameters"] = {pair.get("key", ""): pair.get("value", "") for pair in pairs}
        if self.mode == "addon":
            kind = "buttonClickedPayload" if action else "messagePayload"
            return {"commonEventObject": common, "chat": actor | {kind: payload}}
        event = {"type": "MESSAGE", **actor, **payload, "thread": message["thread"], "common": common}
        if action:
            common["invokedFunction"] = action["function"]
            form = {"actionMethodName": action["function"]} | ({"parameters": pairs} if pairs else {})
            event |= {"type": "CARD_CLICKED", "action": form}
        return event

    async def deliver(self, event, message, body):
        """One HTTP status per copy, 0 where no answer came. Pub/Sub has none."""
        copies = range(body.get("copies", 1))
        if self.mode != "pubsub":
            return [await self.call(event, message, body) for _ in copies]
        for _ in copies:
            pubsub.publish(json.dumps(event))
        return []

    async def call(self, event, message, body):
        forge = body.get("forge")
        token = event_token(self.mode, self.audience, forge)
        headers = {"Authorization": f"Bearer {token}", "User-Agent": "Google-Dynamite"}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=ANSWER_DEADLINE)) as client,
                client.post(next(self.urls), json=event, headers=headers, allow_redirects=False) as answer,
            ):
                status, raw = answer.status, await answer.read()
        except (TimeoutError, aiohttp.ClientError) as error:
            violations.append(f"ack: no answer within {ANSWER_DEADLINE} s ({type(error).__name__})")
            return 0
        if 200 <= status < 300:
            if forge:
                violations.append(f"forged: a token with the wrong {forge} got {status}")
            try:
                self.show(parse(raw.strip() or b"{}"), message)
            except Refusal as refusal:
                violations.append(f"invalid: answer to an event: {refusal}")
        elif not forge and not body.get("age"):
            violations.append(f"ack: a genuine event got {status}")
        return status

    def show(self, answer, message):
        """Applies a synchronous answer to the event about `message`."""
        conform(answer, ADDON_ANSWER if self.mode == "addon" else CLASSIC_ANSWER, "answer")
        if not answer:
            return
        if self.mode == "addon":
            actions = answer["hostAppDataAction"].get("chatDataAction", {})
            need(len(actions) == 1, "chatDataAction holds exactly one action.")
            update = "updateMessageAction" in actions
            answer = next(iter(actions.values())).get("message", {})
        else:
            update = answer.pop("actionResponse", {}).get("type") == "UPDATE_MESSAGE"
        if update:
            need(message["name"] in spaces.messages, "Only a press can be answered with an update.")
            spaces.edit(spaces.messages[message["name"]], answer, spaces.CONTENT)
        else:
            spaces.post(message["space"]["name"], answer | {"thread": message["thread"]}, spaces.FALL_BACK)
