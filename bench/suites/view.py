"""Printing a trace of 4.2 million events, each with two contexts, three integers and a string."""
import subprocess
from pathlib import Path
from typing import Iterator

from harness import Sandbox
from harness.peer_trace import record_requests
from measure import Row, in_turn, seconds

EVENTS = 4_200_000


def time_printing(box: Sandbox, *command: str | Path) -> float:
    return seconds(lambda: box.run(*command, stdout=subprocess.DEVNULL))


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        trace = record_requests(box, EVENTS)
        lines = box.run("sh", "-c", 'sillage view "$0" | wc -l', trace).stdout
        assert int(lines) == EVENTS, lines
        ours, peer = in_turn(lambda: time_printing(box, "sillage", "view", trace),
                             lambda: time_printing(box, "babeltrace2", trace), rounds=3)
        yield Row(f"view of {EVENTS:,} events", "s", ours, "babeltrace2", peer, 15)
