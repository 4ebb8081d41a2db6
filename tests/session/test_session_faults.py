"""Whatever happens to the daemon, the writers or the disk, each event is kept once or counted."""
import os
import random
import re
import resource
import signal
import time
from collections import defaultdict
from pathlib import Path

import pytest

from harness import count_events, read_trace, wait_until
from harness.babeltrace import babeltrace
from harness.sessions import (Writer, channel_status, commands, daemon_pid, freeze, kill_daemon,
                              query, start_session)


def ticks_and_losses(trace):
    """Each writer's sequence numbers, in the trace's order. Lighter than read_trace."""
    result, numbers = babeltrace("--no-delta", trace), defaultdict(list)
    for writer, number in re.findall(r"writer = (\d+), seq = (\d+)", result.stdout):
        numbers[int(writer)].append(int(number))
    return numbers, sum(map(int, re.findall(r"discarded (\d+) events?", result.stderr)))


def assert_accounted(trace, emitted):
    """`emitted` has each writer's count. Gives the number that were lost."""
    numbers, lost = ticks_and_losses(trace)
    for writer, kept in numbers.items():
        assert len(set(kept)) == len(kept) and max(kept) < emitted[writer]
    assert sum(map(len, numbers.values())) + lost == sum(emitted.values())
    return lost


CHANNELS = {
    "roomy": "--subbuf-size=64k --num-subbuf=64",
    "cramped": "--subbuf-size=4k --num-subbuf=2",
    "per-process": "--buffers-pid --switch-timer=2ms --tracefile-size=256k",
    "blocking": "--subbuf-size=4k --blocking-timeout=inf",
}


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=pytest.mark.manual)])
def test_daemon_killed_under_load(box, channel, kills):
    """The pauses only choose the moments. Some kills land in a command, or in the adoption."""
    chance = random.Random(kills)
    trace = start_session(box, channel=CHANNELS[channel])
    writers = [Writer(box, number) for number in range(2)]
    for writer in writers:
        writer.ask("flood 150")
    for _ in range(kills):
        victim = daemon_pid(box)
        line = chance.choice(["status", "status", "rotate", "regenerate metadata"])
        command = box.start("sillage", *line.split())
        time.sleep(chance.uniform(0, 0.012))
        kill_daemon(box)
        command.communicate()
        revival = box.start("sillage", "status")
        if chance.random() < 0.25:
            while daemon_pid(box) == victim and revival.poll() is None:
                os.sched_yield()
            kill_daemon(box)
        revival.communicate()
        assert "s: [active]" in commands(box, "status").stdout
    emitted = {number: writer.tick(0) for number, writer in enumerate(writers)}
    report = query(box, "destroy")["output"]["sessions"][0]
    lost = assert_accounted(trace, emitted)
    print(f"{kills} kills: {sum(emitted.values())} events, {lost} counted as lost")
    assert report["lost_events"] == lost == sum(emitted.values()) - report["recorded_events"]
    for writer in writers:
        writer.finish()
    commands(box, "daemon --stop")
    assert len(box.segments()) <= 1


@pytest.mark.parametrize("channel", ["cramped", "per-process"])
@pytest.mark.parametrize("kills", [12, pytest.param(200, marks=pytest.mark.manual)])
def test_daemon_killed_in_a_command(box, channel, kills):
    """Whether or not the command took effect, the session then does what its status says."""
    chance = random.Random(kills)
    trace = start_session(box, channel=CHANNELS[channel])
    writer, due = Writer(box), set()
    for number in range(kills):
        session = query(box, "status")["output"]["sessions"][0]
        end = writer.tick(500)
        if session["enabled"]:
            due.update(range(end - 500, end))
        line = chance.choice(["stop", "stop", "rotate", f"enable-event -u -c c other:e{number}"])
        command = box.start("sillage", *(line if session["enabled"] else "start").split())
        time.sleep(chance.uniform(0, 0.006))
        kill_daemon(box)
        command.communicate()
    commands(box, "destroy")
    numbers, lost = ticks_and_losses(trace)
    assert len(set(numbers[0])) == len(numbers[0]) == len(due) - lost and set(numbers[0]) <= due


def test_a_new_daemon_adopts_every_kind_of_session(box):
    stopped = start_session(box, "stopped")
    writer = Writer(box)
    writer.tick(1)
    commands(box, "stop", "create unused", "enable-rotation --size=1G")
    flight = start_session(box, "flight", create="--snapshot")
    active = start_session(box, "active")
    before = query(box, "list"), query(box, "list unused"), query(box, "list stopped")
    kill_daemon(box)
    writer.tick(1)
    Writer(box, 1).tick(1)
    assert (query(box, "list"), query(box, "list unused"), query(box, "list stopped")) == before
    commands(box, "start stopped")
    writer.tick(1)
    commands(box, "snapshot record -s flight", "destroy --all")
    assert ticks_and_losses(stopped) == ({0: [0, 2]}, 0)
    assert ticks_and_losses(flight) == ticks_and_losses(active) == ({0: [1, 2], 1: [0]}, 0)


def test_a_blocking_channel_that_lost_events_to_a_dead_daemon_says_so(box):
    trace = start_session(box, channel="--subbuf-size=4k --num-subbuf=2 --blocking-timeout=inf")
    writer = Writer(box)
    kill_daemon(box)
    writer.tick(2000)
    for line in "status", "stop":
        assert "do not wait for a dead daemon" in commands(box, line).stderr
    assert assert_accounted(trace, {0: 2000}) > 0


def test_a_frozen_daemon_stalls_no_program_and_commands_say_so(box):
    trace = start_session(box)
    pid = daemon_pid(box)
    freeze(pid)
    writer = Writer(box)
    writer.tick(1000)
    writer.finish()
    for line in "destroy", "doctor":
        result = commands(box, line, status=1, env={"SILLAGE_TIMEOUT": "100ms"})
        assert f"kill -CONT {pid}" in result.stderr + result.stdout
    os.kill(pid, signal.SIGCONT)
    commands(box, "stop")
    assert assert_accounted(trace, {0: 1000}) == 0


@pytest.mark.parametrize("channel", ["", "--buffers-pid --subbuf-size=512k"])
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_writers_killed_or_frozen_in_flight_affect_nobody(box, channel, fate):
    trace = start_session(box, channel=f"{channel} --blocking-timeout=inf")
    for number in range(1, 9):
        victim = Writer(box, number)
        victim.ask("flood 3000")
        time.sleep(0.001 + number * 0.00013)
        os.kill(victim.pid, fate)
    Writer(box).tick(1000)
    commands(box, "stop", "destroy")
    numbers, lost = ticks_and_losses(trace)
    assert len(numbers[0]) == 1000 and lost == 0
    assert all(sorted(kept) == list(range(len(kept))) for kept in numbers.values())


def test_a_full_disk_is_named_and_recording_resumes(box):
    disk = box.mount_tmpfs(box.path / "s", "size=1m")
    (disk / "ballast").write_bytes(bytes(800 << 10))
    start_session(box, channel="--subbuf-size=16k")
    writer = Writer(box)
    wait_until(lambda: writer.tick(2000) and channel_status(box)["lost_events"]
               and "No space left" in commands(box, "status").stderr)
    assert count_events(disk) > 0
    (disk / "ballast").unlink()
    wait_until(lambda: channel_status(box)["fill_percent"] < 50)
    last = writer.tick(10)
    commands(box, "destroy")
    assert assert_accounted(disk, {0: last}) > 0
    assert max(ticks_and_losses(disk)[0][0]) == last - 1


def test_stop_on_a_full_disk_counts_what_it_could_not_write(box):
    disk = box.mount_tmpfs(box.path / "s", "size=256k")
    start_session(box)
    Writer(box).tick(50000)
    result = query(box, "stop")
    report = result["output"]["sessions"][0]
    assert any("No space left" in warning["cause"] for warning in result["warnings"])
    assert report["recorded_events"] == count_events(disk) == 50000 - report["lost_events"]


@pytest.mark.parametrize("options", ["size=2m", "ro"])
def test_dev_shm_is_not_needed(box, options):
    box.mount_tmpfs(Path("/dev/shm"), options)
    trace = start_session(box)
    Writer(box).tick(1000)
    commands(box, "stop")
    assert assert_accounted(trace, {0: 1000}) == 0


def test_start_names_the_cause_when_there_is_no_room_for_buffers(box):
    box.mount_tmpfs(box.path / "small", "size=1m")
    commands(box, "create s --shm-path=small", "enable-event -u -a")
    assert "No space left" in commands(box, "start", status=1).stderr
    assert "[inactive]" in commands(box, "status").stdout


def test_overflow_and_oversized_events_are_counted_and_a_size_suggested(box):
    trace = start_session(box, channel="--subbuf-size=4k --num-subbuf=2")
    writer = Writer(box)
    freeze(daemon_pid(box))
    writer.ask("alarm 5000")
    writer.tick(10000)
    os.kill(daemon_pid(box), signal.SIGCONT)
    assert "--subbuf-size" in commands(box, "stop").stderr
    result = read_trace(trace)
    assert result.lost > 0 and len(result.events) + result.lost == 10001


def test_the_last_event_of_a_sleeping_thread_is_written(box):
    trace = start_session(box, channel="--switch-timer=10ms")
    Writer(box).tick(1)
    wait_until(lambda: channel_status(box)["bytes_written"] and count_events(trace) == 1)


@pytest.mark.parametrize("buffers", ["--buffers-uid", "--buffers-pid"])
def test_sixteen_threads_that_may_block_lose_nothing(box, buffers):
    trace = start_session(box, channel=f"{buffers} --subbuf-size=4k --blocking-timeout=inf")
    Writer(box).ask("threads 3000")
    commands(box, "stop")
    assert assert_accounted(trace, {number: 3000 for number in range(1, 17)}) == 0


@pytest.mark.parametrize("buffers", ["--buffers-uid", "--buffers-pid"])
def test_short_programs_with_threads_leave_whole_traces(box, buffers):
    trace = start_session(box, channel=buffers)
    program = box.compile("sessions/writer.c")
    for number in range(20):
        box.run(program, number * 16, input="threads 5\n")
    commands(box, "stop")
    assert assert_accounted(trace, {number: 5 for number in range(1, 321)}) == 0


@pytest.mark.unsanitized
@pytest.mark.parametrize("count", [70, pytest.param(1000, marks=pytest.mark.manual)])
def test_many_stopped_sessions_need_no_descriptors(box, count):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    commands(box, "list", preexec_fn=few_files)
    writer = Writer(box, preexec_fn=few_files)
    for number in range(count):
        commands(box, f"create s{number} -o all/{number}", "enable-event -u test:tick", "start")
        writer.tick(1)
        assert "1 recorded, 0 lost" in commands(box, "stop").stdout
    kill_daemon(box)
    assert len(query(box, "list", preexec_fn=few_files)["output"]["sessions"]) == count
    assert len(os.listdir(f"/proc/{daemon_pid(box)}/fd")) < 24 and len(box.segments()) < 8
    for first in range(0, count, 100):
        numbers = range(first, min(first + 100, count))
        events = read_trace(*(box.path / f"all/{number}" for number in numbers)).events
        assert [event["seq"] for event in events] == list(numbers)


def test_chunks_that_hold_only_losses_are_read_together(box):
    trace = start_session(box, channel="--subbuf-size=4k")
    writer = Writer(box, preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    for _ in range(8):
        writer.ask("alarm 5000")
        commands(box, "regenerate metadata", "rotate")
    writer.tick(1)
    commands(box, "destroy")
    found = read_trace(trace)
    assert (len(found.events), found.lost) == (1, 8) and "packet" not in found.warnings
    assert len({line for path in trace.rglob("metadata") for line in path.read_text().splitlines()
                if "offset =" in line}) == 1
