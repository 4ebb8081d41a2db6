"""What kernel events hold, and which of them rules and filters select."""
import re
from collections import Counter

import pytest

from harness.kernel import TRACEFS, marks


def check_enclosure(machine, count):
    source = machine.shell(f"""
        session s
        sillage enable-channel -k k --subbuf-size 2M --num-subbuf 8
        sillage enable-channel -u u --subbuf-size 1M --num-subbuf 4
        sillage enable-event -k -c k --syscall getppid --filter '$ctx.procname == "kernel_work"'
        sillage enable-event -u -c u 'work:*'
        sillage start
        {machine.work} enclose {count}
        sillage destroy
        cat /sys/devices/system/clocksource/*/current_clocksource
    """).stdout.split()[-1]
    assert not machine.guest or source == machine.guest.clock
    trace = machine.trace("s")
    columns = [[event.time for event in trace.named(name)] for name in (
        "work:before", "syscall_entry_getppid", "syscall_exit_getppid", "work:after")]
    assert [len(column) for column in columns] == [count] * 4
    assert sum(list(row) == sorted(row) for row in zip(*columns)) == count


@pytest.mark.unsanitized
def test_user_events_enclose_their_system_call(machine):
    check_enclosure(machine, 10_000 if machine.guest else 100_000)


@pytest.mark.manual
def test_user_events_enclose_their_system_call_at_length(guest):
    check_enclosure(guest, 100_000)


@pytest.mark.unsanitized
def test_system_call_counts_equal_straces(machine):
    """Both watch one run, as two runs of a program need not make the same calls."""
    machine.shell("""
        sillage record --kernel --output t -- strace -c -U name,calls -o counts \\
            tar -cf archive -C /usr/include/linux/netfilter .
    """)
    expected = {name: int(calls) for name, calls in
                re.findall(r"^(\w+) +(\d+)$", machine.read("counts"), re.M) if name != "total"}
    trace = machine.trace("t")
    # strace starts at the command's execve and counts calls as they return.
    start = trace.named("sched_process_exec")[-1]
    names = [event.name for event in trace.events
             if event.time > start.time and event["pid"] == start["tid"]]
    counts = Counter(re.sub(r"^syscall_exit_(new(?=l?stat|fstat$|uname))?", "", name)
                     for name in names if name.startswith("syscall_exit_"))
    assert counts == expected
    assert sum(counts.values()) > 300


def test_paths_are_strings_and_data_stays_out(machine):
    machine.shell(f"""
        session s
        sillage enable-event -k --syscall mkdirat,openat,renameat2,write,pwrite64,pread64
        sillage start
        {machine.work} files
        sillage destroy
    """)
    trace = machine.trace("s")
    assert "a folder" in [event["pathname"] for event in trace.named("syscall_entry_mkdirat")]
    [renaming] = [event for event in trace.named("syscall_entry_renameat2")
                  if event["oldname"] == "a folder/file"]
    assert (renaming["olddfd"], renaming["newname"]) == (-100, "a folder/renamed")
    after = [event for event in trace.events if event.time > renaming.time]
    assert [(event.name, event["ret"]) for event in (after[0], after[2])] == [
        ("syscall_exit_renameat2", 0), ("syscall_exit_openat", -2)]
    assert 17 in [event["count"] for event in trace.named("syscall_entry_pwrite64")]
    stored = b"".join(file.read_bytes() for file in (machine.path / "s").rglob("*")
                      if file.is_file())
    assert b"a folder/file" in stored
    assert b"TOP-SECRET" not in stored and b"__syscall_nr" not in stored


def test_paths_come_from_kprobes_where_event_probes_fail_their_trial(guest):
    """strace swallows the trial's call, so the probe sees no path, as on a faulty kernel."""
    probes = guest.shell(f"""
        sillage daemon --stop >/dev/null 2>&1 || true
        session s
        strace -f -e trace=chdir -e inject=chdir:error=ENOENT -o /dev/null \\
            -p $(cat $LTTNG_HOME/.sillage/daemon.pid) 2>attached &
        until grep -q attached attached; do sleep 0.1; done
        sillage enable-event -k --syscall renameat2 --filter 'oldname == "a folder/*"'
        sillage start
        kill $!
        cat {TRACEFS}/dynamic_events
        {guest.work} files
        sillage destroy
        sillage daemon --stop
    """).stdout
    assert re.search(r"^p:sillage/\S+ \w+_sys_renameat2 ", probes, re.M)
    [call] = guest.trace("s").named("syscall_entry_renameat2")
    assert call.text.endswith('{ olddfd = -100, oldname = "a folder/file", newdfd = -100, '
                              'newname = "a folder/renamed", flags = 0 }')


def test_contexts_and_scheduling_have_lttngs_names_and_values(machine):
    shell = int(machine.shell(f"""
        session s
        sillage enable-event -k 'sched_switch,sched_process_*,lttng_statedump_*'
        sillage enable-event -k --syscall lseek
        sillage add-context -k -t pid -t tid -t procname -t prio -t cpu_id
        sillage start
        {machine.work} family
        sillage destroy
        echo $$
    """).stdout.split()[-1])
    trace = machine.trace("s")
    calls = [event for event in trace.named("syscall_entry_lseek") if event["fd"] == 999]
    assert [call["procname"] for call in calls] == ["elder", "thread", "elder", "child"]
    for call in calls:
        assert (call["tid"], call["pid"]) == (call["offset"], call["whence"])
        assert len(set(re.findall(r"cpu_id = (\d+)", call.text))) == 1
    elder, child = calls[0], calls[-1]
    assert child["prio"] == 39 and 0 <= elder["prio"] < 40

    assert (elder["tid"], child["tid"]) in [
        (event["parent_tid"], event["child_tid"]) for event in trace.named("sched_process_fork")]
    switches = trace.named("sched_switch")
    assert (1, 39) in [(event["prev_state"], event["prev_prio"]) for event in switches
                       if event["prev_tid"] == child["tid"]]
    assert all(event["prev_state"] < 256 for event in switches)

    dump = [event for event in trace.events if event.name.startswith("lttng_statedump")]
    assert (dump[0].name, dump[-1].name) == ("lttng_statedump_start", "lttng_statedump_end")
    assert (shell, shell, "sh", 5) in [
        (event["tid"], event["pid"], event["name"], event["status"]) for event in dump[1:-1]]
    assert not trace.named("task_newtask"), "the contexts need it, but no rule asked for it"

    metadata = machine.read("s/kernel/metadata")
    assert 'domain = "kernel"' in metadata and 'tracer_name = "lttng-modules"' in metadata
    assert (machine.path / "s/kernel/channel0_0").exists()


def test_a_fork_names_both_processes_with_no_context(machine):
    machine.shell(f"""
        session s
        sillage enable-event -k sched_process_fork
        sillage enable-event -k --syscall lseek --filter 'fd == 999'
        sillage start
        {machine.work} family
        sillage destroy
    """)
    trace = machine.trace("s")
    elder, thread, child, _ = trace.named("syscall_entry_lseek")
    forks = {event["child_tid"]: event for event in trace.named("sched_process_fork")}
    for call in thread, child:
        fork = forks[call["offset"]]
        assert (fork["parent_pid"], fork["child_pid"]) == (elder["whence"], call["whence"])
    assert not trace.named("task_newtask")


NUMBERS = [-2**31, -100, -1, 0, 1, 5, 6, 7, 2**31 - 1]
FILTERS = {
    "N == -100 || N == 5": lambda n: n in (-100, 5),
    "N < 0 && N != -1": lambda n: n < 0 and n != -1,
    "-100 <= N && !(N > (1 << 2))": lambda n: -100 <= n <= 4,
    "(N & 3) == 1 || N > 99999999999": lambda n: n & 3 == 1,
    "N & -8": lambda n: n & -8,
}


def test_filters_select_what_they_say(machine):
    rules = "".join(f"""
        sillage enable-channel -k c{at} --subbuf-size 16k
        sillage enable-event -k -c c{at} --syscall lseek \\
            --filter 'fd == 999 && ({text.replace("N", "offset")})'
        sillage enable-event -k -c c{at} --syscall getpriority --filter '{text.replace("N", "who")}'
    """ for at, text in enumerate(FILTERS))
    machine.shell(f"""
        session s
        {rules}
        sillage start
        {machine.work} numbers {" ".join(map(str, NUMBERS))}
        sillage destroy
    """)
    trace = machine.trace("s")
    expected = [number for passes in FILTERS.values() for number in NUMBERS if passes(number)]
    assert Counter(marks(trace)) == Counter(expected)
    assert Counter(event["who"] for event in trace.named("syscall_entry_getpriority")) == Counter(
        expected * 2)
    assert not trace.named("syscall_exit_lseek"), "it lacks the filter's fields"


def test_filters_on_text_and_on_renumbered_fields(machine):
    machine.shell(f"""
        session s
        sillage enable-event -k --syscall openat --filter 'filename == "a f*/f*" && flags & 0100'
        sillage enable-event -k sched_switch --filter 'prev_prio == 39 && prev_comm != "child"'
        sillage enable-event -k sched_switch --filter 'prev_comm == "thread" && prev_state > 2'
        sillage start
        {machine.work} files
        {machine.work} family
        sillage destroy
    """)
    trace = machine.trace("s")
    assert [event["filename"] for event in trace.named("syscall_entry_openat")] == ["a folder/file"]
    switches = trace.named("sched_switch")
    assert {(event["prev_comm"], event["prev_prio"] == 39) for event in switches} >= {
        ("elder", True)}
    assert all(event["prev_prio"] == 39 and event["prev_comm"] != "child"
               or event["prev_comm"] == "thread" and event["prev_state"] > 2 for event in switches)


def test_every_tracepoint_at_once_gives_a_readable_trace(machine):
    listing = machine.shell(f"""
        session s
        sillage enable-event -k --tracepoint '*'
        sillage start
        {machine.work} family
        sillage destroy >/dev/null
        sillage list -k
        sillage list -k --syscall
    """).stdout
    names = {event.name for event in machine.trace("s").events}
    assert {"kmem_mm_page_alloc", "timer_hrtimer_start", "sched_process_exit"} <= names
    assert names | {"irq_softirq_entry", "openat"} <= set(listing.split())
