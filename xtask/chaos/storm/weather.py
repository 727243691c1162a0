"""A target and a model that stall, fail and cut their answers."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from queue import Empty, SimpleQueue

from ..rig.cluster import Cluster, failure, is_write
from ..rig.model import Model
from ..rig.peer import Request, Response

#: Each befalls a request before the peer acts on it.
BEFORE = ("stall", "fail", "throttle", "hang up")
#: Each befalls a write that has landed.
AFTER = ("land and stall", "land and fail", "land and time out", "land and hang up", "land and cut")


class Weather:
    """Deals each kind of fault in turn, so that even a short run has them all."""

    def __init__(self, seed: int) -> None:
        self.is_calm = False
        self.faults: Counter[str] = Counter()
        self._requests: Counter[str] = Counter()
        self._random = random.Random(seed)
        self._lock = threading.Lock()

    def strike(self, what: str, every: int, kinds: tuple[str, ...], act: Callable[[], Response]) -> Response:
        with self._lock:
            self._requests[what] += 1
            turn, rest = divmod(self._requests[what], every)
            kind = None if rest or self.is_calm else kinds[turn % len(kinds)]
            chance = self._random.random()
            if kind:
                self.faults[f"{what}: {kind}"] += 1
        match kind:
            case "stall":
                time.sleep(2 * chance)
            case "fail":
                return failure(503, "scripted outage")
            case "throttle":
                return failure(429, "scripted throttling")
            case "refuse":
                return failure(403, "scripted refusal")
            case "conflict":
                return failure(409, "the object has been modified")
            case "hang up":
                return Response(200, b"", share=0)
        response = act()
        match kind:
            case "land and stall":
                time.sleep(2 * chance)
            case "land and fail":
                return failure(500, "scripted error after the commit")
            case "land and time out":
                return failure(504, "scripted timeout after the commit")
            case "land and hang up":
                return replace(response, share=0)
            case "cut" | "land and cut":
                return replace(response, share=0.2 + 0.7 * chance)
        return response


class StormyCluster(Cluster):
    def __init__(self, weather: Weather) -> None:
        super().__init__()
        self._weather = weather
        #: The next write lands, and then waits for one of these, which is given its sender's name.
        self.ambushes: SimpleQueue[Callable[[str], None]] = SimpleQueue()

    def answer(self, request: Request) -> Response:
        def act() -> Response:
            return Cluster.answer(self, request)

        if not is_write(request):
            return self._weather.strike("read", 100, (*BEFORE, "cut"), act)
        try:
            ambush = self.ambushes.get_nowait()
        except Empty:
            return self._weather.strike("write", 5, (*AFTER, *BEFORE, "refuse", "conflict"), act)
        response = act()
        ambush(request.token)
        return response


class StormyModel(Model):
    def __init__(self, weather: Weather) -> None:
        super().__init__()
        self._weather = weather

    def answer(self, request: Request) -> Response:
        return self._weather.strike("model", 6, (*BEFORE, "cut"), lambda: Model.answer(self, request))
