"""Ten million events to disk through a channel that blocks, from the first until `stop` returns."""
from functools import partial
from typing import Iterator

from harness import Sandbox, count_events
from measure import Row, in_turn, seconds
from rivals import Rival, stream_bytes

EVENTS = 10**7
PAYLOAD_BYTES = 16


def to_disk(rival: Rival) -> float:
    rival.start("", "--subbuf-size=1M --num-subbuf=8 --blocking-timeout=inf")
    spent = seconds(lambda: rival.run("pair", 1, EVENTS)) + seconds(lambda: rival.lttng("stop"))
    rival.lttng("destroy")
    assert stream_bytes(rival.trace) > EVENTS * PAYLOAD_BYTES
    return spent * 1e9 / EVENTS


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        rivals = [Rival(box, peer=False), Rival(box, peer=True)]
        ours, theirs = in_turn(*(partial(to_disk, rival) for rival in rivals), rounds=5)
        assert [count_events(rival.trace) for rival in rivals] == [EVENTS, EVENTS]
        yield Row("10 million events to disk, none lost", "ns", ours, "LTTng", theirs, 8)

        ours, theirs = (round(stream_bytes(rival.trace) / EVENTS, 2) for rival in rivals)
        yield Row("Size of an event in the trace", "bytes", ours, "LTTng", theirs, 1)
