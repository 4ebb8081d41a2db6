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
    summary = box.sillage("record", "-o", "trace", *mode, box.compile("record/pinned.c"), 24, 4000,
                          env=NO_RSEQ).stderr
    trace = read_trace(box.path / "trace")
    # A lane that changes CPU begins a new block, so a flight recorder may wrap before it is full.
    overwritten = sum(int(count.replace(",", ""))
                      for count in re.findall(r"([\d,]+) older ones overwritten", summary))
    assert len(trace.events) + trace.lost + overwritten == 96000
    assert mode or len(trace.events) == 96000
    assert all(re.search(r"cpu_id = (\d+) .* on = \1 ", event.text) for event in trace.events)


def test_a_snapshot_counts_a_loss_on_a_cpu_that_recorded_nothing(box):
    commands(box, "create s --snapshot -o s", "enable-channel -u c --subbuf-size=4096",
             "enable-event -u -c c test:*", "start")
    Emitter(box).emit(TOO_LARGE)
    commands(box, "snapshot record")
    snapshot = read_trace(box.path / "s")
    assert (snapshot.events, snapshot.lost) == ([], 1)


@pytest.mark.parametrize("size, count", [(4096, 1), (4096, 3), (4200, 1), (8192, 1), (8192, 2)])
@pytest.mark.parametrize("blocking", ["", "--blocking-timeout=inf"])
def test_files_keep_the_newest_events_within_their_limit(box, size, count, blocking):
    trace = start_session(box, channel=f"--subbuf-size=4096 --tracefile-size={size} "
                                       f"--tracefile-count={count} {blocking}")
    box.run("taskset", "-c", "0", box.compile("record/writers.c"), 0, 1, 10000)
    Emitter(box).emit(TOO_LARGE)
    commands(box, "destroy", status=None)
    sizes = [path.stat().st_size for path in stream_files(trace)]
    assert max(sizes) <= size and len(sizes) <= count
    check_for_trace_compass(trace)
    result = read_trace(trace)
    assert result.events and result.lost
    assert not blocking or result.events[-1]["number"] == 9999
    assert "missing" not in box.sillage("view", trace).stderr
    assert next(trace.glob("**/.streams")).read_text().count("\n") == len(sizes)


def recorded(box):
    box.sillage("record", "-o", "trace", "--buffer-size=16k", "taskset", "-c", "0",
                box.compile("record/writers.c"), 0, 1, 1000)
    return box.path / "trace"


def from_session(box, create="", channel="", ending="destroy"):
    trace = start_session(box, create=create, channel=f"--subbuf-size=4k --num-subbuf=16 {channel}")
    box.run("taskset", "-c", "0", box.compile("record/writers.c"), 0, 1, 1000)
    commands(box, ending)
    return trace


def cut_after_first_packet(path):
    path.write_bytes(path.read_bytes()[:HEADER + payload_sizes(path)[0]])


@pytest.mark.parametrize("make", [
    recorded, from_session, lambda box: from_session(box, ending="rotate"),
    lambda box: from_session(box, channel="--buffers-pid"),
    lambda box: from_session(box, channel="--tracefile-size=16k"),
    lambda box: from_session(box, create="--snapshot", ending="snapshot record"),
], ids=["record", "session", "chunk", "per-process", "split", "snapshot"])
def test_a_copy_that_lacks_a_stream_or_its_end_is_told_from_a_whole_one(box, make):
    trace = make(box)
    assert "missing" not in box.sillage("view", trace).stderr
    stream = max(trace.glob("**/c*_0*"))
    for damage, words in ((cut_after_first_packet, "is missing the last"),
                          (lambda path: path.write_bytes(b""), "is empty"),
                          (lambda path: path.unlink(), "is missing,")):
        damage(stream)
        for reader in "view", "report":
            result = box.sillage(reader, trace)
            said = " ".join((result.stdout + result.stderr).split())
            assert said.count(f"{stream.name} {words}") == 1, said
