"""From a figure to what is behind it: the slowest spans, --by, --pair, and processes."""
import pytest
from harness.reporting import Report, Script


def rows(report, table, *keys):
    return [tuple(row[key] for key in keys) for row in report.data[table]]


def requests(box):
    """Request n takes 10 n ns, but the third takes 1,000. Those of an odd n are for /a."""
    script = Script()
    for n in range(1, 9):
        script.begin(2000 * n, "web:get", thread=n % 2 + 1, id=n, path="/a" if n % 2 else "/b")
        script.end(2000 * n + (1000 if n == 3 else 10 * n), "web:get", thread=n % 2 + 1, id=n,
                   status=500 if n == 3 else 200)
    return script.at(20000, "web:idle").write(box.path / "trace")


def test_the_slowest_spans_have_their_time_thread_and_fields(box):
    report = Report(box, requests(box))
    assert rows(report, "slowest", "duration", "begin", "thread", "fields") == [
        (1000, 6000, "thread 2", 'id=3 path="/a" status=500'),
        (80, 16000, "thread 1", 'id=8 path="/b" status=200'),
        (70, 14000, "thread 2", 'id=7 path="/a" status=200'),
        (60, 12000, "thread 1", 'id=6 path="/b" status=200'),
        (50, 10000, "thread 2", 'id=5 path="/a" status=200')]


def test_a_long_span_does_not_take_the_rows_of_the_others(box):
    script = Script()
    for n in range(10):
        script.begin(10000 * n, "a:long").end(10000 * n + 5000, "a:long")
        script.begin(10000 * n + 6000, "a:short").end(10000 * n + 6001 + n, "a:short")
    report = Report(box, "--top=4", script.write(box.path / "trace"))
    assert rows(report, "slowest", "name", "begin") == [
        ("a:long", 0), ("a:long", 10000), ("a:short", 96000), ("a:short", 86000)]


def test_the_time_of_a_slow_span_leads_to_its_events(box):
    trace = requests(box)
    line = next(line for line in box.sillage("report", trace).stdout.splitlines() if "id=3" in line)
    first = box.sillage("view", "--begin", line.split()[2], trace).stdout.splitlines()[0]
    assert "web:get_begin" in first and "id = 3" in first


def test_fields_are_escaped_for_a_terminal(box):
    script = Script().begin(1, "a:b", text="\033[2Jx").end(5, "a:b").write(box.path / "trace")
    for by in ([], ["--by=text"]):
        assert "\033" not in box.sillage("report", *by, script).stdout


@pytest.mark.parametrize("field, expected", [
    ("path", [("/a", 4, 1130, 1000), ("/b", 4, 200, 80)]),
    ("status", [("500", 1, 1000, 1000), ("200", 7, 330, 80)]),
    ("vtid", [("2", 4, 1130, 1000), ("1", 4, 200, 80)])])
def test_by_splits_spans_by_a_field_of_either_half_or_a_context(box, field, expected):
    report = Report(box, "--by", field, requests(box))
    assert rows(report, "spans", "by", "calls", "total", "max") == expected
    assert sum(row["count"] for row in report.data["events"]) == report.data["event_count"] == 17


def test_by_keeps_a_row_for_events_that_lack_the_field(box):
    assert sorted(rows(Report(box, "--by=path", requests(box)), "events", "name", "by", "count"),
                  key=str) == [("web:get_begin", "/a", 4), ("web:get_begin", "/b", 4),
                               ("web:get_end", None, 8), ("web:idle", None, 1)]


def test_by_splits_system_calls_and_functions(box):
    kernel = Script("kernel")
    for n, (fd, ret) in enumerate([(3, 5), (4, -11), (3, 1)]):
        kernel.at(100 * n, "syscall_entry_read", fd=fd)
        kernel.at(100 * n + fd, "syscall_exit_read", ret=ret)
    kernel.at(500, "syscall_entry_read", fd=3).write(box.path / "kernel")
    assert rows(Report(box, "--by=fd", "kernel"), "syscalls", "by", "calls", "total", "errors") == [
        ("3", 2, 6, 0), ("4", 1, 4, 1), (None, 1, 0, 0)]
    Script().enter(0, 16).enter(1, 16, 2).enter(2, 16).leave(5).leave(9).leave(21, 2).write(
        box.path / "calls")
    assert rows(Report(box, "--by=vtid", "calls"), "functions", "by", "calls", "self", "total") == [
        ("2", 1, 20, 20), ("1", 2, 9, 9)]


def stages(box):
    """Two jobs overlap, and each is done on another thread than the one that queued it."""
    script = Script()
    script.at(0, "q:job_queued", job=1).at(10, "q:job_queued", job=2)
    script.at(30, "q:job_started", 2, job=2).at(100, "q:job_started", 3, job=1)
    script.at(105, "q:finished", 3, job=1).at(230, "q:finished", 2, job=2)
    return script.write(box.path / "trace")


def test_pair_joins_two_events_by_a_field_and_an_event_may_be_in_two_pairs(box):
    report = Report(box, "--pair=q:job_queued,q:job_started,job",
                    "--pair", "q:job_started, q:finished, job", stages(box))
    assert rows(report, "slowest", "name", "duration", "fields") == [
        ("q:job_started..q:finished", 200, "job=2"), ("q:job", 100, "job=1"),
        ("q:job", 20, "job=2"), ("q:job_started..q:finished", 5, "job=1")]
    assert report.data["event_count"] == 6 and not report.caveats


def test_a_pair_is_selected_by_its_name_a_filter_or_a_time(box):
    trace, pair = stages(box), "--pair=q:job_queued,q:job_started,job"
    assert Report(box, pair, "--event=q:job", trace).columns("spans", "total") == {"q:job": 120}
    assert Report(box, pair, "--filter=job == 2", trace).columns("spans", "total") == {"q:job": 20}
    late = Report(box, pair, "--begin=0.000000050", trace)
    assert late.columns("spans", "total") == {"q:job": 50}


def test_a_pair_with_no_field_that_overlaps_is_said_to_be_ambiguous(box):
    report = Report(box, "--pair=q:job_queued,q:job_started", stages(box))
    assert report.columns("spans", "calls", "max") == {"q:job": (2, None)}
    assert "ambiguous" in report.caveats and "slowest" not in report.data


def test_an_event_paired_with_itself_gives_a_loops_period(box):
    script = Script().at(0, "a:tick").at(10, "a:tick").at(40, "a:tick").write(box.path / "trace")
    report = Report(box, "--pair=a:tick,a:tick", script)
    assert rows(report, "slowest", "duration") == [(30,), (10,)]


def test_the_half_of_a_span_stays_one_when_it_is_paired(box):
    script = Script().at(0, "a:sent").begin(7, "a:work").end(9, "a:work").write(box.path / "trace")
    assert Report(box, "--pair=a:sent,a:work_begin", script).columns("spans", "total") == {
        "a:sent..a:work_begin": 7, "a:work": 2}


@pytest.mark.parametrize("option, words", [
    ("--pair=q:finished", "BEGIN,END"),
    ("--pair=q:job_qeued,q:finished", "Did you mean `q:job_queued`?"),
    ("--pair=q:job_queued,q:finished,id", "Its fields: job."),
    ("--by=jbo", "Did you mean `job`?")])
def test_a_mistake_is_named(box, option, words):
    result = box.sillage("report", option, stages(box), status=1)
    assert words in result.stderr and not result.stdout


def test_processes_are_listed_with_their_threads_and_events(box):
    script = Script().at(5, "a:b").at(6, "a:b", 2).at(7, "a:b", 9, process=9).at(25, "a:b", 2)
    trace = script.write(box.path / "trace")
    assert rows(Report(box, trace), "processes", "name", "events", "threads", "begin",
                "duration") == [("process 1", 3, 2, 5, 20), ("process 9", 1, 1, 7, 0)]
    assert "Processes" in box.sillage("report", trace).stdout
