"""A read-only stand-in for a secured Elasticsearch 8 with a full disk: `python3 elasticsearch.py PORT`.

Parameters it does not implement (filter_path, s, offset, ...) are refused like unknown ones.
"""

import json
import re
import sys
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

NOW, GB = datetime.now(UTC), 2**30
BASIC, KEY = "Basic " + b64encode(b"orrery:lab-secret").decode(), "ApiKey bGFiOmtleQ=="
UNITS = {"pb": 2**50, "tb": 2**40, "gb": GB, "mb": 2**20, "kb": 2**10, "b": 1}
DATA = json.loads("""{
"root": {"name": "node-1", "cluster_name": "lab", "tagline": "You Know, for Search",
  "version": {"number": "8.15.3", "build_flavor": "default", "lucene_version": "9.11.1"}},
"health": {"cluster_name": "lab", "status": "green", "timed_out": false, "number_of_nodes": 1,
  "number_of_data_nodes": 1, "active_primary_shards": 2, "active_shards": 2, "relocating_shards": 0,
  "initializing_shards": 0, "unassigned_shards": 0, "delayed_unassigned_shards": 0,
  "number_of_pending_tasks": 0, "active_shards_percent_as_number": 100.0},
"policy": {"logs": {"version": 1, "modified_date": "2025-01-01T00:00:00.000Z", "policy": {"phases": {
    "hot": {"min_age": "0ms", "actions": {"rollover": {"max_age": "1d", "max_primary_shard_size": "50gb"}}},
    "delete": {"min_age": "30d", "actions": {"delete": {"delete_searchable_snapshot": true}}}}},
  "in_use_by": {"indices": ["logs-000001", "logs-000002"], "data_streams": [], "composable_templates": []}}},
"explain": {
  "logs-000001": {"age": "45d", "step": "ERROR", "failed_step": "check-rollover-ready",
    "is_auto_retryable_error": true, "failed_step_retry_count": 12, "step_info": {
    "type": "illegal_argument_exception",
    "reason": "index.lifecycle.rollover_alias [logs] does not point to index [logs-000001]"}},
  "logs-000002": {"age": "12h", "step": "check-rollover-ready"}},
"blocks": {"cluster_name": "lab", "blocks": {"indices": {"logs-000002": {"12": {
  "description": "disk usage exceeded flood-stage watermark, index has read-only-allow-delete block",
  "retryable": false, "levels": ["write"]}}}}},
"watermark": {"low": "85%", "low.max_headroom": "200GB", "high": "90%", "high.max_headroom": "150GB",
  "flood_stage": "95%", "flood_stage.max_headroom": "100GB"},
"repositories": {"backups": {"type": "fs", "settings": {"location": "/mnt/backups"}}},
"failure": {"index": "logs-000002", "index_uuid": "logs-000002", "shard_id": 0, "node_id": "node-1",
  "reason": "IOException[No space left on device]", "status": "INTERNAL_SERVER_ERROR"}
}""")
INDICES = {"logs-000001": 70 * GB, "logs-000002": 20 * GB}
CAT = {  # Columns, then rows. Integers are sizes in bytes.
    "indices": (
        "health status index uuid pri rep docs.count docs.deleted store.size pri.store.size dataset.size",
        [
            ["green", "open", i, f"uuid-{i}", "1", "0", str(n // 1024), "0", n, n, n]
            for i, n in INDICES.items()
        ],
    ),
    "shards": (
        "index shard prirep state docs store dataset ip node",
        [[i, "0", "p", "STARTED", str(n // 1024), n, n, "127.0.0.1", "node-1"] for i, n in INDICES.items()],
    ),
    "allocation": (
        "shards disk.indices disk.used disk.avail disk.total disk.percent host ip node",
        [["2", 90 * GB, 96 * GB, 4 * GB, 100 * GB, "96", "127.0.0.1", "127.0.0.1", "node-1"]],
    ),
}
ROUTES = {  # Path: the action that is authorized, then the parameters taken.
    r"/": "cluster:monitor/main",
    r"/_security/_authenticate": "cluster:admin/xpack/security/user/authenticate",
    r"/_cluster/health": "cluster:monitor/health timeout local",
    r"/_ilm/policy(?:/([^/]+))?": "cluster:admin/ilm/get timeout",
    r"/([^/]+)/_ilm/explain": "indices:admin/ilm/explain only_errors only_managed expand_wildcards",
    r"/_cat/indices(?:/([^/]+))?": "indices:monitor/settings/get h v bytes expand_wildcards",
    r"/_cat/shards(?:/([^/]+))?": "cluster:monitor/state h v bytes",
    r"/_cat/allocation": "cluster:monitor/state h v bytes",
    r"/_cluster/settings": "cluster:monitor/state include_defaults flat_settings timeout",
    r"/_cluster/state/blocks": "cluster:monitor/state local flat_settings expand_wildcards",
    r"/_snapshot(?:/([^/]+))?": "cluster:admin/repository/get local",
    r"/_snapshot/([^/]+)/(?:_all|\*)": "cluster:admin/snapshot/get sort order size index_names",
}


class Refusal(Exception):
    pass


def need(condition, reason, status=400, kind="illegal_argument_exception"):
    if not condition:
        cause = {"type": kind, "reason": reason}
        raise Refusal(status, {"error": {"root_cause": [cause], **cause}, "status": status})


def flag(params, name, default="false"):
    value = params.get(name, default) or "true"
    need(
        value in ("true", "false"), f"Failed to parse value [{value}] as only [true] or [false] are allowed."
    )
    return value == "true"


def resolve(target, params):
    states = params.get("expand_wildcards", "open").split(",")
    for state in states:
        need(
            state in ("all", "open", "closed", "hidden", "none"), f"No valid expand wildcard value [{state}]"
        )
    parts = ["*"] if target in (None, "_all") else target.split(",")
    for part in parts:
        need("*" in part or part in INDICES, f"no such index [{part}]", 404, "index_not_found_exception")
    parts = [part for part in parts if "*" not in part or {"open", "all"} & set(states)]
    return [index for index in INDICES if any(fnmatchcase(index, part) for part in parts)]


def cat(table, target, params):
    def cell(value):
        if isinstance(value, str):
            return value
        unit = UNITS.get(params.get("bytes"))
        return str(value // unit) if unit else f"{value // GB}gb"

    names, wanted = CAT[table][0].split(), resolve(target, params)
    rows = [dict(zip(names, row, strict=True)) for row in CAT[table][1]]
    columns = [n for h in params.get("h", "*").split(",") for n in names if fnmatchcase(n, h)]
    rows = [{c: cell(row[c]) for c in columns} for row in rows if row.get("index") in (None, *wanted)]
    lines = [columns] * flag(params, "v") + [row.values() for row in rows]
    return rows if params.get("format") == "json" else "".join(" ".join(line) + "\n" for line in lines)


def snapshot(name, hours_ago, failures):
    body = {"snapshot": name, "uuid": f"uuid-{name}", "repository": "backups", "indices": list(INDICES)}
    for edge, minutes in (("start", 0), ("end", 1)):
        at = NOW.replace(microsecond=0) - timedelta(hours=hours_ago, minutes=-minutes)
        body[f"{edge}_time"] = at.strftime("%Y-%m-%dT%H:%M:%S.000Z")
        body[f"{edge}_time_in_millis"] = int(at.timestamp()) * 1000
    body |= {"state": "PARTIAL" if failures else "SUCCESS", "duration_in_millis": 60000, "failures": failures}
    return body | {"shards": {"total": 2, "failed": len(failures), "successful": 2 - len(failures)}}


def snapshots(params):
    sort, order, size = params.get("sort", "start_time"), params.get("order", "asc"), params.get("size", "-1")
    sorts = "start_time name duration index_count repository shard_count failed_shard_count"
    need(sort in sorts.split(), f"unknown sort key [{sort}]")
    need(
        order.lower() in ("asc", "desc"), f"No enum constant org.elasticsearch.search.sort.SortOrder.{order}"
    )
    need(re.fullmatch(r"-?\d+", size), f"Failed to parse int parameter [size] with value [{size}]")
    invalid = "Validation Failed: 1: size must be -1 or greater than 0;"
    need(int(size) == -1 or int(size) > 0, invalid, 400, "action_request_validation_exception")
    # Every sort key, with the name breaking ties, puts these two in the same order.
    found = [snapshot("nightly-1", 30, []), snapshot("nightly-2", 6, [DATA["failure"]])]
    found = found[:: -1 if order.lower() == "desc" else 1][: int(size) if int(size) > 0 else None]
    if not flag(params, "index_names", "true"):
        found = [{k: v for k, v in one.items() if k != "indices"} for one in found]
    return {"snapshots": found, "total": 2, "remaining": 2 - len(found)}


def read(path, target, params):
    if path.startswith("/_cat/"):
        return cat(path.split("/")[2], target, params)
    if path.endswith("/_ilm/explain"):
        common = {"managed": True, "policy": "logs", "phase": "hot", "action": "rollover"}
        errors = flag(params, "only_errors")
        found = {i: {"index": i, **common, **DATA["explain"][i]} for i in resolve(target, params)}
        return {"indices": {i: one for i, one in found.items() if not errors or one["step"] == "ERROR"}}
    if path.startswith("/_ilm/"):
        need(
            target in (None, "logs"),
            f"Lifecycle policy not found: {target}",
            404,
            "resource_not_found_exception",
        )
        return DATA["policy"]
    if path.startswith("/_snapshot"):
        need(
            target in (None, "backups", "_all", "*"),
            f"[{target}] missing",
            404,
            "repository_missing_exception",
        )
        return snapshots(params) if path.count("/") == 3 else DATA["repositories"]
    if path == "/_cluster/settings":
        marks = DATA["watermark"]
        defaults = {"cluster": {"routing": {"allocation": {"disk": {"watermark": marks}}}}}
        if flag(params, "flat_settings"):
            defaults = {f"cluster.routing.allocation.disk.watermark.{k}": v for k, v in marks.items()}
        extra = {"defaults": defaults} if flag(params, "include_defaults") else {}
        return {"persistent": {}, "transient": {}, **extra}
    return DATA[path.rpartition("/")[2] or "root"]


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        raw, _, query = self.path.partition("?")
        path, params = raw.rstrip("/") or "/", dict(parse_qsl(query, keep_blank_values=True))
        auth, run_as = self.headers.get("Authorization"), self.headers.get("es-security-runas-user")
        request = f"for REST request [{self.path}]"
        need(auth, f"missing authentication credentials {request}", 401, "security_exception")
        need(
            auth in (BASIC, KEY), f"unable to authenticate user [orrery] {request}", 401, "security_exception"
        )
        if not (route := next((r for r in ROUTES if re.fullmatch(r, path)), None)):
            raise Refusal(
                400, {"error": f"no handler found for uri [{self.path}] and method [{self.command}]"}
            )
        if self.command != "GET":
            wrong = f"Incorrect HTTP method for uri [{self.path}] and method [{self.command}], allowed: [GET]"
            raise Refusal(405, {"error": wrong, "status": 405})
        action, *taken = ROUTES[route].split()
        for name in params.keys() - {*taken, "format", "pretty", "human", "error_trace", "master_timeout"}:
            need(False, f"request [{path}] contains unrecognized parameter: [{name}]")
        who = "user [orrery]" if auth == BASIC else "API key id [lab] of user [orrery]"
        denial = (
            f"action [{action}] is unauthorized for {who}, because {who} is unauthorized to run as [{run_as}]"
        )
        need(run_as in (None, "reader@lab.example"), denial, 403, "security_exception")
        if path == "/_security/_authenticate":
            realm, kind = (
                {"name": "default_native", "type": "native"},
                "realm" if auth == BASIC else "api_key",
            )
            user = {"username": run_as or "orrery", "roles": ["reader"], "metadata": {}, "enabled": True}
            return user | {"authentication_realm": realm, "lookup_realm": realm, "authentication_type": kind}
        target = next(iter(re.fullmatch(route, path).groups()), None)
        return read(path, target and unquote(target), params)

    def do_GET(self):
        try:
            status, body = 200, self.answer()
        except Refusal as refusal:
            status, body = refusal.args
        plain = isinstance(body, str)
        data = (body if plain else json.dumps(body)).encode()
        self.send_response(status)
        if status == 401:
            self.send_header("WWW-Authenticate", 'Basic realm="security", charset="UTF-8"')
        else:
            self.send_header("X-elastic-product", "Elasticsearch")
        self.send_header("Content-Type", "text/plain; charset=UTF-8" if plain else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
