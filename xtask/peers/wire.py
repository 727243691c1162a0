"""A small HTTP/1.1 server that notes when each request arrived and when it was answered.

Arrival is the kernel's timestamp, so a wait for this process counts as the server's time, not the caller's.
"""

import asyncio
import json
import socket
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

Json = dict[str, Any]

SO_TIMESTAMPNS = 35
TIMESPEC = struct.Struct("ll")


@dataclass(slots=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes
    arrived: float
    answered: float = 0.0


@dataclass(slots=True)
class Response:
    body: str
    content_type: str = "application/json"
    status: int = 200
    delay: float = 0.0


def as_json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value), status=status)


def stamped_socket() -> socket.socket:
    sock = socket.socket()
    sock.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock


def receive(sock: socket.socket) -> tuple[bytes, float]:
    """What is waiting on a stamped socket, or nothing at its end, and when the last of it arrived."""
    try:
        data, notes, _, _ = sock.recvmsg(1 << 16, socket.CMSG_SPACE(TIMESPEC.size))
    except ConnectionError:
        return b"", time.time()
    if not notes:
        return data, time.time()
    seconds, nanoseconds = TIMESPEC.unpack(notes[0][2])
    return data, seconds + nanoseconds / 1e9


def take_request(buffer: bytearray, arrived: float) -> Request | None:
    head_end = buffer.find(b"\r\n\r\n")
    if head_end < 0:
        return None
    first, *lines = buffer[:head_end].decode().split("\r\n")
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    end = head_end + 4 + int(headers.get("content-length", 0))
    if len(buffer) < end:
        return None
    body = bytes(buffer[head_end + 4 : end])
    del buffer[:end]
    method, address, _ = first.split(" ")
    path, _, query = address.partition("?")
    return Request(method, path, dict(parse_qsl(query)), headers, body, arrived)


class Server:
    """Its sockets block, but are read only when ready, and its answers fit in their buffers."""

    def __init__(self, loop: asyncio.AbstractEventLoop, handle: Callable[[Request], Response]) -> None:
        self.log: list[Request] = []
        self._loop, self._handle = loop, handle
        self._listener = stamped_socket()
        self._listener.bind(("127.0.0.1", 0))
        self._listener.listen(4096)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        loop.add_reader(self._listener, self._accept)

    def _accept(self) -> None:
        sock, _ = self._listener.accept()
        self._loop.add_reader(sock, self._read, sock, bytearray())

    def _read(self, sock: socket.socket, buffer: bytearray) -> None:
        data, arrived = receive(sock)
        if not data:
            self._loop.remove_reader(sock)
            sock.close()
            return
        buffer += data
        if request := take_request(buffer, arrived):
            self.log.append(request)
            response = self._handle(request)
            self._loop.call_later(arrived + response.delay - time.time(), answer, sock, request, response)


def answer(sock: socket.socket, request: Request, response: Response) -> None:
    body = response.body.encode()
    head = f"HTTP/1.1 {response.status} -\r\nContent-Type: {response.content_type}\r\n"
    data = f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
    request.answered = time.time()
    try:
        sock.sendall(data)
    except OSError:
        return  # The caller has left.
