"""A relay under test, and a sender and a viewer that are written from the protocols' documents."""
import os
import socket
import struct
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

from .sandbox import Sandbox, Word, wait_until

APPEND, TRUNCATE, REMOVE, MOVE, IDLE, END = 1, 2, 3, 4, 5, 16
HELLO, WELCOME, ACK, REFUSAL = 0x52474c53, 32, 33, 34
HEADER = struct.Struct("<IIQQ")
PACKET = struct.Struct("<I16sIQQQQQQQI")

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct {
    u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }; };
clock { name = c; freq = 1000000000; offset = 1000000000000; absolute = true; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := time;
stream { id = 0; event.header := struct { u32 id; time timestamp; };
    packet.context := struct { time timestamp_begin; time timestamp_end; u64 content_size;
        u64 packet_size; u64 packet_seq_num; u64 events_discarded; u32 cpu_id; }; };
"""


def declaration(number: int) -> bytes:
    return (f'event {{ name = "test:e{number}"; id = {number}; stream_id = 0; '
            "fields := struct { u64 n; }; };\n").encode()


def packet(times: Sequence[int], begin: int, end: int, cpu: int = 0, sequence: int = 0,
           lost: int = 0, event: int = 0, trace: int = 0) -> bytes:
    """Each event's field is its time."""
    events = b"".join(struct.pack("<IQQ", event, time, time) for time in times)
    bits = 8 * (PACKET.size + len(events))
    return PACKET.pack(0xc1fc1fc1, bytes([trace]) * 16, 0, cpu, begin, end, bits, bits, sequence,
                       lost, cpu) + events


def frame(kind: int, value: int = 0, *strings: str, data: bytes = b"") -> bytes:
    text = b"".join(string.encode() + b"\0" for string in strings)
    return HEADER.pack(kind, len(text), value, len(data)) + text + data


def hello(session: str = "s", host: str = "h", directory: str = "", snapshot: str = "",
          date: str = "20240101-000000", live_us: int = 0, position: int = 0,
          identity: str | None = None) -> bytes:
    return frame(HELLO, 1, identity or os.urandom(16).hex(), str(position), host, session, date,
                 directory, snapshot, str(live_us))


def receive(connection: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        more = connection.recv(size - len(data))
        assert more, "the relay closed the connection"
        data += more
    return data


def dial(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), timeout=60)


@dataclass
class Reply:
    kind: int
    value: int
    text: str


class RawSender:
    def __init__(self, greeting: bytes | None = None, port: int = 5342) -> None:
        self.socket = dial(port)
        self.sizes: dict[str, int] = {}
        self.socket.sendall(greeting or hello())
        self.welcome = self.reply()
        self.position = self.welcome.value

    def reply(self) -> Reply:
        kind, text_size, value, _ = HEADER.unpack(receive(self.socket, HEADER.size))
        return Reply(kind, value, receive(self.socket, text_size).decode())

    def send(self, record: bytes) -> Reply:
        """Gives the record's acknowledgement, or a refusal."""
        self.socket.sendall(record)
        self.position += len(record)
        while (reply := self.reply()).kind == ACK and reply.value < self.position:
            pass
        return reply

    def append(self, path: str, data: bytes) -> Reply:
        offset = self.sizes.get(path, 0)
        self.sizes[path] = offset + len(data)
        return self.send(frame(APPEND, offset, path, data=data))

    def end(self) -> None:
        self.socket.sendall(frame(END))
        while self.socket.recv(4096):
            pass


class RawViewer:
    def __init__(self, minor: int = 4) -> None:
        self.socket = dial(5344)
        self.ask(1, struct.pack(">QIII", 0, 2, minor, 1), 20)

    def ask(self, command: int, arguments: bytes, reply_size: int) -> bytes:
        self.socket.sendall(struct.pack(">QII", len(arguments), command, 0) + arguments)
        return receive(self.socket, reply_size)

    def sessions(self) -> list[tuple[Any, ...]]:
        """Each one's id, timer, viewers, streams, host and name."""
        count, = struct.unpack(">I", self.ask(2, b"", 4))
        return [struct.unpack(">QIII64s255s", receive(self.socket, 339)) for _ in range(count)]


def await_viewers(count: int) -> None:
    viewer = RawViewer()
    wait_until(lambda: sum(session[2] for session in viewer.sessions()) == count)
    viewer.socket.close()


class Relay:
    """`sillage relay` in the background. It is listening when the constructor returns."""

    def __init__(self, box: Sandbox, *options: Word, prefix: Sequence[Word] = (),
                 output: Path | None = None) -> None:
        self.box = box
        self.output = output or box.path / "relay"
        self.log = box.path / "relay.log"
        self.command = [*prefix, "sillage", "relay", "--background", f"--output={self.output}",
                        f"--pidfile={box.path}/relay.pid", *options]
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.box.run(*self.command, stdout=log, stderr=log)
        self.pid = int((self.box.path / "relay.pid").read_text())

    def kill(self, signal: int = 9) -> None:
        os.kill(self.pid, signal)
        os.waitpid(self.pid, 0)

    def peak_memory(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024


class LiveViewer:
    """A viewer program whose lines can be awaited."""

    def __init__(self, box: Sandbox, program: str, url: str) -> None:
        self.path = box.path / f"viewer-{time.monotonic_ns()}"
        command = {"babeltrace2": ["stdbuf", "-oL", "babeltrace2", "--retry-duration=5000", "-i",
                                   "lttng-live"],
                   "sillage": ["sillage", "view"]}[program]
        with self.path.open("w") as output:
            self.process = box.start(*command, url, stdout=output, stdin=subprocess.DEVNULL)

    def lines(self) -> list[str]:
        return self.path.read_text().split("\n")[:-1]

    def await_lines(self, count: int) -> list[str]:
        wait_until(lambda: len(self.lines()) >= count or self.process.poll() is not None)
        assert len(self.lines()) >= count, self.process.communicate()[1]
        return self.lines()

    def finish(self) -> str:
        """Waits for it to end well, and gives its warnings."""
        warnings = self.process.communicate(timeout=300)[1]
        assert self.process.returncode == 0, warnings
        return warnings
