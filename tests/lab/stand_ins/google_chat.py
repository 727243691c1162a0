"""A strict stand-in for Google Chat, its token endpoint and Pub/Sub: `python3 google_chat.py PORT`.

Tests drive it through /control. What the app should not have done is listed in /control/state under
`violations`, each starting with its kind: ping, link, ack, rate, invalid or forged.
"""

import sys

import google_pubsub as pubsub
import google_spaces as spaces
import google_tokens as tokens
from aiohttp import web
from google_common import Refusal, calls, conform, need, parse, violations
from google_events import Connection

failures = {}  # method -> the /control/fail request still in force


def api(method, work, scopes=None):
    async def handle(request):
        calls[method] += 1
        try:
            if scopes:
                tokens.authorize(request, scopes)
            failure = failures.get(method, {})
            if failure.get("times", 0) <= 0:
                return web.json_response(await work(request))
            failure["times"] -= 1
            if failure.get("after"):
                await work(request)
            if method == "acknowledge" or (method == "pull" and failure.get("after")):
                pubsub.excuse()
            raise Refusal(failure.get("status", 503), "Injected failure.", None, "internal_failure")
        except Refusal as refusal:
            if refusal.kind:
                violations.append(f"{refusal.kind}: {method}: {refusal}")
            return web.json_response(refusal.body(method), status=refusal.code)

    return handle


def control(work, required, **optional):
    async def handle(request):
        try:
            body = parse(await request.read())
            conform(body, required | optional, "request")
            need(required.keys() <= body.keys(), f"required: {', '.join(required)}")
            return web.json_response(await work(body))
        except Refusal as refusal:
            return web.json_response({"error": str(refusal)}, status=refusal.code)

    return handle


def document(make):
    async def handle(_request):
        return web.json_response(make())

    return handle


def keys():
    calls["jwks"] += 1
    return tokens.jwks()


def state():
    pubsub.expire()
    return {
        "messages": [message.summary() for message in spaces.messages.values()],
        "violations": violations,
        "unacked": len(pubsub.backlog),
        "calls": calls,
    }


async def fail(body):
    failures[body["method"]] = body
    return {}


async def publish(body):
    pubsub.publish(body["data"])
    return {}


async def unknown(request):
    raise Refusal(404, f"No such method: {request.method} {request.path}")


def application(port):
    connection, token_uri = Connection(), f"http://127.0.0.1:{port}/token"

    async def token(request):
        return tokens.grant(await request.post(), token_uri)

    async def subscribe(body):
        return connection.subscribe(body)

    space, subscription = "/v1/spaces/{space}", "/v1/projects/{project}/subscriptions/{subscription}"
    chat, pull = tokens.CHAT_SCOPES, tokens.PUBSUB_SCOPES
    modes = {"project", "url", "addon", "pubsub"}
    methods = {"create", "patch", "get", "pull", "acknowledge", "token"}
    forgeries = {"signature", "audience", "expired", "identity"}
    said, pressed = {"user": str, "space": str, "text": str}, {"user": str, "message": str, "label": str}
    say = control(connection.say, said, thread=str, copies=int, forge=forgeries, age=float)
    modify = api("modifyAckDeadline", pubsub.modify_ack_deadline, pull)
    routes = [
        web.post("/token", api("token", token)),
        web.get("/jwks", document(keys)),
        web.get("/v1/spaces", api("list", spaces.listing, chat)),
        web.post(subscription + ":testIamPermissions", api("permissions", pubsub.permissions, pull)),
        web.get(space, api("get", spaces.get, chat)),
        web.post(space + "/messages", api("create", spaces.create, chat)),
        web.patch(space + "/messages/{message}", api("patch", spaces.patch, chat)),
        web.post(subscription + ":pull", api("pull", pubsub.pull, pull)),
        web.post(subscription + ":acknowledge", api("acknowledge", pubsub.acknowledge, pull)),
        web.post(subscription + ":modifyAckDeadline", modify),
        web.route("*", "/v1/{rest:.*}", api("unknown", unknown)),
        web.get("/control/service-account", document(lambda: tokens.key_file(token_uri))),
        web.get("/control/state", document(state)),
        web.post("/control/subscribe", control(subscribe, {}, urls=[str], mode=modes, audience=str)),
        web.post("/control/say", say),
        web.post("/control/press", control(connection.press, pressed, copies=int, forge=forgeries)),
        web.post("/control/publish", control(publish, {"data": str})),
        web.post("/control/fail", control(fail, {"method": methods, "times": int}, status=int, after=bool)),
    ]
    app = web.Application()
    app.add_routes(routes)
    return app


if __name__ == "__main__":
    port = int(sys.argv[1])
    web.run_app(application(port), host="127.0.0.1", port=port, print=None, shutdown_timeout=1)
