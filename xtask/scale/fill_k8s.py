"""Part of k8s.sh: fill_k8s.py RUN_FOLDER PODS NAMESPACES NODES nodes|heartbeat|workloads"""

import http.client
import json
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RUN = Path(sys.argv[1])
PODS, NAMESPACES, NODES = map(int, sys.argv[2:5])
REPLICAS = 10
DEPLOYMENTS = PODS // REPLICAS
IMAGE = "example.com/shop/api:1.42.0"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
TLS = ssl.create_default_context(cafile=RUN / "ca.crt")
TOKEN = (RUN / "admin.token").read_text()
POOL = ThreadPoolExecutor(8)
THREAD = threading.local()


def call(method: str, path: str, body: Json | None = None) -> Json:
    """Each thread keeps one connection open."""
    if not hasattr(THREAD, "connection"):
        THREAD.connection = http.client.HTTPSConnection("127.0.0.1", 6443, context=TLS, timeout=60)
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": kind}
    THREAD.connection.request(method, path, json.dumps(body).encode() if body else None, headers)
    response = THREAD.connection.getresponse()
    answer = response.read()
    if response.status >= 300:
        sys.exit(f"{method} {path}: {response.status} {answer.decode()}")
    result: Json = json.loads(answer)
    return result


def each(action: Callable[[int], None], numbers: Iterable[int]) -> None:
    list(POOL.map(action, numbers))


def wait(what: str, done: Callable[[], bool]) -> None:
    end = time.monotonic() + 240
    while not done():
        if time.monotonic() > end:
            sys.exit(f"timed out waiting for {what}")
        time.sleep(1)


def now(form: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.now(UTC).strftime(form)


def renewal() -> Json:
    return {"renewTime": now("%Y-%m-%dT%H:%M:%S.%fZ")}


def node_of(number: int) -> str:
    return f"scale-node-{number % NODES}"


def namespace_of(number: int) -> str:
    return f"scale-{number % NAMESPACES}"


def labels_of(number: int) -> Json:
    return {"app.kubernetes.io/name": f"api-{number}", "app.kubernetes.io/part-of": "scale"}


def add_node(number: int) -> None:
    name = node_of(number)
    node = call(
        "POST",
        "/api/v1/nodes",
        {
            "metadata": {
                "name": name,
                "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"},
            },
            "spec": {"taints": [{"key": "dedicated", "value": "scale", "effect": "NoSchedule"}]},
        },
    )
    room = {"cpu": "32", "memory": "128Gi", "pods": str(max(250, 2 * PODS // NODES))}
    conditions = [
        {
            "type": kind,
            "status": status,
            "reason": reason,
            "lastHeartbeatTime": now(),
            "lastTransitionTime": now(),
        }
        for kind, status, reason in [
            ("Ready", "True", "KubeletReady"),
            ("MemoryPressure", "False", "KubeletHasSufficientMemory"),
            ("DiskPressure", "False", "KubeletHasNoDiskPressure"),
            ("PIDPressure", "False", "KubeletHasSufficientPID"),
        ]
    ]
    call(
        "PATCH",
        f"/api/v1/nodes/{name}/status",
        {"status": {"capacity": room, "allocatable": room, "conditions": conditions}},
    )
    owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]}
    call(
        "POST",
        LEASES,
        {
            "metadata": {"name": name, "ownerReferences": [owner]},
            "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, **renewal()},
        },
    )


def heartbeat() -> None:
    end = time.monotonic() + 600
    while time.monotonic() < end:
        for number in range(NODES):
            call("PATCH", f"{LEASES}/{node_of(number)}", {"spec": renewal()})
        time.sleep(10)


def add_namespace(number: int) -> None:
    path = f"/api/v1/namespaces/{namespace_of(number)}"
    call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace_of(number)}})
    # A pod refused for want of its account would leave a warning.
    wait("a service account", lambda: bool(call("GET", f"{path}/serviceaccounts")["items"]))


def add_deployment(number: int) -> None:
    settings = {
        "LOG_LEVEL": "info",
        "HTTP_PORT": "8080",
        "METRICS_PORT": "9090",
        "SERVICE_NAME": f"api-{number}",
        "REQUEST_TIMEOUT": "30s",
        "FEATURE_FLAGS": "checkout-v2,async-receipts",
    }
    container = {
        "name": "app",
        "image": IMAGE,
        "env": [{"name": name, "value": value} for name, value in settings.items()]
        + [{"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "ports": [{"name": "http", "containerPort": 8080}, {"name": "metrics", "containerPort": 9090}],
        "resources": {
            "requests": {"cpu": "100m", "memory": "256Mi"},
            "limits": {"cpu": "500m", "memory": "512Mi"},
        },
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "livenessProbe": {"httpGet": {"path": "/live", "port": "http"}, "initialDelaySeconds": 15},
    }
    pod = {"nodeName": node_of(number), "tolerations": [{"operator": "Exists"}], "containers": [container]}
    call(
        "POST",
        f"/apis/apps/v1/namespaces/{namespace_of(number)}/deployments",
        {
            "metadata": {"name": f"api-{number}", "labels": labels_of(number)},
            "spec": {
                "replicas": REPLICAS,
                "selector": {"matchLabels": labels_of(number)},
                "template": {"metadata": {"labels": labels_of(number)}, "spec": pod},
            },
        },
    )


def run_pods(number: int) -> None:
    path = f"/api/v1/namespaces/{namespace_of(number)}/pods"
    pods: list[Json] = []

    def created() -> bool:
        pods[:] = call("GET", f"{path}?resourceVersion=0&labelSelector=app.kubernetes.io/name=api-{number}")[
            "items"
        ]
        return len(pods) == REPLICAS

    wait(f"the pods of api-{number}", created)
    for host, pod in enumerate(pods, number * REPLICAS):
        address = f"10.{128 + host // 62500}.{host // 250 % 250}.{host % 250 + 1}"
        call(
            "PATCH",
            f"{path}/{pod['metadata']['name']}/status",
            {
                "status": {
                    "phase": "Running",
                    "podIP": address,
                    "podIPs": [{"ip": address}],
                    "startTime": now(),
                    "conditions": [
                        {"type": kind, "status": "True", "lastTransitionTime": now()}
                        for kind in (
                            "PodReadyToStartContainers",
                            "Initialized",
                            "Ready",
                            "ContainersReady",
                            "PodScheduled",
                        )
                    ],
                    "containerStatuses": [
                        {
                            "name": "app",
                            "image": IMAGE,
                            "imageID": f"example.com/shop/api@sha256:{'5e' * 32}",
                            "containerID": f"containerd://{host:064x}",
                            "ready": True,
                            "started": True,
                            "restartCount": 0,
                            "state": {"running": {"startedAt": now()}},
                        }
                    ],
                }
            },
        )


def add_service(number: int) -> None:
    call(
        "POST",
        f"/api/v1/namespaces/{namespace_of(number)}/services",
        {
            "metadata": {"name": f"api-{number}", "labels": labels_of(number)},
            "spec": {
                "selector": labels_of(number),
                "ports": [{"name": "http", "port": 80, "targetPort": "http"}],
            },
        },
    )


def available() -> bool:
    items = call("GET", "/apis/apps/v1/deployments?labelSelector=app.kubernetes.io/part-of=scale")["items"]
    return sum(item["status"].get("availableReplicas", 0) for item in items) == PODS


def revision() -> int:
    return int(call("GET", "/api/v1/namespaces?limit=1")["metadata"]["resourceVersion"])


def quiet() -> bool:
    """Every write raises the store's revision. The allowance is for the real node and API server leases."""
    before = revision()
    time.sleep(2)
    return revision() - before <= 5


def workloads() -> None:
    each(add_namespace, range(NAMESPACES))
    # Services come last, so that their endpoints are written once and not once for each pod.
    for step in (add_deployment, run_pods, add_service):
        start = time.monotonic()
        each(step, range(DEPLOYMENTS))
        print(f"scale: {step.__name__} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    wait("available Deployments", available)
    if not any(quiet() for _ in range(20)):
        print("scale: still busy after 40 s, so the times may be high", file=sys.stderr)


if PODS % REPLICAS or min(PODS, NAMESPACES, NODES) < 1:
    sys.exit(f"sizes must be positive, and PODS a multiple of {REPLICAS}")
{"nodes": lambda: each(add_node, range(NODES)), "heartbeat": heartbeat, "workloads": workloads}[sys.argv[5]]()
