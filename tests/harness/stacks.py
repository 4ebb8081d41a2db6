"""Stacks as `view` and `report` show them, and the truth of programs/stacks/holders.c."""
import re
from typing import Any

from .babeltrace import Event
from .reporting import Report
from .sandbox import Sandbox, Word

SEPARATOR = " ← "


def stacks_in(box: Sandbox, *arguments: Word) -> list[tuple[Event, list[str]]]:
    """Each event that has a stack's number, with the frames if the trace tells them."""
    found = []
    for line in box.sillage("view", *arguments).stdout.splitlines():
        if stack := re.search(r'callstack_\w+ = (?:"(.*?)"|0x)', line):
            found.append((Event(0, "", line), stack[1].split(SEPARATOR) if stack[1] else []))
    return found


def functions(frames: list[str] | str) -> list[str]:
    """Only those that test programs keep track of."""
    listed = frames.split(SEPARATOR) if isinstance(frames, str) else frames
    return [name for frame in listed if re.fullmatch(r"in_\w+|main", name := frame.split()[0])]


def by_phase(rows: list[dict[str, Any]], *keys: str) -> dict[str, tuple[int, ...]]:
    paths = [(functions(row["stack"]), row) for row in rows]
    assert all(path[0::2] == ["in_wrapper", "main"] for path, _ in paths), paths
    assert all(row["name"] == "in_wrapper" for row in rows)
    return {path[1]: tuple(row[key] for key in keys) for path, row in paths}


def check_holders(box: Sandbox, trace: Word) -> None:
    report = Report(box, trace)
    assert by_phase(report.data["peak"], "bytes", "blocks") == {
        "in_spike": (800000, 8), "in_cache": (30000, 3)}
    assert by_phase(report.data["leaks"], "unfreed", "blocks") == {"in_leak": (5000, 5)}
    assert by_phase(report.data["allocation_paths"], "bytes", "calls") == {
        "in_early": (500000, 10), "in_cache": (30000, 3), "in_spike": (800000, 8),
        "in_churn": (3500000, 50), "in_leak": (5000, 5)}
    assert [(row["peak"], row["unfreed"]) for row in report.data["heap"]] == [(830000, 5000)]
    assert not report.caveats


def check_lock_paths(box: Sandbox, trace: Word) -> None:
    report = Report(box, trace)
    mutex = report["locks"]["mutex"]
    assert functions(mutex["stack"]) == ["in_lock", "in_waiter"]
    assert functions(mutex["holder_stack"]) == ["in_lock", "in_holder", "main"]
    assert all(functions(row["stack"]) == ["in_holder", "main"]
               for row in report.data.get("conditions", []))
