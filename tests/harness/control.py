"""Speaks to the daemon's socket without a command in between."""
import json
import socket
import struct
from typing import Any

from .sandbox import Sandbox


def connect(box: Sandbox) -> socket.socket:
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(60)
    client.connect(str(box.home / ".sillage/daemon.sock"))
    return client


def frame(body: Any) -> bytes:
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return b"SIL\1" + struct.pack(">I", len(body)) + body


def receive(client: socket.socket) -> Any:
    stream = client.makefile("rb", buffering=0)
    size, = struct.unpack(">4xI", stream.read(8))
    body = b""
    while len(body) < size:
        body += stream.read(size - len(body))
    return json.loads(body)
