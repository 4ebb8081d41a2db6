"""The cost of an event that is kept in memory, and of one that is off."""
import platform
from functools import partial
from typing import Iterator

from harness import Sandbox
from measure import Row, in_turn
from rivals import SOURCE, Rival

# LTTng's default size.
FLIGHT_RECORDER = "--subbuf-size=512k --num-subbuf=4"


def costs(rivals: list[Rival], kind: str, threads: int, count: int) -> list[float]:
    results = in_turn(*(partial(rival.run, kind, threads, count) for rival in rivals), rounds=21)
    # Sillage's two programs share a session, so each is run once more before its check.
    for rival in rivals:
        rival.run(kind, threads, count)
        rival.check_flight_recorder(count)
    return results


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        ours, theirs = Rival(box, peer=False), Rival(box, peer=True)
        native = Rival(box, peer=False, native=True)
        native.trace = ours.trace
        theirs.lttng("list")
        off = in_turn(*(partial(rival.run, "pair", 1, 10**8) for rival in (ours, native, theirs)),
                      rounds=31)
        yield Row("Disabled, tracepoint()", "ns", off[0], "LTTng", off[2], 1)
        yield Row("Disabled, sillage_event()", "ns", off[1], "LTTng", off[2], 1)

        for rival in ours, theirs:
            rival.start("--snapshot", FLIGHT_RECORDER)
        pair = costs([ours, native, theirs], "pair", 1, 3 * 10**6)
        yield Row("Two 64-bit fields, tracepoint()", "ns", pair[0], "LTTng", pair[2], 10)
        yield Row("Two 64-bit fields, sillage_event()", "ns", pair[1], "LTTng", pair[2], 10)

        spans = in_turn(*(partial(native.run, kind, 1, 10**6) for kind in ("scopes", "halves")),
                        rounds=101)
        native.check_flight_recorder(10**6)
        yield Row("A span that nests, sillage_span()", "ns", spans[0], "two events", spans[1], 0.97)

        if platform.machine() == "x86_64":
            floor = box.compile(SOURCE, flags=["-DFLOOR"], libraries=())
            near = in_turn(*(partial(rival.run, "pair", 1, 10**7) for rival in (ours, native)),
                           lambda: float(box.run(floor, "pair", 1, 10**7).stdout), rounds=15)
            yield Row("The same, tracepoint()", "ns", near[0], "floor", near[2], 1 / 1.2)
            yield Row("The same, sillage_event()", "ns", near[1], "floor", near[2], 1 / 1.2)

            # Work on the core's other thread slows an event but hardly the floor, and a guest
            # cannot stop it. The fastest of many short rounds is the one that had the core alone.
            best = in_turn(*(partial(rival.run, "warm", 1, 10**6) for rival in (ours, native)),
                           lambda: float(box.run(floor, "warm", 1, 10**6).stdout), rounds=300,
                           summary=min)
            yield Row("Fastest round, tracepoint()", "ns", best[0], "floor", best[2], None)
            yield Row("Fastest round, sillage_event()", "ns", best[1], "floor", best[2], None)

        for title, kind, threads, count in (
                ("A number and a 24-byte string", "text", 1, 10**6),
                ("Two fields, 2 threads", "pair", 2, 10**6),
                ("Two fields, 64 threads", "pair", 64, 30000),
                ("Two fields, 99.9th percentile, with its timing", "tail", 1, 10**6)):
            cost = costs([ours, theirs], kind, threads, count)
            yield Row(title, "ns", cost[0], "LTTng", cost[1], None)
