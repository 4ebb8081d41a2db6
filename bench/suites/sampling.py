"""`record --sample` beside `perf record --call-graph dwarf`, both at 1 kHz."""
import json
import re
import shutil
from collections import defaultdict
from statistics import median
from typing import Iterator

from harness import Sandbox
from harness.reporting import Report
from measure import Row, in_turn

PERF = ["perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", "1000",
        "--call-graph", "dwarf", "-o", "perf.data"]
ROUNDS = 15
# Debian's stripped interpreter, with deep stacks. It prints the least time of many equal pieces,
# each long enough for twenty samples, so that a busy machine changes nothing.
WORK = """
import json, time
def nest(depth):
    return {"items": [nest(depth - 1) for _ in range(3)]} if depth else "leaf"
def piece():
    start = time.perf_counter()
    json.loads(json.dumps(nest(9)))
    return time.perf_counter() - start
print(sum(sorted(piece() for _ in range(50))[:10]) * 100)
"""


def worst_error(box: Sandbox) -> float:
    """In points, of the shares of three functions that the program timed by itself."""
    program = box.compile("sample/shares.c", libraries=[])
    truth = json.loads(box.sillage("record", "--sample", "-o", "shares", "--", program, 100).stdout)
    samples = Report(box, "shares")["samples"]
    whole = sum(row["self"] for row in samples.values())
    return float(max(100 * abs(samples[name]["total"] / whole - time / sum(truth.values()))
                     for name, time in truth.items()))


def switch_rows(box: Sandbox) -> list[Row]:
    """The worst case: two processes that only wake each other. perf notes switches if asked to."""
    def under(*tracer: str) -> float:
        result = box.run(*tracer, "--", "taskset", "-c", "0", "perf", "bench", "sched", "pipe",
                         "-l", "30000")
        assert " lost" not in result.stderr.replace("none lost", ""), result.stderr
        return float(re.findall(r"([\d.]+) usecs/op", result.stdout)[0]) / 2

    ours, with_switches, without = in_turn(
        lambda: under("sillage", "record", "--sample", "--force", "-o", "switches"),
        lambda: under(*PERF, "--switch-events"), lambda: under(*PERF), rounds=5)
    title = "A sampled thread's switch, through a pipe"
    return [Row(title, "us", ours, "perf, noted", with_switches, None),
            Row(title, "us", ours, "perf, not", without, None)]


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        command = ["/usr/bin/python3", "-c", WORK]
        figures: dict[str, list[float]] = defaultdict(list)

        def sillage() -> float:
            result = box.sillage("record", "--sample", "-o", "trace", "--", *command)
            report = Report(box, "trace")
            count = sum(row["self"] for row in report.data["samples"]) / 1e6
            assert count > 100 and not report.data["lost_events"], result.stderr
            files = [path for path in box.path.glob("trace/**/*") if path.is_file()]
            size = sum(path.stat().st_size for path in files)
            figures["our bytes"].append(size / count)
            shutil.rmtree(box.path / "trace")
            return float(result.stdout)

        def perf() -> float:
            result = box.run(*PERF, "--", *command, peer=True)
            count = int(re.findall(r"(\d+) samples", result.stderr)[0])
            figures["perf's bytes"].append((box.path / "perf.data").stat().st_size / count)
            (box.path / "perf.data").unlink()
            return float(result.stdout)

        ours, perfs, untraced = in_turn(
            sillage, perf, lambda: float(box.run(*command).stdout), rounds=ROUNDS)
        error, switches = worst_error(box), switch_rows(box)
    title = "A piece of python3's work, sampled with stacks"
    yield Row(title, "ms", ours, "perf record", perfs, 1)
    yield Row(title, "ms", ours, "untraced", untraced, None)
    yield Row("A sample on disk, with stacks and symbols", "bytes", median(figures["our bytes"]),
              "perf record", median(figures["perf's bytes"]), 20)
    yield Row("Worst error of a function's share", "point", max(error, 0.01), "3 points", 3, 1)
    yield from switches
