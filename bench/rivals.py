"""Runs bench/programs/event.c under Sillage and under LTTng, with the same `lttng` commands."""
import os
import shutil
from pathlib import Path
from typing import Callable

from harness import ROOT, Sandbox
from harness.babeltrace import babeltrace

SOURCE = ROOT / "bench/programs/event.c"


class Runner:
    """A build of the program that stays up, so that a round can be a few milliseconds long."""

    def __init__(self, box: Sandbox, program: Path, peer: bool = False) -> None:
        # Each CPU of a virtual machine has neighbours of its own, so all contenders use one.
        self.process = box.start("taskset", "-c", max(os.sched_getaffinity(0)), program, peer=peer)
        self.emitted = 0

    def ask(self, kind: str, threads: int, count: int) -> float:
        assert self.process.stdin and self.process.stdout
        print(kind, threads, count, file=self.process.stdin, flush=True)
        self.emitted += count
        return float(self.process.stdout.readline())

    def round(self, kind: str, count: int) -> Callable[[], float]:
        return lambda: self.ask(kind, 1, count)

    def instructions(self, kind: str) -> float:
        return self.ask(kind, 0, 0)


class Rival:
    """One tracer, and the program built against it."""

    def __init__(self, box: Sandbox, peer: bool, native: bool = False) -> None:
        self.box, self.peer = box, peer
        self.trace = box.path / f"trace-{peer}-{native}"
        # A loop of one cycle takes two if it happens to straddle a cache line.
        self.program = box.compile(
            SOURCE, peer=peer, flags=["-falign-loops=64", *(["-DNATIVE"] if native else [])],
            libraries=["-lsillage"] if native else ["-llttng-ust", "-ldl"])

    def lttng(self, *lines: str) -> None:
        for line in lines:
            if self.peer:
                self.box.real_lttng(*line.split())
            else:
                self.box.run("lttng", *line.split())

    def start(self, create: str, channel: str, *rules: str) -> None:
        shutil.rmtree(self.trace, ignore_errors=True)
        self.lttng(f"create -o {self.trace} {create}", f"enable-channel -u c {channel}",
                   *(rules or ["enable-event -u -c c bench:*"]), "start")

    def run(self, kind: str, threads: int, count: int) -> float:
        return float(self.box.run(self.program, kind, threads, count, peer=self.peer,
                                  env={"LTTNG_UST_ALLOW_BLOCKING": "1"}).stdout)

    def check_flight_recorder(self, count: int) -> None:
        """The buffers are full, and end with the last event that was emitted."""
        self.lttng("snapshot record")
        lines = babeltrace(self.trace).stdout.splitlines()
        assert len(lines) > 20000 and f"number = {count - 1}," in lines[-1], lines[-1:]
        shutil.rmtree(self.trace)


def stream_bytes(trace: Path) -> int:
    return sum(path.stat().st_size for path in trace.glob("ust/**/c_*") if not path.suffix)
