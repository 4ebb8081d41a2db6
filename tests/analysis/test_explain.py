"""`sillage explain` on traces whose every time is written, so that its figures are known."""
import re
import struct

import pytest

from harness.explaining import Explanation
from harness.reporting import Script

MS = 1_000_000
NAMES = {0: "swapper", 1: "app", 2: "helper", 9: "bystander"}
TASK, HARD, SOFT = 0x01, 0x09, 0x10


def typical_requests(script, count=6):
    """Each takes 1,000 ns, of which 600 are in app:parse. They are over by 1 ms."""
    for number in range(count):
        time = 2000 * (number + 1)
        script.begin(time, "app:request", id=number).begin(time + 100, "app:parse")
        script.end(time + 700, "app:parse").end(time + 1000, "app:request", id=number)
    return script


def explain(box, user, *options, kernel=None):
    user.write(box.path / "t/ust")
    if kernel:
        kernel.write(box.path / "t/kernel")
    return Explanation(box, "t", *options)


def switch(script, time, previous, following, sleeps=False):
    return script.at(time, "sched_switch", previous, prev_comm=NAMES[previous], prev_tid=previous,
                     prev_state=int(sleeps), next_comm=NAMES[following], next_tid=following)


def mutex(script, time, what, thread, address=0x10):
    status = {} if what == "lock_req" else {"status": 0}
    return script.at(time, f"lttng_ust_pthread:pthread_mutex_{what}", thread, mutex=address,
                     **status)


def asynchronous(script, time, half, id, thread=1):
    return script.at(time, f"app:order_{half}", thread, f"sillage:async-{half}", id=id)


def work(script, begin, end, span, id, thread):
    script.begin(begin, span, thread).at(begin, "app:order_flow", thread, "sillage:flow", id=id)
    return script.end(end, span, thread) if end else script


def test_what_added_most_comes_before_what_took_longest(box):
    script = typical_requests(Script()).begin(MS, "app:request", id=7).begin(MS, "app:parse")
    script.end(MS + 650, "app:parse")
    for time in range(MS + 700, MS + 1100, 100):
        script.begin(time, "app:query", row=time).end(time + 90, "app:query", row=time)
    found = explain(box, script.end(MS + 1410, "app:request", id=7))
    assert (found.data["duration"], found.data["typical"]) == (1410, 1000)
    assert [(cause["text"], cause["time"], cause["typical"]) for cause in found.causes] == [
        ("in app:query {row=1000700}, 4 times", 360, 0), ("in app:parse", 650, 600),
        ("in itself", 400, 400)]


def test_a_recursion_is_one_call(box):
    script = Script().begin(0, "app:parse")
    for depth in range(30):
        script.enter(10 * depth, (0x10, 0x10, 0x20)[depth % 3])
    for depth in range(30):
        script.leave(300 + 10 * depth)
    found = explain(box, script.end(590, "app:parse"))
    assert [(cause["depth"], cause["text"], cause["time"]) for cause in found.causes] == [
        (0, "in 0x10", 590), (1, "in itself", 400), (1, "in 0x20, 10 times", 190)]


def test_choosing_the_instance(box):
    script = typical_requests(Script().begin(0, "app:main"))
    script.begin(MS, "app:request", id=7).begin(MS + 1, "app:request", 2, id=8)
    script.end(2 * MS, "app:request", 2, id=8).end(3 * MS, "app:request", id=7)
    assert explain(box, script.end(9 * MS, "app:main")).data["fields"] == "id=7"
    for options, chosen in [
        (["--thread=2"], "id=8"), (["--filter=id == 3"], "id=3"), (["--at=0.001000001"], "id=8"),
        (["--at=+1500us", "-s", "*request"], "id=7"), (["--end=+2500us"], "id=8"),
    ]:
        found = Explanation(box, "t", *options).data
        assert (found["fields"], found["typical"]) == (chosen, 1000), options
    alone = Explanation(box, "t", "--span=app:main").data
    assert alone["typical"] is None and "no other to compare" in alone["summary"]

    for options, message in [
        (["--span=app:reqest"], "Did you mean `app:request`?"), (["--at=noon"], "--at: "),
        (["--filter=id == 99"], "fits the selection"), (["--thread=0"], "--thread takes"),
    ]:
        assert message in box.sillage("explain", "t", *options, status=1).stderr


def test_two_tracepoints_of_lttng_make_a_subject(box):
    script = Script().at(0, "db:start", job=1).at(10, "db:done", job=1).at(20, "db:start", job=2)
    mutex(script, 30, "lock_req", 1)
    mutex(script, 9000, "unlock", 2)
    mutex(script, 9010, "lock_acq", 1).at(9020, "db:done", job=2).write(box.path / "t")
    assert "--pair" in box.sillage("explain", "t", status=1).stderr
    assert Explanation(box, "t", "--pair=db:start,db:done,job").first("kind", "tid", "time") == [
        ("lock", 1, 8980), ("holder", 2, 8970), ("own", None, 8970)]


def test_a_lock_leads_through_each_holder_in_turn_and_through_their_locks(box):
    script = typical_requests(Script())
    mutex(script, MS, "lock_acq", 4, 0x20).begin(MS, "app:flush", 4)
    mutex(script, MS, "lock_acq", 2).begin(MS, "app:request", id=7)
    mutex(script, MS, "lock_req", 1).begin(MS, "app:scan", 2).end(3 * MS, "app:scan", 2)
    mutex(script, 3 * MS, "unlock", 2)
    mutex(script, 3 * MS, "lock_acq", 3)
    mutex(script, 3 * MS, "lock_req", 3, 0x20).end(9 * MS, "app:flush", 4)
    mutex(script, 9 * MS, "unlock", 4, 0x20)
    mutex(script, 9 * MS, "lock_acq", 3, 0x20)
    mutex(script, 9 * MS, "unlock", 3)
    found = explain(box, mutex(script, 9 * MS, "lock_acq", 1).end(9 * MS, "app:request", id=7))
    assert [(cause["depth"], cause["text"], cause["time"] // MS) for cause in found.causes] == [
        (0, "waiting for the mutex 0x10", 8), (1, "held by thread 3 and others", 8),
        (2, "waiting for the mutex 0x20", 6), (3, "held by thread 4", 6), (4, "in app:flush", 6),
        (2, "in app:scan", 2)]


def test_a_holder_whose_span_outlasts_the_trace(box):
    script = mutex(typical_requests(Script()), MS, "lock_acq", 2).begin(MS, "app:flush", 2)
    mutex(script.begin(MS, "app:request", id=7), MS, "lock_req", 1)
    found = explain(box, mutex(script, 5 * MS, "lock_acq", 1).end(5 * MS, "app:request", id=7))
    assert found.first("name")[2] == "app:flush"


def test_a_deadlock_ends_the_path(box):
    script = mutex(typical_requests(Script()), MS, "lock_acq", 2).begin(MS, "app:request", id=7)
    mutex(script, MS, "lock_acq", 1, 0x20)
    mutex(script, MS, "lock_req", 2, 0x20)
    found = explain(box, mutex(script, MS, "lock_req", 1).at(5 * MS, "app:signal"))
    assert not found.data["has_ended"]
    assert found.first("kind", "tid") == [
        ("lock", 1), ("holder", 2), ("lock", 2), ("holder", 1), ("cycle", 1)]


def test_of_work_side_by_side_the_last_to_end_is_critical(box):
    script = asynchronous(Script().begin(0, "app:checkout"), 0, "begin", 5)
    work(script, 100, None, "app:stock", 5, 2)
    work(script, 200, 300, "app:tax", 5, 3).end(900, "app:stock", 2)
    asynchronous(script, 1000, "end", 5).end(1010, "app:checkout")
    assert explain(box, script, "--span=app:order").first("kind", "name", "time") == [
        ("worker", None, 800), ("call", "app:stock", 800)]
    assert Explanation(box, "t", "--span=app:checkout").first("kind", "name") == [
        ("async", "app:order"), ("worker", None), ("call", "app:stock")]


def test_work_that_nobody_waited_for_is_not_blamed(box):
    script = asynchronous(Script().begin(0, "app:checkout"), 0, "begin", 5)
    work(script, 10, 600, "app:mail", 5, 2)
    asynchronous(script, 600, "end", 5, 2).end(1000, "app:checkout")
    found = explain(box, script, "--span=app:checkout")
    assert found.first("text", "time") == [("in itself", 1000)]


def test_without_flows_it_follows_the_thread_that_ended_the_span(box):
    script = asynchronous(Script(), 0, "begin", 5).begin(10, "app:job", 2).end(990, "app:job", 2)
    found = explain(box, asynchronous(script, 1000, "end", 5, 2), "--span=app:order")
    assert found.first("kind", "tid") == [("ender", 2), ("call", None)]
    assert "sillage_flow()" in found.unseen


def one_slow_request():
    return typical_requests(Script()).begin(MS, "app:request", id=7)


def slow_read(wake):
    """Thread 1 reads for 8 ms. Thread 9, which is busy in a span, has the CPU when it is woken."""
    user = one_slow_request().begin(MS, "app:unrelated", 9).end(9 * MS, "app:unrelated", 9)
    kernel = switch(Script("kernel"), 0, 0, 1).at(MS, "syscall_entry_read", fd=3)
    wake(switch(kernel, MS, 1, 9, sleeps=True), 9 * MS)
    switch(kernel, 9 * MS, 9, 1).at(9 * MS, "syscall_exit_read", ret=7)
    return user.end(9 * MS, "app:request", id=7), kernel


def with_flags(flags):
    return lambda kernel, time: kernel.at(time, "sched_waking", 9, tid=1, common_flags=flags)


def as_in_lttng(inside, **fields):
    def wake(kernel, time):
        for name, other in [("irq_handler", {}), ("irq_softirq", {"vec": 7}),
                            ("timer_hrtimer_expire", {})]:
            kernel.at(time, f"{name}_entry", 9, **other).at(time, f"{name}_exit", 9)
        if inside:
            kernel.at(time, f"{inside}_entry", 9, **fields)
        kernel.at(time, "sched_waking", 9, tid=1)
    return wake


BY_THREAD = [("waker", None), ("call", "app:unrelated"), ("running", None)]
WAKE_UPS = {
    "flags of a thread": (with_flags(TASK), BY_THREAD),
    "flags of an interrupt": (with_flags(HARD), [("interrupt", "a timer or a device")]),
    "flags of a softirq": (with_flags(SOFT), [("interrupt", "the network, a disk or a timer")]),
    "between interrupts": (as_in_lttng(None), BY_THREAD),
    "in a timer": (as_in_lttng("timer_hrtimer_expire"), [("interrupt", "a timer")]),
    "in a softirq": (as_in_lttng("irq_softirq", vec=4), [("interrupt", "a disk")]),
    "in a handler": (as_in_lttng("irq_handler"), [("interrupt", "a device")]),
    "no interrupts": (lambda kernel, time: kernel.at(time, "sched_waking", 9, tid=1), []),
    "some interrupts": (lambda kernel, time: kernel.at(time, "irq_handler_entry", 9).at(
        time, "irq_handler_exit", 9).at(time, "sched_waking", 9, tid=1), []),
    "on the woken one's CPU": (lambda kernel, time: kernel.at(time, "sched_wakeup", 9, tid=1), []),
}


@pytest.mark.parametrize("case", WAKE_UPS)
def test_a_slow_read_blames_a_thread_only_if_no_interrupt_woke_it(box, case):
    wake, rest = WAKE_UPS[case]
    user, kernel = slow_read(wake)
    found = explain(box, user, "--span=app:request", kernel=kernel)
    assert found.first("kind", "name") == [("syscall", "read"), *rest]
    assert found.first("text", "time")[0] == ("in the system call read {fd=3 ret=7}", 8 * MS)
    assert ("no thread is blamed" in found.unseen) == (not rest)


def test_waits_for_a_cpu_add_up_over_the_calls_that_they_are_in(box):
    user, kernel = one_slow_request(), switch(Script("kernel"), 0, 0, 1)
    for number in range(30):
        time = MS + 1000 * number
        user.begin(time, f"app:step{number}").end(time + 1000, f"app:step{number}")
        switch(switch(kernel, time + 100, 1, 9), time + 900, 9, 1)
    switch(kernel, 2 * MS, 1, 0)
    found = explain(box, user.end(MS + 30_000, "app:request", id=7), kernel=kernel)
    assert found.first("text", "time") == [
        ("waiting for a CPU, longest in app:step0, 30 times", 24_000),
        ("while bystander 9 had it", 24_000)]


def test_a_system_call_that_never_returned(box):
    kernel = switch(Script("kernel"), 0, 0, 1).at(MS, "syscall_entry_fsync", fd=4)
    switch(kernel, MS, 1, 0, sleeps=True)
    found = explain(box, one_slow_request().at(9 * MS, "app:signal"), kernel=kernel)
    assert found.first("text", "time") == [("in the system call fsync {fd=4}", 8 * MS)]


def test_a_save_that_has_lost_the_beginning_of_its_cause_says_so(box):
    script = Script(overwritten=3, begin=5 * MS).begin(5 * MS, "app:flush").end(6 * MS, "app:flush")
    cause = {"span": '"app:request"', "begin": MS, "end": 6 * MS, "ended": 1, "tid": 1, "pid": 1}
    script.metadata = script.metadata.replace("env { ", "env { " + "".join(
        f"sillage_cause_{key} = {value}; " for key, value in cause.items()))
    found = explain(box, script)
    assert [(cause["kind"], cause["time"]) for cause in found.causes] == [
        ("overwritten", 4 * MS), ("call", MS)]
    assert "--buffer-size" in found.unseen


def test_a_loss_is_told(box):
    script = typical_requests(Script()).lose(5).begin(MS, "app:request", id=7)
    script.end(2 * MS, "app:request", id=7).at(3 * MS, "app:tick")
    assert "LOST" in explain(box, script).unseen


def test_text_from_the_trace_stays_text(box):
    Script().begin(0, "app:x", say="\033[2J" + "é" * 500).end(9, "app:x").write(box.path / "t")
    text = box.sillage("explain", "t").stdout
    assert "\033" not in text and "\ufffd" not in text and max(map(len, text.splitlines())) < 200


@pytest.mark.unsanitized
def test_an_instance_of_millions_of_calls_takes_bounded_memory(box):
    script = Script().begin(0, "app:batch").enter(0, 0x10).leave(0)
    entry, leave = list(script.ids.values())[1:]
    turn, turns = struct.Struct("<" + "IQIIqIQII" * 2), 1_000_000
    for time in range(0, 101 * turns, 101):
        script.events += turn.pack(entry, time, 1, 1, 0x10, leave, time + 70, 1, 1,
                                   entry, time + 70, 1, 1, 0x20, leave, time + 101, 1, 1)
        if time % (101 * 10_000) == 0:
            script.time = time + 101
            script.lose(0)
    script.end(101 * turns, "app:batch").write(box.path / "t")
    text = box.run("sh", "-c", "ulimit -d 200000; sillage explain t").stdout
    shares = [float(time) for time in re.findall(r"([\d.]+) ms  in ", text)]
    assert shares == pytest.approx([70, 31], rel=0.01) and "estimates" in text
