"""The packets and files that a drain writes, as other readers need them."""
import re
import struct

import pytest

from harness import read_trace, wait_until
from harness.numbered import NO_RSEQ
from harness.sessions import commands, start_session

HEADER = 84
TOO_LARGE = 5000


def payload_sizes(path):
    data, sizes = path.read_bytes(), []
    while data:
        content_bits, packet_bits = struct.unpack_from("=QQ", data, 48)
        sizes.append(content_bits // 8 - HEADER)
        data = data[packet_bits // 8:]
    return sizes


def stream_files(trace):
    return list(trace.glob("**/c_*"))


def check_for_trace_compass(trace):
    """It stops reading a file at the first packet with no events, unless that is the first."""
    for path in stream_files(trace):
        sizes = payload_sizes(path)[1:]
        assert 0 not in sizes or not any(sizes[sizes.index(0):]), (path.name, sizes)


class Emitter:
    def __init__(self, box, env=None):
        self.process = box.start("taskset", "-c", "0", box.compile("record/sizes.c"), env=env)

    def emit(self, *sizes):
        for size in sizes:
            print(size, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline() == f"{size}\n"


def stored_bytes(trace):
    return sum(path.stat().st_size for path in stream_files(trace))


@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "lanes"])
def test_a_timer_leaves_no_empty_packet_between_events(box, env):
    trace = start_session(box, channel="--subbuf-size=4k --switch-timer=2ms")
    emitter = Emitter(box, env)
    for _ in range(6):
        before = stored_bytes(trace)
        emitter.emit(TOO_LARGE, 3000)
        wait_until(lambda: stored_bytes(trace) >= before + 3000)
    commands(box, "destroy", status=None)
    check_for_trace_compass(trace)
    result = read_trace(trace)
    assert (len(result.events), result.lost) == (6, 6)


@pytest.mark.parametrize("files", ["", "--tracefile-size=64k"])
def test_events_after_a_stop_that_ended_in_a_loss(box, files):
    trace = start_session(box, channel=f"--subbuf-size=4k --switch-timer=2ms {files}")
    emitter = Emitter(box)
    for _ in range(3):
        before = stored_bytes(trace)
        emitter.emit(100)
        wait_until(lambda: stored_bytes(trace) > before + 100)
        emitter.emit(TOO_LARGE)
        commands(box, "stop", "start", status=None)
    commands(box, "destroy", status=None)
    check_for_trace_compass(trace)
    result = read_trace(trace)
    assert ([event["number"] for event in result.events], result.lost) == ([0, 2, 4], 3)
    viewed = box.sillage("view", trace)
    assert viewed.stdout.count("test:sized") == 3 and viewed.stderr.count("discarded 1 event") == 3


@pytest.mark.parametrize("mode", [[], ["--flight-recorder"]], ids=["waiting", "snapshot"])
def test_cpu_id_is_the_cpu_without_rseq(box, mode):
    box.sillage("record", "-o", "trace", *mode, box.compile("record/pinned.c"), 24, 4000,
                env=NO_RSEQ)
    trace = read_trace(box.path / "trace")
    assert len(trace.events) + trace.lost == 96000 and (mode or not trace.lost)
    assert all(re.search(r"cpu_id = (\d+) .* on = \1 ", event.text) for event in trace.events)
