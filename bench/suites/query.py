"""A filtered GROUP BY over one of a trace's two events, beside babeltrace2's Python bindings.

The peer reads a trace of 500,000 events, so the rows compare the time for each event.
"""
import shutil
from pathlib import Path
from typing import Iterator

from harness import ROOT, Sandbox
from measure import Row, in_turn, seconds

PEER_EVENTS = 500_000
MOST_MEGABYTES = 300
QUERY = """SELECT product, count(*), sum(cents) FROM "shop:order" WHERE cents >= 5000
           GROUP BY product"""
PEER = """
import sys, bt2
totals = {}
for message in bt2.TraceCollectionMessageIterator(sys.argv[1]):
    if type(message) is bt2._EventMessageConst and (event := message.event).name == "shop:order":
        fields = event.payload_field
        if (cents := int(fields["cents"])) >= 5000:
            total = totals.setdefault(str(fields["product"]), [0, 0])
            total[0] += 1
            total[1] += cents
for product, (count, cents) in sorted(totals.items()):
    print(product, count, cents)
"""


def record(box: Sandbox, events: int) -> Path:
    trace = box.path / f"orders-{events}"
    box.sillage("record", "-o", trace, "--", box.compile(ROOT / "bench/programs/orders.c"), events)
    count = box.sillage("query", "SELECT count(*) FROM events WHERE name GLOB 'shop:*'", trace)
    assert int(count.stdout.split()[1]) == events, count.stdout
    return trace


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        small = record(box, PEER_EVENTS)
        answer = box.sillage("query", QUERY, small).stdout.split()[3:]
        peaks: list[float] = []

        def time_peer() -> float:
            return seconds(lambda: check(box.run("python3", "-c", PEER, small, peer=True).stdout))

        def check(printed: str) -> None:
            assert printed.split() == answer, (printed, answer)

        def time_ours(trace: Path) -> float:
            result = box.run("/usr/bin/time", "-f", "%e %M", "sillage", "query", QUERY, trace)
            elapsed, kibibytes = map(float, result.stderr.split())
            peaks.append(kibibytes * 1024 / 1e6)
            return elapsed

        for events in 10_000_000, 100_000_000:
            trace = record(box, events)
            peaks.clear()
            ours, peer = in_turn(lambda: time_ours(trace), time_peer, rounds=3)
            yield Row(f"query of {events:,} events, for each", "ns", ours / events * 1e9,
                      "python3-bt2", peer / PEER_EVENTS * 1e9, 50)
            yield Row(f"query of {events:,} events, memory", "MB", max(peaks), "limit",
                      MOST_MEGABYTES, 1)
            shutil.rmtree(trace)
