"""Programs that have no hooks: the cost of a patched call beside uftrace's, and of patching."""
import shutil
from typing import Iterator

from harness import ROOT, Sandbox
from harness.reporting import Report, uftrace_calls
from measure import Row, in_turn, seconds

CALLS = 10_000_000
GDB = ["gdb", "-nx", "--version"]


def call_rows(box: Sandbox) -> Iterator[Row]:
    # Without tail calls, which uftrace may miss.
    program = box.compile(ROOT / "bench/programs/functions.c", libraries=[], peer=True,
                          flags=["-fno-optimize-sibling-calls"])

    def record(calls: int) -> float:
        shutil.rmtree(box.path / "trace", ignore_errors=True)
        return seconds(lambda: box.sillage("record", "--functions", "-o", "trace", program, calls))

    def record_with_uftrace(calls: int) -> float:
        shutil.rmtree(box.path / "uftrace.data", ignore_errors=True)
        return seconds(lambda: box.run("uftrace", "record", "-P", ".", "--no-libcall", "--no-event",
                                       program, calls, peer=True))

    idle, peer_idle, busy, peer_busy = in_turn(
        lambda: record(1), lambda: record_with_uftrace(1),
        lambda: record(CALLS), lambda: record_with_uftrace(CALLS), rounds=5)
    report = Report(box, "trace")
    assert not report.data["lost_events"]
    ours, peers = report.columns("functions", "calls"), uftrace_calls(box)
    for calls in ours, peers:
        assert sum(calls[name] for name in "main serve look_up hash compare".split()) == CALLS
    yield Row("A patched call, to disk, none lost", "ns", (busy - idle) * 1e9 / CALLS,
              "uftrace -P .", (peer_busy - peer_idle) * 1e9 / CALLS, 8)


def start_up_rows(box: Sandbox) -> Iterator[Row]:
    """Up to the program's end, which a shell inside the recording sees."""
    timed = ["bash", "-c", 'start=$EPOCHREALTIME; "$@" >/dev/null; echo $start $EPOCHREALTIME', "-"]

    def milliseconds(*recorder: str) -> float:
        result = box.run(*recorder, *timed, *GDB)
        assert not recorder or " gdb" in result.stderr and "none lost" in result.stderr
        start, end = map(float, result.stdout.split())
        return (end - start) * 1000

    def cached(*options: str) -> float:
        return milliseconds("sillage", "record", "--functions", *options, "--force", "-o", "start",
                            "--")

    def first() -> float:
        shutil.rmtree(box.home / ".cache", ignore_errors=True)
        return cached()

    untraced, planning, planned, patched = in_turn(milliseconds, first, cached,
                                                   lambda: cached("--depth", "1"))
    yield Row("Start-up of a patched gdb: added", "ms", planning - untraced, "limit", 300, 1)
    yield Row("The same, with a cached plan", "ms", planned - untraced, "limit", 30, 1)
    # gdb makes 220,000 calls as it starts.
    yield Row("The same, without recording its calls", "ms", patched - untraced, "limit", 30, None)


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        yield from call_rows(box)
        yield from start_up_rows(box)
