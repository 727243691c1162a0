"""A Kubernetes API with one node, one crashing pod, and the Deployment `default/web` to scale."""

import json
import re

from tasks import CRASHING_POD
from wire import Json, Request, Response, as_json

SINCE = "2025-01-01T00:00:00Z"
REPLICAS = 2
WEB = "/apis/apps/v1/namespaces/default/deployments/web"
LIST = re.compile(r"/(?:api|apis/[^/]+)/v\w+(?:/namespaces/[^/]+)?/(\w+)")
POD_SPEC = {"nodeName": "node-1", "containers": [{"name": "app", "image": "example.com/app:1"}]}
KINDS = {"pods": ("v1", "Pod"), "nodes": ("v1", "Node"), "deployments": ("apps/v1", "Deployment")}


def metadata(name: str) -> Json:
    return {"name": name, "namespace": "default", "uid": name, "creationTimestamp": SINCE}


def pod(name: str, app: str, status: Json) -> Json:
    container = {"name": "app", "image": "example.com/app:1", "imageID": "app"} | status
    ready = {"type": "Ready", "status": str(status["ready"]), "lastTransitionTime": SINCE}
    return {
        "metadata": metadata(name) | {"labels": {"app": app}},
        "spec": POD_SPEC,
        "status": {"phase": "Running", "conditions": [ready], "containerStatuses": [container]},
    }


RUNNING = {"ready": True, "restartCount": 0, "state": {"running": {"startedAt": SINCE}}}
CRASHING = {
    "ready": False,
    "restartCount": 12,
    "state": {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 5m0s restarting app"}},
    "lastState": {"terminated": {"reason": "Error", "exitCode": 1, "finishedAt": SINCE}},
}
NODE = {
    "metadata": {"name": "node-1", "uid": "node-1", "creationTimestamp": SINCE},
    "spec": {},
    "status": {"conditions": [{"type": "Ready", "status": "True"}]},
}


def resources(version: str) -> Json:
    listed: list[Json] = [
        {"name": name, "singularName": kind.lower(), "kind": kind, "namespaced": kind != "Node"}
        for name, (its_version, kind) in KINDS.items()
        if its_version == version
    ]
    if version == "apps/v1":
        scale = {"group": "autoscaling", "version": "v1", "kind": "Scale", "namespaced": True}
        listed.append(scale | {"name": "deployments/scale"})
    listed = [resource | {"verbs": ["get", "list", "patch"]} for resource in listed]
    return {"kind": "APIResourceList", "groupVersion": version, "resources": listed}


APPS = {"groupVersion": "apps/v1", "version": "v1"}
DISCOVERY: dict[str, Json] = {
    "/version": {"major": "1", "minor": "34", "gitVersion": "v1.34.0", "platform": "linux/amd64"},
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {
        "kind": "APIGroupList",
        "groups": [{"name": "apps", "versions": [APPS], "preferredVersion": APPS}],
    },
    "/api/v1": resources("v1"),
    "/apis/apps/v1": resources("apps/v1"),
}


class Cluster:
    def __init__(self) -> None:
        self.replicas = REPLICAS

    def handle(self, request: Request) -> Response:
        path = request.path.rstrip("/")
        if path in DISCOVERY:
            return as_json(DISCOVERY[path])
        if path == f"{WEB}/scale":
            return as_json(self._scale(request))
        if path == WEB:
            return as_json(self._deployment() | {"apiVersion": "apps/v1", "kind": "Deployment"})
        if path.endswith(f"/pods/{CRASHING_POD}/log"):
            return Response("starting\nFATAL: PRICES_URL is not set\n", "text/plain")
        if listed := LIST.fullmatch(path):
            return as_json(self._list(listed[1]))
        return as_json({"apiVersion": "v1", "kind": "Status", "reason": "NotFound", "code": 404}, 404)

    def _list(self, name: str) -> Json:
        if name not in KINDS:
            return {"metadata": {}, "items": []}
        pods = [pod(f"web-{n}", "web", RUNNING) for n in range(self.replicas)]
        pods.append(pod(CRASHING_POD, "cart", CRASHING))
        items = {"pods": pods, "nodes": [NODE], "deployments": [self._deployment()]}[name]
        version, kind = KINDS[name]
        return {"apiVersion": version, "kind": f"{kind}List", "metadata": {}, "items": items}

    def _deployment(self) -> Json:
        labels = {"app": "web"}
        counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
        return {
            "metadata": metadata("web") | {"resourceVersion": str(self.replicas), "generation": 1},
            "spec": {
                "replicas": self.replicas,
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": POD_SPEC},
            },
            "status": dict.fromkeys(counts, self.replicas) | {"observedGeneration": 1},
        }

    def _scale(self, request: Request) -> Json:
        replicas = json.loads(request.body)["spec"]["replicas"] if request.body else self.replicas
        if "dryRun" not in request.query:
            self.replicas = replicas
        return {
            "apiVersion": "autoscaling/v1",
            "kind": "Scale",
            "metadata": metadata("web"),
            "spec": {"replicas": replicas},
            "status": {"replicas": replicas},
        }
