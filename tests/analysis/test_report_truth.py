"""Random programs log their own truth, and the report, the exports and the triggers agree."""
import json
import math
from collections import defaultdict

import pytest
from random_program import Program

from harness import ROOT, wait_until
from harness.reporting import SLACK, Report, exported_spans
from harness.sessions import commands, query

SEEDS = [*range(3), *(pytest.param(seed, marks=pytest.mark.manual) for seed in range(3, 100))]


def record(box, program, *options, **environment):
    output = box.sillage("record", "-o", "trace", "--force", *options, "--", program.path,
                         env=environment).stdout
    program.take_marks(output)
    return Report(box, "trace")


def build(box, seed):
    program = Program(seed)
    (source := box.path / "generated.c").write_text(program.source)
    program.path = box.compile(source, flags=[
        f"-O{seed % 2}", "-finstrument-functions", "-Wno-clobbered", "-Wno-infinite-recursion",
        f"-I{ROOT}/tests/programs/report"])
    return program


def by_name(steps):
    groups = defaultdict(list)
    for step in steps:
        groups[step.name].append(step)
    return groups


def check_percentiles(row, steps):
    for key, percent in ("median", 50), ("p99", 99), ("max", 100):
        rank = math.ceil(len(steps) * percent / 100) - 1
        least, most = (sorted(getattr(step, bound) for step in steps)[rank]
                       for bound in ("least", "most"))
        assert least * 0.98 - SLACK <= row[key] <= most * 1.02 + SLACK, (row, key)


def check_total(row, steps):
    assert (sum(step.least - SLACK for step in steps) <= row["total"]
            <= sum(step.most + SLACK for step in steps)), row


def check_exported_spans(box, program):
    """Each span that the export calls whole is right. Gives their steps' numbers."""
    whole = [span for span in exported_spans(box, "trace") if "sillage_remark" not in span["args"]]
    for span in whole:
        step = program.steps[span["args"]["step"]]
        assert (step.kind, step.name) == ("span", span["name"])
        assert span["args"].get("last", step.number) == step.number
        assert step.least - SLACK <= span["ns"] <= step.most + SLACK, (span, step)
    return sorted(span["args"]["step"] for span in whole)


def check_spans(box, program, report):
    spans = program.of_kind("span")
    abandoned = by_name(program.of_kind("abandoned"))
    assert report["spans"].keys() == by_name(spans).keys()
    for name, steps in by_name(spans).items():
        assert report["spans"][name]["calls"] == len(steps) + len(abandoned[name])
        check_percentiles(report["spans"][name], steps)
        if name not in ("gen:outer", "gen:inner", "gen:attempt"):
            check_total(report["spans"][name], steps)
    assert check_exported_spans(box, program) == [step.number for step in spans]


def check_calls(box, program, report):
    calls = program.of_kind("call")
    assert report.columns("functions", "calls") == {
        name: len(steps) for name, steps in by_name(calls).items()}
    for name, steps in by_name(calls).items():
        check_percentiles(report["functions"][name], steps)
        check_total(report["functions"][name], [
            step for step in steps if name not in step.path[:-1]])

    folded = box.sillage("export", "--format=folded", "trace").stdout.splitlines()
    self_times = {tuple(path.split(";")): int(time) for path, time in map(str.split, folded)}
    assert self_times.keys() == {step.path for step in calls}
    for path, time in self_times.items():
        assert time >= sum(step.least - SLACK for step in program.of_kind("work")
                           if step.path == path), path


def check_waits(program, report, is_whole=True):
    """The locks are the elements of one array, 64 bytes each."""
    rows = {int(row["name"].partition("+")[2] or "0", 16) // 64: row
            for row in report.data.get("locks", []) if row["name"].startswith("locks")}
    assert not is_whole or sorted(rows) == [step.number for step in program.of_kind("wait")]
    for number, row in rows.items():
        assert (row["kind"], row["waits"]) == (program.steps[number].name, 1)
        check_total(row, [program.steps[number]])
    assert not (is_whole and "stuck" in report.data) and "DEADLOCK" not in report.caveats


def check_allocations(program, report):
    for name, truth in program.allocations.items():
        assert [sum(row[key] for row in report.data["allocations"] if row["name"] == name)
                for key in ("calls", "bytes", "unfreed")] == truth, name


def check_parts(box, program, report):
    """What is left of a trace with gaps is right as far as it goes."""
    check_exported_spans(box, program)
    check_waits(program, report, is_whole=False)
    for table, kind in ("spans", "span"), ("functions", "call"):
        for row in report.data.get(table, []):
            steps = by_name(program.of_kind(kind))[row["name"]]
            assert row["max"] is None or any(
                step.least - SLACK <= row["max"] <= step.most + SLACK for step in steps), row


@pytest.mark.unsanitized  # AddressSanitizer does not follow fibers
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program(box, seed):
    program = build(box, seed)
    report = record(box, program, "--functions", "--locks", "--malloc")
    assert "ambiguous" not in report.caveats and "beginning" not in report.caveats
    check_spans(box, program, report)
    check_calls(box, program, report)
    check_waits(program, report)
    check_allocations(program, report)

    record(box, program, "--filter=step & 1")
    assert check_exported_spans(box, program) == [
        step.number for step in program.of_kind("span") if step.number & 1]
    assert "beginning" not in Report(box, "trace").caveats

    small = "--functions", "--locks", "--buffer-size=64k"
    check_parts(box, program, record(box, program, *small, "--flight-recorder", FLOOD="1"))
    check_parts(box, program, record(box, program, *small, "--discard", FLOOD="1", FREEZE="1"))

    limit = 500_000
    commands(box, f"add-trigger --name t --condition span-exceeds --duration {limit}ns "
             "--capture step --capture last --action notify")
    watch = box.start("sillage", "watch", "--json")
    wait_until(lambda: "Watching" in watch.stderr.readline())
    program.take_marks(box.run(program.path).stdout)
    trigger, = query(box, "list-triggers")["output"]["triggers"]
    assert trigger["dropped"] == 0
    fired = set()
    slow = {step.number for step in program.of_kind("span") if step.least > limit + SLACK}
    wait_until(lambda: query(box, "list-triggers")["output"]["triggers"][0]["firings"] >= len(slow))
    while len(fired) < trigger["firings"] or not slow <= fired:
        firing = json.loads(watch.stdout.readline())
        step = program.steps[firing["captures"]["step"]]
        assert step.number not in fired and firing["captures"]["last"] in (None, step.number)
        assert max(step.least - SLACK, limit) <= firing["duration_ns"] <= step.most + SLACK
        fired.add(step.number)
