"""`sillage ui` at 10 and 100 million events: building its index, and then looking around."""
import random
import shutil
from pathlib import Path
from typing import Iterator

from harness import ROOT, Sandbox
from harness.ui import Ui
from measure import Row, in_turn, seconds

# What the page asks for in a window 1,920 pixels wide, with its margins.
STEPS_IN_VIEW = 1500
PLACES_AT_EACH_ZOOM = 3


def build_index(box: Sandbox) -> float:
    shutil.rmtree(box.home / ".cache", ignore_errors=True)
    return seconds(lambda: box.sillage("ui", "--index-only", "trace"))


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*")) / 1e6


def slowest_view(ui: Ui) -> float:
    """In milliseconds, of all rows at each zoom from the whole trace to a microsecond."""
    choose = random.Random(1)
    length = duration = ui.overview["duration"]
    times = []
    while length > 1000:
        for _ in range(PLACES_AT_EACH_ZOOM):
            begin = choose.randint(0, duration - length)
            path = ui.path("view", begin=begin, end=begin + length,
                           resolution=length // STEPS_IN_VIEW, rows="_".join(map(str, ui.rows)))
            times += in_turn(lambda: seconds(lambda: ui.send(path).getresponse().read()), rounds=3)
        length //= 2
    return 1000 * max(times)


def peak_megabytes(box: Sandbox) -> float:
    """Of the largest process, while it builds the index and while it answers."""
    shutil.rmtree(box.home / ".cache")
    ui = Ui(box, "trace", wrapper=["time", "-f", "%M"])
    slowest_view(ui)
    return float(ui.stop()) / 1000


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        program = box.compile(ROOT / "bench/programs/functions.c", libraries=[], peer=True,
                              flags=["-finstrument-functions"])
        for millions in 10, 100:
            title = f"ui, {millions} million events"
            box.sillage("record", "--functions", "-o", "trace", program, millions * 500_000)
            ours, peer = in_turn(lambda: build_index(box),
                                 lambda: seconds(lambda: box.sillage("report", "trace")), rounds=5)
            yield Row(f"{title}: building the index", "s", ours, "report", peer, 1 / 1.5)
            yield Row(f"{title}: the index's size", "MB", megabytes(box.home / ".cache"),
                      "the trace", megabytes(box.path / "trace"), 10)

            ui = Ui(box, "trace")
            middle = ui.overview["duration"] // 2
            assert ui.overview["eventCount"] >= millions * 1_000_000
            assert {block.count for block in ui.view(middle, middle + 10_000)} == {1}
            yield Row(f"{title}: the slowest pan or zoom", "ms", slowest_view(ui), "limit", 100, 1)
            ui.stop()
            yield Row(f"{title}: peak memory", "MB", peak_megabytes(box), "limit", 300, 1)
            shutil.rmtree(box.path / "trace")
