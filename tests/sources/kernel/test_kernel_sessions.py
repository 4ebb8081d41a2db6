"""Kernel channels in everything that a session does, and after whatever kills its owner."""
import re

import pytest

from harness import read_trace
from harness.kernel import TRACEFS, marks
from harness.relay import Relay

MARKS = "sillage enable-event -k --syscall lseek --filter 'fd == 999'"
DAEMON = "$(cat $LTTNG_HOME/.sillage/daemon.pid)"


def test_overflow_is_counted_exactly(machine):
    result = machine.shell(f"""
        session s
        sillage enable-channel -k small --subbuf-size 4k --num-subbuf 2
        {MARKS} -c small
        sillage start
        kill -STOP {DAEMON}
        {machine.work} count 5000
        kill -CONT {DAEMON}
        {machine.work} count 5000 5000
        sillage stop
    """)
    trace = machine.trace("s")
    assert trace.lost > 4000
    assert len(marks(trace)) + trace.lost == 10_000
    assert marks(trace) == sorted(set(marks(trace)))
    assert str(trace.lost) in (result.stdout + result.stderr).replace(",", "")


def test_rotation_clearing_and_restarts(machine):
    work = machine.work
    machine.shell(f"""
        session s
        {MARKS}
        sillage start
        {work} count 100 0
        sillage rotate
        {work} count 100 100
        sillage clear
        {work} count 100 200
        sillage stop
        {work} count 100 300
        sillage start
        {work} count 100 400
        sillage disable-event -k --syscall lseek
        {work} count 100 500
        {MARKS}
        {work} count 100 600
        sillage destroy
    """)
    chunks = sorted((machine.path / "s/archives").iterdir(), key=lambda path: path.name[-1])
    assert [marks(read_trace(chunk)) for chunk in chunks] == [
        [*range(100)], [*range(200, 300), *range(400, 500), *range(600, 700)]]


def test_a_snapshot_ends_with_the_newest_events(machine):
    machine.shell(f"""
        session s --snapshot
        sillage enable-channel -k small --subbuf-size 4k --num-subbuf 4
        {MARKS} -c small
        sillage start
        for first in 0 1 2 3 4 5 6 7; do
            taskset -c 0 {machine.work} count 200 $((first * 200))
            sillage snapshot record --name n$first
        done
    """)
    found = marks(read_trace(next((machine.path / "s").glob("n7-*"))))
    assert 300 < len(found) < 1600
    assert found == [*range(1600 - len(found), 1600)]


def test_a_saved_session_records_again(machine):
    machine.shell(f"""
        session s
        {MARKS}
        sillage add-context -k -t procname
        sillage save s --output-path "$PWD"
        sillage destroy
        grep -q "<id>$$</id>" s.lttng
        sillage load --input-path s.lttng
        sillage list s | grep -qw $$
        sillage start s
        {machine.work} count 3
        sillage destroy s
    """)
    trace = machine.trace("s")
    assert marks(trace) == [0, 1, 2]
    assert trace.events[0]["procname"] == "kernel_work"


def test_tracking_follows_threads_and_changes_while_recording(machine):
    machine.shell(f"""
        mkfifo /run/a$$ /run/b$$ /run/done$$
        {machine.work} on-demand </run/a$$ >/run/done$$ & a=$!
        {machine.work} on-demand </run/b$$ >/run/done$$ & b=$!
        exec 4>/run/a$$ 5>/run/b$$ 6</run/done$$
        round() {{ echo ${{1}}1 >&4; read -r _ <&6; echo ${{1}}2 >&5; read -r _ <&6; }}
        sillage create s --output "$PWD/s"
        sillage track -k --pid $a
        {MARKS}
        sillage start; round 1
        sillage track -k --pid $b; round 2
        sillage untrack -k --pid $a; round 3
        sillage untrack -k --pid $b; round 4
        sillage track -k --pid $a; round 5
        sillage destroy
        kill $a $b
    """)
    assert marks(machine.trace("s")) == [11, 21, 22, 32, 51]


def test_the_next_daemon_adopts_a_killed_ones_channel(machine):
    machine.shell(f"""
        session s
        {MARKS}
        sillage start
        for first in 0 1 2; do
            {machine.work} count 3000 $((first * 6000))
            kill -KILL {DAEMON}
            {machine.work} count 3000 $((first * 6000 + 3000))
            sillage list
            [ $(own_instances | wc -l) = 1 ]
        done
        sillage destroy s
    """)
    trace = machine.trace("s")
    assert (marks(trace), trace.lost) == ([*range(18_000)], 0)


@pytest.mark.unsanitized
@pytest.mark.parametrize("function", ["ring_feed", "ring_feed_lost"])
@pytest.mark.parametrize("after", ["", "-ex finish"], ids=["before", "after"])
def test_a_kill_around_the_handing_over_neither_repeats_nor_drops(here, function, after):
    here.shell(f"""
        session s
        sillage enable-channel -k small --subbuf-size 4k --num-subbuf 2
        {MARKS} -c small
        sillage start
        gdb -q -nx -batch -p {DAEMON} -ex 'break {function}' \\
            -ex 'shell {here.work} count 3000' -ex continue {after} -ex kill >debugged 2>&1
        sillage destroy s
    """)
    trace = here.trace("s")
    assert "hit Breakpoint 1" in here.read("debugged")
    assert marks(trace) == sorted(set(marks(trace))) and marks(trace)[0] == 0
    assert len(marks(trace)) + trace.lost == 3000


def test_a_killed_recorders_instance_goes_with_the_next_one(machine):
    machine.shell(f"""
        sillage record --kernel --output killed -- sh -c '
            grep -slx $$ {TRACEFS}/instances/*/set_event_pid >instance; kill -KILL $PPID' || true
        sillage record --kernel --output next -- true
        [ -s instance ]
        # The sweep of a test beside this one may have got there first, and still be at it.
        timeout 60 sh -c 'while [ -e $(cat instance) ]; do sleep 0.1; done'
    """)


def test_record_shows_a_commands_calls_and_scheduling(machine):
    shown = machine.shell(f"""
        sillage record -k -o t -- sh -c '{machine.work} family; {machine.work} enclose 3'
        sillage report t
    """).stdout
    trace = machine.trace("t")
    assert len(trace.named("work:before")) == 3 and len(marks(trace)) == 4
    assert trace.named("sched_switch") and trace.named("sched_waking")
    assert {event["procname"] for event in trace.events if event.name.startswith("syscall_")} <= {
        "sillage", "sh", "kernel_work", "elder", "thread", "child"}
    assert re.search(r"System calls.*\bwait4\b", shown, re.S)


@pytest.mark.parametrize("command, words", [
    ("add-context -k -t vtid", ["`vtid`", "pid, tid, procname, prio, cpu_id"]),
    ("track -k --uid 0", ["--uid", "--pid"]),
    ("enable-event -k sched_switch --filter 'prev_tid == next_tid'", ["cannot filter", "constant"]),
    ("enable-event -k sched_switch --filter '$ctx.pid == 1'", ["this context", "$ctx.tid"]),
    ("enable-event -k sched_switch --filter 'prev_pid == 1'", ["Did you mean `prev_tid`?"]),
    ("enable-event -k x --probe 'a b'", ["not a place in the kernel", "SYMBOL+OFFSET"]),
    ("enable-event -k x --userspace-probe /etc/passwd:main", ["not an ELF file"]),
    ("enable-event -k x --userspace-probe sdt:/bin/sh:a:b", ["no SDT probe `a:b`", "readelf"]),
])
def test_refusals_name_cause_and_remedy(here, command, words):
    message = here.shell(f"""
        session s
        sillage enable-channel -k channel0
        ! sillage {command}
    """).stderr
    assert all(word in message for word in words), message


def test_a_rule_that_matches_nothing_is_named(here):
    message = here.shell("""
        session s
        sillage enable-event -k softirq_entry
        sillage enable-event -k --syscall opnat
        sillage start
        sillage stop
    """).stderr
    assert "Did you mean `irq_softirq_entry`?" in message and "Did you mean `openat`?" in message


def test_a_plain_user_is_told_to_become_root(here):
    here.path.chmod(0o777)
    message = here.shell("""
        ! setpriv --reuid 4242 --regid 4242 --clear-groups sillage record --kernel -o t -- touch ran
    """).stderr
    assert "Permission denied" in message and "as root" in message
    assert not (here.path / "ran").exists()


def test_without_tracefs_the_mount_command_is_given(box):
    for command in (["list", "-k"], ["record", "--kernel", "--", "true"]):
        assert "mount -t tracefs" in box.sillage(*command, status=1).stderr
    assert "tracefs" in box.sillage("doctor", status=None).stdout


def test_a_kernel_without_kprobes_says_so(here):
    if (TRACEFS / "kprobe_events").exists():
        pytest.skip("this kernel has kprobes")
    message = here.shell("session s; ! sillage enable-event -k x --function vfs_read").stderr
    assert "no kprobes" in message and "CONFIG_KPROBE_EVENTS" in message


def test_a_context_is_added_only_between_runs(here):
    message = here.shell(f"""
        session s
        {MARKS}
        sillage start
        sillage add-context -k -t procname && exit 1
        {here.work} count 1 0
        sillage stop
        sillage add-context -k -t procname
        sillage start
        {here.work} count 1 1
    """).stderr
    assert "Stop the session first" in message
    assert [(event["offset"], "kernel_work" in event.text) for event in here.trace("s").events] == [
        (0, False), (1, True)]


def test_kills_in_mid_flow_lose_nothing_in_silence(here):
    kills, count = 5, 60_000
    here.shell(f"""
        session s
        {MARKS}
        sillage start
        for round in $(seq {kills}); do
            {here.work} count {count // kills} $(((round - 1) * {count // kills}))
            sillage status >/dev/null 2>&1 &
            kill -KILL {DAEMON}
            wait
            sillage list
        done
    """)
    trace = here.trace("s")
    found = marks(trace)
    assert len(set(found)) + trace.lost == count
    assert len(found) - len(set(found)) <= kills


def test_a_live_session_reaches_its_viewer_and_its_relay(here):
    Relay(here.box, output=here.path / "stored")
    here.shell(f"""
        sillage create s --live=20000 --set-url net://127.0.0.1
        sillage track -k --pid $$
        {MARKS}
        sillage start
        sillage view net://127.0.0.1/host/$(uname -n)/s >seen & viewer=$!
        timeout 60 sh -c 'until grep -q lseek seen; do {here.work} count 1; sleep 0.05; done'
        {here.work} count 3 100
        sillage destroy
        wait $viewer
    """)
    assert "offset = 102" in here.read("seen")
    assert marks(here.trace("stored"))[-3:] == [100, 101, 102]


def test_an_instance_goes_though_somebody_was_reading_it(machine):
    machine.shell("""
        session s
        sillage enable-event -k sched_process_fork
        sillage start
        exec 3<"$(own_instances)/set_event_pid"
        sleep 0.3 &
        exec 3<&-
        sillage destroy
    """)
