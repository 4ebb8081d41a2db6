"""One binary, built with LTTng-UST and not touched again, under each tracer's flight recorder."""
import shutil
from typing import Iterator

from harness import ROOT, Sandbox, read_trace
from measure import Row, in_turn

EVENTS = 2_000_000
CASES = [("pair", "two 64-bit fields", 3), ("text", "a number and a string", 3)]


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        program = box.compile(ROOT / "bench/programs/event.c", libraries=["-llttng-ust"], peer=True)
        tracers = {False: box.sillage, True: box.real_lttng}
        for lttng in tracers.values():
            lttng("create", "--snapshot", "-o", box.path / "snapshots")
            lttng("enable-channel", "-u", "--subbuf-size=64k", "--num-subbuf=4", "events")
            lttng("enable-event", "-u", "-c", "events", "bench:*")
            lttng("start")

        def cost(kind: str, peer: bool) -> float:
            return float(box.run(program, kind, 1, EVENTS, peer=peer).stdout)

        def check_recorded(kind: str, peer: bool) -> None:
            tracers[peer]("snapshot", "record")
            last = read_trace(box.path / "snapshots").events[-1]
            assert (last.name, last["number"]) == (f"bench:{kind}", EVENTS - 1)
            shutil.rmtree(box.path / "snapshots")

        for kind, title, target in CASES:
            ours, theirs = in_turn(lambda: cost(kind, False), lambda: cost(kind, True), rounds=15)
            for peer in tracers:
                check_recorded(kind, peer)
            yield Row(f"prebuilt binary, {title}", "ns", ours, "LTTng", theirs, target)
