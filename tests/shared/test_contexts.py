"""Contexts in sessions."""
import os
import re

import pytest

from harness import read_trace

COUNTER_FAILED = 2**64 - 1


def trace_with(box, contexts, *arguments):
    box.sillage("create", "contexts", "--output", box.path / "trace")
    box.sillage("enable-event", "-u", "identity:*")
    added = box.sillage("add-context", "-u", *(f"--type={name}" for name in contexts), status=None)
    if "Cannot open the perf counter" in added.stderr:
        pytest.skip("this machine allows no perf counters")
    assert added.returncode == 0, added.stderr
    box.sillage("start")
    box.run(box.compile("filter/identity.c"), *arguments)
    stopped = box.sillage("stop", status=None)
    events = {event["stage"]: event for event in read_trace(box.path / "trace").events}
    return events, stopped.stdout + stopped.stderr


def test_contexts_follow_threads_forks_names_and_namespaces(box):
    fields = {"vpid": "pid", "vtid": "tid", "procname": "name", "pthread_id": "thread",
              "veuid": "euid", "uts_ns": "uts"}
    namespaces = [f"{kind}_ns" for kind in ("cgroup", "ipc", "mnt", "net", "pid", "time", "user")]
    ids = ["vuid", "vsuid", "vgid", "vegid", "vsgid"]
    events, _ = trace_with(box, [*fields, *namespaces, *ids, "ip"])

    assert list(events) == ["start", "thread", "child", "changed"]
    for event in events.values():
        assert {name: event[name] for name in fields} == {
            name: event[field] for name, field in fields.items()}
        for name in namespaces:
            assert event[name] == os.stat(f"/proc/thread-self/ns/{name[:-3]}").st_ino
        assert [event[name] for name in ids] == [os.getuid()] * 2 + [os.getgid()] * 3
        assert event["ip"] == events["start"]["ip"] != 0
    assert events["changed"]["uts_ns"] != events["start"]["uts_ns"]


def test_every_context_of_lttng_is_listed(box):
    kernel_only = re.compile(r"perf:cpu:.*|callstack-.*|[es]?[ug]id|[pt]id|v?ppid|prio|nice|"
                             r"hostname|interruptible|preemptible|need_reschedule|migratable")
    theirs = box.run("lttng", "add-context", "--list", peer=True).stdout.split()
    ours = box.sillage("add-context", "--list").stdout.split()
    assert {name for name in theirs if not kernel_only.fullmatch(name)} <= set(ours)


def test_a_counter_counts_for_each_thread_and_child(box):
    events, said = trace_with(box, ["perf:thread:task-clock", "perf:thread:faults"])
    assert all(event["perf_thread_task_clock"] < COUNTER_FAILED for event in events.values())
    assert events["changed"]["perf_thread_task_clock"] > events["start"]["perf_thread_task_clock"]
    assert events["changed"]["perf_thread_faults"] > events["child"]["perf_thread_faults"]
    assert "counter" not in said


def test_a_counter_that_the_machine_lacks_is_refused_and_costs_no_events(box):
    box.sillage("create", "contexts", "--output", box.path / "trace")
    box.sillage("enable-event", "-u", "identity:*")
    # Intel's and Arm's processors can't count this, nor can AMD's, nor a guest with no counters.
    name = "perf:thread:L1-icache-stores"
    result = box.sillage("add-context", "-u", "-t", name, status=None)
    assert result.returncode and f"perf counter `{name}`" in result.stderr
    box.sillage("start")
    box.run(box.compile("filter/identity.c"), "lose-counter")
    box.sillage("destroy")
    events = read_trace(box.path / "trace").events
    assert len(events) == 3 and "perf_thread" not in events[0].text


def test_a_counter_outlasts_a_program_that_closes_every_descriptor(box):
    events, said = trace_with(box, ["perf:thread:task-clock", "perf:thread:faults"], "lose-counter")
    for name in "perf_thread_task_clock", "perf_thread_faults":
        start, reused, exhausted = (event[name] for event in events.values())
        assert start <= reused <= exhausted < COUNTER_FAILED
    assert "counter" not in said


def test_a_counter_that_fails_later_keeps_the_event_and_is_reported(box):
    events, said = trace_with(box, ["perf:thread:faults"], "no-descriptors")
    assert events["exhausted"]["perf_thread_faults"] == COUNTER_FAILED
    assert "counter" in said
