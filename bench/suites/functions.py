"""Function tracing and its report, beside uftrace."""
import shutil
from pathlib import Path
from typing import Iterator

from harness import ROOT, Sandbox
from harness.reporting import Report, uftrace_calls
from measure import Row, in_turn, seconds

CALLS = 5_000_000


def record(box: Sandbox, program: Path, calls: int) -> float:
    shutil.rmtree(box.path / "trace", ignore_errors=True)
    took = seconds(lambda: box.sillage("record", "--functions", "-o", "trace", program, calls))
    report = Report(box, "trace")
    assert sum(report.columns("functions", "calls").values()) == calls, report.caveats
    assert all("waited for room" in line for line in report.caveats.splitlines()), report.caveats
    return took


def record_in_parts(box: Sandbox, program: Path, parts: int) -> float:
    """Keeps them all. A virtual machine's memory is several times as slow at its first use, so ten
    short traces must take as much of the page cache as the long one, and not one's ten times."""
    shutil.rmtree(box.path / "trace", ignore_errors=True)
    return sum(seconds(lambda: box.sillage("record", "--functions", "-o", f"trace/{part}", program,
                                           CALLS)) for part in range(parts))


def record_with_uftrace(box: Sandbox, program: Path, calls: int) -> float:
    shutil.rmtree(box.path / "uftrace.data", ignore_errors=True)
    return seconds(lambda: box.run("uftrace", "record", "--no-libcall", "--no-event", program,
                                   calls, peer=True))


def peak_megabytes(box: Sandbox) -> float:
    """Through time(1), as a child of this process would start out with this one's peak."""
    return float(box.run("time", "-f", "%M", "sillage", "report", "trace").stderr) / 1000


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        program = box.compile(ROOT / "bench/programs/functions.c", libraries=[], peer=True,
                              flags=["-finstrument-functions"])

        def report() -> float:
            return seconds(lambda: box.sillage("report", "trace"))

        recording, peer = in_turn(lambda: record(box, program, CALLS),
                                  lambda: record_with_uftrace(box, program, CALLS), rounds=5)
        assert sum(uftrace_calls(box).values()) == CALLS
        yield Row("record --functions, 5 million calls", "s", recording, "uftrace", peer, 3.5)

        reporting, peer = in_turn(
            report, lambda: seconds(lambda: box.run("uftrace", "report", peer=True)), rounds=11)
        yield Row("report, 5 million calls", "s", reporting, "uftrace", peer, 8)

        in_parts, long_recording, long_reporting = in_turn(
            lambda: record_in_parts(box, program, 10),
            lambda: record(box, program, 10 * CALLS), report, rounds=3)
        yield Row("record --functions, 50 million calls", "s", long_recording, "10 x 5 million",
                  in_parts, 0.8)
        record_with_uftrace(box, program, 10 * CALLS)
        yield Row("report, 50 million calls", "s", long_reporting, "uftrace",
                  seconds(lambda: box.run("uftrace", "report", peer=True)), 8)
        yield Row("report, 50 million calls: peak memory", "MB", peak_megabytes(box), "limit", 200,
                  1)
