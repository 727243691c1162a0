"""What the parts of the Google stand-in share: errors, strict JSON, and the record that tests read."""

import json
import time
from collections import Counter
from datetime import UTC, datetime

PROJECT_NUMBER = "123456789"
STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ALREADY_EXISTS",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}

violations = []
calls = Counter()


class Refusal(Exception):
    """An error answer. `kind` is the violation it counts as, or None if the app is not to blame."""

    def __init__(self, code, message, kind="invalid", oauth="invalid_grant"):
        super().__init__(message)
        self.code, self.kind, self.oauth = code, kind, oauth

    def body(self, method):
        if method == "token":
            return {"error": self.oauth, "error_description": str(self)}
        status = STATUSES.get(self.code, "UNKNOWN")
        return {"error": {"code": self.code, "message": str(self), "status": status}}


def need(condition, message, code=400, **details):
    if not condition:
        raise Refusal(code, message, **details)


def timestamp(age=0):
    return datetime.fromtimestamp(time.time() - age, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def conform(value, shape, path):
    """Shapes: a dict of optional fields, a list of one shape, a set of enum values, or a type."""
    if isinstance(shape, dict):
        need(isinstance(value, dict), f"Invalid value at '{path}': expected an object.")
        for key, item in value.items():
            need(key in shape, f"Invalid JSON payload received. Unknown name \"{key}\" at '{path}'.")
            conform(item, shape[key], f"{path}.{key}")
    elif isinstance(shape, list):
        need(isinstance(value, list), f"Invalid value at '{path}': expected a list.")
        for index, item in enumerate(value):
            conform(item, shape[0], f"{path}[{index}]")
    elif isinstance(shape, set):
        need(isinstance(value, str) and value in shape, f"Invalid value at '{path}': {value!r}.")
    else:
        fits = type(value) is shape or (shape is float and type(value) is int)
        need(fits, f"Invalid value at '{path}': expected {shape.__name__}.")


def parse(raw):
    """Protobuf's JSON mapping reads null as an absent field."""
    try:
        return json.loads(raw, object_hook=lambda o: {k: v for k, v in o.items() if v is not None})
    except ValueError as error:
        raise Refusal(400, f"Invalid JSON payload received. {error}") from error


async def read_json(request, shape, path):
    need(request.content_type == "application/json", "The content type must be application/json.")
    body = parse(await request.read())
    conform(body, shape, path)
    return body


def read_query(request, **shape):
    query = dict(request.query)
    conform(query, shape | {"alt": {"json"}, "prettyPrint": {"true", "false"}}, "query")
    return query
