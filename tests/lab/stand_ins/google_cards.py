"""What a Chat message may hold, and what a reader sees of it.

Only text, button and divider widgets are modelled. Other widgets, Markdown paragraphs and snake_case
field names, all of which Google takes, are refused here because nothing would check them.
"""

import json
import re
from html.parser import HTMLParser

from google_common import need

MAX_BYTES, MAX_WIDGETS = 32_000, 100
ICON = {"knownIcon": str, "altText": str, "materialIcon": {"name": str, "fill": bool}}
ACTION = {"function": str, "parameters": [{"key": str, "value": str}], "loadIndicator": {"SPINNER", "NONE"}}
BUTTON = {
    "text": str,
    "altText": str,
    "icon": ICON,
    "disabled": bool,
    "color": dict.fromkeys(["red", "green", "blue", "alpha"], float),
    "type": {"OUTLINED", "FILLED", "FILLED_TONAL", "BORDERLESS"},
    "onClick": {"action": ACTION, "openLink": {"url": str}},
}
WIDGET = {
    "textParagraph": {"text": str, "maxLines": int, "textSyntax": {"HTML"}},
    "decoratedText": {
        "topLabel": str,
        "text": str,
        "bottomLabel": str,
        "wrapText": bool,
        "startIcon": ICON,
        "button": BUTTON,
    },
    "buttonList": {"buttons": [BUTTON]},
    "divider": {},
    "horizontalAlignment": {"START", "CENTER", "END"},
}
CARD = {
    "name": str,
    "header": {"title": str, "subtitle": str},
    "sectionDividerStyle": {"SOLID_DIVIDER", "NO_DIVIDER"},
    "sections": [{"header": str, "collapsible": bool, "uncollapsibleWidgetsCount": int, "widgets": [WIDGET]}],
}
MESSAGE = {
    "name": str,
    "text": str,
    "fallbackText": str,
    "cardsV2": [{"cardId": str, "card": CARD}],
    "accessoryWidgets": [{"buttonList": WIDGET["buttonList"]}],
    "thread": {"name": str, "threadKey": str},
    "privateMessageViewer": {"name": str},
}
TAGS = {tag: set() for tag in ["b", "i", "u", "s", "time", "br", "code", "pre", "ul", "ol", "li"]}
TAGS |= {"font": {"color"}, "a": {"href"}}
MENTION = re.compile(r"<users/[^>\s]+>")
URL = re.compile(r"(?:https?://|\bwww\.)[^\s<>]+|<[a-z]+:[^\s>|]+\|", re.IGNORECASE)


class View(HTMLParser):
    """A message as shown: its `text`, its `buttons`, and the `problems` that Chat would not report."""

    def __init__(self, message):
        super().__init__()
        self.parts, self.buttons, self.problems, self.open = [], [], [], []
        size = len(json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode())
        need(size <= MAX_BYTES, f"The message is {size} bytes; the limit is {MAX_BYTES}.")
        text, cards = message.get("text", ""), message.get("cardsV2", [])
        need(text.strip() or cards, "Message cannot be empty.")
        ids = {card.get("cardId") for card in cards} - {None, ""}
        need(len(cards) < 2 or len(ids) == len(cards), "Each of several cards needs its own cardId.")
        # Google documents no escape for a mention, so one counts even in backquotes or a notification.
        for mention in MENTION.findall(f"{text} {message.get('fallbackText', '')}"):
            self.problems.append(f"ping: {mention}")
        self.find_links(re.sub(r"```.*?```|`[^`\n]+`", " ", text, flags=re.DOTALL))
        self.parts.append(text + "\n")
        for card in cards:
            self.card(card.get("card", {}))
        for widget in message.get("accessoryWidgets", []):
            self.widget(widget)
        self.text = "".join(self.parts).strip()

    def find_links(self, text):
        self.problems += [f"link: {url}" for url in URL.findall(text)]

    def card(self, card):
        need(card.get("header") or card.get("sections"), "A card cannot be empty.")
        if "header" in card:
            need(card["header"].get("title"), "A card header needs a title.")
            self.markup(card["header"]["title"])
            self.markup(card["header"].get("subtitle"))
        count = 0
        for section in card.get("sections", []):
            need(section.get("widgets"), "A section needs at least one widget.")
            count += len(section["widgets"])
            if count > MAX_WIDGETS:
                self.problems.append(f"invalid: Chat drops the sections past {MAX_WIDGETS} widgets")
                break
            self.markup(section.get("header"))
            for widget in section["widgets"]:
                self.widget(widget)

    def widget(self, widget):
        need(len(widget.keys() - {"horizontalAlignment"}) == 1, "A widget is of exactly one kind.")
        self.markup(widget.get("textParagraph", {}).get("text"))
        if (decorated := widget.get("decoratedText")) is not None:
            need(decorated.get("text"), "decoratedText needs text.")
            for field in ("topLabel", "text", "bottomLabel"):
                self.markup(decorated.get(field))
            if "button" in decorated:
                self.button(decorated["button"])
        for button in widget.get("buttonList", {}).get("buttons", []):
            self.button(button)

    def button(self, button):
        click = button.get("onClick", {})
        need(button.get("text") or button.get("icon"), "A button needs text or an icon.")
        need(len(click) == 1, "A button needs exactly one onClick.")
        if "openLink" in click:
            self.problems.append(f"link: button to {click['openLink'].get('url')}")
        else:
            need(click["action"].get("function"), "An action needs a function.")
        self.buttons.append(button)

    def markup(self, html):
        if not html:
            return
        self.problems += [f"ping: {mention}" for mention in MENTION.findall(html)]
        self.reset()
        self.feed(html)
        self.close()
        self.problems += [f"invalid: <{tag}> is never closed" for tag in self.open]
        self.open.clear()
        self.parts.append("\n")

    def handle_starttag(self, tag, attrs):
        if tag not in TAGS or not dict(attrs).keys() <= TAGS[tag]:
            self.problems.append(f"invalid: unsupported HTML {self.get_starttag_text()}")
        if tag == "a":
            self.problems.append(f"link: {dict(attrs).get('href')}")
        if tag in ("br", "li", "pre"):
            self.parts.append("\n")
        if tag in TAGS and tag != "br":
            self.open.append(tag)

    def handle_endtag(self, tag):
        if self.open[-1:] == [tag]:
            self.open.pop()
        elif tag != "br":
            self.problems.append(f"invalid: stray </{tag}>")
        if tag in ("ul", "ol", "pre"):
            self.parts.append("\n")

    def handle_comment(self, data):
        self.problems.append(f"invalid: unsupported HTML comment or declaration {data!r}")

    handle_decl = handle_pi = unknown_decl = handle_comment

    def handle_data(self, data):
        # Whether cards link a bare URL is not documented, so assume they do, except in code.
        if not {"code", "pre", "a"} & set(self.open):
            self.find_links(data)
        self.parts.append(data)
