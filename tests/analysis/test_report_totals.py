"""The report's arithmetic, on traces whose times are chosen here."""
import json
import math
import random

import pytest

from harness import ROOT, read_trace
from harness.reporting import Report, Script

MAIN, A, B = 0x100, 0xa, 0xb
TIMES = ("calls", "self", "total")


def report_of(box, script, *options):
    return Report(box, script.write(box.path / "trace"), *options)


def nested():
    return (Script().enter(0, MAIN).enter(10, A).enter(20, B).leave(50).leave(60)
            .enter(70, B).leave(75).leave(100))


def test_self_and_total_time(box):
    report = report_of(box, nested())
    assert len(read_trace(box.path / "trace").events) == report.data["event_count"] == 8
    assert report.columns("functions", *TIMES, "max") == {
        "0x100": (1, 45, 100, 100), "0xa": (1, 20, 50, 50), "0xb": (2, 35, 35, 30)}
    assert set(report.columns("events", "count", "rate").values()) == {(4, 40_000_000)}


def test_text_has_tables_and_a_tree(box):
    text = box.sillage("report", "--tree", "--sort=calls", "--top=2",
                       nested().write(box.path / "trace")).stdout
    assert "8 events in 100 ns, none lost" in text
    assert [line.split() for line in text.split("Functions\n")[1].splitlines()[1:4]] == [
        "35 ns 35 ns 2 5 ns 30 ns 30 ns 0xb".split(),
        "45 ns 100 ns 1 100 ns 100 ns 100 ns 0x100".split(),
        "and 1 more (--top=all)".split()]
    assert text.endswith("""\
      100 ns       45 ns            1  0x100
       50 ns       20 ns            1    0xa
       30 ns       30 ns            1      0xb
        5 ns        5 ns            1    0xb
""")


@pytest.mark.parametrize("depth", [3, 5000])
def test_recursion_counts_its_time_once(box, depth):
    script = Script()
    for level in range(depth):
        script.enter(level, (A, B)[level % 2])
    for level in range(depth):
        script.leave(depth + level)
    report = report_of(box, script)
    assert report.columns("functions", "total") == {"0xa": 2 * depth - 1, "0xb": 2 * depth - 3}
    assert sum(report.columns("functions", "self").values()) == 2 * depth - 1
    assert ("The call tree holds" in report.caveats) == (depth > 1000)


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_match_a_plain_model(box, seed):
    chance = random.Random(seed)
    script, time = Script(), 0
    stacks = {thread: [] for thread in (1, 2, 3)}
    durations, own, total = {}, {}, {}
    for step in range(10 ** 9):
        thread = chance.choice(list(stacks))
        stack = stacks[thread]
        time += int(chance.lognormvariate(5, 2))
        if step < 6000 and (not stack or chance.random() < 0.47):
            address = chance.randrange(1, 9)
            script.enter(time, address, thread)
            stack.append([hex(address), time, 0])
        elif stack:
            script.leave(time, thread)
            name, begin, inside = stack.pop()
            durations.setdefault(name, []).append(time - begin)
            own[name] = own.get(name, 0) + time - begin - inside
            if all(frame[0] != name for frame in stack):
                total[name] = total.get(name, 0) + time - begin
            if stack:
                stack[-1][2] += time - begin
        elif not any(stacks.values()):
            break
    for name, row in report_of(box, script)["functions"].items():
        times = sorted(durations.pop(name))
        assert [row[key] for key in (*TIMES, "max")] == [
            len(times), own[name], total[name], times[-1]]
        for key, percent in ("median", 50), ("p99", 99):
            exact = times[math.ceil(len(times) * percent / 100) - 1]
            assert row[key] == pytest.approx(exact, rel=1 / 32)
    assert not durations


def test_loss_comes_first_and_pairs_nothing_across_it(box):
    # Lost: the exit of A and the entry of B.
    script = (Script().enter(0, MAIN).enter(10, A).at(15, "app:tick").lose(2)
              .leave(1000).enter(1010, B).leave(1020).at(1030, "app:tick").lose(0).leave(2000))
    report = report_of(box, script)
    assert report.data["lost_events"] == 2
    assert report.columns("functions", *TIMES, "max") == {
        "0x100": (1, 10, 15, None), "0xa": (1, 5, 5, None), "0xb": (1, 10, 10, 10)}
    assert box.sillage("report", "trace").stdout.startswith("LOST: 2 events")
    assert "LOST: 2 events" in box.sillage("export", "--format=folded", "trace").stderr


def test_a_trace_that_begins_and_ends_in_mid_call(box):
    report = report_of(box, Script().leave(5).enter(10, A).leave(20).leave(30).enter(40, B)
                       .enter(45, A).leave(50).at(900, "app:other", thread=2))
    assert report.columns("functions", *TIMES) == {"0xa": (2, 15, 15), "0xb": (1, 5, 10)}
    assert "no recorded end: 1." in report.caveats and "left out: 2." in report.caveats


def test_a_snapshot_pairs_nothing_until_every_cpu_has_begun(box):
    # The thread left A and entered B on the other CPU, whose buffer has overwritten that.
    trace = Script().enter(0, A).leave(500).enter(700, A).leave(710).write(box.path / "trace")
    other = Script(overwritten=3, begin=600).enter(600, B).leave(620).lose(0)
    (trace / "channel_1").write_bytes(other.packets)
    report = Report(box, trace)
    assert report.columns("functions", *TIMES) == {"0xa": (1, 10, 10), "0xb": (1, 20, 20)}
    assert "The first 2 events are only counted" in report.caveats


def test_a_range_of_time(box):
    report = report_of(box, nested(), "--begin=+15ns", "--end=+80ns")
    assert report.columns("functions", *TIMES, "max") == {
        "0x100": (1, 15, 65, None), "0xa": (1, 15, 45, None), "0xb": (2, 35, 35, 30)}
    assert "cut to --begin and --end: 2." in report.caveats and "open" not in report.data


def test_a_jump_out_of_recursion_returns_to_the_right_level(box):
    script = Script()
    for time, event, site in (0, "entry", 1), (10, "entry", 2), (20, "entry", 2), (50, "exit", 1):
        script.at(time, f"lttng_ust_cyg_profile:func_{event}", addr=A, call_site=site)
    report = report_of(box, script.at(900, "app:later"))
    assert report.columns("functions", *TIMES, "max") == {"0xa": (3, 50, 50, 50)}


def test_spans_need_not_nest(box):
    report = report_of(box, Script().begin(0, "app:a").begin(10, "app:b").begin(12, "app:a", 2)
                       .end(20, "app:a").end(22, "app:a", 2).end(50, "app:b"))
    assert report.columns("spans", *TIMES) == {"app:a": (2, 20, 30), "app:b": (1, 40, 40)}
    assert not report.caveats


def test_allocations_follow_their_blocks(box):
    script = Script()
    for time, (call, fields) in enumerate([
            ("malloc", dict(size=1, ptr=16)),
            ("calloc", dict(nmemb=5, size=2, ptr=32)),
            ("realloc", dict(in_ptr=16, size=100, ptr=48)),
            ("realloc", dict(in_ptr=48, size=1 << 60, ptr=0)),
            ("posix_memalign", dict(out_ptr=64, alignment=64, size=1000, result=0)),
            ("posix_memalign", dict(out_ptr=48, alignment=3, size=7, result=22)),
            ("free", dict(ptr=32)),
            ("free", dict(ptr=999))]):
        script.at(time, f"lttng_ust_libc:{call}", **fields)
    assert report_of(box, script).columns("allocations", "calls", "bytes", "unfreed") == {
        "(no ip context)": (5, 1111, 1100)}


def test_only_waits_for_another_thread_are_contention(box):
    script = Script()
    for time, thread, call, mutex in [
            (0, 1, "lock_req", 16), (5000, 1, "lock_acq", 16), (6000, 2, "lock_req", 16),
            (9000, 2, "lock_acq", 16), (9010, 1, "unlock", 16), (9020, 1, "lock_req", 16),
            (9900, 2, "unlock", 16), (11020, 1, "lock_acq", 16), (11030, 1, "unlock", 16),
            (12000, 2, "lock_req", 32), (19000, 2, "lock_acq", 32)]:
        script.at(time, f"lttng_ust_pthread:pthread_mutex_{call}", thread, mutex=mutex, status=0)
    assert report_of(box, script).columns("locks", "calls", "waits", "total", "max") == {
        "0x10": (3, 2, 5000, 3000)}


def switch(script, time, previous, state, following):
    names = {0: "swapper", 1: "app", 9: "stranger", 8: "stranger"}
    return script.at(time, "sched_switch", previous, prev_comm=names[previous], prev_tid=previous,
                     prev_state=state, next_comm=names[following], next_tid=following)


@pytest.fixture
def with_kernel(box):
    Script().begin(105, "app:load").end(900, "app:load").write(box.path / "trace/ust")
    kernel = switch(Script("kernel"), 100, 0, 0, 1)
    kernel.at(110, "syscall_entry_openat", filename="/missing")
    kernel.at(120, "syscall_exit_openat", ret=-2).at(130, "syscall_entry_read", fd=3)
    switch(kernel, 150, 1, 1, 9).at(500, "sched_waking", 8, tid=1).at(505, "sched_wakeup", 8, tid=1)
    switch(kernel, 530, 8, 0, 1).at(540, "syscall_exit_read", ret=7)
    switch(kernel, 600, 1, 0, 9)
    switch(kernel, 800, 9, 1, 1).at(950, "syscall_entry_exit_group")
    switch(kernel, 1000, 1, 32, 0).write(box.path / "trace/kernel")
    return box.path / "trace"


def test_system_calls_and_scheduling(box, with_kernel):
    report = Report(box, with_kernel)
    assert report.columns("syscalls", "calls", "errors", "total", "max") == {
        "openat": (1, 1, 10, 10), "read": (1, 0, 410, 410), "exit_group": (1, 0, 0, None)}
    assert report.columns("threads", "running", "blocked", "runnable", "switches") == {
        "app 1": (320, 350, 230, 3)}
    assert report.columns("wakeups", "count", "max") == {"app 1": (1, 30)}
    assert [(row["name"], row["reason"], row["total"]) for row in report.data["waits"]] == [
        ("app:load", "blocked in read", 350), ("app:load", "preempted", 200),
        ("app:load", "woken, waiting for a CPU", 30)]


def perfetto(box, trace):
    return json.loads(box.sillage("export", "--format=perfetto", trace).stdout)["traceEvents"]


def test_perfetto_shows_waits_inside_spans_and_runs_on_cpus(box, with_kernel):
    slices = {(item["cat"], item["name"], item["ts"], item["dur"]): item.get("args")
              for item in perfetto(box, with_kernel) if item["ph"] == "X"}
    assert slices["syscall", "openat", 0.01, 0.01] == {"filename": "/missing", "ret": -2}
    assert {("span", "app:load", 0.005, 0.795), ("wait", "blocked in read", 0.05, 0.35),
            ("cpu", "app 1", 0.43, 0.07)} < slices.keys()


def test_perfetto_keeps_fields_exact(box):
    text = 'a"\\\n\x1b\udcff'
    script = Script().begin(0, "app:work", order=7)
    for time in range(1, 3001):
        script.at(time, "app:note", text=text, large=-(1 << 62) - 1, small=-5)
    script.at(4000, "app:level", uri="sillage:counter", value=2.5).end(123_456_789_012, "app:work")
    *notes, counter, span = perfetto(box, script.write(box.path / "trace"))
    assert [note["args"] for note in notes] == 3000 * [
        {"text": text[:-1] + "\ufffd", "large": str(-(1 << 62) - 1), "small": -5}]
    assert (counter["ph"], counter["ts"], counter["args"]) == ("C", 4, {"value": 2.5})
    assert (span["name"], span["dur"], span["args"]) == ("app:work", 123456789.012, {"order": 7})


def test_folded_stacks(box):
    assert box.sillage("export", "--format=folded", nested().write(box.path / "a")).stdout == (
        "0x100 45\n0x100;0xa 20\n0x100;0xa;0xb 30\n0x100;0xb 5\n")
    spans = Script().begin(0, "a;b").end(4, "a;b").write(box.path / "b")
    assert box.sillage("export", "--format=folded", spans).stdout == "a:b 4\n"
    plain = Script().at(0, "app:tick").write(box.path / "c")
    assert "--functions" in box.sillage("export", "--format=folded", plain, status=1).stderr


def test_names_cannot_act_on_a_terminal(box):
    script = switch(Script("kernel"), 0, 0, 0, 1)
    script.at(5, "sched_switch", prev_comm="\x1b[2J\n", prev_tid=1, prev_state=1, next_comm="",
              next_tid=0)
    assert "\\x1b[2J\\x0a 1" in box.sillage("report", script.write(box.path / "trace")).stdout


def test_fields_of_other_types_are_not_taken_for_known_ones(box):
    report = report_of(box, Script().at(0, "lttng_ust_cyg_profile:func_entry", addr="text")
                       .at(1, "lttng_ust_statedump:bin_info", baddr="a", memsz=1.5, path=7)
                       .at(2, "lttng_ust_statedump:procname", procname=3))
    assert report.data["event_count"] == 3 and "functions" not in report.data


@pytest.mark.parametrize("arguments, message", [
    (["report", "--sort=speed"], "no table has a column `speed`"),
    (["report", "--top=0"], "--top takes a number"),
    (["report", "--json", "--tree"], "--tree"),
    (["report", "--html=/dev/full"], "no space left"),
])
def test_refusals(box, arguments, message):
    trace = nested().write(box.path / "trace")
    assert message in box.sillage(*arguments, trace, status=1).stderr.lower()


def test_a_mistyped_trace_leaves_the_old_page(box):
    (box.path / "page.html").write_text("old")
    box.sillage("report", "--html=page.html", ROOT / "tools", status=1)
    assert (box.path / "page.html").read_text() == "old"
