"""What tracing adds to a system call, and the processor time that transcoding takes."""
import re
import shutil
import statistics
import sys
from typing import Iterator

from harness import ROOT, Sandbox, count_events
from harness.kernel import mount_tracefs
from measure import Row, in_turn

CALLS = 300_000
STRACE_CALLS = 10_000
# The command's parent is the recorder. The pause lets its feeder catch up.
THEN_FEEDER_TIME = """"$@"; sleep 0.15
cut -d' ' -f1 $(grep -lx sillage-kernel /proc/$PPID/task/*/comm | sed s/comm/schedstat/)"""


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        if not mount_tracefs(box):
            print("kernel: skipped, as it takes root outside any PID namespace", file=sys.stderr)
            return
        program = box.compile(ROOT / "bench/programs/system_calls.c", libraries=[])
        transcoding = []

        def sillage() -> float:
            each, feeder = box.sillage("record", "--kernel", "--output", "trace", "--", "sh", "-c",
                                       THEN_FEEDER_TIME, "sh", program, CALLS).stdout.split()[:2]
            events = count_events(box.path / "trace")
            assert events >= 2 * CALLS, events
            shutil.rmtree(box.path / "trace")
            transcoding.append(int(feeder) / events)
            return float(each)

        def perf() -> float:
            result = box.run("perf", "record", "-N", "--no-bpf-event", "-m", "32M", "-o",
                             "perf.data", "-e", "syscalls:sys_enter_getppid",
                             "-e", "syscalls:sys_exit_getppid", program, CALLS, peer=True)
            assert int(re.findall(r"(\d+) samples", result.stderr)[0]) >= 2 * CALLS, result.stderr
            (box.path / "perf.data").unlink()
            return float(result.stdout)

        def strace() -> float:
            result = box.run("strace", "-f", "-o", "calls", program, STRACE_CALLS, peer=True)
            assert (box.path / "calls").read_text().count("getppid") == STRACE_CALLS
            return float(result.stdout)

        ours, perfs, straces, untraced = in_turn(
            sillage, perf, strace, lambda: float(box.run(program, CALLS).stdout), rounds=5)
    title = "A system call, with its entry and exit recorded"
    yield Row(title, "ns", ours, "perf record", perfs, 1)
    yield Row(title, "ns", ours, "strace", straces, 10)
    yield Row(title, "ns", ours, "untraced", untraced, None)
    yield Row("Reading and transcoding a kernel event", "ns", statistics.median(transcoding),
              "5 million/s", 200, 1)
