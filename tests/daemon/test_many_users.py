"""Root's daemon traces every user, and trusts none: each claim of docs/trust.md."""
import os
import signal
from pathlib import Path

import pytest

from harness import count_events, read_trace
from harness.sessions import Writer, channel_status, commands, freeze
from harness.users import ANN, BOB, EVE, HAS_SEVERAL_USERS, Machine

pytestmark = pytest.mark.skipif(not HAS_SEVERAL_USERS, reason="needs several users")


@pytest.fixture
def machine(box):
    machine = Machine(box)
    commands(box, "create all -o all", "enable-channel -u c --subbuf-size=4k --num-subbuf=16",
             "enable-event -u -c c test:*", **machine.root)
    return machine


def ticks(folder):
    return [(event["writer"], event["seq"]) for event in read_trace(folder).events]


def numbered(writer, numbers):
    return [(writer, number) for number in numbers]


def system_daemon():
    return int(Path("/run/sillage/daemon.pid").read_text())


def test_each_user_has_buffers_from_their_first_event(box, machine):
    early = Writer(box, 1, **machine.user(ANN, member=False))
    commands(box, "start", **machine.root)
    os.kill(system_daemon(), signal.SIGSTOP)
    brief = Writer(box, 2, **machine.user(BOB, member=False))
    brief.tick(3)
    brief.finish()
    os.kill(system_daemon(), signal.SIGCONT)
    early.tick(5)
    commands(box, "stop", **machine.root)
    early.tick(100)
    commands(box, "start", **machine.root)
    early.ask("alarm 4")
    early.tick(1)
    commands(box, "destroy", **machine.root)
    early.finish()

    trace = read_trace(box.path / f"all/ust/uid/{ANN}")
    assert [event["seq"] for event in trace.named("test:tick")] == [0, 1, 2, 3, 4, 105]
    assert len(trace.named("test:alarm")) == 1
    assert ticks(box.path / f"all/ust/uid/{BOB}") == numbered(2, range(3))


def test_a_service_may_end_and_be_cleaned_up_before_the_daemon_has_seen_its_buffer(box, machine):
    """systemd's RemoveIPC, which DynamicUser implies, goes by a segment's user and group."""
    commands(box, "start", **machine.root)
    freeze(system_daemon())
    box.run(box.compile("sessions/writer.c"), 2, input="tick 3\n",
            **machine.user(BOB, member=False))
    for row in map(str.split, box.segments()):
        if str(BOB) in row[7:9]:
            box.run("ipcrm", "-m", row[1])
    os.kill(system_daemon(), signal.SIGCONT)
    commands(box, "destroy", **machine.root)
    assert ticks(box.path / f"all/ust/uid/{BOB}") == numbered(2, range(3))


def test_beside_the_users_own_daemon_and_recorder(box, machine):
    ann, program = machine.user(ANN, member=False), box.compile("sessions/writer.c")
    commands(box, "start", **machine.root)
    commands(box, "create own -o own", "enable-event -u test:tick", "start", **ann)
    box.sillage("record", "-o", "recorded", program, 1, input="tick 4\n", **ann)
    box.run(program, 2, input="tick 2\n", **machine.user(BOB, member=False))
    commands(box, "destroy", **ann)
    commands(box, "destroy", **machine.root)
    assert ticks(ann["cwd"] / "own") == ticks(ann["cwd"] / "recorded") == numbered(1, range(4))
    assert ticks(box.path / "all") == numbered(1, range(4)) + numbered(2, range(2))


def test_a_killed_daemons_successor_adopts_every_users_buffers(box, machine):
    commands(box, "start", **machine.root)
    known = Writer(box, 1, **machine.user(ANN, member=False))
    known.tick(1000)
    os.kill(pid := system_daemon(), signal.SIGKILL)
    os.waitpid(pid, 0)
    Writer(box, 2, **machine.user(BOB, member=False)).tick(7)
    machine.start_daemon()
    commands(box, "destroy", **machine.root)
    assert ticks(box.path / "all") == numbered(1, range(1000)) + numbered(2, range(7))


def test_no_user_can_read_anothers_events(box, machine):
    eve = machine.user(EVE, member=False)
    commands(box, "start", **machine.root)
    Writer(box, 1, **machine.user(ANN, member=False)).tick(1000)
    Writer(box, 2, **machine.root).tick(1000)
    seen = box.run(box.compile("scribbler.c"), "look", **eve).stdout.splitlines()
    foreign = sorted(int(line.split()[1]) for line in seen if not line.startswith(str(EVE)))
    assert len(foreign) == 2 and foreign[1] < 1 << 17, "only root's bell and rules"
    commands(box, "stop", **machine.root)
    assert box.run("/usr/bin/find", box.path / "all", "-readable", status=1, **eve).stdout == ""


@pytest.mark.parametrize("seed", range(3))
def test_a_user_who_scribbles_spoils_only_their_own_stream(box, machine, seed):
    commands(box, "create flight --snapshot -o flight", "enable-channel -u c --subbuf-size=4k",
             "enable-event -u -c c test:*", "start", "start all", **machine.root)
    daemon = system_daemon()
    honest = Writer(box, 1, **machine.user(ANN, member=False))
    scribbler = box.start(box.compile("scribbler.c"), seed, **machine.user(EVE, member=False))
    assert scribbler.stdout.readline() == "ready\n"
    for line in ("list all", "snapshot record", "list -u", "enable-event -u -s all -c c typo",
                 "regenerate metadata -s all", "status", "stop all", "start all", "clear flight"):
        honest.tick(100)
        commands(box, line, **machine.root)
        print(file=scribbler.stdin, flush=True)
        assert scribbler.stdout.readline() == "spoilt\n"
    commands(box, "destroy --all", **machine.root)

    assert system_daemon() == daemon
    assert ticks(box.path / f"all/ust/uid/{ANN}") == numbered(1, [*range(700), *range(800, 900)])
    assert count_events(*box.path.glob(f"flight/*/ust/uid/{ANN}")) == 200
    forged = list(box.path.glob("all/ust/pid/*"))
    assert forged and all(path.name.endswith(f"-uid{EVE}") for path in forged)
    assert {path.name for path in (box.path / "all").iterdir()} == {"ust"}
    assert not list(box.path.glob("x-*"))


def keyed_segments(box, user):
    return [row for row in map(str.split, box.segments()) if row[9] == str(user) and row[0] != "0"]


SQUAT = """
import ctypes, sys
libc, key, size = ctypes.CDLL(None), int(sys.argv[1]), int(sys.argv[2])
libc.shmat.restype = ctypes.c_void_p
address = libc.shmat(libc.shmget(key, size, 0o1666), None, 0)
print("taken")
sys.stdin.read()
print("untouched" if ctypes.string_at(address, size) == bytes(size) else "written")
"""


def test_a_user_who_takes_anothers_key_gets_none_of_their_events(box, machine):
    """The key is worked out from the rules, which everybody can read."""
    commands(box, "start", **machine.root)
    first = Writer(box, 1, **machine.user(ANN, member=False))
    first.tick(1)
    [(key, segment, _, size, *_)] = keyed_segments(box, ANN)
    # The daemon passes over a removed segment. To answer this, it adopts all that there are.
    assert channel_status(box, "all", **machine.root)["recorded_events"] == 1
    box.run("ipcrm", "-m", segment)
    squatter = box.start("/usr/bin/python3", "-uc", SQUAT, key, size,
                         **machine.user(EVE, member=False))
    assert squatter.stdout.readline() == "taken\n"
    Writer(box, 2, **machine.user(ANN, member=False)).tick(3)
    assert squatter.communicate("")[0] == "untouched\n"
    commands(box, "destroy", **machine.root)
    assert ticks(box.path / "all") == numbered(1, range(1)) + numbered(2, range(3))


def test_a_planted_hint_misleads_nobody(box, machine):
    """Only rules that the user or root made are followed, wherever a hint points."""
    ann, eve = machine.user(ANN, member=False), machine.user(EVE, member=False)
    commands(box, "create spy -o spy", "enable-event -u test:tick", "start", **eve)
    for line in box.segments():
        if line.split()[9] == str(EVE):
            open_up = ("import ctypes, struct; c = ctypes.CDLL(None); "
                       f"s = ctypes.create_string_buffer(256); c.shmctl({line.split()[1]}, 2, s); "
                       "struct.pack_into('H', s, 20, 0o644); "
                       f"assert c.shmctl({line.split()[1]}, 1, s) == 0")
            box.run("/usr/bin/python3", "-c", open_up, **eve)
    (ann["cwd"] / ".sillage").mkdir()
    (ann["cwd"] / ".sillage/rules").symlink_to(os.readlink(eve["cwd"] / ".sillage/rules"))
    Writer(box, 1, **ann).tick(3)
    assert keyed_segments(box, ANN) == [], "no buffer was made for those rules"
    commands(box, "destroy", **eve)
    assert ticks(eve["cwd"] / "spy") == []


def test_a_planted_link_is_not_followed(box, machine):
    (box.path / "victim").write_text("intact")
    commands(box, "start", **machine.root)
    folder = box.path / f"all/ust/uid/{EVE}/64-bit"
    folder.mkdir(parents=True)
    for ring in range(os.sysconf("SC_NPROCESSORS_CONF")):
        (folder / f"c_{ring}").symlink_to(box.path / "victim")
    Writer(box, 1, **machine.user(EVE, member=False)).tick(3)
    assert "could not be stored" in commands(box, "stop", **machine.root).stderr
    assert (box.path / "victim").read_text() == "intact"
