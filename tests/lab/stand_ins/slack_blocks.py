"""Block Kit for the Slack stand-in: what is valid, what a reader sees, and what would ping or link.

Valid Block Kit that is not implemented here (images, inputs, menus, markdown, ...) is refused too.
"""

import json
import re

from slack_workspace import Refusal

# Slack does not document the total. Refusals are reported from 11,341 characters of text, and the
# structure counts, so this measures the JSON and errs on the low side.
MAX_JSON_BYTES = 12_000
URL = re.compile(r"\b(?:https?://|www\.)[^\s<>]*[^\s<>.,;:!?)'\"]")
MARKUP = re.compile(r"<([^<>\s|]+)(?:\|([^<>]*))?>")
INLINE = {  # Each inline element's required field, then its optional ones.
    "text": ("text", "style"),
    "link": ("url", "text unsafe style"),
    "emoji": ("name", "unicode"),
    "user": ("user_id", "style"),
    "usergroup": ("usergroup_id", "style"),
    "channel": ("channel_id", "style"),
    "broadcast": ("range", "style"),
}


def need(condition, problem, at):
    if not condition:
        raise Refusal("invalid_blocks", f"{problem} [json-pointer:{at}]")


def kind(node, allowed, at):
    need(isinstance(node, dict), "must provide an object", at)
    need(node.get("type") in list(allowed), f"unsupported type: {node.get('type')}", at)
    return node["type"]


def fields(node, required, optional, at):
    need(isinstance(node, dict), "must provide an object", at)
    for name in required.split():
        need(name in node, f"missing required field: {name}", at)
    for name, value in node.items():
        need(name in f"{required} {optional}".split(), f"invalid additional property: {name}", at)
        need(value is not None, "must not be null", f"{at}/{name}")


def string(node, name, most, at):
    if name in node:
        at = f"{at}/{name}"
        need(isinstance(node[name], str), "must provide a string", at)
        need(node[name], "must be more than 0 characters", at)
        need(len(node[name]) <= most, f"must be less than {most + 1} characters", at)


def items(node, name, at, most=MAX_JSON_BYTES):
    at = f"{at}/{name}"
    need(isinstance(node[name], list), "must provide an array", at)
    need(node[name], "must provide at least 1 item", at)
    need(len(node[name]) <= most, f"no more than {most} items allowed", at)
    return [(item, f"{at}/{i}") for i, item in enumerate(node[name])]


def unique(nodes, name, at):
    ids = [node[name] for node in nodes if name in node]
    need(len(ids) == len(set(ids)), f"{name} already exists", at)


def text_object(node, most, at, allowed=("plain_text", "mrkdwn")):
    flag = "emoji" if kind(node, allowed, at) == "plain_text" else "verbatim"
    fields(node, "type text", flag, at)
    string(node, "text", most, at)
    need(isinstance(node.get(flag, False), bool), "must provide a boolean", f"{at}/{flag}")


def button(node, at):
    kind(node, ["button"], at)
    fields(node, "type text", "action_id value url style confirm accessibility_label", at)
    text_object(node["text"], 75, f"{at}/text", ["plain_text"])
    for name, most in {"action_id": 255, "value": 2000, "url": 3000, "accessibility_label": 75}.items():
        string(node, name, most, at)
    need(node.get("style", "primary") in ("primary", "danger"), "must be a valid enum value", f"{at}/style")
    if "confirm" in node:
        dialog, at = node["confirm"], f"{at}/confirm"
        fields(dialog, "title text confirm deny", "style", at)
        text_object(dialog["text"], 300, f"{at}/text")
        for name, most in {"title": 100, "confirm": 30, "deny": 30}.items():
            text_object(dialog[name], most, f"{at}/{name}", ["plain_text"])


def inline(node, at):
    required, optional = INLINE[kind(node, INLINE, at)]
    fields(node, f"type {required}", optional, at)
    for name in (required, "text"):
        string(node, name, float("inf"), at)
    style = node.get("style", {})
    fields(style, "", "bold italic strike code underline", f"{at}/style")
    need(all(isinstance(on, bool) for on in style.values()), "must provide a boolean", f"{at}/style")


def rich_part(node, at, allowed=("section", "list", "preformatted", "quote")):
    part = kind(node, [f"rich_text_{name}" for name in allowed], at)
    if part == "rich_text_list":
        fields(node, "type style elements", "indent offset border", at)
        need(node["style"] in ("bullet", "ordered"), "must be a valid enum value", f"{at}/style")
        for item, where in items(node, "elements", at):
            rich_part(item, where, ["section"])
    else:
        optional = {"rich_text_quote": "border", "rich_text_preformatted": "border language"}
        fields(node, "type elements", optional.get(part, ""), at)
        for item, where in items(node, "elements", at):
            inline(item, where)
    for name, most in {"indent": 8, "border": 1, "offset": 2**31}.items():
        value = node.get(name, 0)
        need(type(value) is int and 0 <= value <= most, f"must be from 0 to {most}", f"{at}/{name}")


def block(node, at):
    match kind(node, ("section", "header", "divider", "context", "actions", "rich_text"), at):
        case "section":
            fields(node, "type", "block_id text fields accessory expand", at)
            need("text" in node or "fields" in node, "must define either text or fields", at)
            if "text" in node:
                text_object(node["text"], 3000, f"{at}/text")
            for item, where in items(node, "fields", at, 10) if "fields" in node else []:
                text_object(item, 2000, where)
            if "accessory" in node:
                button(node["accessory"], f"{at}/accessory")
        case "header":
            fields(node, "type text", "block_id", at)
            text_object(node["text"], 150, f"{at}/text", ["plain_text"])
        case "divider":
            fields(node, "type", "block_id", at)
        case "context":
            fields(node, "type elements", "block_id", at)
            for item, where in items(node, "elements", at, 10):
                text_object(item, 3000, where)
        case "actions":
            fields(node, "type elements", "block_id", at)
            for item, where in items(node, "elements", at, 25):
                button(item, where)
            unique(node["elements"], "action_id", at)
        case "rich_text":
            fields(node, "type elements", "block_id", at)
            for item, where in items(node, "elements", at):
                rich_part(item, where)
    string(node, "block_id", 255, at)


def validate(blocks):
    for node, at in items({"blocks": blocks}, "blocks", "", 50):
        block(node, at)
    unique(blocks, "block_id", "/blocks")
    size = len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":")).encode())
    if size > MAX_JSON_BYTES:
        raise Refusal("msg_blocks_too_long", f"{size} bytes of blocks, over {MAX_JSON_BYTES}")


def walk(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from walk(child)


def buttons(blocks):
    """Each button with the block that holds it."""
    return [(b, node) for b in blocks for node in walk(b) if node.get("type") == "button"]


def escape(text):
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def shown(markup):
    text = MARKUP.sub(lambda m: m[2] or m[1], markup)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def visible(node):
    """The text a reader sees, without styles, list markers or buttons."""
    if isinstance(node, list):
        return "\n".join(text for text in map(visible, node) if text)
    match node["type"]:
        case "mrkdwn":
            return shown(node["text"])
        case "text" | "plain_text":
            return node["text"]
        case "link":
            return node.get("text", node["url"])
        case "emoji":
            return f":{node['name']}:"
        case "channel":
            return "#" + node["channel_id"]
        case "user" | "usergroup" | "broadcast":
            return "@" + node[INLINE[node["type"]][0]]
        case "section" | "header":
            return visible(([node["text"]] if "text" in node else []) + node.get("fields", []))
        case "rich_text" | "rich_text_list" | "context":
            return visible(node["elements"])
        case "rich_text_section" | "rich_text_quote" | "rich_text_preformatted":
            return "".join(map(visible, node["elements"]))
    return ""


def markup_effects(text, urls, names):
    """(kind, what) for each ping or link in markup; `urls` and `names` say whether bare ones are parsed."""
    for found in MARKUP.finditer(text):
        if found[1][0] in "@!" and not found[1].startswith("!date^"):
            yield "ping", found[0]
        elif re.match(r"[a-zA-Z][\w+.-]*:", found[1]):
            yield "link", found[0]
    rest = MARKUP.sub(" ", text)
    if urls:
        yield from (("link", url) for url in URL.findall(rest))
    if names:
        yield from (("ping", name) for name in re.findall(r"(?<!\w)@[\w-]+", rest))


def effects(blocks):
    for node in walk(blocks):
        match node.get("type"):
            case "user" | "usergroup" | "broadcast":
                yield "ping", f"{node['type']} element {visible(node)}"
            case "link" | "button" if "url" in node:
                yield "link", node["url"]
            case "mrkdwn":
                parsed = not node.get("verbatim")
                yield from markup_effects(node["text"], parsed, parsed)
