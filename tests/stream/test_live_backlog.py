"""What a live viewer is told of files that came, or went, before it asked."""
import struct

import pytest

from harness.relay import (IDLE, METADATA, MOVE, REMOVE, RawSender, RawViewer, Relay, declaration,
                           frame, hello, packet, receive)

ATTACH, NEXT_INDEX, GET_PACKET, GET_METADATA, NEW_STREAMS = 3, 4, 5, 6, 7
BEGINNING, NOW = 1, 2
OK = 1
TEXT = METADATA.encode() + declaration(0)


class Viewer(RawViewer):
    def streams(self, command, arguments):
        """Their ids, by name."""
        count = struct.unpack(">II", self.ask(command, arguments, 8))[1]
        entries = [struct.unpack(">QQI4096s255s", receive(self.socket, 4371)) for _ in range(count)]
        return {entry[4].rstrip(b"\0").decode(): entry[0] for entry in entries}

    def attach(self, place):
        self.session = self.sessions()[0][0]
        return self.streams(ATTACH, struct.pack(">QQI", self.session, 0, place))

    def new_streams(self):
        return self.streams(NEW_STREAMS, struct.pack(">Q", self.session))

    def metadata(self, stream):
        size, _ = struct.unpack(">QI", self.ask(GET_METADATA, struct.pack(">Q", stream), 12))
        return receive(self.socket, size)

    def next_packet(self, stream):
        """Its bytes and its index's flags."""
        offset, bits, *_, status, flags = struct.unpack(
            ">7QII", self.ask(NEXT_INDEX, struct.pack(">Q", stream), 64))
        assert status == OK
        request = struct.pack(">QQI", stream, offset, bits // 8)
        return self.ask(GET_PACKET, request, 12 + bits // 8)[12:], flags


@pytest.fixture
def sender(box):
    Relay(box)
    sender = RawSender(hello(live_us=10_000))
    sender.append("t/metadata", TEXT)
    return sender


def test_streams_are_counted_with_no_viewer(sender):
    for cpu in 0, 1, 1:
        sender.append(f"t/c_{cpu}", packet([], 1, 2, cpu=cpu))
    assert Viewer().sessions()[0][3] == 2
    sender.send(frame(IDLE, 2**64 - 1, "t/c_1"))
    assert Viewer().sessions()[0][3] == 1


def test_streams_that_open_together_are_announced_together(sender):
    """babeltrace 1 reads only the streams that a trace had when it heard of the trace."""
    viewer = Viewer()
    viewer.attach(NOW)
    sender.append("t/c_0", packet([], 1, 1))
    assert not viewer.new_streams()
    sender.append("t/c_1", packet([], 1, 1, cpu=1))
    sender.send(frame(IDLE, 1))
    assert set(viewer.new_streams()) == {"metadata", "horizon", "c_0", "c_1"}


def test_a_viewer_that_has_stopped_reading_hears_of_the_end(sender):
    sender.append("t/c_0", packet([1], 1, 2))
    viewer = Viewer()
    viewer.attach(BEGINNING)
    sender.end()
    statuses = [viewer.ask(NEW_STREAMS, struct.pack(">Q", viewer.session), 8)[3] for _ in range(20)]
    assert statuses[:5] == [2] * 5 and statuses[-1] == 4


def test_a_viewer_from_the_beginning_gets_every_file_in_order(sender):
    packets = [packet([10 * n + 1], 10 * n, 10 * n + 9, sequence=n) for n in range(4)]
    sender.append("t/c_0_7", packets[0])
    sender.send(frame(MOVE, 0, "t", "z/t"))
    sender.append("u/metadata", TEXT)
    sender.append("u/c_0_0", packets[1])
    sender.append("u/c_0_0", packets[2])
    assert set(Viewer().attach(NOW)) == {"metadata", "horizon", "c_0_0"}
    viewer = Viewer()
    streams = viewer.attach(BEGINNING)
    sender.append("u/c_0_0", packets[3])
    assert declaration(0).strip() in viewer.metadata(streams["metadata"])
    # The second chunk's metadata has nothing new, and babeltrace 1 would wait for ever if told so.
    assert [viewer.next_packet(streams["c_0_0"]) for _ in packets] == [(p, 0) for p in packets]


def test_a_trace_that_was_cleared_is_never_announced(sender):
    viewer = Viewer()
    viewer.attach(NOW)
    sender.append("t/c_0", packet([1], 1, 2))
    sender.send(frame(REMOVE, 0, "t"))
    assert viewer.new_streams() == {}


def test_metadata_that_was_announced_outlasts_a_clear(sender):
    viewer = Viewer()
    viewer.attach(NOW)
    sender.append("t/c_0", packet([1], 1, 2))
    streams = viewer.new_streams()
    sender.send(frame(REMOVE, 0, "t"))
    assert declaration(0).strip() in viewer.metadata(streams["metadata"])
