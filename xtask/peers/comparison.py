"""The table: each line, its target, and how Orrery stands against the best peer."""

from dataclasses import dataclass

from measure import Figures
from tasks import Task


@dataclass
class Line:
    title: str
    task: Task
    quantity: str
    form: str
    # The target: the best peer's figure divided by `share`, or else `limit`.
    share: int | None = None
    limit: float | None = None


def server_lines(task: Task, name: str, cpu_share: int | None) -> list[Line]:
    return [
        Line(f"{name}: CPU", task, "cpu", "{:,.1f} ms", share=cpu_share),
        Line(f"{name}: idle memory after one, RSS", task, "Rss", "{:,.1f} MiB", share=10),
        Line(f"{name}: the same, PSS", task, "Pss", "{:,.1f} MiB"),
        Line(f"{name}: the same, anonymous", task, "Anonymous", "{:,.1f} MiB"),
        Line(f"{name}: start to first answer", task, "start", "{:,.0f} ms", share=40),
    ]


def model_lines(task: Task, name: str, calls: int) -> list[Line]:
    return [
        Line(f"{name}: model calls", task, "calls", "{:.0f}", limit=calls),
        Line(f"{name}: calls in a row", task, "chain", "{:.0f}"),
        # A second for each call, to the nearest second.
        Line(f"{name}: time with a 1 s model", task, "wall", "{:.2f} s", limit=calls + 0.5),
    ]


LINES = [
    *server_lines(Task.QUESTION, "Question", cpu_share=20),
    *model_lines(Task.QUESTION, "Question", calls=2),
    Line("Question: prompt bytes", Task.QUESTION, "bytes", "{:,.0f}", share=2),
    *model_lines(Task.CHANGE, "Approved change", calls=2),
    *server_lines(Task.TRIAGE, "Explained triage", cpu_share=None),
    *model_lines(Task.TRIAGE, "Explained triage", calls=1),
    Line("Triage command, explained by a 1 s model", Task.TRIAGE, "explained command", "{:.2f} s"),
    Line("Triage command, with no model", Task.TRIAGE, "plain command", "{:,.0f} ms"),
]


def cell(line: Line, figure: float | str | None) -> str:
    if isinstance(figure, str):
        return "failed: " + " ".join(figure.replace("|", "/").split())[:160]
    return "n/a" if figure is None else line.form.format(figure)


def ratio(ours: float, best: float) -> str:
    return f"1/{best / ours:.1f}" if 0 < ours <= best / 2 else f"{ours / best:.2f}"


def verdict(line: Line, ours: float | None, best: float | None) -> str:
    if line.share:
        target, limit = f"1/{line.share}", best and best / line.share
    elif line.limit:
        target, limit = line.form.format(line.limit), line.limit
    else:
        return ""
    if not limit:
        return f"{target}, no peer"
    return f"{target}, {'met' if ours is not None and ours <= limit else 'MISSED'}"


def row(line: Line, columns: list[Figures]) -> list[str]:
    figures = [column.get((line.task, line.quantity)) for column in columns]
    ours, *peers = [None if isinstance(figure, str) else figure for figure in figures]
    best = min((peer for peer in peers if peer is not None), default=None)
    against = ratio(ours, best) if ours is not None and best else ""
    return [line.title, *(cell(line, figure) for figure in figures), against, verdict(line, ours, best)]


def markdown(head: list[str], rows: list[list[str]]) -> str:
    first, *rest = (f"| {' | '.join(cells)} |" for cells in [head, *rows])
    return "\n".join([first, "|---" * len(head) + "|", *rest])


def table(columns: dict[str, Figures]) -> str:
    """Orrery is the first column."""
    rows = [row(line, list(columns.values())) for line in LINES]
    return markdown(["", *columns, "Against the best peer", "Target"], rows)
