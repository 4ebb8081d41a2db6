"""What a session's commands cost."""
from typing import Iterator

from harness import Sandbox, count_events
from harness.sessions import Writer
from measure import Row, in_turn, seconds

EVENTS = 1000


def rows() -> Iterator[Row]:
    # Each of the five commands is a process of its own, and the daemon is running.
    with Sandbox() as box:
        box.real_lttng("list")
        box.run("lttng", "list")
        writers = {
            peer: Writer(box, peer=peer, program=box.compile(
                "sessions/writer.c", flags=["-DWITH_TRACEPOINTS"],
                libraries=["-llttng-ust", "-ldl"], peer=peer))
            for peer in (False, True)}

        def session(peer: bool) -> float:
            trace = box.path / f"trace-{peer}-{writers[peer].tick(0)}"

            def script(text: str) -> float:
                return seconds(lambda: box.run("sh", "-ec", text, peer=peer))
            spent = script(f"lttng create -o {trace}; lttng enable-event -u test:tick; lttng start")
            writers[peer].tick(EVENTS)
            spent += script("lttng stop; lttng destroy")
            assert count_events(trace) == EVENTS
            return spent * 1000

        ours, theirs = in_turn(lambda: session(False), lambda: session(True))
        yield Row("create, enable-event, start, stop and destroy", "ms", ours, "LTTng", theirs, 10)
