"""Processes that are hard to reach: `record --pid` works there, or says what is in the way."""
import os
import shlex

import pytest

from harness import Sandbox
from harness.containers import Host, as_user
from harness.guest import Guest
from harness.reporting import Report

needs_root = pytest.mark.skipif(os.geteuid() != 0 or "4294967295" not in open(
    "/proc/self/uid_map").read(), reason="needs the machine's root")
USER = shlex.join(map(str, as_user()))
SYS_MPROTECT, SYS_REBOOT = 10, 169


@pytest.mark.unsanitized
def test_a_static_program_and_one_without_tracepoints(here):
    said = here.shell(f"""
        start {here.compile("chores.c", "-static", "-DSTATIC")}
        refused --malloc
        refused
        tell 1
        finish""")
    assert "is linked statically" in said and "has no tracepoints\nAdd --sample" in said


def test_a_stopped_process_is_refused_and_one_that_stops_later_stays_stopped(machine):
    said = machine.shell(f"""
        is_stopped() {{ grep -q '^State:.T' /proc/$pid/status; }}
        start {machine.compile("chores.c", "-Wl,-z,now")}
        before=$(digest $pid)
        kill -STOP $pid
        await is_stopped
        refused --malloc
        kill -CONT $pid
        attach t --functions --malloc
        kill -STOP $pid
        await is_stopped
        detach
        await is_stopped
        [ "$(digest $pid)" = "$before" ]
        kill -CONT $pid
        tell 1
        finish""")
    assert "is stopped" in said and "kill -CONT" in said


@pytest.mark.unsanitized
def test_a_debugger_or_another_recorder_is_named(here):
    said = here.shell(f"""
        start {here.compile("chores.c")}
        attach t --locks
        refused --malloc
        detach
        strace -qq -e trace=none -p $pid 3>&- &
        await grep -q '^TracerPid:.[1-9]' /proc/$pid/status
        refused --malloc
        finish""")
    assert "Another `sillage record` is attached" in said and "traced by strace" in said


@needs_root
@pytest.mark.unsanitized
def test_seccomp_filters_are_read_first(here):
    said = here.shell(f"""
        start {here.compile("chores.c")}
        tell filter {SYS_REBOOT}
        attach t --functions --malloc
        tell 10
        detach
        tell filter {SYS_MPROTECT}
        refused --locks
        tell 1
        finish""")
    assert Report(here.box, here.path / "t")["functions"]["chore"]["calls"] == 10
    assert "its seccomp filter forbids mprotect()" in said


@needs_root
@pytest.mark.unsanitized
def test_other_users(here):
    """The user cannot read root's copy of Sillage, which the process must load all the same."""
    said = here.shell(f"""
        prefix=$(dirname "$(dirname "$(command -v sillage)")")
        mkdir -m 700 private
        cp -a "$prefix" private/prefix
        cp -a "$prefix" public
        start {USER} {here.compile("chores.c")}
        PATH=$PWD/private/prefix/bin:$PATH
        for options in --locks "--functions --malloc"; do
            attach t --force $options
            tell 10
            detach
            rm t.log
        done
        grep -q memfd:/libsillage /proc/$pid/maps
        as_user() {{
            {USER} public/bin/sillage record -o refused --malloc --pid $pid 2>&1 || true
        }}
        tell filter {SYS_REBOOT}
        as_user
        tell hide
        as_user
        finish
        start {here.compile("chores.c")}
        as_user
        finish""")
    report = Report(here.box, here.path / "t")
    assert report["functions"]["chore"]["calls"] == 10
    assert sum(row["unfreed"] for row in report.data["allocations"]) == 1000
    for cause in "can read its seccomp filter", "PR_SET_DUMPABLE", "runs as another user":
        assert cause in said


@needs_root
@pytest.mark.unsanitized
def test_a_container_with_dockers_defaults_that_cannot_see_sillage(box):
    host = Host(box)
    program = box.compile("attach/chores.c", libraries=[])
    container = host.start(*host.crun(program))
    assert container.stdout.readline() == "ready\n"
    pid = host.run("pidof", "chores").stdout.strip()
    hidden = box.mount_tmpfs(box.path / "unseen")
    recorder = host.start("sh", "-c", f"""mount -t tmpfs none {hidden} && cp -a prefix {hidden} &&
        exec {hidden}/prefix/bin/sillage record -o t --functions --malloc --pid {pid}""")
    assert recorder.stderr.readline().startswith("Recording chores")
    print(25, file=container.stdin, flush=True)
    assert container.stdout.readline() == "done\n"
    assert "memfd:/libsillage" in host.run("cat", f"/proc/{pid}/maps").stdout
    container.communicate()
    assert "Cannot" not in recorder.communicate()[1] and not recorder.returncode
    report = Report(box, box.path / "t")
    assert report["functions"]["chore"]["calls"] == 25
    assert sum(row["unfreed"] for row in report.data["allocations"]) == 2500


@pytest.mark.guest
@pytest.mark.manual
def test_yama_is_named(program_cache):
    with Sandbox(program_cache) as box:
        box.path.chmod(0o777)
        result = Guest(box).shell(f"""
            {USER} sleep 1000 &
            until [ "$(cat /proc/$!/comm)" = sleep ]; do sleep 0.1; done
            for scope in 1 2 3; do
                echo $scope >/proc/sys/kernel/yama/ptrace_scope
                {USER} sillage record -o t --malloc --pid $!
            done
            sillage record -o t --malloc --pid $!
            kill $!""", box.path)
    for scope, count in (1, 1), (2, 1), (3, 2):
        assert result.stderr.count(f"kernel.yama.ptrace_scope is {scope}") == count, result.stderr
