"""Collects what a trial finds, so that one fault does not hide the next."""

import time
from collections.abc import Callable


class Broken(Exception):
    """The trial cannot go on."""


class Verdict:
    def __init__(self) -> None:
        self.checks = 0
        self.faults = 0

    def expect(self, holds: object, claim: str, seen: object = "") -> bool:
        self.checks += 1
        if not holds:
            self.faults += 1
            say(f"FAULT {claim}: {str(seen)[:400]}")
        return bool(holds)


def say(text: str) -> None:
    print(f"  {text}", flush=True)


def eventually(holds: Callable[[], object], seconds: float, pause: float = 0.05) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True
