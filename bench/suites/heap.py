"""Allocations with whole stacks, beside heaptrack."""
import re
import shutil
from typing import Iterator, Sequence

from harness import ROOT, Sandbox
from harness.reporting import Report
from harness.sandbox import Word
from measure import Row, in_turn, seconds

ALLOCATIONS = 2_000_000
SCRIPT = "import json\nfor _ in range(12): json.loads(json.dumps([{'n': n} for n in range(20000)]))"
# So that each of its objects is a block, and every run makes the same ones.
PYTHON = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}


def record(box: Sandbox, command: Sequence[Word]) -> float:
    shutil.rmtree(box.path / "trace", ignore_errors=True)
    return seconds(lambda: box.sillage("record", "--malloc", "-o", "trace", *command, env=PYTHON))


def record_with_heaptrack(box: Sandbox, command: Sequence[Word]) -> float:
    return seconds(lambda: box.run("heaptrack", "-o", "heaptrack", *command, peer=True, env=PYTHON))


def heaptrack_totals(box: Sandbox) -> tuple[int, int, int]:
    """The calls, the peak and the leaked bytes, but for the reserve of its own C++ runtime."""
    [data] = box.path.glob("heaptrack.*")
    totals = []
    for cost in "allocations", "peak", "leaked":
        box.run("heaptrack_print", "-f", data, "-F", "folded", "--flamegraph-cost-type", cost,
                "--disable-builtin-suppressions", peer=True)
        lines = (box.path / "folded").read_text(errors="replace").splitlines()
        totals.append(sum(int(line.rpartition(" ")[2]) for line in lines
                          if not re.search(r"_dl_init\b|call_init", line)))
    return totals[0], totals[1], totals[2]


def own_totals(box: Sandbox) -> tuple[int, int, int]:
    report = Report(box, "trace")
    assert not report.data["lost_events"]
    assert any("_start" in (row["stack"] or "") for row in report.data["leaks"])
    [heap] = report.data["heap"]
    return sum(row["calls"] for row in report.data["allocations"]), heap["peak"], heap["unfreed"]


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        program = box.compile(ROOT / "bench/programs/allocations.c", libraries=[], peer=True)

        ours, peer = in_turn(lambda: record(box, [program, ALLOCATIONS]),
                             lambda: record_with_heaptrack(box, [program, ALLOCATIONS]), rounds=5)
        assert own_totals(box) == heaptrack_totals(box), (own_totals(box), heaptrack_totals(box))
        yield Row("record --malloc, 2 million stacks of 15", "s", ours, "heaptrack", peer, 2)

        python = ["/usr/bin/python3", "-c", SCRIPT]
        ours, peer = in_turn(lambda: record(box, python),
                             lambda: record_with_heaptrack(box, python), rounds=5)
        # The two give it different variables, and heaptrack has libc free its own blocks at exit.
        for own, other in zip(own_totals(box)[:2], heaptrack_totals(box)):
            assert abs(own - other) < other / 1000, (own, other)
        yield Row("record --malloc, python3", "s", ours, "heaptrack", peer, 2)
