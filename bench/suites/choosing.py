"""What a call costs when it is left out, or has its arguments recorded, beside uftrace."""
import shutil
from pathlib import Path
from typing import Iterator

from harness import ROOT, Sandbox
from harness.reporting import Report
from measure import Row, in_turn, seconds

CALLS = 4_000_000
FUNCTIONS = ["main", "serve", "look_up", "hash", "compare"]

# What is measured, whether it has hooks, each tracer's options, and the calls that are recorded.
CASES = [
    ("A hooked call that is not chosen", True, ["--function=main"], ["-F", "main", "-D", "1"], 1),
    ("A patched call below --depth", False, ["--depth=1"], ["-P", ".", "-D", "1"], 1),
    ("A patched call under --min-duration", False, ["--min-duration=1h"], ["-P", ".", "-t", "60s"],
     0),
    ("A patched call with its argument", False,
     ["--arguments", "--function=" + ",".join(FUNCTIONS)], ["-P", ".", "-a"], CALLS),
]


def nanoseconds_a_call(box: Sandbox, program: Path, *recorder: str) -> float:
    def run(calls: int) -> float:
        shutil.rmtree(box.path / recorder[0], ignore_errors=True)
        return seconds(lambda: box.run(*recorder, program, calls, peer=recorder[0] == "uftrace"))

    idle = run(1)
    return (run(CALLS) - idle) * 1e9 / CALLS


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        for name, has_hooks, options, peer_options, recorded in CASES:
            flag = "-finstrument-functions" if has_hooks else "-fno-optimize-sibling-calls"
            program = box.compile(ROOT / "bench/programs/functions.c", libraries=[], peer=True,
                                  flags=[flag])
            ours, peer = in_turn(
                lambda: nanoseconds_a_call(box, program, "sillage", "record", "-o", "sillage",
                                           *options),
                lambda: nanoseconds_a_call(box, program, "uftrace", "record", "-d", "uftrace",
                                           "--no-libcall", "--no-event", *peer_options), rounds=3)
            assert recorded == sum(row["calls"] for row in
                                   Report(box, "sillage").data.get("functions", [])
                                   if row["name"] in FUNCTIONS)
            yield Row(name, "ns", ours, "uftrace", peer, 1)
