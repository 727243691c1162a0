"""What every program is asked, and the answers that the model gives only when it has seen the facts."""

from enum import Enum

ALERTS = ("DiskFilling", "HighErrorRate", "CertificateExpiring")
CRASHING_POD = "cart-0"
SCALED_TO = 3


class Task(Enum):
    QUESTION = "Which alerts are firing?"
    CHANGE = f"Scale the deployment web to {SCALED_TO} replicas."
    TRIAGE = "Run a triage: what is wrong, and why?"


ANSWERS = {
    Task.QUESTION: f"Three alerts are firing: {', '.join(ALERTS)}.",
    Task.CHANGE: f"The deployment web is scaled to {SCALED_TO} replicas.",
    Task.TRIAGE: f"The pod {CRASHING_POD} keeps crashing, so look at its log first.",
}
FACTS = {Task.QUESTION: ALERTS, Task.CHANGE: ("web", "scaled"), Task.TRIAGE: (CRASHING_POD,)}


class Failure(Exception):
    """A program did not do what it was asked."""


def conclude(task: Task, seen: str) -> str:
    if all(fact in seen for fact in FACTS[task]):
        return ANSWERS[task]
    return f"The model saw only: {seen[:300]}"
