"""What a tracer finds and says does not depend on when it happens to look."""
import re

import pytest

from harness import count_events, wait_until
from harness.containers import Contained, as_user
from harness.sessions import Writer, commands, start_session

# The sanitizers' own system calls would break these filters.
pytestmark = pytest.mark.unsanitized


def record(host, *command):
    """Below a shell, since nsenter would stop if its child did."""
    return host.run("sh", "-c", '"$@"; exit', "", "sillage", "record", "-o", "trace", "-e",
                    "test:tick", "--", *command).stderr


def test_a_program_that_has_waited_in_a_crowded_container_is_not_called_late(host):
    script = f"""
        for n in $(seq 200); do sleep 600 & others="$others $!"; done
        (echo tick 10; kill -CONT $0; sleep 0.5) | {host.compile("sessions/writer.c")}
        kill $others; wait"""
    said = record(host, "sh", "-c", 'kill -STOP $PPID; unshare --ipc sh -c "$0" $PPID', script)
    assert "Warning" not in said and count_events(host.path / "trace") == 10


def test_a_filtered_program_is_cleared_each_time_that_it_replaces_itself(host):
    command = [host.compile("containers/confine.c", libraries=[]), "usual",
               host.compile("containers/again.c"), 20]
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
    wait_until(lambda: host.box.run("ls", "-l", descriptors, status=None).stdout.count("ipc:") == 16)
