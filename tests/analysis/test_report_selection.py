"""--event and --filter in every reader, and the names that they take."""
import csv
import json
import re

import pytest

from harness.reporting import Report, Script
from harness.sessions import commands


@pytest.fixture
def trace(box):
    program = box.compile("resources/requests.c", flags=["-finstrument-functions"],
                          compiler="clang")
    box.sillage("record", "--functions", "-o", "trace", "--", program)
    return box.path / "trace"


def exported(box, *options):
    lines = box.sillage("export", "--format=jsonl", *options).stdout.splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.unsanitized
@pytest.mark.parametrize("options, span, kept", [
    (["--event=app:request"], "app:request", 5),
    (["--event=*:work", "--filter=size >= 30"], "app:work", 2),
    (['--filter=path == "/odd"'], "app:request", 2),
    (["--filter=status == 500"], "app:request", 2),
    (['--filter=path == "/odd" && status == 500'], "app:request", 1),
])
def test_every_reader_keeps_a_span_whole(box, trace, options, span, kept):
    halves = sorted([f"{span}_begin", f"{span}_end"] * kept)
    assert sorted(event["event"] for event in exported(box, *options)) == halves
    table = box.sillage("export", "--format=csv", *options).stdout.splitlines()
    assert sorted(row["event"] for row in csv.DictReader(table)) == halves
    assert len(box.sillage("view", *options).stdout.splitlines()) == 2 * kept

    report = Report(box, *options)
    assert report.columns("spans", "calls") == {span: kept} and not report.caveats
    assert report.data["event_count"] == 2 * kept and "functions" not in report.data
    items = json.loads(box.sillage("export", "--format=perfetto", *options).stdout)["traceEvents"]
    assert [item["name"] for item in items if item["ph"] in "Xbi"] == [span] * kept
    folded = box.sillage("export", "--format=folded", *options).stdout
    assert [line.split()[0] for line in folded.splitlines()] == [span]


@pytest.mark.unsanitized
def test_a_function_is_chosen_by_name_or_address_with_its_exit(box, trace):
    calls = exported(box, "--event=outer")
    assert [event["event"].split(":")[1] for event in calls] == ["func_entry", "func_exit"] * 5
    assert exported(box, f"--filter=addr == {calls[0]['fields']['addr']}") == calls
    assert Report(box, "--event=inn*").columns("functions", "calls") == {"inner": 10}
    for command in "view", "report":
        assert "named `innr`" in box.sillage(command, "--event=inner,innr").stderr
        assert not box.sillage(command, "--event=inner").stderr
    assert "Did you mean `app:request`?" in box.sillage("report", "--event=app:requst").stderr
    assert not exported(box, "--event=app:step")


def test_a_system_call_is_kept_whole(box):
    script = Script("kernel")
    for time, (call, result) in enumerate([("read", 5), ("sched_yield", 0), ("read", -11)]):
        script.at(10 * time, f"syscall_entry_{call}", fd=time)
        script.at(10 * time + time + 1, f"syscall_exit_{call}", ret=result)
    trace = script.at(40, "sched_process_exit").write(box.path / "trace")
    assert [event["fields"] for event in exported(box, trace, "--filter=ret < 0")] == [
        {"fd": 2}, {"ret": -11}]
    assert Report(box, trace, "--filter=fd == 0").columns("syscalls", "total") == {"read": 1}
    assert Report(box, trace, "--event=read").columns("syscalls", "total") == {"read": 4}
    assert [event["event"] for event in exported(box, trace, "--event=sched_*")] == [
        "sched_process_exit"]


@pytest.mark.parametrize("events_before", [0, 1])
def test_a_loss_is_placed_at_its_time(box, events_before):
    epoch = 1_700_000_000 * 10 ** 9
    script = Script(begin=epoch)
    if events_before:
        script.at(epoch + 1000, "app:tick").lose(7)
    else:
        script.lost = 7
    script.at(epoch + 1000, "app:tick").at(epoch + 6000, "app:tick").lose(0)
    trace = script.at(epoch + 9000, "app:tick").write(box.path / "trace")
    items = json.loads(box.sillage("export", "--format=perfetto", trace).stdout)["traceEvents"]
    assert [item["ts"] for item in items if "lost" in item["name"]] == [5]


def test_a_report_names_the_trace_that_it_chose(box):
    box.sillage("record", "-o", "earlier", "--", box.compile("resources/requests.c"))
    box.sillage("record", "-o", "later", "--", "./missing", status=127)
    assert f"\nTrace: {box.path}/earlier\n" in box.sillage("report").stdout
    assert Report(box).data["trace"] == f"{box.path}/earlier"


def test_streams_are_listed_once_however_many_there_are(box):
    trace = Script().at(0, "app:tick").write(box.path / "trace")
    for number in range(1, 200):
        (trace / f"channel_{number}").write_bytes(
            Script(begin=number).at(number, "app:tick").lose(0).packets)
    box.run("strace", "-o", "calls", "-e", "trace=getdents64", "sillage", "report", trace,
            env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert len((box.path / "calls").read_text().splitlines()) < 50


def recorded(box, *options):
    result = box.sillage("record", "-q", "--force", "-o", "trace", *options, "--",
                         box.compile("resources/requests.c"))
    return Report(box, "trace").columns("events", "count"), result.stderr


def test_a_rule_takes_a_spans_name(box):
    work = {"app:work_begin": 5, "app:work_end": 5}
    assert recorded(box, "-e", "app:work") == (work, "")
    assert recorded(box, "-x", "*:request") == ({**work, "app:step_begin": 10}, "")

    events, warnings = recorded(box, "-e", "app:work,app:step", "-x", "app:reqest")
    assert events == work and warnings.count("Warning") == 2
    assert 'the rule "app:step"' in warnings
    assert re.search(r'the exclusion "app:reqest".*"app:request"\?', warnings, re.S)

    commands(box, "create s --output=session", "enable-event -u app:work", "start")
    box.run(box.compile("resources/requests.c"))
    assert "Warning" not in box.sillage("destroy").stderr
    assert Report(box, "session").columns("events", "count") == work
