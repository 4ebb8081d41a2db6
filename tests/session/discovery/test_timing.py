"""What a tracer finds and says does not depend on when it happens to look."""
import re
import shutil
import time
from pathlib import Path

import pytest

from harness import count_events, wait_until
from harness.containers import Contained, Host, as_user
from harness.disk import HAS_FUSE, Disk
from harness.sessions import Writer, commands, start_session
from harness.users import HAS_SEVERAL_USERS

# The sanitizers' own system calls would break these filters.
pytestmark = [pytest.mark.unsanitized,
              pytest.mark.skipif(not HAS_SEVERAL_USERS, reason="needs root and several users")]


def record(host, *command):
    """Below a shell, since nsenter would stop if its child did."""
    return host.run("sh", "-c", '"$@"; exit', "", "sillage", "record", "-o", "trace", "-e",
                    "test:tick", "--", *command).stderr


def confined(host, kind):
    return [host.compile("containers/confine.c", libraries=[]), kind]


def test_a_program_that_has_waited_in_a_crowded_container_is_not_called_late(host):
    script = f"""
        for n in $(seq 200); do sleep 600 & others="$others $!"; done
        (echo tick 10; kill -CONT $0; sleep 0.5) | {host.compile("sessions/writer.c")}
        kill $others; wait"""
    said = record(host, "sh", "-c", 'kill -STOP $PPID; unshare --ipc sh -c "$0" $PPID', script)
    assert "Warning" not in said and count_events(host.path / "trace") == 10


def test_a_filtered_program_is_cleared_each_time_that_it_replaces_itself(host):
    command = [*confined(host, "usual"), host.compile("containers/again.c"), 20]
    assert "Warning" not in record(host, *command)
    trace = start_session(host)
    host.run(*command)
    assert commands(host, "destroy").stderr == ""
    assert (count_events(host.path / "trace"), count_events(trace)) == (20, 20)


def test_descendants_of_a_killed_recorder_are_told_not_to_wait_for_it(host):
    script = "while read line; do echo $PPID $(grep locks /proc/self/limits); done"
    running = host.start("setsid", "--fork", "sillage", "record", "-q", "-o", "trace", "--",
                         "unshare", "--ipc", "sh", "-c", script)

    def ask():
        print(file=running.stdin, flush=True)
        return re.findall(r"\d+", running.stdout.readline())

    recorder, token = ask()
    host.run("kill", "-KILL", recorder)
    wait_until(lambda: ask()[1] != token)


def test_containers_that_end_while_a_snapshot_session_is_stopped_are_let_go(host):
    start_session(host, create="--snapshot", channel="--subbuf-size=4k")
    contained = Contained(host, lambda *command: ["unshare", "--ipc", *as_user(), *command])
    writers = [Writer(contained) for _ in range(18)]
    commands(host, "stop")
    for writer in writers:
        writer.finish()
    commands(host, "start")
    descriptors = f"/proc/{host.daemon()}/fd"
    wait_until(
        lambda: host.box.run("ls", "-l", descriptors, status=None).stdout.count("ipc:") == 16)


@pytest.mark.parametrize("way", ["container", "filter"])
def test_a_program_that_is_suspended_with_its_recorder_goes_on_waiting_for_it(host, way):
    """The suspension outlasts the program's patience, and the program is the first to wake."""
    contain = ["unshare", "--ipc"] if way == "container" else confined(host, "usual")
    script = """
        kill -STOP $PPID
        "$@" &
        until grep -q libsillage /proc/$!/maps; do sleep 0.01; done
        sleep 0.1; kill -STOP $!; sleep 2.1; kill -CONT $!; sleep 0.1; kill -CONT $PPID; wait"""
    said = record(host, "sh", "-c", script, "", *contain, host.compile("containers/again.c"))
    assert "Warning" not in said and count_events(host.path / "trace") == 1


def test_stop_names_a_container_that_has_only_just_begun(host):
    """Unless a round happens to find it in time."""
    trace = start_session(host)
    Writer(Contained(host, lambda *command: [*host.bubblewrap(), *command])).tick(1)
    time.sleep(0.02)  # a round that is younger than this is not repeated
    assert "first events are missing" in commands(host, "stop").stderr or count_events(trace) == 1


@pytest.mark.skipif(not HAS_FUSE, reason="needs FUSE")
def test_a_program_whose_file_is_on_a_stuck_disk_delays_no_command(box):
    disk = Disk(box, caches_names=True)
    host = Host(box)
    shutil.copy(host.compile("sessions/writer.c"), disk.backing)
    Writer(host, program=disk.path / "writer")
    disk.hang()
    try:
        start_session(host, timeout=20)
    finally:
        disk.recover()


def test_a_program_that_cannot_be_stopped_is_named_and_then_left_alone(host):
    held = host.start(*confined(host, "usual"), host.compile("containers/held.c"))
    assert held.stdout.readline() == "held\n"
    pid = Path(f"/proc/{held.pid}/task/{held.pid}/children").read_text().strip()
    start_session(host)
    for _ in range(50):
        assert "TracerPid:\t0\n" in Path(f"/proc/{pid}/status").read_text()
        time.sleep(0.01)
    assert "cannot be read" in commands(host, "status").stderr


def test_many_missed_programs_do_not_hide_a_full_disk(box):
    box.mount_tmpfs(box.path / "small", "size=64k")
    host = Host(box)
    commands(host, "create -o small/s", "enable-event -u test:*", "start")
    for _ in range(18):
        Writer(Contained(host, lambda *command: [*confined(host, "kill-ipc"), *command]))
    Writer(host).tick(50000)
    said = commands(host, "stop", status=None).stderr
    assert "More programs than these" in said and "No space left" in said
