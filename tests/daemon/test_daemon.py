"""The daemon's process, and its socket under clients that misbehave."""
import os
import resource
import select
import signal
from pathlib import Path

import pytest

from harness import read_trace, wait_until
from harness.control import connect, frame, receive
from harness.sessions import (Writer, channel_status, commands, daemon_pid, kill_daemon,
                              query, start_session, stays_asleep)


BAD_REQUESTS = [
    (b"GET / HTTP/1.0\r\n\r\n", "not Sillage's"),
    (b"SIL\2\0\0\0\2{}", "protocol versions"),
    (b"SIL\1\xff\xff\xff\xff", "cannot exceed"),
    (frame(b""), "not one whole JSON"),
    (frame(b"{} {}"), "not one whole JSON"),
    (frame(b"[" * 100000), "not one whole JSON"),
    (frame(b"[" + b"{}," * 50000 + b"{}]"), "mostly empty"),
    (frame([]), "Expected an object"),
    (frame({}), "no kind"),
    (frame({"kind": "levitate"}), "this release knows"),
    (frame({"kind": "start"}), "names no session"),
    (frame({"kind": "start", "session": 7}), "Expected a string"),
    (frame({"kind": "create"}), "no configuration"),
    (frame({"kind": "create", "config": {}}), "cannot be empty"),
    (frame({"kind": "create", "config": {"name": "t", "output": "up"}}), "absolute"),
    (frame({"kind": "create", "config": {"name": "t", "channels": [{"name": "c"}]}}), "power of"),
    (frame({"kind": "reconfigure", "session": "s", "config": {"name": "s"}}), "Another client"),
]


def test_bad_requests_get_an_error_and_disturb_nobody(box):
    trace = start_session(box)
    pid, writer = daemon_pid(box), Writer(box)
    for request, cause in BAD_REQUESTS:
        with connect(box) as client:
            client.sendall(request)
            assert cause in receive(client)["error"]["cause"]
        writer.tick(1)
    commands(box, "stop")
    assert daemon_pid(box) == pid and len(read_trace(trace).events) == len(BAD_REQUESTS)


def test_clients_that_stall_hold_nobody_up(box):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    commands(box, "create s", preexec_fn=few_files)
    half, deaf = connect(box), connect(box)
    half.sendall(frame({"kind": "hello"})[:-3])
    deaf.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            deaf.send(frame({"kind": "get", "session": "s"}) * 100)
    commands(box, "status")
    silent = [connect(box) for _ in range(20)]
    commands(box, "status")
    assert "waited too long" in receive(half)["error"]["cause"]
    for client in half, deaf, *silent:
        client.close()


def test_commands_at_the_same_time_share_one_daemon_and_lose_no_edit(box):
    for batch in ([["create", f"s{i}"] for i in range(10)],
                  [["enable-event", "-u", "-s", "s0", f"a:e{i}"] for i in range(20)]):
        for process in [box.start("sillage", *words) for words in batch]:
            assert process.communicate()[1] == "" and process.returncode == 0
    assert len(query(box, "list")["output"]["sessions"]) == 10
    assert len(channel_status(box, "s0")["events"]) == 20


def test_the_run_directory_is_private(box):
    commands(box, "create s", umask=0)
    folder = box.home / ".sillage"
    assert folder.stat().st_mode & 0o777 == 0o700
    assert (folder / "daemon.sock").stat().st_mode & 0o777 == 0o600
    commands(box, "daemon --stop")
    folder.chmod(0o777)
    assert "Other users can write" in commands(box, "list", status=1).stderr


@pytest.mark.parametrize("home", ["relative", "long/" * 40])
def test_any_home_has_a_daemon_of_its_own(box, home):
    commands(box, "create elsewhere")
    (box.path / home).mkdir(parents=True)
    env = {"LTTNG_HOME": home}
    trace = start_session(box, env=env)
    Writer(box, env=env).tick(1)
    assert "elsewhere" not in commands(box, "stop", "list", env=env).stdout
    assert len(read_trace(trace).events) == 1


def test_the_daemon_keeps_nothing_of_the_command_that_started_it(box):
    reader, writer = os.pipe()
    box.run("sh", "-c", "sillage create s <&- >&- 2>&-", pass_fds=[writer], status=None)
    os.close(writer)
    assert select.select([reader], [], [], 60)[0] and os.read(reader, 1) == b""
    os.close(reader)
    pid = daemon_pid(box)
    assert os.readlink(f"/proc/{pid}/cwd") == "/" and os.getsid(pid) == pid
    assert "s: [inactive]" in commands(box, "status").stdout


def test_ros_finds_lttng_sessiond_even_after_a_kill(box):
    def named_in_pid_file():
        pid = int((box.home / ".lttng/lttng-sessiond.pid").read_text())
        return pid, Path(f"/proc/{pid}/comm").read_text()
    box.run("lttng-sessiond", "--daemonize")
    assert named_in_pid_file() == (daemon_pid(box), "lttng-sessiond\n")
    assert "already running" in box.run("lttng-sessiond", "--daemonize", status=1).stderr
    kill_daemon(box)
    commands(box, "list")
    assert named_in_pid_file() == (daemon_pid(box), "lttng-sessiond\n")
    commands(box, "daemon --stop")
    assert not (box.home / ".lttng/lttng-sessiond.pid").exists()


def test_sigterm_completes_the_traces(box):
    # The signal may cut the first wait short.
    parent = box.start("sh", "-c", 'trap "echo ready" USR1; lttng-sessiond --sig-parent & '
                                   "wait $! || wait $!")
    assert parent.stdout.readline() == "ready\n"
    trace = start_session(box)
    writer = Writer(box)
    writer.tick(10)
    writer.finish()
    os.kill(daemon_pid(box), signal.SIGTERM)
    assert parent.communicate() == ("", "") and parent.returncode == 0
    assert len(read_trace(trace).events) == 10
    assert len(box.segments()) <= 1
    assert query(box, "list")["output"]["sessions"] == []


@pytest.mark.parametrize("seconds", [2.5, pytest.param(60, marks=pytest.mark.manual)])
def test_an_idle_daemon_does_not_wake(box, seconds):
    """The sleep is the thing observed: a slow machine can only make the quiet spell come later."""
    start_session(box, "stopped")
    commands(box, "stop")
    start_session(box, "flight", create="--snapshot")
    start_session(box)
    writer, pid = Writer(box), daemon_pid(box)
    writer.tick(10)

    with connect(box):
        wait_until(lambda: stays_asleep(pid, seconds), timeout=60 + 6 * seconds)
