"""Traces whose every timestamp a test chooses, and `sillage report` as data."""
import json
import struct
from pathlib import Path
from typing import Any

from .sandbox import Sandbox, Word

Field = int | float | str
# For the error of the tracer's clock beside a program's own, in nanoseconds.
SLACK = 20_000

METADATA = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 64; align = 8; signed = true; } := number;
typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := real;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
env { domain = "%s"; };
clock { name = mono; freq = 1000000000; };
typealias integer { size = 64; align = 8; signed = false; map = clock.mono.value; } := stamp;
stream {
    packet.context := struct { stamp timestamp_begin; stamp timestamp_end; u64 content_size;
                               u64 packet_size; u64 packet_seq_num; u64 events_discarded;
                               u32 cpu_id; };
    event.header := struct { u32 id; stamp timestamp; };
    event.context := struct { u32 %s; u32 %s; };
};
"""
TYPES = {int: "number", float: "real", str: "string"}


def encode(value: Field) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape") + b"\0"
    return struct.pack("<d" if isinstance(value, float) else "<q", value)


class Script:
    """A trace of one CPU. Tell it events in order of time, and then write it."""

    def __init__(self, domain: str = "ust", overwritten: int = 0, begin: int = 0) -> None:
        ids = ("pid", "tid") if domain == "kernel" else ("vpid", "vtid")
        self.metadata = METADATA % (domain, *ids)
        self.ids: dict[str, int] = {}
        self.packets = bytearray()
        self.events = bytearray()
        self.packet_begin = self.time = begin
        self.sequence = overwritten
        self.lost = 0

    def at(self, time: int, name: str, /, thread: int = 1, uri: str = "", process: int = 1,
           **fields: Field) -> "Script":
        if name not in self.ids:
            self.ids[name] = len(self.ids)
            members = "".join(f"{TYPES[type(value)]} _{key}; " for key, value in fields.items())
            model = f'model.emf.uri = "{uri}";' if uri else ""
            self.metadata += (f"event {{ name = {json.dumps(name, ensure_ascii=False)}; {model} "
                              f"id = {self.ids[name]}; fields := struct {{ {members}}}; }};\n")
        self.time = time
        self.events += struct.pack("<IQII", self.ids[name], time, process, thread)
        self.events += b"".join(map(encode, fields.values()))
        return self

    def enter(self, time: int, address: int, thread: int = 1) -> "Script":
        return self.at(time, "lttng_ust_cyg_profile_fast:func_entry", thread, addr=address)

    def leave(self, time: int, thread: int = 1) -> "Script":
        return self.at(time, "lttng_ust_cyg_profile_fast:func_exit", thread)

    def begin(self, time: int, span: str, thread: int = 1, **fields: Field) -> "Script":
        return self.at(time, f"{span}_begin", thread, "sillage:span-begin", **fields)

    def end(self, time: int, span: str, thread: int = 1, **fields: Field) -> "Script":
        return self.at(time, f"{span}_end", thread, "sillage:span-end", **fields)

    def lose(self, count: int) -> "Script":
        """Ends the packet, and counts the loss in the next."""
        bits = 8 * (56 + len(self.events))
        self.packets += struct.pack("<IQQQQQQI", 0xC1FC1FC1, self.packet_begin, self.time, bits,
                                    bits, self.sequence, self.lost, 0) + self.events
        self.events = bytearray()
        self.packet_begin = self.time
        self.sequence += 1
        self.lost += count
        return self

    def write(self, folder: Path) -> Path:
        self.lose(0)
        folder.mkdir(parents=True)
        (folder / "metadata").write_text(self.metadata)
        (folder / "channel_0").write_bytes(self.packets)
        return folder


class Report:
    """The output of `sillage report --json`. Indexing gives a table's rows by name."""

    def __init__(self, box: Sandbox, *arguments: Word) -> None:
        self.data: dict[str, Any] = json.loads(box.sillage("report", "--json", *arguments).stdout)
        self.caveats: str = "\n".join(self.data["caveats"])

    def __getitem__(self, table: str) -> dict[str, dict[str, Any]]:
        rows = {row["name"]: row for row in self.data[table]}
        assert len(rows) == len(self.data[table]), self.data[table]
        return rows

    def columns(self, table: str, *keys: str) -> dict[str, Any]:
        return {name: tuple(row[key] for key in keys) if keys[1:] else row[keys[0]]
                for name, row in self[table].items()}


def exported_spans(box: Sandbox, *arguments: Word) -> list[dict[str, Any]]:
    """The spans of the export for Perfetto, nested or apart, each with its duration as `ns`."""
    items = json.loads(box.sillage("export", "--format=perfetto", *arguments).stdout)["traceEvents"]
    ends = {item["id"]: item["ts"] for item in items if item["ph"] == "e"}
    return [{**item, "ns": round(1000 * item.get("dur", ends.get(item.get("id"), 0) - item["ts"]))}
            for item in items if item.get("cat") == "span" and item["ph"] != "e"]


def call_lines(box: Sandbox, *options: Word) -> list[str]:
    """What `view --calls` shows of the sandbox's trace, without durations and threads."""
    heading, *lines = box.sillage("view", "--calls", "trace", *options).stdout.splitlines()
    assert heading.split() == ["duration", "thread", "function"]
    return [line[len("  duration  thread  "):] for line in lines]


def uftrace_calls(box: Sandbox) -> dict[str, int]:
    """The number of calls of each function in the sandbox's uftrace.data."""
    table = box.run("uftrace", "report", "--output-fields=call", peer=True).stdout
    return {name: int(calls) for calls, name in map(str.split, table.splitlines()[2:])}
