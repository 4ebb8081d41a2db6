"""How long `record --pid --functions` keeps a busy thread from its work, by that thread's clock."""
import re
import signal
import statistics
from pathlib import Path
from typing import Iterator

from harness import Sandbox
from measure import ROUNDS, Row

FUNCTIONS = 10_000
ALLOWED_MS = 50


def pauses(box: Sandbox, program: Path, idle_threads: int) -> tuple[float, float]:
    """Of the first attach to a new process, with all its stops together, and of the detach."""
    process = box.start(program, idle_threads)

    def lost_ms() -> float:
        process.send_signal(signal.SIGUSR1)
        assert process.stdout
        return float(process.stdout.readline())

    assert process.stdout and process.stdout.readline()
    lost_ms()
    recorder = box.start("sillage", "record", "-o", "trace", "--force", "--functions",
                         f"--pid={process.pid}")
    assert recorder.stderr and recorder.stderr.readline().startswith("Recording")
    attaching = lost_ms()
    recorder.terminate()
    summary = recorder.communicate()[1]
    detaching = lost_ms()
    process.kill()
    process.wait()
    patched = re.search(r"Patched ([\d,]+)", summary)
    assert patched and int(patched[1].replace(",", "")) >= FUNCTIONS, summary
    return attaching, detaching


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        program = box.compile(Path(__file__).parents[1] / "programs/paused.c", flags=["-O0", "-g0"],
                              libraries=[])
        for idle_threads, threads in (0, "1 thread"), (15, "16 threads"):
            results = [pauses(box, program, idle_threads) for _ in range(ROUNDS)]
            attaching = statistics.median(result[0] for result in results)
            detaching = statistics.median(result[1] for result in results)
            yield Row(f"an attach's pause, 10,000 functions, {threads}", "ms", attaching,
                      "allowed", ALLOWED_MS, 1)
            yield Row("the pause of its detach", "ms", detaching, "allowed", ALLOWED_MS, None)
