"""A daemon traces the containers that it can reach, keeps them apart, and names the others."""
import os
import signal
from functools import partial
from pathlib import Path

import pytest

from harness import read_trace, wait_until
from harness.containers import USER, Contained, as_user
from harness.sessions import Writer, commands, freeze, query, start_session

# The sanitizers' own system calls would break these filters.
pytestmark = pytest.mark.unsanitized


def ticks(folder):
    return [(event["writer"], event["seq"]) for event in read_trace(folder).events]


def numbered(writer, numbers):
    return [(writer, number) for number in numbers]


def private_ipc(host):
    return Contained(host, lambda *command: ["unshare", "--ipc", *as_user(), *command])


WAYS = {
    "private-ipc": private_ipc,
    "shared-ipc": lambda host: Contained(
        host, lambda *command: [*as_user(), "unshare", "--user", "--map-root-user", *command]),
    "bubblewrap": lambda host: Contained(
        host,
        lambda *command: [*as_user(), *host.bubblewrap("--ro-bind", "/run", "/run"), *command]),
    "docker": lambda host: Contained(host, partial(host.crun, sees_daemon=True)),
    "remapped": lambda host: Contained(host, partial(host.crun, sees_daemon=True, remapped=True)),
}


@pytest.mark.parametrize("way", WAYS)
def test_root_traces_containers_that_came_before_and_after_it(host, way):
    Path("/run/sillage").mkdir()
    early = Writer(WAYS[way](host), 1)
    early.tick(5)
    trace = start_session(host)
    early.tick(5)
    brief = Writer(WAYS[way](host), 2)
    brief.tick(3)
    brief.finish()
    assert commands(host, "stop").stderr == ""
    early.tick(5)
    commands(host, "start")
    early.tick(2)
    assert commands(host, "destroy").stderr == ""
    early.finish()
    assert ticks(trace) == numbered(1, range(5, 10)) + numbered(2, range(3)) + numbered(1, [15, 16])


def test_a_container_that_sees_nothing_of_the_host_is_traced_once_it_is_found(host):
    writer = host.compile("sessions/writer.c")
    early = Writer(Contained(host, host.crun), 1)
    trace = start_session(host)
    early.tick(2)
    shell = host.start(*host.crun("sh", "-c", "until [ -p /dev/.sillage ]; do sleep 0.05; done; "
                                  f"{' '.join(map(str, as_user()))} {writer} 2"))
    assert shell.communicate("tick 3\n")[0] == "3\n"
    assert commands(host, "status").stderr == ""

    # A round could otherwise find the container before its program has begun.
    freeze(host.daemon())
    late = Writer(Contained(host, host.crun), 3)
    os.kill(host.daemon(), signal.SIGCONT)
    said = wait_until(lambda: commands(host, "status").stderr)
    assert "writer (process" in said and "first events are missing" in said
    late.tick(4)
    commands(host, "destroy")
    assert ticks(trace) == numbered(1, range(2)) + numbered(2, range(3)) + numbered(3, range(4))


def test_containers_of_one_user_are_apart_in_memory_and_in_the_trace(host):
    trace = start_session(host)
    for number in 1, 2:
        Writer(WAYS["docker"](host), number).tick(number)
    Writer(host, 3).tick(3)
    listed = query(host, "list -u")["output"]["domains"][0]["pids"]
    assert len({program["id"] for program in listed}) == 3

    seen = host.run(*host.crun(host.compile("scribbler.c"), "look", sees_daemon=True)).stdout
    buffers = [line for line in seen.splitlines() if int(line.split()[1]) % 65536 == 0x5b1d]
    assert len(buffers) == 1, "only the one that it has made itself"
    commands(host, "destroy")
    assert sorted(map(ticks, trace.glob("ust/container/*"))) == [[(1, 0)], numbered(2, range(2))]
    assert ticks(trace / "ust/uid") == numbered(3, range(3))


@pytest.mark.parametrize("create, channel, last", [
    ("--snapshot", "", "snapshot record"), ("", "--buffers-pid", "rotate")])
def test_a_container_that_has_gone_is_let_go_with_its_events_kept(host, create, channel, last):
    trace = start_session(host, create=create, channel=channel)
    writer = Writer(private_ipc(host), 1)
    writer.tick(7)
    writer.finish()
    if not create:
        descriptors = Path(f"/proc/{host.daemon()}/fd")
        wait_until(lambda: "ipc:" not in host.box.run("ls", "-l", descriptors, status=None).stdout)
    commands(host, "stop", last, "destroy")
    assert ticks(trace) == numbered(1, range(7))


def test_a_killed_daemons_successor_adopts_a_containers_buffers(host):
    trace = start_session(host)
    writer = Writer(WAYS["docker"](host), 1)
    writer.tick(10)
    commands(host, "status")
    daemon = host.daemon()
    os.kill(daemon, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{daemon}/fd/0").exists())
    writer.tick(10)
    assert "while no daemon ran" in commands(host, "status").stderr
    writer.tick(10)
    commands(host, "destroy")
    assert ticks(trace) == numbered(1, range(30)) and len(list(trace.glob("ust/container/*"))) == 1


def test_a_frozen_daemon_holds_a_container_up_only_for_a_while(host):
    start_session(host)
    os.kill(host.daemon(), signal.SIGSTOP)
    assert Writer(WAYS["docker"](host)).tick(1) == 1


def test_a_daemon_with_dockers_capabilities_traces_its_containers_other_users(host):
    """One program is there before the daemon, and none can be reached through ptrace."""
    writer, other = host.compile("sessions/writer.c"), " ".join(map(str, as_user()))
    result = host.run(*host.crun("bash", "-ec", f"""
        coproc {other} {writer} 1
        tick() {{ echo "tick $1" >&"${{COPROC[1]}}"; read <&"${{COPROC[0]}}"; }}
        tick 2
        sillage create -o s; sillage enable-event -u 'test:*'; sillage start
        tick 3
        echo tick 4 | {other} {writer} 2
        sillage stop; sillage start
        tick 1
        sillage destroy; sillage daemon --stop
        echo tick 5 | sillage record -q -o recorded -- {other} {writer} 3"""))
    assert result.stderr == ""
    assert ticks(host.path / f"s/ust/uid/{USER}") == (
        numbered(1, range(2, 5)) + numbered(2, range(4)) + [(1, 5)])
    assert ticks(host.path / "recorded") == numbered(3, range(5))


def test_a_users_daemon_traces_their_own_sandboxes(host):
    """The first begins between two runs of the session, when the daemon is not looking."""
    home = host.path / "own"
    home.mkdir()
    os.chown(home, USER, USER)
    options = {"env": {"HOME": str(home)}}
    sandbox = Contained(host, lambda *command: [*as_user(), *host.bubblewrap(), *command])
    for line in "create -o s", "enable-event -u test:tick", "start", "stop":
        host.run(*as_user(), "sillage", *line.split(), **options)
    early = Writer(sandbox, 1, **options)
    host.run(*as_user(), "sillage", "start", **options)
    early.tick(2)
    Writer(sandbox, 2, **options).tick(3)
    assert host.run(*as_user(), "sillage", "destroy", **options).stderr == ""
    assert ticks(host.path / "s") == numbered(1, range(2)) + numbered(2, range(3))


def test_a_container_that_cannot_be_entered_is_named_by_status_stop_and_doctor(host):
    powerless = ["setpriv", "--bounding-set=-sys_admin", "sillage"]
    host.run(*powerless, "daemon", "--daemonize")
    start_session(host)
    Writer(private_ipc(host)).tick(1)
    for command in "status", "doctor", "stop":
        result = host.run(*powerless, command, status=None)
        assert "writer (process" in result.stdout + result.stderr, command
        assert "cannot be entered" in result.stdout + result.stderr


def test_containers_that_share_a_home_have_a_daemon_each(host):
    script = f"""
        sillage -q create -o "$0"; sillage -q enable-event -u 'test:*'; sillage -q start
        echo ready; read line
        echo "tick $0" | {host.compile("sessions/writer.c")} "$0"
        echo ready; read line; sillage -q daemon --stop"""
    shells = [host.start(*host.bubblewrap(), "sh", "-ec", script, number,
                         env={"LTTNG_HOME": str(host.path)}) for number in (1, 2, 3)]
    for expected in ["ready\n"], None:
        for number, shell in enumerate(shells, 1):
            for line in expected or [f"{number}\n", "ready\n"]:
                assert shell.stdout.readline() == line
            print(file=shell.stdin, flush=True)
    for number, shell in enumerate(shells, 1):
        assert (shell.wait(), shell.stderr.read()) == (0, "")
        assert ticks(host.path / str(number)) == numbered(number, range(number))


def test_a_program_that_shares_the_home_of_a_daemon_in_another_container_is_named(host):
    options = {"env": {"LTTNG_HOME": str(host.path)}}
    shell = host.start(*host.bubblewrap(), "sh", "-ec", """
        sillage -q create -o s; sillage -q enable-event -u 'test:*'; sillage -q start
        echo ready; read line; sillage stop; sillage daemon --stop""", **options)
    assert shell.stdout.readline() == "ready\n"
    host.run(*host.bubblewrap(), host.compile("sessions/writer.c"), input="tick 1\n", **options)
    assert "cannot see into its container" in shell.communicate("\n")[1]
