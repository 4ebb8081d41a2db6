"""Triggers on the kernel's events, and perf counters beside them. Both see the whole system."""
import json

import pytest

from harness.kernel import marks

WHEN = "sillage add-trigger --condition=event-rule-matches"
MARKS = "--name=lseek --filter='fd == 999'"
DAEMON = "$(cat $LTTNG_HOME/.sillage/daemon.pid)"


def test_triggers_fire_capture_and_count_also_after_a_kill_and_a_load(guest):
    count = "--action=incr-map-value -s s -c m --type=kernel '--key={event_name}'"
    function = "__arm64_sys_lseek" if guest.guest.cross else "__x64_sys_lseek"
    guest.shell(f"""
        sillage create s --no-output
        sillage add-map-channel --type=kernel m
        {WHEN} --type=syscall:entry {MARKS} {count}
        {WHEN} --type=kernel:syscall:exit --name=lseek -f '$ctx.procname == "kernel_work"' {count}
        {WHEN} --type=kernel --name='sched_process_ex*' -f '$ctx.procname == "kernel_work"' {count}
        {WHEN} --type=kprobe --location={function} --event-name=seek --action=notify \
            --rate-policy=every:1000000
        {WHEN} --type=kernel:uprobe --location={guest.work}:main --event-name=begun {count}
        {WHEN} --type=syscall --name=lseek -f 'fd == 999 && offset == 77' --capture=offset \
            '--capture=$ctx.procname' --action=notify
        sillage list-triggers >listed
        sillage save -o saved
        sillage daemon --stop
        sillage load -i saved s
        sillage list-triggers | grep -v firings >loaded
        {guest.work} count 3
        sillage start s
        sillage watch --json --count=1 >watched &
        until ! kill -0 $! 2>/dev/null; do
            {guest.work} count 1 77
            echo >>runs
            sleep 0.5
        done
        kill -9 {DAEMON}
        {guest.work} count 500 100
        sillage stop s
        {guest.work} count 3
        sillage show-maps -s s --json >counts
        sillage list-triggers --json >fired
        sillage daemon --stop
    """)
    runs = len(guest.read("runs"))
    rows = json.loads(guest.read("counts"))["output"]["show-maps"][0]["rows"]
    assert {row["key"]: row["value"] for row in rows} == {
        "syscall_entry_lseek": runs + 500, "syscall_exit_lseek": runs + 500, "begun": runs + 1,
        "sched_process_exec": runs + 1, "sched_process_exit": runs + 1}
    assert json.loads(guest.read("watched"))["captures"] == {"offset": 77,
                                                             "$ctx.procname": "kernel_work"}
    assert json.loads(guest.read("fired"))["output"]["triggers"][3]["firings"] >= 500
    listed = [line for line in guest.read("listed").splitlines() if "firings" not in line]
    assert listed == guest.read("loaded").splitlines()
    assert f"    rule: seek (type: kernel:kprobe, location: {function})" in listed
    assert "    rule: lseek (type: kernel:syscall:entry, filter: fd == 999)" in listed


@pytest.mark.parametrize("first, second", [("page-fault", "cpu-clock"),
                                           ("cpu-clock", "page-fault")])
def test_each_event_has_the_counters_of_its_moment(guest, first, second):
    guest.shell(f"""
        sillage create s -o s
        sillage enable-event -k --syscall lseek --filter 'fd == 999'
        sillage add-context -k -t perf:cpu:{first} -t tid -t perf:cpu:{second}
        sillage add-context -k -t perf:cpu:nothing && exit 1
        sillage save -o saved
        sillage load -i saved --force s
        sillage start s
        {guest.guest.compile("page_faults.c")}
    """)
    trace = guest.trace("s")
    assert marks(trace) == list(range(40))
    for before, after in zip(trace.events[1:], trace.events[2:]):
        assert after["perf_cpu_page_fault"] - before["perf_cpu_page_fault"] == after["offset"]
        assert after["perf_cpu_cpu_clock"] > before["perf_cpu_cpu_clock"]


def test_probes_have_the_counters_of_their_moment(guest):
    program = guest.guest.compile("page_faults.c")
    guest.shell(f"""
        sillage create s -o s
        sillage enable-event -k in_kernel --probe {guest.lseek_function} \\
            --filter '$ctx.procname == "page_faults"'
        sillage enable-event -k in_program --userspace-probe {program}:mark
        sillage add-context -k -t perf:cpu:page-fault
        sillage start
        {program}
        sillage destroy
    """)
    for name in "in_kernel", "in_program":
        counts = [event["perf_cpu_page_fault"] for event in guest.trace("s").named(name)]
        assert [after - before for before, after in zip(counts[1:], counts[2:])] == [*range(2, 40)]
