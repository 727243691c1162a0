"""The Slack stand-in's workspace: its people, channels and messages, and what the app did wrong."""

import time
from collections import Counter
from dataclasses import dataclass, field

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-lab", "xapp-lab", "lab-signing-secret"
TEAM, OTHER_TEAM, APP, BOT, BOT_ID = "TLAB", "TOTHER", "ALAB", "UBOT", "BLAB"


class Refusal(Exception):
    """An `ok: false` answer. `blame` is false where a correct app could not have known better."""

    def __init__(self, error, detail="", blame=True):
        super().__init__(error)
        self.error, self.detail, self.blame = error, detail, blame


@dataclass
class Message:
    channel: str
    body: dict  # As the API and events show it.
    only_for: str | None = None
    unfurls: bool = True
    earlier: list = field(default_factory=list)  # The bodies that edits replaced, oldest first.


def new_user(user, team=TEAM, email=True, bot_id=None, **fields):
    name = user[1:].lower()
    profile = {"real_name": name, "display_name": name, "team": team}
    if bot_id:
        profile["bot_id"] = bot_id
    elif email:
        profile["email"] = f"{name}@example.com"
    return {
        "id": user,
        "team_id": team,
        "name": name,
        "real_name": name,
        "deleted": False,
        "is_bot": bool(bot_id),
        "is_app_user": False,
        "is_restricted": False,
        "is_ultra_restricted": False,
        "is_email_confirmed": "email" in profile,
        "profile": profile,
        **fields,
    }


def new_channel(channel, shared=False, member=True):
    return {
        "id": channel,
        "name": channel[1:].lower(),
        "is_channel": True,
        "is_im": False,
        "is_mpim": False,
        "is_private": False,
        "is_archived": False,
        "is_member": member,
        "is_shared": shared,
        "is_ext_shared": shared,
        "is_pending_ext_shared": False,
        "is_org_shared": False,
        "context_team_id": TEAM,
        "shared_team_ids": [TEAM, OTHER_TEAM] if shared else [TEAM],
    }


def merge(target, fields):
    """A JSON merge patch: objects merge and null removes."""
    for key, value in fields.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict):
            merge(target.setdefault(key, {}), value)
        else:
            target[key] = value


class Workspace:
    def __init__(self):
        self.users, self.channels, self.messages = {}, {}, []
        self.violations, self.calls = [], Counter()
        self.groups = [{"id": "S0SHOP", "handle": "team-shop", "name": "Shop", "users": ["USHOP"]}]
        self.stamps = set()
        for user in (
            *map(new_user, ("UADMIN", "UADMIN2", "UOPERATOR", "UVIEWER", "USHOP")),
            new_user("UNOMAIL", email=False),
            new_user("UGUEST", is_restricted=True),
            # No is_stranger: Slack leaves it out for someone who shares a channel with the app.
            new_user("UOUTSIDER", team=OTHER_TEAM),
            new_user("UOTHERBOT", bot_id="BOTHER"),
            new_user(BOT, bot_id=BOT_ID),
        ):
            self.add_user(user)
        for channel in (
            new_channel("COPS"),
            new_channel("COTHER"),
            new_channel("CSHARED", shared=True),
            new_channel("CABSENT", member=False),
        ):
            self.channels[channel["id"]] = channel

    def add_user(self, user):
        self.users[user["id"]] = user
        # A DM lacks most of a channel's flags, is_member among them.
        dm = {"id": "D" + user["id"], "is_im": True, "user": user["id"], "is_org_shared": False}
        if user["team_id"] != TEAM:
            dm |= {"is_shared": True, "is_ext_shared": True}
        self.channels[dm["id"]] = dm

    def stamp(self, age=0):
        micros = int((time.time() - age) * 1e6)
        while micros in self.stamps:
            micros += 1
        self.stamps.add(micros)
        return f"{micros // 10**6}.{micros % 10**6:06}"

    def find(self, channel, ts):
        return next((m for m in self.messages if (m.channel, m.body["ts"]) == (channel, ts)), None)

    def has_bot(self, channel):
        return self.channels[channel].get("is_member", True)

    def channel_type(self, channel):
        kinds = {"is_im": "im", "is_mpim": "mpim", "is_private": "group"}
        return next((kind for flag, kind in kinds.items() if self.channels[channel].get(flag)), "channel")

    def violation(self, kind, what):
        self.violations.append(f"{kind}: {what}")
