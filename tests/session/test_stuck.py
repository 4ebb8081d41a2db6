"""A session whose disk or relay does not answer holds up no other, and loses nothing uncounted."""
import re
import shlex
import socket
import threading
from contextlib import suppress

import pytest

from harness import control, count_events, read_trace, wait_until
from harness.accounts import tick_numbers
from harness.disk import HAS_FUSE, Disk
from harness.relay import ACK, WELCOME, frame
from harness.sessions import Writer, channel_status, commands, kill_daemon, query, start_session

needs_fuse = pytest.mark.skipif(not HAS_FUSE, reason="a disk that hangs takes /dev/fuse")
SMALL = "--subbuf-size=4k --num-subbuf=2"
# A writer of such a channel ends only if the daemon goes on emptying it.
BLOCKING = f"{SMALL} --blocking-timeout=inf"


def begin(box, line, **options):
    return box.start("sillage", *shlex.split(line), **options)


def await_waiting(command):
    assert re.match(r"Waiting: Session \S+ is stuck: it has waited \d+ s to ",
                    command.stderr.readline()), command.args


def is_stuck(box, name):
    return f"Session {name} is stuck" in commands(box, f"list {name}").stderr


def session_names(box):
    return {session["name"] for session in query(box, "list")["output"]["sessions"]}


def prepare(box, name, create="", channel="", event="test:tick"):
    commands(box, f"create {name} -o disk/{name} {create}", f"enable-channel -u c {channel}",
             f"enable-event -u -c c {event}")


def check_that_another_session_works(box, writer):
    """Every kind of command, and far more events than its buffers hold."""
    trace = start_session(box, "good", channel=BLOCKING)
    writer.tick(10)
    commands(box, "clear", "enable-channel -u more", "regenerate metadata", "rotate", "status",
             "list", "list -u")
    last = writer.tick(3000)
    assert commands(box, "stop").stderr == ""
    assert commands(box, "view good").stdout.count("test:tick") == 3000
    commands(box, "destroy", "create flight --snapshot -o flight", "enable-event -u test:tick",
             "start", "snapshot record", "destroy")
    assert tick_numbers(trace) == list(range(last - 3000, last))
    return last


def assert_accounted(trace, emitted):
    found = read_trace(trace)
    assert len(found.events) + found.lost == emitted, trace


@needs_fuse
@pytest.mark.parametrize("caches_names", [False, True])
def test_every_command_waits_for_its_own_disk_alone(box, caches_names):
    disk = Disk(box, caches_names)
    running = {"stop": "stop stop", "rotate": "rotate rotate", "clear": "clear clear",
               "destroy": "destroy destroy", "meta": "regenerate metadata -s meta",
               "grow": "enable-channel -u late -s grow"}
    for name in running:
        prepare(box, name, channel=SMALL)
        commands(box, "start")
    prepare(box, "snap", "--snapshot")
    commands(box, "start")
    prepare(box, "start")
    commands(box, "create shm -o shm --shm-path=disk/rings", "enable-event -u test:tick")
    writer = Writer(box)
    writer.tick(10)

    disk.hang()
    lines = {**running, "snap": "snapshot record -s snap", "start": "start start",
             "shm": "start shm"}
    # `create` would look at the folder by itself, and never reach the daemon.
    creator = control.connect(box)
    creator.sendall(control.frame({"kind": "create",
                                   "config": {"name": "new", "output": f"{disk.path}/new"}}))
    waiting = [begin(box, line) for line in lines.values()]
    for command in waiting:
        await_waiting(command)
    assert f"to open {disk.path}/new" in control.receive(creator)["obstacle"]["cause"]
    emitted = check_that_another_session_works(box, writer)
    for name in *lines, "new":
        assert is_stuck(box, name), name
    assert [command.poll() for command in waiting] == [None] * len(waiting)

    disk.recover()
    for command in waiting:
        assert command.wait() == 0, (command.args, command.stderr.read())
    assert control.receive(creator)["error"] is None
    assert not any(is_stuck(box, name) for name in session_names(box))
    commands(box, "destroy --all")
    for name in "rotate", "meta", "grow":
        assert_accounted(disk.backing / name, emitted)
    for name in "stop", "destroy", "snap":
        assert tick_numbers(disk.backing / name) == list(range(10))


@needs_fuse
def test_the_daemons_own_work_waits_for_that_disk_alone(box):
    disk = Disk(box)
    prepare(box, "timer")
    commands(box, "enable-rotation --timer=100ms", "start")
    prepare(box, "reaped", channel="--buffers-pid --subbuf-size=64k")
    commands(box, "start")
    prepare(box, "snap", "--snapshot")
    commands(box, "start", "create many -o disk/many",
             f"enable-channel -u {','.join(f'c{number}' for number in range(100))} {SMALL}",
             *(f"enable-event -u -c c{number} test:tick" for number in range(100)), "start")
    alarm = "--condition event-rule-matches --type user --name test:alarm"
    commands(box, "create spare --snapshot -o spare", "enable-event -u test:alarm", "start",
             f"add-trigger --name t {alarm} --action snapshot-session snap "
             "--action snapshot-session spare")
    ended, writer = Writer(box), Writer(box)
    ended.tick(5)
    query(box, "list reaped")

    disk.hang()
    ended.finish()
    late = Writer(box)
    late.tick(7)
    late.finish()
    writer.ask("alarm 1")
    emitted = 12 + check_that_another_session_works(box, writer)
    for name in "timer", "reaped", "snap", "many":
        wait_until(lambda: is_stuck(box, name))
    status = channel_status(box, "many")
    assert status["lost_events"] > 0
    assert status["recorded_events"] + status["lost_events"] == emitted
    wait_until(lambda: list(box.path.glob("spare/*")))
    assert "Session snap is stuck" in commands(box, "list-triggers").stdout

    disk.recover()
    commands(box, "destroy --all")
    assert count_events(box.path / "spare") == 1
    assert count_events(disk.backing / "snap") > 0
    for name, copies in ("timer", 1), ("reaped", 1), ("many", 100):
        assert_accounted(disk.backing / name, copies * emitted)


@needs_fuse
def test_stop_frees_the_programs_and_is_carried_out_after_its_client_gave_up(box):
    disk = Disk(box)
    prepare(box, "s", channel=BLOCKING)
    commands(box, "start")
    writer = Writer(box)
    disk.hang()
    begin(box, "rotate")
    wait_until(lambda: is_stuck(box, "s"))
    writer.process.stdin.write("tick 5000\n")
    writer.process.stdin.flush()
    # On a busy machine it may be the greeting that takes too long.
    wait_until(lambda: "Timed out: Session s is stuck" in commands(
        box, "stop", status=1, env={"SILLAGE_TIMEOUT": "100ms"}).stderr)
    assert writer.process.stdout.readline() == "5000\n"
    disk.recover()
    wait_until(lambda: "[inactive]" in commands(box, "status").stdout)
    commands(box, "destroy")
    assert_accounted(disk.backing / "s", 5000)


@needs_fuse
def test_a_successor_serves_the_rest_while_it_adopts_a_stuck_session(box):
    disk = Disk(box)
    before = start_session(box, "before")
    prepare(box, "s", channel=SMALL)
    commands(box, "start")
    writer = Writer(box)
    disk.hang()
    writer.tick(1000)
    for _ in range(2):
        kill_daemon(box)
        assert session_names(box) == {"before", "s"}
    Writer(box).tick(10)
    emitted = 10 + check_that_another_session_works(box, writer)
    destroy = begin(box, "destroy --all")
    await_waiting(destroy)
    wait_until(lambda: session_names(box) == {"s"})
    assert count_events(before) == emitted
    disk.recover()
    assert destroy.wait() == 0
    assert_accounted(disk.backing / "s", emitted)


@needs_fuse
def test_the_daemon_ends_without_a_stuck_session_and_the_next_completes_it(box):
    disk = Disk(box)
    good = start_session(box, "good")
    prepare(box, "s")
    commands(box, "start")
    Writer(box).tick(100)
    disk.hang()
    assert "Session s is stuck" in commands(box, "daemon --stop", status=1).stderr
    assert count_events(good) == 100
    assert session_names(box) == {"s"}
    disk.recover()
    commands(box, "destroy s")
    assert tick_numbers(disk.backing / "s") == list(range(100))


def be_a_relay_that_stores_nothing(listener, is_over):
    """It stays in touch, so its sender does not count it as away."""
    with listener, listener.accept()[0] as link, suppress(OSError):
        link.sendall(frame(WELCOME, 0, "1"))
        while not is_over.wait(0.2):
            link.sendall(frame(ACK))


def test_a_relay_that_takes_nothing_holds_up_only_its_own_session(box):
    is_over = threading.Event()
    relay = threading.Thread(target=be_a_relay_that_stores_nothing,
                             args=(socket.create_server(("127.0.0.1", 5342)), is_over))
    relay.start()
    try:
        commands(box, "create s --live=1000 --set-url=net://127.0.0.1?spool=16k",
                 f"enable-channel -u c {SMALL}", "enable-event -u -c c test:tick", "start")
        writer = Writer(box)
        wait_until(lambda: writer.tick(200) and is_stuck(box, "s"))
        stop = begin(box, "stop s")
        await_waiting(stop)
        check_that_another_session_works(box, writer)
        assert stop.poll() is None and "net://127.0.0.1" in commands(box, "list s").stderr
    finally:
        is_over.set()
        relay.join()
    assert stop.wait() == 0
