"""A program waits for a recorder that is behind, but not for one that is stuck."""
import os
import re
import signal
import time

import pytest

from harness import count_events, read_trace, wait_until
from harness.disk import HAS_FUSE, Disk
from harness.numbered import NO_RSEQ, audit, numbers_by_writer
from harness.sessions import commands, daemon_pid, freeze, start_session
from recorders import OVERFLOW, Recording

SMALL = "--buffer-size=16k"
STALL_LIMIT = 5
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def stated_wait(summary):
    number, unit = re.search(r"waited ([\d.]+) (\w+) in all", summary).groups()
    return float(number) * UNITS[unit]


@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "lanes"])
def test_a_wait_is_in_the_trace_and_in_the_summary(box, env):
    recording = Recording(box, SMALL, env=env)
    recording.block()
    time.sleep(0.3)
    recording.thaw()
    took = recording.finish_batch()
    summary = recording.end()
    waited = audit(box, recording.trace).waited[0]
    assert 0.1e9 <= waited <= took and stated_wait(summary) == pytest.approx(waited, rel=0.01)
    trace = read_trace(recording.trace)
    assert numbers_by_writer(trace) == {0: list(range(OVERFLOW))} and trace.warnings == ""


def test_a_program_that_never_waited_has_no_wait(box):
    recording = Recording(box)
    recording.emit(OVERFLOW)
    assert "waited" not in recording.end() and audit(box, recording.trace).waited == {0: 0}


def test_the_wait_of_a_dropped_event_goes_with_the_next_one(box):
    trace = start_session(box, channel="--subbuf-size=4k --num-subbuf=2 --blocking-timeout=1ms")
    program = box.start("taskset", "-c", "0", box.compile("record/batches.c"))
    program.stdout.readline()

    def emit(count):
        print(count, file=program.stdin, flush=True)
        return int(program.stdout.readline())

    freeze(daemon_pid(box))
    took = emit(500)
    os.kill(daemon_pid(box), signal.SIGCONT)
    commands(box, "rotate")
    took += emit(1)
    commands(box, "destroy", status=None)
    found = audit(box, trace)
    assert found.lost > 100 and found.lost * 1e6 <= found.waited[0] <= took


@pytest.mark.unsanitized
def test_a_stuck_recorder_costs_the_limit_once_and_events_only_until_it_moves(box):
    recording = Recording(box, SMALL, "--malloc")
    freeze(recording.recorder.pid)
    assert recording.emit(OVERFLOW) >= STALL_LIMIT * 1e9
    recording.emit(OVERFLOW)
    stored = sum(path.stat().st_size for path in recording.trace.glob("**/channel0_*"))
    recording.thaw()
    wait_until(lambda: sum(path.stat().st_size
                           for path in recording.trace.glob("**/channel0_*")) > stored + 10000)
    recording.emit(OVERFLOW)
    summary = recording.end()
    trace = read_trace(recording.trace)
    numbers = [event["number"] for event in trace.events if event.name.startswith("test:")]
    lost = re.search(r"([\d,]+) events were discarded, for lack of room in channel channel0",
                     summary)[1]
    assert numbers[-OVERFLOW:] == list(range(2 * OVERFLOW, 3 * OVERFLOW))
    assert len(numbers) + int(lost.replace(",", "")) == 3 * OVERFLOW
    assert f"{trace.lost:,} lost" in summary and "--wait-forever" in summary
    assert stated_wait(summary) < 2 * STALL_LIMIT * 1e9


def test_a_suspended_job_and_wait_forever_outlast_the_limit(box):
    suspended = Recording(box, SMALL, folder="suspended")
    patient = Recording(box, SMALL, "--wait-forever", folder="patient")
    patient.block()
    suspended.block()
    freeze(suspended.program)
    time.sleep(STALL_LIMIT + 0.5)
    # After `fg`, the program may well run before the recorder does.
    os.kill(suspended.program, signal.SIGCONT)
    time.sleep(0.25)
    for recording in suspended, patient:
        recording.thaw()
    for recording in suspended, patient:
        assert "none lost" in recording.end() and count_events(recording.trace) == OVERFLOW


@pytest.mark.skipif(not HAS_FUSE, reason="needs /dev/fuse")
def test_a_stuck_disk_holds_neither_the_program_nor_the_terminal(box):
    disk = Disk(box)
    recording = Recording(box, SMALL, folder="disk/trace")
    disk.hang()
    recording.emit(OVERFLOW)
    recording.recorder.stdin.close()
    assert "still being written" in recording.recorder.stderr.readline()
    recording.recorder.send_signal(signal.SIGINT)
    assert recording.recorder.wait() == -signal.SIGINT
    disk.recover()
    wait_until((recording.trace / ".killed").exists)
    found = audit(box, recording.trace)
    assert found.lost and found.events + found.lost == OVERFLOW


@pytest.mark.parametrize("other", ["--discard", "--flight-recorder", "--save-on-crash"])
def test_wait_forever_is_refused_where_nothing_waits(box, other):
    result = box.sillage("record", "--wait-forever", other, "true", status=1)
    assert "exclude each other" in result.stderr and "--wait-forever" in result.stderr
