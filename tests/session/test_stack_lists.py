"""Every trace has the frames of every stack that its events refer to."""
import signal

import pytest

from harness import read_trace
from harness.relay import Relay
from harness.sandbox import wait_until
from harness.sessions import Writer, commands, daemon_pid, freeze, kill_daemon
from harness.stacks import functions, stacks_in

BITS = 6
PATHS = 2 ** BITS


def start(box, create="-o s", channel="", context="callstack-user"):
    commands(box, f"create s {create}", f"enable-channel -u c {channel}",
             f"add-context -u -t {context}", "enable-event -u -c c test:*", "start")


def writer(box, bits=BITS):
    return Writer(box, bits, box.compile("stacks/branches.c"))


def path_of(tick, bits=BITS):
    return [*(f"in_{tick >> bit & 1}" for bit in range(bits)), "in_1", "main"]


def checked_ticks(box, *arguments):
    events = stacks_in(box, *arguments)
    assert all(functions(frames) == path_of(event["tick"]) for event, frames in events)
    return [event["tick"] for event, _ in events]


@pytest.mark.parametrize("channel", ["", "--buffers-pid"])
def test_late_sessions_rotations_restarts_and_clearing(box, channel):
    program = writer(box)
    for _ in range(2):
        first = program.tick(PATHS)
        start(box, f"-o s{first}", channel)
        program.tick(PATHS)
        commands(box, "rotate")
        program.tick(PATHS)
        commands(box, "clear")
        program.tick(PATHS)
        commands(box, "stop", "add-context -u -t vtid", "start")
        last = program.tick(PATHS)
        commands(box, "destroy")
        early, late = (next(box.path.glob(f"s{first}/archives/*-{chunk}")) for chunk in (0, 1))
        assert checked_ticks(box, early) == [*range(first, first + PATHS)]
        assert checked_ticks(box, late) == [*range(last - 2 * PATHS, last)]


def test_a_channel_that_records_cannot_gain_stacks_until_it_has_stopped(box):
    start(box, context="vtid")
    program = writer(box)
    assert "Stop the session" in commands(box, "add-context -u -t callstack-user", status=4).stderr
    program.tick(PATHS)
    commands(box, "stop", "add-context -u -t callstack-acquire", "start",
             "add-context -u -t callstack-user", "save s -o saved")
    program.tick(PATHS)
    commands(box, "destroy", "load s -i saved")
    program.tick(PATHS)
    commands(box, "destroy s")
    assert checked_ticks(box, "s") == [*range(PATHS, 3 * PATHS)]


def test_snapshots_that_have_lost_the_first_use_of_each(box):
    start(box, "-o s --snapshot", "--subbuf-size=4k")
    program = writer(box).pin()
    for name in "one", "two":
        last = program.tick(20000)
        commands(box, f"snapshot record --name={name}")
        ticks = checked_ticks(box, *(box.path / "s").glob(f"{name}-*"))
        assert max(ticks) == last - 1 and PATHS < min(ticks)


def test_files_in_a_circle_and_a_range_of_time(box):
    start(box, channel="--subbuf-size=4k --tracefile-size=8k --tracefile-count=2 "
                       "--blocking-timeout=inf")
    writer(box).pin().tick(20000)
    commands(box, "stop")
    events = read_trace(box.path / "s").events
    assert PATHS < min(checked_ticks(box, "s"))
    begin = events[-10].time
    assert len(checked_ticks(box, "s", f"--begin={begin // 10**9}.{begin % 10**9:09}")) >= 10


def test_a_stack_whose_first_event_was_lost_and_a_killed_daemon(box):
    start(box, channel="--subbuf-size=4k")
    filler, program = writer(box, 0).pin(), writer(box).pin()
    freeze(daemon_pid(box))
    filler.tick(20000)
    program.tick(PATHS)
    kill_daemon(box)
    commands(box, "rotate s")
    program.tick(PATHS)
    commands(box, "destroy s")
    assert read_trace(box.path / "s").lost
    assert checked_ticks(box, *(box.path / "s/archives").glob("*-1")) == [*range(PATHS, 2 * PATHS)]


@pytest.mark.parametrize("mode", ["", "--live"])
def test_on_a_relay(box, mode):
    relay = Relay(box)
    start(box, f"{mode} --set-url=net://localhost")
    writer(box).tick(PATHS)
    commands(box, "destroy")
    assert checked_ticks(box, relay.output) == [*range(PATHS)]


def test_a_viewer_that_follows_learns_new_stacks(box):
    start(box, channel="--switch-timer=10ms")
    program, shown = writer(box), box.path / "shown"
    program.tick(1)
    with shown.open("w") as output:
        viewer = box.start("sillage", "view", "--follow", "s", stdout=output)
    for count in 1, 2:
        wait_until(lambda: shown.read_text().count("\n") == count)
        program.tick(1)
    viewer.terminate()
    viewer.wait()
    assert all(" ← main (branches.c:" in line for line in shown.read_text().splitlines()[:2])


def test_a_crowded_table_keeps_the_innermost_frames(box):
    bits, count = 20, 70000
    start(box, channel="--subbuf-size=64k --blocking-timeout=inf")
    program = writer(box, bits)
    program.tick(2 * count)
    commands(box, "stop")
    events = stacks_in(box, "s", "--filter=(tick & 1023) == 77")
    assert functions(events[0][1]) == path_of(77, bits) and events[-1][1][-1] == "..."
    for event, frames in events:
        assert functions(frames) == path_of(event["tick"], bits)[:4 if "..." in frames else None]


def test_threads_that_learn_the_same_stacks_at_once(box):
    box.sillage("record", "--context=callstack-user", "-o", "trace",
                box.compile("stacks/branches.c"), 7, "threads")
    events = stacks_in(box, "trace")
    assert len(events) == 60000
    for event, frames in events[::7]:
        assert functions(frames) == [*path_of(event["tick"], 7)[:-1], "in_thread"]


def test_real_time_has_whole_stacks(box):
    box.sillage("record", "--context=callstack-user", "-o", "trace",
                box.compile("stacks/branches.c"), BITS, "real-time", input=f"tick {PATHS}\n")
    assert checked_ticks(box, "trace") == [*range(PATHS)]


@pytest.mark.unsanitized
def test_each_attach_gets_them_again(box):
    program = writer(box)
    for name in "first", "second":
        recorder = box.start("sillage", "record", f"--pid={program.pid}", "-o", name,
                             "--context=callstack-user")
        wait_until(lambda: program.tick(PATHS) and any((box.path / name).rglob(".stacks")))
        program.tick(PATHS)
        recorder.send_signal(signal.SIGINT)
        recorder.communicate()
        assert len(checked_ticks(box, name)) >= PATHS
