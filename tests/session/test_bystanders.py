"""What one program, or the place where it runs, must not cost the others."""
import resource
import time
from pathlib import Path

import pytest

from harness import read_trace
from harness.numbered import NO_RSEQ
from harness.sessions import Writer, commands, daemon_pid, start_session

needs_time_namespaces = pytest.mark.skipif(not Path("/proc/self/timens_offsets").exists(),
                                           reason="this kernel has no time namespaces")


def shifted(seconds):
    return ["unshare", "--time", f"--monotonic={seconds}", "--fork"]


@needs_time_namespaces
@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "lanes"])
@pytest.mark.parametrize("of_recorder", [0, 500])
def test_programs_in_time_namespaces_share_the_time_line(box, env, of_recorder):
    writers = box.compile("record/writers.c")
    script = ";".join(f"{' '.join(shifted(seconds))} {writers} {number} 1 100"
                      for number, seconds in enumerate([-2, 86400, 0]))
    before = time.time_ns()
    box.run(*shifted(of_recorder), "sillage", "record", "-o", "trace", "--", "sh", "-c", script,
            env=env)
    events = read_trace(box.path / "trace").events
    assert [event["writer"] for event in events] == [0] * 100 + [1] * 100 + [2] * 100
    assert before < events[0].time < events[99].time < events[-1].time < time.time_ns()


@pytest.mark.unsanitized
def test_a_frozen_program_leaves_a_lane_to_the_others(box):
    trace = start_session(box)
    hoarder = box.start(box.compile("record/hoarder.c"), env=NO_RSEQ)
    assert hoarder.stdout.readline() == "stuck\n"
    Writer(box, env=NO_RSEQ).tick(100)
    commands(box, "stop", status=None)
    result = read_trace(trace)
    assert ([event["seq"] for event in result.events], result.lost) == (list(range(100)), 1)


def leave_daemon_room(box, room):
    pid = daemon_pid(box)
    used = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
    resource.prlimit(pid, resource.RLIMIT_AS, (used + room, resource.RLIM_INFINITY))


@pytest.mark.unsanitized
def test_a_buffer_that_the_daemon_cannot_map_is_reported(box):
    start_session(box, channel="--buffers-pid")
    leave_daemon_room(box, 2 << 20)
    Writer(box).tick(100)
    result = commands(box, "stop", status=None)
    assert "Cannot map a program's buffer" in result.stdout + result.stderr
