"""Prometheus and Alertmanager on one port, with the same three alerts firing."""

from tasks import ALERTS
from wire import Json, Request, Response, as_json

SINCE = "2025-01-01T00:00:00Z"
LABELS = [{"alertname": name, "severity": "warning", "instance": "edge-1:9100"} for name in ALERTS]


def alert(labels: dict[str, str]) -> Json:
    return {"labels": labels, "annotations": {"summary": f"{labels['alertname']} on edge-1"}}


def notified(labels: dict[str, str]) -> Json:
    return alert(labels) | {
        "fingerprint": labels["alertname"].encode().hex()[:16],
        "startsAt": SINCE,
        "updatedAt": SINCE,
        "endsAt": "2099-01-01T00:00:00Z",
        "receivers": [{"name": "on-call"}],
        "status": {"state": "active", "silencedBy": [], "inhibitedBy": []},
    }


def firing(labels: dict[str, str]) -> Json:
    return alert(labels) | {"state": "firing", "activeAt": SINCE, "value": "1"}


def rule(labels: dict[str, str]) -> Json:
    state = {"type": "alerting", "health": "ok", "state": "firing", "alerts": [firing(labels)]}
    return alert(labels) | state | {"name": labels["alertname"], "query": "vector(1)", "duration": 60}


def series(labels: dict[str, str]) -> Json:
    return {"metric": {"__name__": "ALERTS", "alertstate": "firing"} | labels, "value": [1735689600, "1"]}


def success(data: Json) -> Response:
    return as_json({"status": "success", "data": data})


ROUTES = {
    "/api/v2/alerts": as_json([notified(labels) for labels in LABELS]),
    "/api/v2/silences": as_json([]),
    "/api/v1/alerts": success({"alerts": [firing(labels) for labels in LABELS]}),
    "/api/v1/rules": success({"groups": [{"name": "edge", "rules": [rule(labels) for labels in LABELS]}]}),
    "/api/v1/targets": success({"activeTargets": [], "droppedTargets": []}),
    "/api/v1/query": success({"resultType": "vector", "result": [series(labels) for labels in LABELS]}),
}


def handle(request: Request) -> Response:
    return ROUTES.get(request.path) or as_json({"status": "error", "error": "not found"}, 404)
