"""What sessions cost: their commands, and events with contexts or a filter."""
import shutil
from typing import Iterator

from harness import ROOT, Sandbox, count_events, read_trace
from harness.sessions import Writer
from measure import Row, in_turn, seconds

EVENTS = 1000
TIMED_EVENTS = 3_000_000


def event_cost(box: Sandbox, peer: bool, rule: list[str], contexts: list[str]) -> tuple[float, int]:
    """An event's CPU time in a snapshot session, and how many events the snapshot holds."""
    lttng = box.real_lttng if peer else box.sillage
    program = box.compile(ROOT / "bench/programs/event.c", libraries=["-llttng-ust", "-ldl"],
                          peer=peer)
    trace = box.path / "snapshots"
    shutil.rmtree(trace, ignore_errors=True)
    lttng("create", "--snapshot", "--output", trace)
    lttng("enable-channel", "-u", "--subbuf-size=64k", "--num-subbuf=4", "timed")
    lttng("enable-event", "-u", "-c", "timed", "bench:pair", *rule)
    for context in contexts:
        lttng("add-context", "-u", "-t", context)
    lttng("start")
    cost = float(box.run(program, "pair", 1, TIMED_EVENTS, peer=peer).stdout)
    lttng("snapshot", "record")
    lttng("destroy")
    events = read_trace(trace).events
    assert events[-1]["number"] == TIMED_EVENTS - 1
    assert all(context in events[-1].text for context in contexts)
    return cost, len(events)


def event_rows() -> Iterator[Row]:
    with Sandbox() as box:
        def with_contexts(peer: bool) -> float:
            return event_cost(box, peer, [], ["vpid", "vtid", "procname"])[0]

        def rejected(peer: bool) -> float:
            # Both terms are evaluated, and only the last event passes.
            last = 3 * (TIMED_EVENTS - 1)
            cost, kept = event_cost(box, peer, ["-f", f"number >= 0 && other == {last}"], [])
            assert kept == 1
            return cost

        ours, theirs = in_turn(lambda: with_contexts(False), lambda: with_contexts(True), rounds=5)
        yield Row("event with vpid, vtid and procname", "ns", ours, "LTTng", theirs, 6)
        ours, theirs = in_turn(lambda: rejected(False), lambda: rejected(True), rounds=11)
        yield Row("event that a two-term filter rejects", "ns", ours, "LTTng", theirs, 4)


def rows() -> Iterator[Row]:
    yield from event_rows()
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
