"""The CPU and memory of a process and its descendants, from /proc."""

import os
from contextlib import suppress
from pathlib import Path

GONE = (FileNotFoundError, ProcessLookupError)


def stat(pid: int) -> list[str]:
    """The fields after the process's name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def tree(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(*GONE):
            children.setdefault(int(stat(pid)[1]), []).append(pid)
    found = [root]
    for pid in found:
        found += children.get(pid, [])
    return found


def cpu_ms(root: int) -> float:
    """User and system time, with that of children that have ended."""
    ticks = 0
    for pid in tree(root):
        with suppress(*GONE):
            ticks += sum(map(int, stat(pid)[11:15]))
    return ticks * 1000 / os.sysconf("SC_CLK_TCK")


def memory_mib(root: int, field: str, file: str = "smaps_rollup") -> float:
    kib = 0
    for pid in tree(root):
        with suppress(*GONE):
            lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
            kib += sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
    return kib / 1024
