"""Live viewers against a scripted sender, which can force every awkward order of arrival."""
import re
import signal
import struct

import pytest

from harness.relay import (IDLE, METADATA, MOVE, REMOVE, LiveViewer, RawSender, RawViewer, Relay,
                           await_viewers, declaration, frame, hello, packet)

URL = "net://localhost/host/h/s"
GREETING = hello(live_us=10_000, identity="a" * 32)


class Stage:
    def __init__(self, box, program):
        self.relay = Relay(box)
        self.sender = RawSender(GREETING)
        self.append = self.sender.append
        self.append("t/metadata", METADATA.encode() + declaration(0))
        self.append("t/c_0", packet([5], 1, 9))
        self.viewer = LiveViewer(box, program, URL)
        await_viewers(1)

    def horizon(self, time):
        self.sender.send(frame(IDLE, time))

    def shown(self, count):
        return [int(line.split("n = ")[1].rstrip(" }")) for line in self.viewer.await_lines(count)]

    def finish(self):
        self.sender.end()
        self.warnings = self.viewer.finish()
        self.relay.kill(signal.SIGTERM)
        return self.shown(0)


@pytest.fixture(params=["babeltrace2", "sillage"])
def stage(box, request):
    return Stage(box, request.param)


def test_an_idle_stream_holds_nothing_back(stage):
    stage.append("t/c_0", packet([11], 10, 12, sequence=1))
    stage.append("t/c_1", packet([13, 17], 10, 18, cpu=1))
    stage.horizon(22)
    assert stage.shown(3) == [11, 13, 17]
    # This packet opens before the horizon that the viewer has passed.
    stage.append("t/c_0", packet([25], 12, 26, sequence=2))
    stage.horizon(30)
    assert stage.shown(4) == [11, 13, 17, 25]
    assert stage.finish() == [11, 13, 17, 25] and not stage.warnings


def test_traces_streams_and_events_may_appear_while_all_is_idle(stage):
    stage.append("t/c_0", packet([11], 10, 12, sequence=1))
    stage.horizon(20)
    assert stage.shown(1) == [11]
    stage.append("u/metadata", METADATA.encode() + declaration(0))
    stage.append("u/c_0", packet([21], 15, 22, trace=1))
    stage.horizon(30)
    assert stage.shown(2) == [11, 21]
    stage.append("t/metadata", declaration(1))
    stage.append("t/c_1", packet([31], 30, 32, cpu=1, event=1))
    stage.horizon(40)
    assert stage.shown(3) == [11, 21, 31] and "test:e1" in stage.viewer.lines()[2]
    stage.finish()


def test_a_late_stream_is_merged_in_order_although_the_others_ran_ahead(stage):
    stage.append("t/c_0", packet([11, 50], 10, 60, sequence=1))
    stage.horizon(20)
    assert stage.shown(1) == [11]
    stage.append("t/c_1", packet([30], 25, 35, cpu=1))
    assert stage.finish() == [11, 30, 50]


def test_a_loss_after_idleness_is_reported(stage):
    stage.append("t/c_0", packet([11], 10, 12, sequence=1))
    stage.append("t/c_1", packet([18], 10, 19, cpu=1))
    stage.horizon(21)
    assert stage.shown(2) == [11, 18]
    stage.append("t/c_0", packet([25], 21, 26, sequence=2, lost=7))
    assert stage.finish() == [11, 18, 25]
    assert "discarded 7 events" in stage.warnings and "packet" not in stage.warnings


def test_counts_go_on_across_a_clear(stage):
    stage.append("t/c_0", packet([11], 10, 12, sequence=1))
    stage.append("t/c_0", packet([13], 12, 14, sequence=2, lost=7))
    stage.horizon(20)
    assert stage.shown(2) == [11, 13]
    stage.sender.send(frame(REMOVE, 0, "t/c_0"))
    del stage.sender.sizes["t/c_0"]
    stage.append("t/c_0", packet([21], 12, 22))
    stage.append("t/c_0", packet([23], 22, 24, sequence=1, lost=2))
    assert stage.finish() == [11, 13, 21, 23]
    assert re.findall(r"discarded (\d+ \w+)", stage.warnings) == ["7 events", "2 events"]


def test_a_stream_goes_on_across_files_moves_and_a_new_link(stage):
    stage.append("t/c_0", packet([11], 10, 12, sequence=1))
    stage.append("t/c_0_1", packet(range(13, 100_000), 13, 100_000, sequence=2))
    stage.sender.send(frame(MOVE, 0, "t", "archives/t"))
    stage.sender.socket.close()
    stage.sender = RawSender(GREETING)
    stage.sender.append("t/metadata", METADATA.encode() + declaration(0))
    stage.sender.append("t/c_0", packet([100_001], 100_001, 100_002, sequence=3))
    assert stage.finish() == [11, *range(13, 100_000), 100_001]


def test_streams_may_end_or_be_removed_before_the_session(stage):
    for number in range(1, 101):
        time = 10 * number
        stage.append(f"p{number}/metadata", METADATA.encode() + declaration(0))
        stage.append(f"p{number}/c_0", packet([time], time, time + 1, trace=number))
        stage.sender.send(frame(IDLE, 2**64 - 1, f"p{number}/c_0"))
    stage.horizon(2000)
    assert stage.shown(100) == list(range(10, 1001, 10))
    stage.sender.send(frame(REMOVE, 0, "p100"))
    stage.append("t/c_0", packet([2001], 2000, 2002, sequence=1))
    assert stage.finish()[-2:] == [1000, 2001]


def test_metadata_may_be_written_afresh_in_another_order(stage):
    stage.append("t/metadata", declaration(2))
    stage.append("t/c_0", packet([11], 10, 12, sequence=1, event=2))
    stage.horizon(20)
    assert stage.shown(1) == [11]
    text = METADATA.replace("offset = 1000", "offset = 1001").encode()
    stage.append("t/.metadata", text + b"".join(map(declaration, range(12_000))))
    stage.sender.send(frame(MOVE, 0, "t/.metadata", "t/metadata"))
    stage.append("t/c_0", packet([21], 20, 22, sequence=2, event=1))
    stage.append("t/c_0", packet([23], 22, 24, sequence=3, event=11_999))
    assert stage.finish() == [11, 21, 23]


def test_a_session_without_events_ends_its_viewer(stage):
    assert stage.finish() == []


def test_view_names_the_sessions_when_the_url_does_not(box):
    assert "Check that `sillage relay` runs" in box.sillage("view", URL, status=1).stderr
    relay = Relay(box)
    assert "The relay has none" in box.sillage("view", URL, status=1).stderr
    senders = [RawSender(hello(session=name, live_us=1000)) for name in ("one", "two")]
    for url, cause in [(URL, "names no live"), ("net://localhost", "more than one")]:
        error = box.sillage("view", url, status=1).stderr
        assert cause in error and "/host/h/one" in error and "/host/h/two" in error
    assert "only be viewed" in box.sillage("export", "--format=csv", URL, status=1).stderr
    senders[0].end()
    viewers = [box.start("sillage", "view", url) for url in ("net://localhost",
                                                             "net://127.0.0.1:5344/two")]
    await_viewers(2)
    relay.kill()
    for viewer in viewers:
        assert "Cannot follow" in viewer.communicate()[1] and viewer.returncode == 1


def test_a_viewer_reads_only_the_packet_that_it_was_given(box):
    Relay(box)
    sender, viewer = RawSender(GREETING), RawViewer()
    session = viewer.sessions()[0][0]
    sender.append("t/c_0", packet([1], 1, 2))
    entry_size = 4371
    listing = viewer.ask(3, struct.pack(">QQI", session, 0, 2), 8 + 3 * entry_size)
    sent = packet([3], 3, 4, sequence=1)
    sender.append("t/c_0", sent)
    stream, = struct.unpack_from(">Q", listing, 8 + 2 * entry_size)
    offset, = struct.unpack_from(">Q", viewer.ask(4, struct.pack(">Q", stream), 64))
    for start, size in [(0, 8), (offset, len(sent) + 1), (2**64 - 1, 2), (offset, 2**32 - 1)]:
        assert viewer.ask(5, struct.pack(">QQI", stream, start, size), 12)[3] == 3
    request = struct.pack(">QQI", stream, offset, len(sent))
    assert viewer.ask(5, request, 12 + len(sent))[12:] == sent
