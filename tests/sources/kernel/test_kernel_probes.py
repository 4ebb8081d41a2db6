"""Probes and the whole system, which only a guest may trace."""
import itertools
import re
from collections import Counter

import pytest

from harness import read_trace
from harness.guest import Guest
from harness.kernel import TRACEFS, Machine, marks
from harness.sandbox import Sandbox

ONLY_WORK = """--filter '$ctx.procname == "kernel_work"'"""


def channel_trace(machine, session, channel):
    """One channel's streams, alone with the metadata."""
    folder, alone = machine.path / session / "kernel", machine.path / f"{session}-{channel}"
    alone.mkdir()
    for file in [folder / "metadata", *folder.glob(f"{channel}_*")]:
        (alone / file.name).symlink_to(file)
    return read_trace(alone)


@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.manual)])
def test_one_name_in_many_channels_and_sessions_in_every_order(guest, stride):
    """The quick form has one order and its reverse."""
    function = guest.lseek_function
    rules = {"tracepoint": "", "function": f"--function {function}", "probe": f"--probe {function}"}
    orders = list(itertools.permutations(rules))[::stride]
    script = ""
    for at, order in enumerate(orders):
        script += f"session s{at}\n"
        for kind in order:
            script += f"sillage enable-channel -k {kind} --subbuf-size 16k\n"
        # Half of the sessions get their rules while they record.
        script += "sillage start\n" * (at % 2)
        for kind in order:
            script += f"sillage enable-event -k -c {kind} sched_switch {rules[kind]} {ONLY_WORK}\n"
        script += "sillage start\n" * (1 - at % 2)
    listing = guest.shell(f"""{script}
        {guest.work} count 7
        sillage list s0
        ! sillage enable-event -s s0 -k -c tracepoint sched_switch --function {function} 2>refusal
        ! sillage enable-event -s s0 -k -c function sched_switch 2>>refusal
    """).stdout
    assert all(f"(type: {kind})" in listing for kind in rules)
    assert guest.read("refusal").count("sched_switch") >= 2
    for at in range(len(orders)):
        found = {kind: channel_trace(guest, f"s{at}", kind).events for kind in rules}
        assert Counter(event.name for event in found["function"]) == {
            "sched_switch_entry": 7, "sched_switch_exit": 7}
        assert [event.name for event in found["probe"] if event["ip"]] == ["sched_switch"] * 7
        assert {event["prev_comm"] for event in found["tracepoint"]} == {"kernel_work"}


def test_kernel_and_user_space_probes(guest):
    function = guest.lseek_function
    address = int(guest.shell(f"""
        mkdir "/run/a b$$"
        cp {guest.work} "/run/a b$$"
        cd "/run/a b$$"
        sillage create s --output {guest.path}/s
        address=0x$(sed -n 's/ . {function}$//p' /proc/kallsyms)
        sillage enable-event -k a-call --function {function} {ONLY_WORK}
        sillage enable-event -k by_address --probe $address {ONLY_WORK}
        sillage enable-event -k function --userspace-probe ./kernel_work:probed_function
        sillage enable-event -k sdt --userspace-probe sdt:./kernel_work:work:step
        sillage start
        ./kernel_work count 3
        kill -KILL $(cat $LTTNG_HOME/.sillage/daemon.pid)
        ./kernel_work probed 5
        sillage destroy s
        echo $address
    """).stdout.split()[-1], 16)
    trace = guest.trace("s")
    assert Counter(event.name for event in trace.events) == {
        "a-call_entry": 3, "a-call_exit": 3, "by_address": 3, "function": 5, "sdt": 10}
    # With indirect branch tracking, the kernel moves a probe past the function's first instruction.
    assert {event["ip"] for event in trace.events[:9]} <= {address, address + 4}
    assert len({event["parent_ip"] for event in trace.events if "a-call" in event.name}) == 1
    assert len({event["ip"] for event in trace.named("sdt")}) == 2


def test_unknown_symbols_are_refused_with_the_nearest(guest):
    function = guest.lseek_function
    forbidden = "do_debug_exception" if guest.guest.cross else "do_int3"
    message = guest.shell(f"""
        session s
        sillage enable-event -k x --function {function[:-1]} && exit 1
        sillage enable-event -k x --probe {forbidden} && exit 1
        ! sillage enable-event -k x --userspace-probe {guest.work}:probed_functon
    """).stderr
    assert f"Did you mean `{function}`?" in message
    assert "Did you mean `probed_function`?" in message
    assert f"refuses a probe at `{forbidden}`" in message


def test_the_whole_system_beside_another_tool(guest):
    function = guest.lseek_function
    settings = ("cat tracing_on trace_clock buffer_size_kb trace_options set_event set_event_pid "
                "instances/other/set_event instances/other/tracing_on dynamic_events")
    guest.shell(f"""
        mkdir {TRACEFS}/instances/other
        echo 'p:other/sched_other {function}' >>{TRACEFS}/dynamic_events
        echo 1 >{TRACEFS}/instances/other/events/other/enable
        (cd {TRACEFS}; {settings}) >before
        sillage create s --output "$PWD/s"
        sillage enable-event -k 'sched_*,irq_*,x86_irq_vectors_*,lttng_statedump_*'
        sillage enable-event -k --syscall lseek,read
        sillage start
        {guest.work} count 5
        sillage regenerate statedump
        (cd {TRACEFS}; {settings}) >during
        sillage destroy
        (cd {TRACEFS}; {settings}) >after
        rmdir {TRACEFS}/instances/other
        echo '-:other/sched_other' >>{TRACEFS}/dynamic_events
    """)
    assert guest.read("before") == guest.read("during") == guest.read("after")
    trace = guest.trace("s")
    assert marks(trace) == [0, 1, 2, 3, 4] and not trace.named("sched_other")
    assert trace.named("irq_handler_entry" if guest.guest.cross
                       else "x86_irq_vectors_local_timer_entry")
    assert [(event["name"], event["ppid"]) for event in trace.named("lttng_statedump_process_state")
            if event["tid"] == 2] == [("kthreadd", 0)] * 2

    # What Trace Compass builds on: each switch on a CPU starts from where the last one ended.
    running = {}
    for switch in trace.named("sched_switch"):
        assert running.get(switch["cpu_id"], switch["prev_tid"]) == switch["prev_tid"]
        running[switch["cpu_id"]] = switch["next_tid"]
    assert running


def test_record_refuses_inside_a_pid_namespace(guest):
    message = guest.shell("! unshare --pid --fork sillage record -k -o t -- true").stderr
    assert "PID namespace" in message and "--pid=host" in message


@pytest.mark.guest
@pytest.mark.manual
def test_32_cpus(program_cache):
    with Sandbox(program_cache) as box:
        guest = Machine(box, Guest(box, cpus=32))
        guest.path.chmod(0o777)
        (guest.path / "user.sh").write_text(f"""
            set -e
            ulimit -n 1024
            for at in $(seq 100); do
                sillage create u$at --output "$PWD/u$at"
                sillage enable-event -u 'work:*'
                sillage start
                taskset -c $((at % 32)) {guest.work} enclose $at
                sillage stop
            done >/dev/null
            sillage list
        """)
        listing = guest.shell(f"""
            install -d -o 4242 /run/user
            LTTNG_HOME=/run/user setpriv --reuid 4242 --regid 4242 --clear-groups sh user.sh
            session s
            sillage enable-event -k --syscall lseek
            sillage start
            for cpu in $(seq 0 31); do taskset -c $cpu {guest.work} count 1 $cpu; done
        """, timeout=1500).stdout
        assert len(re.findall(r"\bu\d+ \[inactive\]", listing)) == 100
        assert [len(guest.trace(f"u{at}").events) for at in range(1, 101)] == [*range(2, 202, 2)]
        assert [(event["cpu_id"], event["offset"]) for event
                in guest.trace("s").named("syscall_entry_lseek") if event["fd"] == 999] == [
            (cpu, cpu) for cpu in range(32)]
