"""The heap over time, and the whole paths of allocations and of waits."""
import shutil

import pytest

from harness import read_trace
from harness.reporting import Report, Script
from harness.sessions import commands
from harness.stacks import by_phase, check_holders, check_lock_paths, functions, stacks_in

pytestmark = pytest.mark.unsanitized


def record(box, *options, arguments=()):
    box.sillage("record", *options, "-o", "trace", "--",
                box.compile("stacks/holders.c", libraries=[]), *arguments)


@pytest.mark.parametrize("options", [[], ["--flight-recorder"], ["--context=callstack-user"]])
def test_the_peak_the_leak_and_the_most_bytes_each_have_their_path(box, options):
    record(box, "--malloc", *options)
    check_holders(box, "trace")


def test_a_release_has_a_stack_only_if_that_is_asked_for(box):
    record(box, "--malloc")
    assert not stacks_in(box, "trace", "--event=lttng_ust_libc:free")
    assert len(read_trace(box.path / "trace").named("lttng_ust_libc:free")) == 71
    record(box, "--malloc", "--force", "--context=callstack-user")
    assert [functions(frames)[-1] for _, frames in
            stacks_in(box, "trace", "--event=lttng_ust_libc:free")] == ["main"] * 71


def test_a_child_and_its_next_program_have_heaps_of_their_own(box):
    record(box, "--malloc", arguments=["fork"])
    report = Report(box, "trace")
    assert sorted((row["peak"], row["unfreed"]) for row in report.data["heap"]) == [
        (500000, 500000), (830000, 5000), (830000, 5000)]
    assert by_phase(report.data["leaks"], "unfreed") == {"in_early": (500000,), "in_leak": (10000,)}
    assert sum(row["bytes"] for row in report.data["peak"]) == 830000


def test_a_session_needs_neither_ip_nor_a_state_dump(box):
    commands(box, "create s -o trace", "enable-event -u lttng_ust_libc:*",
             "add-context -u -t vpid -t callstack-acquire -t vtid", "start")
    box.run(box.compile("stacks/holders.c", libraries=[]),
            env={"LD_PRELOAD": "liblttng-ust-libc-wrapper.so.1"})
    commands(box, "destroy")
    check_holders(box, "trace")


def test_a_copy_without_the_list_says_so_and_keeps_its_totals(box):
    record(box, "--malloc")
    shutil.copytree(box.path / "trace", box.path / "copy", ignore=shutil.ignore_patterns(".stacks"))
    report = Report(box, "copy")
    assert "hidden files" in report.caveats
    assert report.columns("peak", "bytes") == {"in_wrapper": 830000}


def test_the_terminal_shows_a_path_under_its_row(box):
    record(box, "--malloc")
    lines = box.sillage("report", "trace").stdout.split("Never freed\n")[1].splitlines()
    assert lines[1].split()[:4] == ["4.9", "KiB", "5", "in_wrapper"]
    assert functions(lines[2].removeprefix("      Called from: ")) == ["in_leak", "main"]


def test_the_heap_over_time(box):
    script = Script()
    for time, call, fields in [
            (0, "malloc", dict(size=100, ptr=16)), (32, "malloc", dict(size=700, ptr=32)),
            (63, "free", dict(ptr=32)), (96, "realloc", dict(in_ptr=16, size=400, ptr=48)),
            (127, "free", dict(ptr=48))]:
        script.at(1024 + 8 * time, f"lttng_ust_libc:{call}", **fields)
    trace = script.write(box.path / "trace")
    report = Report(box, trace)
    [heap] = report.data["heap"]
    assert (heap["peak"], heap["time"], heap["unfreed"]) == (800, 1024 + 8 * 32, 0)
    assert heap["chart"] == "▂" * 8 + "█" * 8 + "▂" * 8 + "▅" * 8
    assert [(row["time"], row["bytes"]) for row in report.data["heap_steps"]] == [
        (1024 + 8 * step, 800 if 32 <= step < 64 else 400 if step >= 96 else 100)
        for step in range(128)]
    later = Report(box, trace, "--begin=+600ns")
    assert later.columns("peak", "bytes") == {"(no ip context)": 400}
    assert "allocated before" in later.caveats


def test_a_wait_and_its_holder_have_their_paths(box):
    record(box, "--locks", arguments=["locks"])
    check_lock_paths(box, "trace")


def test_paths_lead_through_patched_functions(box):
    record(box, "--malloc", "--functions")
    check_holders(box, "trace")
