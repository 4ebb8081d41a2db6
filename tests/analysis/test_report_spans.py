"""Each end is given to its own beginning, in real programs and in traces with chosen times."""
import math
import signal
import sys
import time

import pytest

from harness import ROOT, read_trace, wait_until
from harness.reporting import Report, Script, exported_spans
from harness.sessions import commands, query

FIGURES = ("calls", "total", "max")


def record(box, *arguments, **options):
    return box.sillage("record", "-o", "trace", "--force", *arguments, **options)


def report_of(box, script, *options):
    return Report(box, script.write(box.path / "trace"), *options)


def spans(box):
    return box.compile("report/spans.c")


def check_against_own_clock(box, *command):
    bounds = [list(map(int, line.split())) for line in record(box, *command).stdout.splitlines()]
    report = Report(box, "trace")
    row = report["spans"]["server:request"]
    assert row["calls"] == len(bounds) and not report.caveats
    least, most = map(sorted, zip(*bounds))
    for key, percent in ("median", 50), ("p99", 99), ("max", 100):
        rank = math.ceil(len(bounds) * percent / 100) - 1
        assert 0.97 * least[rank] <= row[key] <= 1.03 * most[rank], key
    assert 0.99 * sum(least) <= row["self"] == row["total"] <= 1.01 * sum(most)
    assert box.sillage("export", "--format=folded", "trace").stdout.count(";") == 0


def test_an_epoll_server(box):
    check_against_own_clock(box, box.compile("report/epoll_server.c"))
    assert {span["args"]["status"] for span in exported_spans(box, "trace")} == {200}


@pytest.mark.parametrize("compiler", [
    "g++", pytest.param("clang++", marks=pytest.mark.unsanitized)])
def test_coroutines_that_move_between_threads(box, compiler):
    check_against_own_clock(
        box, box.compile("report/coroutines.cpp", compiler=compiler, flags=["-std=c++20"]))


@pytest.mark.unsanitized
@pytest.mark.parametrize("roles", [(1, 2), (4, 5)])
def test_asyncio(box, roles):
    check_against_own_clock(box, sys.executable, ROOT / "tests/programs/report/requests.py", *roles)


@pytest.mark.unsanitized  # whose frames are not on the stack
def test_a_recursion_carries_no_identity_and_counts_once(box):
    record(box, spans(box), "recurse")
    assert not any("sillage_" in event.text for event in read_trace(box.path / "trace").events)
    row = Report(box, "trace")["spans"]["app:recurse"]
    assert row["calls"] == 4 and row["total"] == row["max"] == row["self"]


@pytest.mark.unsanitized
def test_a_span_that_a_jump_left_takes_no_time_and_no_spans_afterwards(box):
    record(box, spans(box), "jump", "jump", "jump", "recurse")
    totals = Report(box, "trace").columns("spans", "total")
    assert totals["app:failed"] <= totals["app:attempt"]
    folded = box.sillage("export", "--format=folded", "trace").stdout
    assert "app:attempt;app:failed " in folded and "app:failed;" not in folded


def test_a_filter_keeps_halves_with_nothing_in_common_whole(box):
    record(box, "--filter=depth == 1 || depth == 3", spans(box), "nest")
    assert [event.text.split("}, {")[-1].strip(" }") for event in read_trace(
        box.path / "trace").events] == ["depth = 3", "depth = 1", "result = 1", "result = 3"]


def test_a_filter_on_the_end_alone_keeps_that_event(box):
    record(box, "--filter=result == 2", spans(box), "nest")
    assert [event["result"] for event in read_trace(box.path / "trace").events] == [2]


@pytest.mark.unsanitized
def test_a_filter_keeps_a_call_whole(box):
    program = box.compile("report/calls.c", libraries=[],
                          flags=["-finstrument-functions", "-no-pie"])
    leaf = next(line.split()[0] for line in box.run("nm", program).stdout.splitlines()
                if line.endswith(" leaf"))
    record(box, "--functions", f"--filter=addr == 0x{leaf}", program, "threads")
    report = Report(box, "trace")
    assert report.columns("functions", "calls") == {"leaf": 300} and not report.caveats


def test_the_wait_for_a_stopped_recorder_is_stated_and_left_out(box):
    elapsed = int(record(box, "--buffer-size=64k", spans(box), "wait").stdout)
    report = Report(box, "trace")
    assert "waited for room in the tracer's buffers" in report.caveats
    assert report["spans"]["app:request"]["max"] < elapsed - 250e6


def test_ambiguous_ends_leave_their_figures_out(box):
    report = report_of(box, Script().begin(0, "a:r", path="/").begin(90, "a:r", path="/b")
                       .end(100, "a:r").end(190, "a:r").begin(200, "a:s").end(205, "a:s"))
    assert report.columns("spans", *FIGURES) == {"a:r": (2, 190, None), "a:s": (1, 5, 5)}
    assert "a:r is ambiguous: 2 of its spans" in report.caveats
    assert ["ambiguous" in span["args"].get("sillage_remark", "")
            for span in exported_spans(box, "trace")] == [True, True, False]


def test_halves_pair_by_the_fields_that_they_share(box):
    script = (Script().begin(0, "a:r", user="ann", size=1).begin(10, "a:r", user="bob", size=2)
              .end(30, "a:r", user="ann", size=9).end(70, "a:r", 2, user="bob", size=8)
              .begin(80, "a:io", size=4096).end(85, "a:io", size=12)
              .begin(100, "a:moved").end(182, "a:moved", 2))
    report = report_of(box, script)
    assert report.columns("spans", *FIGURES) == {
        "a:r": (2, 90, 60), "a:io": (1, 5, 5), "a:moved": (1, 82, 82)}
    assert not report.caveats
    assert exported_spans(box, "trace")[0]["args"] == {"user": "ann", "size": 1, "size_end": 9}


@pytest.mark.parametrize("field", ["id", "fd"])
def test_an_end_whose_beginning_was_overwritten_takes_no_other(box, field):
    script = Script(overwritten=3)
    for number in range(1, 30):
        script.begin(100 * number, "a:r", **{field: number})
        script.end(100 * number + 10, "a:r", **{field: number - 1})
    row = report_of(box, script)["spans"]["a:r"]
    assert row["median"] == row["max"] == 110


def test_many_open_spans_cost_no_more_each(box):
    script, count = Script(), 100_000
    for number in range(count):
        script.begin(number, "a:r", method="GET", fd=number)
    for number in range(count):
        script.end(count + number, "a:r", method="GET", fd=number)
    assert report_of(box, script).columns("spans", *FIGURES) == {"a:r": (count, count ** 2, count)}


def test_a_range_inside_a_long_span(box):
    script = Script().begin(0, "a:long").end(1000, "a:long")
    report = report_of(box, script, "--begin=+200ns", "--end=+500ns")
    assert report.columns("spans", *FIGURES) == {"a:long": (1, 300, None)}
    assert report.data["duration"] == 300


def on_host(script, host, run="run"):
    script.metadata = script.metadata.replace(
        "env {", f'env {{ hostname = "{host}"; trace_name = "{run}";')
    return script


def test_equal_ids_on_two_hosts(box):
    on_host(Script(), "a").begin(0, "a:r").end(100, "a:r").write(box.path / "a")
    on_host(Script(), "b").begin(50, "a:r").end(160, "a:r").write(box.path / "b")
    report = Report(box, "a", "b")
    assert report.columns("spans", *FIGURES) == {"a:r": (2, 210, 110)} and not report.caveats


def test_two_runs_have_no_gap_and_no_common_thread(box):
    on_host(Script(), "a", "one").begin(0, "a:r").at(100, "a:tick").write(box.path / "one")
    on_host(Script(), "a", "two").begin(5000, "a:s").end(5100, "a:s").write(box.path / "two")
    report = Report(box, "one", "two")
    assert report.data["duration"] == 200 and report["events"]["a:tick"]["rate"] == 5_000_000
    assert report.columns("spans", "total") == {"a:r": 100, "a:s": 100}
    assert [(row["name"], row["duration"]) for row in report.data["open"]] == [("a:r", 100)]


@pytest.mark.unsanitized
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_calls_end_when_they_are_left(box, compiler):
    program = box.compile("report/leaves.cpp", libraries=[], compiler=compiler,
                          flags=["-finstrument-functions"])
    for way in "longjmp", "signal", "throw", "exit", "pthread_exit", "_exit", "exec":
        most = record(box, "--functions", program, way).stdout or "inf"
        report = Report(box, "trace")
        calls = report["functions"]
        assert 10e6 <= calls["leave"]["max"] <= calls["middle"]["max"] <= float(most) + 2e4, way
        assert not report.caveats and "open" not in report.data, way
        if "exit" not in way and way != "exec":
            assert calls["catcher"]["self"] >= 30e6, way
            assert "\nmain;catcher;recover " in box.sillage("export", "--format=folded").stdout

    record(box, "--functions", program, "fibers")
    report = Report(box, "trace")
    assert report.columns("functions", "calls") == {
        "main": 1, "resume": 8, "task": 2, "yield": 6, "recover": 6}
    assert report["functions"]["task"]["self"] >= 30e6 and not report.caveats

    record(box, "--functions", program, "abort", status=-signal.SIGABRT)
    assert [row["name"] for row in Report(box, "trace").data["open"]] == [
        "main", "catcher", "middle", "leave"]


def test_a_save_has_its_cause_whole_however_busy_the_buffers_were(box):
    record(box, "--buffer-size=64k", "--save-on-slow=app:request=150ms", spans(box), "slow")
    row = Report(box, "trace/saves/1")["spans"]["app:request"]
    assert row["calls"] == 1 and row["max"] >= 200e6
    assert "app:request" in [span["name"] for span in exported_spans(box, "trace/saves/1")]


def test_another_threads_loss_does_not_keep_a_slow_span_from_firing(box):
    words = record(box, "--save-on-slow=900ms", spans(box), "outlast").stderr
    assert "came too fast" in words and "app:request took" in words


def test_a_save_on_a_hang_lists_what_was_open(box):
    recorder = box.start("sillage", "record", "-o", "trace", "--buffer-size=64k",
                         "--save-on-hang=app:request=400ms", spans(box), "hang")
    wait_until((box.path / "trace/saves/1").exists)
    recorder.communicate()
    open_spans = {row["name"]: row for row in Report(box, "trace/saves/1").data["open"]}
    assert open_spans["app:request"]["duration"] >= 400e6


@pytest.mark.parametrize("options", [[], ["--flight-recorder"], ["--save-on-crash"]])
def test_what_was_open_at_a_crash_is_listed_until_then(box, options):
    record(box, *options, spans(box), "crash", status=-signal.SIGABRT)
    row, = Report(box, "trace").data["open"]
    assert row["name"] == "app:doomed" and row["duration"] >= 50e6


def test_a_daemons_snapshots_have_their_cause_and_their_time(box):
    commands(box, "create s --snapshot -o trace", "enable-channel -u --subbuf-size=16k c",
             "enable-event -u -c c app:*", "add-context -u -t vpid -t vtid -t pid_ns", "start",
             "add-trigger --name t --condition span-exceeds --name app:request --duration 150ms "
             "--action snapshot-session s --name slow")
    box.run(spans(box), "slow")
    wait_until(lambda: query(box, "list-triggers")["output"]["triggers"][0]["firings"])
    commands(box, "remove-trigger t", "clear")
    row = Report(box, *box.path.glob("trace/slow-*"))["spans"]["app:request"]
    assert row["calls"] == 1 and row["max"] >= 200e6

    program = box.start(spans(box), "open", "pause")
    program.stdout.readline()
    start = time.monotonic_ns()
    commands(box, "list")
    least = time.monotonic_ns() - start
    commands(box, "snapshot record --name now")
    assert Report(box, *box.path.glob("trace/now-*")).data["open"][-1]["duration"] >= least


def test_a_slow_spans_time_needs_its_unit(box):
    assert "Write 100ms" in record(box, "--save-on-slow=100", "true", status=None).stderr
    assert not (box.path / "trace").exists()


@pytest.mark.unsanitized
def test_a_session_with_the_other_library_follows_jumps_and_fibers_too(box):
    program = box.compile("report/leaves.cpp", libraries=[], flags=["-finstrument-functions"])
    commands(box, "create s -o trace", "enable-event -u -a", "add-context -u -t vpid -t vtid",
             "start")
    for way in "longjmp", "fibers":
        box.run(program, way, env={"LD_PRELOAD": "liblttng-ust-cyg-profile.so"})
    commands(box, "destroy")
    report = Report(box, "trace")
    assert report["functions"]["catcher"]["self"] >= 30e6 <= report["functions"]["task"]["self"]
    assert not report.caveats


def test_equal_ids_in_two_pid_namespaces(box):
    inner = f"unshare --pid --fork {spans(box)} open pause close"
    recorder = box.start("sillage", "record", "-o", "trace", "sh", "-c",
                         f"exec 3<&0; {inner} <&3 & {inner}; wait",
                         env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert recorder.stdout.readline() == recorder.stdout.readline() == "paused\n"
    recorder.communicate()
    report = Report(box, "trace")
    assert {event["vtid"] for event in read_trace(box.path / "trace").events} == {1}
    assert report["spans"]["app:request"]["calls"] == 2 and not report.caveats


def test_a_process_id_that_is_used_again(box):
    again = "echo 499 > /proc/sys/kernel/ns_last_pid"
    record(box, "unshare", "--pid", "--fork", "sh", "-c",
           f"{again}; {spans(box)} open; sleep 0.3; {again}; {spans(box)} recurse; true",
           env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert {event["vpid"] for event in read_trace(box.path / "trace").events} == {500}
    assert Report(box, "trace")["spans"]["app:request"]["total"] < 300e6
    assert "app:request;" not in box.sillage("export", "--format=folded", "trace").stdout
