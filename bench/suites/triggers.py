"""From an event to the snapshot that its trigger takes, by the moment that its folder appears."""
import shlex
import statistics
from typing import Callable, Iterator

from harness import ROOT, Sandbox, read_trace, wait_until
from measure import Row

ROUNDS = 21
TARGET_MS = 10
PROGRAMS = ROOT / "bench/programs"


def delays(box: Sandbox, lttng: Callable[..., object], peer: bool) -> list[float]:
    folder = box.path / f"snapshots-{peer}"
    folder.mkdir()
    for line in (f"create s --snapshot -o {folder}", "enable-event -u test:*", "start",
                 "add-trigger --condition event-rule-matches --type user --name test:tick "
                 "--action snapshot-session s"):
        lttng(*shlex.split(line))
    program = box.compile(PROGRAMS / "trigger_delay.c", flags=[f"-I{ROOT}/tests/programs/sessions"],
                          libraries=["-llttng-ust", "-ldl"], peer=peer)
    result = box.run(program, folder, ROUNDS, peer=peer)
    lttng("stop")
    wait_until(lambda: len(list(folder.iterdir())) == ROUNDS)
    last = next(folder.glob(f"*-{ROUNDS - 1}"))
    assert read_trace(last).events[-1]["seq"] == ROUNDS - 1
    return [int(line) / 1e6 for line in result.stdout.split()]


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        ours, peers = delays(box, box.sillage, False), delays(box, box.real_lttng, True)
    title = "from an event to its trigger's snapshot"
    yield Row(f"{title}, median", "ms", statistics.median(ours), "LTTng", statistics.median(peers),
              None)
    yield Row(f"{title}, worst", "ms", max(ours), "the limit", TARGET_MS, 1)
