"""What `record --pid` records, and what it leaves behind."""
import os

import pytest

from harness import read_trace
from harness.reporting import Report

# A program with AddressSanitizer is not patched.
pytestmark = pytest.mark.unsanitized
ALL = "--functions --malloc --locks"
WITH_EVENTS = {"libraries": ["-lsillage"]}


def check_chores(machine, trace, count):
    assert not machine.warnings(trace)
    report = Report(machine.box, machine.path / trace)
    assert report["functions"]["chore"]["calls"] == count
    assert sum(row["unfreed"] for row in report.data["allocations"]) == 100 * count
    assert sum(row["bytes"] for row in report.data["allocations"]) == 130 * count
    for name in "lock_acq", "unlock":
        assert report["events"][f"lttng_ust_pthread:pthread_mutex_{name}"]["count"] == count


@pytest.mark.parametrize("flags", ["-Wl,-z,now", "-Wl,-z,lazy", "-fno-plt", "-no-pie -fno-pie",
                                   "-finstrument-functions"])
def test_each_attach_records_just_what_happens_during_it(machine, flags):
    machine.shell(f"""
        start {machine.compile("chores.c", *flags.split())}
        before=$(digest $pid)
        for count in 300 20; do
            attach t$count {ALL}
            tell $count
            detach
            [ "$(digest $pid)" = "$before" ]
            tell 7
        done
        finish""")
    for count in 300, 20:
        check_chores(machine, f"t{count}", count)


def test_the_process_keeps_no_buffer_descriptor_or_thread(machine):
    machine.shell(f"""
        holdings() {{ ls /proc/$pid/fd /proc/$pid/task; cat /proc/$pid/limits; }}
        start {machine.compile("chores.c")}
        before=$(holdings)
        attach t {ALL}
        tell 10
        detach
        [ "$(holdings)" = "$before" ]
        # The registry stays, as in any program that has the library.
        [ $(grep -c SYSV /proc/$pid/maps) -le 2 ] || fail "$(grep SYSV /proc/$pid/maps)"
        finish""")


@pytest.mark.unsanitized
@pytest.mark.parametrize("linking", ["shared", "static"])
def test_tracepoints_come_from_that_process_alone_with_no_ptrace(here, linking):
    flags = ["-static", "-DSTATIC"] if linking == "static" else []
    program = here.compile("chores.c", "-DWITH_EVENTS", *flags, **WITH_EVENTS)
    pid = here.shell(f"""
        start {program}
        tell 5
        strace -qq -e trace=none -p $pid 3>&- &
        await grep -q '^TracerPid:.[1-9]' /proc/$pid/status
        attach outer
        outer=$recorder
        tell 30
        attach inner --event chores:done
        tell 40
        echo 1000 | {program} >/dev/null
        detach
        tell 50
        recorder=$outer
        detach
        tell 60
        echo $pid
        finish""")
    for name, counts in ("outer", (30, 40, 50)), ("inner", (40,)):
        events = read_trace(here.path / name).named("chores:done")
        assert [event["serial"] for event in events] == [n for c in counts for n in range(c)]
        assert {event["vpid"] for event in events} == {int(pid)}
        assert not here.warnings(name)


def test_tracepoints_and_preloads_together_beside_a_daemons_session(here):
    here.shell(f"""
        start {here.compile("chores.c", "-DWITH_EVENTS", **WITH_EVENTS)}
        sillage create --output=session 3>&-
        sillage enable-event --userspace 'chores:*'
        sillage start
        attach t {ALL}
        tell 25
        detach
        tell 5
        sillage destroy
        finish""")
    check_chores(here, "t", 25)
    assert len(read_trace(here.path / "t").named("chores:done")) == 25
    assert len(read_trace(here.path / "session").named("chores:done")) == 30


def test_a_process_that_another_recorder_started(here):
    here.shell(f"""
        start sillage record -q -o outer --malloc -- {here.compile("chores.c")}
        outer=$pid
        pid=$(cut -d' ' -f1 /proc/$pid/task/$pid/children)
        attach t {ALL}
        tell 25
        detach
        tell 5
        pid=$outer
        finish""")
    check_chores(here, "t", 25)
    assert len([event for event in read_trace(here.path / "outer").named("lttng_ust_libc:malloc")
                if event["size"] == 100]) == 30


@pytest.mark.unsanitized
def test_blocks_still_come_from_the_programs_own_allocator(machine):
    heap = machine.compile("own_heap.c", "-shared", "-fPIC", "-fno-builtin", "-w")
    machine.shell(f"""
        start env LD_PRELOAD={heap} {machine.compile("chores.c")}
        attach t {ALL}
        tell 50
        detach
        tell 50
        finish""")
    check_chores(machine, "t", 50)


def test_a_child_gets_its_code_back_too(machine):
    machine.shell(f"""
        start {machine.compile("chores.c", "-Wl,-z,now")}
        before=$(digest $pid)
        attach t {ALL}
        tell fork
        child=$(cut -d' ' -f1 /proc/$pid/task/$pid/children)
        [ "$(digest $child)" != "$before" ]
        detach
        [ "$(digest $child)" = "$before" ]
        kill $child
        finish""")


def test_an_exec_is_followed_and_a_new_library_is_named(machine):
    machine.shell(f"""
        start {machine.compile("chores.c")}
        unpatched=$(digest $pid r-x)
        attach t --functions
        tell 3
        echo exec >&3
        expect ready
        # Its code is the same wherever the loader puts things.
        is_patched() {{ [ "$(digest $pid r-x)" != "$unpatched" ]; }}
        await is_patched
        tell load
        tell 4
        detach
        finish""")
    log = machine.read("t.log")
    assert "whose first moments are missing" in log and "libresolv.so.2 during the rec" in log
    assert Report(machine.box, machine.path / "t")["functions"]["chore"]["calls"] == 7


def test_threads_have_names_although_the_first_has_ended(machine):
    machine.shell(f"""
        start {machine.compile("steady.c")} leave call lock
        await grep -q '^State:.Z' /proc/$pid/status
        attach t --locks --discard --buffer-size=8k
        has_events() {{ sillage view t 2>/dev/null | grep -q mutex_unlock; }}
        await has_events
        detach
        stop""")
    assert "steady" in machine.box.sillage("export", "--format=perfetto", machine.path / "t").stdout


def test_the_recording_ends_with_the_process_and_leaves_its_status_to_its_parent(machine):
    machine.shell(f"""
        start {machine.compile("chores.c")}
        attach t {ALL}
        tell 10
        finish
        wait $recorder""")
    assert Report(machine.box, machine.path / "t")["functions"]["chore"]["calls"] == 10


def test_a_duration_ends_the_recording_and_not_the_command(here):
    here.shell(f"""
        start sh -c 'exec sillage record -o t --duration=50ms -- "$0" 2>t.log' \
            {here.compile("chores.c", "-DWITH_EVENTS", **WITH_EVENTS)}
        await grep -q 'The command goes on' t.log
        tell 10
        finish""")
    assert "Recorded 0 events" in here.read("t.log")
    assert here.box.sillage("record", "--duration=1ms", "--", "sh", "-c", "sleep 0.2; exit 3",
                            status=3)


def test_options_that_name_no_process(box):
    def refusal(*options):
        return box.sillage("record", *options, status=1).stderr

    assert "There is no process 4194304" in refusal("--pid=4194304")
    assert '--pid cannot be "12 13"' in refusal("--pid=12 13")
    assert "--pid and a command exclude each other" in refusal(f"--pid={os.getpid()}", "true")
    assert "--duration cannot be zero" in refusal("--duration=0", "true")
