"""A stand-in for multi-tenant Loki 3 with default query limits: `python3 loki.py PORT`.

LogQL is limited to selectors, line filters and count_over_time. Regexes are Python's, not RE2.
"""

import json
import re
import sys
import time
from bisect import bisect_left, bisect_right
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from urllib.parse import parse_qsl, unquote

SECOND = 10**9
UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "y": 31536000}
STRING = r'(?:"(?:[^"\\\n]|\\.)*"|`[^`]*`)'
MATCHER = rf"\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*({STRING})\s*"
FILTER = rf"\s*(\|=|\|~|!=|!~)\s*({STRING})"
LOG = rf"\s*\{{(?P<matchers>{MATCHER}(?:,{MATCHER})*)\}}(?P<filters>(?:{FILTER})*)\s*"
COUNT = rf"\s*count_over_time\s*\({LOG}\[(?P<range>\w+)\]\s*\)\s*"
TENANTS, LOCK = {}, Lock()  # tenant -> sorted label pairs -> sorted (nanoseconds, line)


def need(condition, message):
    if not condition:
        raise ValueError(message)


def duration(text):
    need(re.fullmatch(r"(\d+(ms|[smhdwy]))+", text), f'not a valid duration string: "{text}"')
    return sum(int(n) * int(UNITS[unit] * SECOND) for n, unit in re.findall(r"(\d+)(ms|\w)", text))


def moment(params, name, default):
    if not (text := params.get(name)):
        return default
    if re.fullmatch(r"-?\d+", text) and abs(int(text)) < 2**63:
        return int(text) * (SECOND if len(text) <= 10 else 1)
    if re.fullmatch(r"\d+\.\d*", text):
        return round(float(text) * 1000) * 10**6
    found = re.fullmatch(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)", text)
    need(found, f"could not parse '{name}' parameter: strconv.ParseInt: parsing \"{text}\": invalid syntax")
    whole = int(datetime.fromisoformat(found[1] + found[3]).timestamp())
    return whole * SECOND + int((found[2] or "").ljust(9, "0")[:9])


def predicate(op, quoted, whole):
    text = quoted[1:-1]
    if quoted[0] == '"':
        escapes = re.findall(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{3}|.)", text)
        need(all(len(e) > 1 or e in 'abfnrtv\\"' for e in escapes), "parse error : invalid char escape")
        text = text.encode("ascii", "backslashreplace").decode("unicode_escape")
    wanted = op[0] != "!"
    if "~" not in op:
        return lambda value: (text == value if whole else text in value) == wanted
    match = re.compile(text).fullmatch if whole else re.compile(text).search
    return lambda value: bool(match(value)) == wanted


def select(streams, query, start, end):
    """Yield each matching stream's labels and its entries in [start, end)."""
    need(query, "parse error at line 1, col 1: syntax error: unexpected IDENTIFIER")
    matchers = [(name, predicate(op, s, True)) for name, op, s in re.findall(MATCHER, query["matchers"])]
    filters = [predicate(op, s, False) for op, s in re.findall(FILTER, query["filters"])]
    need(
        not all(test("") for _, test in matchers),
        "parse error : queries require at least one regexp or equality matcher that does not have an "
        'empty-compatible value. For instance, app=~".*" does not meet this requirement, but app=~".+" will',
    )
    for key, entries in sorted(streams.items()):
        if all(test(dict(key).get(name, "")) for name, test in matchers):
            kept = entries[bisect_left(entries, (start,)) : bisect_left(entries, (end,))]
            for test in filters:
                kept = [entry for entry in kept if test(entry[1])]
            if kept:
                yield key, kept


def read(streams, path, params):
    now, instant = time.time_ns(), path == "query"
    end = moment(params, "time" if instant else "end", now)
    start = end if instant else moment(params, "start", min(end, now) - duration(params.get("since", "1h")))
    need(start <= end, "end timestamp must not be before or equal to start time")
    hours, rest = divmod((end - start) // SECOND, 3600)
    length = f"query length: {hours}h{rest // 60}m{rest % 60}s, limit: 30d1h"
    need(end - start <= duration("721h"), f"the query time range exceeds the limit ({length})")
    text = params.get("query", "")
    log, count = re.fullmatch(LOG, text), re.fullmatch(COUNT, text)
    if path.startswith("label"):
        live = [k for k, entries in streams.items() if entries[0][0] <= end and entries[-1][0] >= start]
        keys = [k for k, _ in select(streams, log, start, end + 1)] if text else live
        name = None if path == "labels" else path.split("/")[1]
        return sorted({v if name else k for key in keys for k, v in key if name in (None, k)})
    limit, direction = params.get("limit", "100"), params.get("direction", "backward")
    need(re.fullmatch(r"[+-]?\d+", limit), f'strconv.Atoi: parsing "{limit}": invalid syntax')
    need((limit := int(limit)) > 0, "limit must be a positive value")
    need(direction.lower() in ("forward", "backward"), f"invalid direction '{direction}'")
    step = params.get("step", str(max((end - start) // SECOND // 250, 1)))
    step = int(float(step) * SECOND) if re.fullmatch(r"-?[\d.]+", step) else duration(step)
    need(step > 0, "zero or negative query resolution step widths are not accepted. Try a positive integer")
    need((end - start) // step <= 11000, "exceeded maximum resolution of 11,000 points per time series")
    if count:
        width, result = duration(count["range"]), []
        for key, entries in select(streams, count, start - width + 1, end + 1):
            times, steps = [at for at, _ in entries], range(start, end + 1, step)
            counts = [(at, bisect_right(times, at) - bisect_right(times, at - width)) for at in steps]
            if points := [[at // 10**6 / 1000, str(n)] for at, n in counts if n]:
                result.append(
                    {"metric": dict(key), **({"value": points[0]} if instant else {"values": points})}
                )
        return {"resultType": "vector" if instant else "matrix", "result": result, "stats": {}}
    refusal = "log queries are not supported as an instant query type"
    need(not (log and instant), f"{refusal}, please change your query to a range query type")
    excess = f"limit > max_entries_limit_per_query ({limit} > 5000)"
    need(limit <= 5000, f"max entries limit per query exceeded, {excess}")
    rows = [(at, key, line) for key, kept in select(streams, log, start, end) for at, line in kept]
    grouped = {}
    for at, key, line in sorted(rows, reverse=direction.lower() == "backward")[:limit]:
        grouped.setdefault(key, []).append([str(at), line])
    result = [{"stream": dict(key), "values": values} for key, values in sorted(grouped.items())]
    return {"resultType": "streams", "result": result, "stats": {}}


def push(streams, body):
    for stream in json.loads(body)["streams"]:
        key = tuple(sorted((name, value) for name, value in stream["stream"].items() if value))
        need(key, "error at least one label pair is required per stream")
        need(
            all(isinstance(v[0], str) for v in stream["values"]), "unmarshalerDecoder: Value is not a string"
        )
        if entries := {(int(value[0]), value[1]) for value in stream["values"]}:
            streams[key] = sorted(entries.union(streams.get(key, [])))


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        route = re.fullmatch(
            r"/loki/api/v1/(query|query_range|labels|label/[^/]+/values|push)", unquote(path)
        )
        if not route:
            return (200, "ready\n") if path == "/ready" else (404, "404 page not found\n")
        if route[1] == "push" and self.command != "POST":
            return 405, ""
        if not (tenant := self.headers.get("X-Scope-OrgID")):
            return 401, "no org id\n"
        streams, kind = TENANTS.setdefault(tenant, {}), self.headers.get_content_type()
        if route[1] == "push":
            need(kind == "application/json", "snappy: corrupt input")
            push(streams, body)
            return 204, ""
        form = body.decode() if kind == "application/x-www-form-urlencoded" else ""
        data = read(streams, route[1], dict(reversed(parse_qsl(f"{form}&{query}"))))
        return 200, {"status": "success", **({"data": data} if data else {})}

    def do_GET(self):
        try:
            with LOCK:
                status, body = self.answer()
        except re.error as error:
            status, body = 400, f"parse error : error parsing regexp: {error}"
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            status, body = 400, str(error)
        plain = isinstance(body, str)
        data = (body if plain else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8" if plain else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
