"""Allocations, against what the programs counted themselves."""
import json
import shutil
from collections import Counter

import pytest

from harness.reporting import Report, Script

FLAGS = ["-std=c++17", "-fsized-deallocation"]


def record(box, *command, options=("--malloc",), **run):
    result = box.sillage("record", *options, "-o", "trace", "--", *command, **run)
    return Report(box, "trace"), [json.loads(line) for line in result.stdout.splitlines()]


def by_function(report, column):
    totals = Counter()
    for row in report.data["allocations"]:
        totals[row["name"]] += row[column]
    return totals


def check_every_way(report, truth):
    assert len(truth) >= 20
    for name, line, size, unfreed in truth:
        assert by_function(report, "unfreed")[name] == unfreed, name
        sources = {row["source"] for row in report.data["allocations"] if row["name"] == name}
        assert all(source.startswith("allocations.cpp:") for source in sources), name
        if line:
            assert sources == {f"allocations.cpp:{line}"}
            assert (by_function(report, "calls")[name], by_function(report, "bytes")[name]) == (
                3, size), name
    assert not report.caveats


@pytest.mark.parametrize("compiler, flags, allocator", [
    ("g++", ["-O0"], ""), ("g++", [], ""), ("g++", ["-O0", "-static-libstdc++"], ""),
    ("clang++", ["-O0", "-stdlib=libc++"], ""), ("g++", [], "libjemalloc.so.2"),
    ("g++", [], "libtcmalloc_minimal.so.4")])
@pytest.mark.unsanitized
def test_every_way_to_allocate(box, compiler, flags, allocator):
    program = box.compile("resources/allocations.cpp", flags=[*FLAGS, *flags], compiler=compiler,
                          libraries=[])
    without_pvalloc = ["jemalloc"] if "jemalloc" in allocator else []
    report, truth = record(box, program, *without_pvalloc, env={"LD_PRELOAD": allocator})
    if "-static-libstdc++" in flags:
        # The program's own operator new is out of sight, and rounds these sizes up.
        truth = [[name, line, 3 * 1024, 1024] if name.startswith("by_aligned") else
                 [name, line, *sizes] for name, line, *sizes in truth]
    check_every_way(report, truth)
    assert not [row for row in report.data["allocations"] if "libstdc++" in row["source"]]


@pytest.mark.unsanitized
def test_a_cplusplus_plugin_of_a_c_program(box):
    shutil.copy(box.compile("resources/allocations.cpp", flags=[*FLAGS, "-shared", "-fPIC"],
                            libraries=[]), box.path / "plugin.so")
    check_every_way(*record(box, box.compile("resources/host.c", libraries=[]), box.path, "keep"))


@pytest.mark.unsanitized
def test_a_filter_at_recording_makes_no_block_seem_leaked(box):
    program = box.compile("resources/allocations.cpp", flags=FLAGS, libraries=[])
    report, _ = record(box, program, options=["--malloc", "--filter=size == 1009"])
    assert by_function(report, "calls")["by_malloc"] == 3
    assert by_function(report, "unfreed")["by_malloc"] == 1009
    assert not by_function(report, "calls")["by_new"]


@pytest.mark.unsanitized
def test_a_program_with_its_own_malloc_is_told_so(box):
    report, _ = record(box, box.compile("own_libc/traced.c", flags=["-fno-builtin"]))
    assert "defines malloc() itself" in report.caveats


def test_a_late_realloc_leaves_another_threads_new_block_alone(box):
    script = Script()
    for time, (thread, call, fields) in enumerate([
            (1, "malloc", dict(size=1, ptr=16)), (2, "malloc", dict(size=20, ptr=16)),
            (1, "realloc", dict(in_ptr=16, size=300, ptr=32)),
            # The free of this block is missing, and its successor's owner reallocates that.
            (1, "malloc", dict(size=4000, ptr=48)), (1, "malloc", dict(size=50000, ptr=48)),
            (1, "realloc", dict(in_ptr=48, size=600000, ptr=64))], 1):
        script.at(time, f"lttng_ust_libc:{call}", thread, **fields)
    trace = script.write(box.path / "trace")
    assert Report(box, trace).columns("allocations", "unfreed") == {"(no ip context)": 600320}
    assert Report(box, trace, "--filter=size < 100").columns("allocations", "bytes", "unfreed") == {
        "(no ip context)": (21, 20)}


@pytest.mark.parametrize("seed", [
    *range(3), *(pytest.param(seed, marks=pytest.mark.manual) for seed in range(3, 100))])
@pytest.mark.unsanitized
def test_random_threads_agree_with_their_own_count(box, seed):
    report, truth = record(box, box.compile("resources/random.c", libraries=[]), seed,
                           options=["--malloc", "--locks"], env={"MALLOC_ARENA_MAX": "1"})
    for name, *counts in truth[:4]:
        assert [by_function(report, key)[name] for key in ("calls", "bytes", "unfreed")] == counts
    locks = report["locks"]
    assert locks and set(locks) <= {name for name, *_ in truth[4:]}
    for name, taken, most in truth[4:]:
        assert name not in locks or (locks[name]["calls"] == taken and locks[name]["total"] <= most)
    assert "stuck" not in report.data and not report.caveats
