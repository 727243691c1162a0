"""Keeps the measured programs off the network and away from the caller's settings."""

import ctypes
import fcntl
import os
import shutil
import socket
import struct
import sys
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1

# HolmesGPT turns on a toolset for each program that it finds, so it finds the same ones everywhere.
PROGRAMS = ("bash", "sh", "kubectl", "jq")


def leave_the_network() -> None:
    """Moves this process, which must have one thread, to a network namespace that has only loopback."""
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0)):
        sys.exit(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as sock:
        fcntl.ioctl(sock, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def clean_environment(home: Path) -> dict[str, str]:
    (home / "bin").mkdir(parents=True)
    for name in PROGRAMS:
        if found := shutil.which(name):
            (home / "bin" / name).symlink_to(Path(found).absolute())
    return {
        "HOME": str(home),
        "TMPDIR": str(home),
        "PATH": str(home / "bin"),
        "LANG": "C.UTF-8",
        "DOCKER_HOST": "none",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "DO_NOT_TRACK": "1",
        "OTEL_SDK_DISABLED": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
