"""Waits for locks and conditions, against what the programs measured themselves."""
import json
import re

import pytest

from harness.reporting import SLACK, Report, Script


def record(box, program, *words, options=(), **run):
    result = box.sillage("record", "--locks", *options, "-o", "trace", "--", program, *words, **run)
    return Report(box, "trace"), [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.unsanitized
def test_every_way_to_wait_in_c(box):
    report, truth = record(box, box.compile("resources/waits.c", libraries=[]))
    assert len(truth) == 24
    for table, name, kind, least, most in truth:
        row, = (row for row in report.data[table] if row["name"] == name)
        assert (row["kind"], row["waits"]) == (kind, 1), name
        assert least - SLACK <= row["total"] <= most + SLACK, name
    assert {row["name"] for row in report.data["locks"]} == {
        name for table, name, *_ in truth if table == "locks"}
    assert report.columns("locks", "calls", "source", "holder")["given_up"][0] == 1
    assert re.match(r"wait_for_timed \(waits.c:\d+\)", report["locks"]["timed"]["source"])
    assert report["locks"]["writer"]["holder"].startswith("hold_writer (")
    assert "stuck" not in report.data and not report.caveats


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.unsanitized
def test_cplusplus_waits_are_placed_in_the_programs_own_code(box, level):
    report, truth = record(box, box.compile("resources/waits.cpp", flags=[level], libraries=[]))
    assert len(truth) == 5
    for table, function, kind, least, most in truth:
        row, = (row for row in report.data[table]
                if row["source"].startswith(f"{function} (waits.cpp:"))
        assert row["kind"] == kind and least - SLACK <= row["total"] <= most + SLACK, function


@pytest.mark.parametrize("way, waits", [
    # For each thread: what it waits for, who holds that, and whether it is in a deadlock.
    ("crossed", [("right", 1, True), ("left", 0, True)]),
    ("overwritten", [("right", 1, True), ("left", 0, True)]),
    ("reader", [("table", 1, True), ("left", 0, True)]),
    ("join", [(None, None, True), ("left", 0, True)]),
    ("self", [("left", 0, True), ("left", 0, False)]),
    ("timed", [("right", 1, False), ("left", 0, False)]),
    ("asleep", [None, ("left", 0, False)]),
    ("idle", [("never", None, False), None]),
])
@pytest.mark.unsanitized
def test_waits_that_never_end(box, way, waits):
    small = ["--flight-recorder", "--buffer-size=64k"] if way == "overwritten" else []
    program = box.compile("resources/stuck.c", libraries=[])
    report, [[*tids, least]] = record(box, program, way, options=small, status=None)
    rows = {int(row["thread"].split()[-1]): row for row in report.data["stuck"]}
    assert len(rows) == sum(map(bool, waits))
    for tid, wait in zip(tids, waits):
        if not wait:
            continue
        name, holder, is_deadlocked = wait
        row = rows[tid]
        assert row["name"] == name if name else row["name"].endswith(f" {tids[1]}")
        assert row["total"] >= least - SLACK and bool(row["cycle"]) == is_deadlocked
        assert f" {tids[holder]}" in row["holder"] if holder is not None else not row["holder"]
    assert report.caveats.count("DEADLOCK") == any(wait and wait[2] for wait in waits)


def scripted(box, *calls):
    script = Script()
    for time, thread, call, fields in calls:
        script.at(time, f"lttng_ust_pthread:{call}", thread, **fields)
    return script.write(box.path / "trace")


MUTEX = dict(mutex=16, status=0)
WAIT, WAKE = dict(cond=32, mutex=16), dict(cond=32, status=0, mutex=16, overdue=0)


def test_a_signal_counts_for_the_waiter_that_it_really_woke(box):
    report = Report(box, scripted(
        box, (0, 1, "cond_req", WAIT), (1000, 2, "cond_req", WAIT),
        (10000, 3, "pthread_mutex_lock_acq", MUTEX), (11000, 3, "cond_signal", dict(cond=32)),
        (16000, 3, "pthread_mutex_unlock", MUTEX), (18000, 2, "cond_acq", WAKE),
        (19000, 2, "pthread_mutex_unlock", MUTEX), (50000, 3, "pthread_mutex_lock_acq", MUTEX),
        (64000, 3, "pthread_mutex_unlock", MUTEX),
        (65000, 1, "cond_acq", {**WAKE, "status": 110, "overdue": 5000})))
    assert report.columns("locks", "waits", "total", "max") == {"0x10": (2, 9000, 5000)}
    assert report.columns("conditions", "waits", "total") == {"0x20": (2, 12000 + 61000)}


def test_a_selection_keeps_what_it_needs_to_know_of_other_threads(box):
    trace = scripted(
        box, (0, 1, "pthread_mutex_lock_acq", MUTEX), (1000, 2, "pthread_mutex_lock_req", MUTEX),
        (2000, 3, "pthread_mutex_lock_req", MUTEX), (5000, 1, "pthread_mutex_unlock", MUTEX),
        (6000, 2, "pthread_mutex_lock_acq", MUTEX), (7000, 2, "pthread_mutex_unlock", MUTEX),
        (9000, 3, "pthread_mutex_lock_acq", MUTEX))
    assert Report(box, trace, "--filter=$ctx.vtid == 2").columns("locks", "calls", "total") == {
        "0x10": (1, 5000)}


def test_a_reader_is_held_up_by_the_writer_and_not_by_a_reader_who_woke_first(box):
    """The writer has the lock a moment before it says so."""
    script = Script()
    for time, thread, call in [
            (0, 1, "write_req"), (10, 2, "read_req"), (20, 1, "write_acq"),
            (9000, 1, "rwlock_unlock"), (9100, 3, "read_req"), (9110, 3, "read_acq"),
            (9200, 2, "read_acq")]:
        script.at(time, f"lttng_ust_pthread:{call}", thread, ip=0x110 * thread, lock=16, status=0)
    script.metadata = script.metadata.replace(
        "fields := struct { number _ip;", "context := struct { number _ip; }; fields := struct {")
    row = Report(box, script.write(box.path / "trace"))["locks"]["0x10"]
    assert (row["max"], row["source"], row["holder"]) == (9190, "0x21f", "0x10f")


def test_a_wait_whose_end_may_have_been_lost_is_no_deadlock(box):
    script = Script()
    for time, thread, call, mutex in [(0, 1, "acq", 16), (1, 2, "acq", 32), (2, 1, "req", 32)]:
        script.at(time, f"lttng_ust_pthread:pthread_mutex_lock_{call}", thread, mutex=mutex,
                  status=0)
    script.lose(3).at(9, "app:tick").lose(0)
    script.at(20, "lttng_ust_pthread:pthread_mutex_lock_req", 2, mutex=16, status=0)
    assert "DEADLOCK" not in Report(box, script.write(box.path / "trace")).caveats
