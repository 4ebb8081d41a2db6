"""Root's daemon, as the members of its group and everybody else meet it."""
import os
from pathlib import Path

import pytest

from harness import read_trace
from harness.sessions import Writer, commands, kill_daemon, query
from harness.users import ANN, BOB, EVE, HAS_SEVERAL_USERS, Machine

pytestmark = pytest.mark.skipif(not HAS_SEVERAL_USERS, reason="needs several users")


@pytest.fixture
def machine(box):
    return Machine(box)


def names(box, user):
    return [session["name"] for session in query(box, "list", **user)["output"]["sessions"]]


def owners(folder):
    return {(path.lstat().st_uid, path.lstat().st_gid) for path in [folder, *folder.rglob("*")]}


def test_a_member_controls_roots_daemon_and_owns_the_output(box, machine):
    ann = machine.user(ANN)
    commands(box, "create s -o trace", "enable-event -u test:tick", "start",
             "create f --snapshot -o snapshots", "enable-event -u test:tick", "start", **ann)
    writer = Writer(box, **machine.root)
    writer.tick(5)
    commands(box, "rotate s", **ann)
    kill_daemon(box, Path("/run/sillage"))
    assert "Root's daemon was killed" in commands(box, "list", status=1, **ann).stderr
    machine.start_daemon()
    writer.tick(5)
    commands(box, "snapshot record", "destroy --all", **ann)
    for folder in ann["cwd"] / "trace", ann["cwd"] / "snapshots":
        assert len(read_trace(folder).events) == 10
        assert owners(folder) == {(ANN, ANN)}


def test_members_reach_only_their_own_sessions(box, machine):
    ann, bob = machine.user(ANN), machine.user(BOB)
    commands(box, "create anns", **ann)
    commands(box, "create roots", **machine.root)
    assert (names(box, ann), names(box, bob)) == (["anns"], [])
    assert names(box, machine.root) == ["roots", "anns"]
    for line in "destroy anns", "list roots", "enable-event -u -a -s anns", "save roots":
        assert "another user's" in commands(box, line, status=1, **bob).stderr
    assert "Only root" in commands(box, "daemon --stop", status=1, **bob).stderr


def test_a_member_cannot_have_root_write_or_delete_for_them(box, machine):
    ann, guarded = machine.user(ANN), box.path / "guarded"
    (guarded / "uid").mkdir(parents=True)
    (guarded / "uid/kept").touch()
    os.chmod(guarded, 0o775)
    assert "Permission denied" in commands(box, f"create -o {guarded}/x", status=1, **ann).stderr
    for option in "--shm-path=buffers", "--set-url=net://127.0.0.1?tls=/root":
        assert "Only root" in commands(box, f"create {option}", status=1, **ann).stderr
    commands(box, "create s -o trace", "enable-event -u -a", **ann)
    assert "Only root may give --userspace-probe" in commands(
        box, "enable-event -k p --userspace-probe=/bin/sh:main", status=1, **ann).stderr
    (ann["cwd"] / "trace").rmdir()
    (ann["cwd"] / "trace").symlink_to(guarded)
    assert "Permission denied" in commands(box, "start", status=1, **ann).stderr
    commands(box, "create f --snapshot", "enable-event -u -a", "start", **ann)
    assert "Permission denied" in commands(box, f"snapshot record {guarded}", status=1,
                                           **ann).stderr
    assert [path.name for path in guarded.rglob("*")] == ["uid", "kept"]


def test_everybody_else_gets_a_daemon_of_their_own(box, machine):
    eve = machine.user(EVE, member=False)
    commands(box, "create eves", **eve)
    assert names(box, machine.root) == [] and (eve["cwd"] / ".sillage/daemon.sock").exists()
    os.chmod("/run/sillage-group.sock", 0o666)
    assert "another user's" in commands(box, "list", status=1, **eve).stderr


def test_a_member_may_still_choose_a_daemon_of_their_own(box, machine):
    ann = machine.user(ANN)
    ann["env"]["LTTNG_HOME"] = ann["env"]["HOME"]
    commands(box, "create own", **ann)
    assert (names(box, ann), names(box, machine.root)) == (["own"], [])
