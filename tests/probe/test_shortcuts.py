"""Events that are dropped in the caller: by a mark while they are off, by bounds under a filter."""
import platform
import re
import shutil

import pytest

from harness import read_trace
from harness.sessions import commands

pytestmark = pytest.mark.skipif(platform.machine() not in ("x86_64", "aarch64"),
                                reason="has no shortcuts")
GRID = [(a, b) for a in range(-3, 4) for b in range(5)]
# Each with its truth, and whether bounds alone can decide it.
FILTERS = {
    "a > 0 && b == 3": (lambda a, b: a > 0 and b == 3, True),
    "a != -1": (lambda a, b: a != -1, True),
    "b >= 2 && a <= -2": (lambda a, b: b >= 2 and a <= -2, True),
    "a > -2 && a < 2 && b != 0 && b != 4": (lambda a, b: -2 < a < 2 and 0 < b < 4, False),
    "a == 1 || b == 1": (lambda a, b: 1 in (a, b), False),
    "a > 0 && (b == 0 || b == 4)": (lambda a, b: a > 0 and b in (0, 4), False),
    "(a < 0 && b < 2) || (a > 0 && b > 2)": (lambda a, b: a * (b - 2) > 0, False),
    "!(a >= 0) && (b & 1)": (lambda a, b: a < 0 and b % 2, False),
    'a >= 0 && s == "odd" && half > 1': (lambda a, b: a >= 0 and b == 3, False),
    "sum == 2 && a != 0 && a != 1 && a != 2 && a != -1": (lambda a, b: (a, b) == (-2, 4), False),
}


class Grid:
    def __init__(self, box, compiler="gcc", launcher=()):
        self.process = box.start(*launcher, box.compile(
            "api/shortcuts.c", compiler=compiler, flags=["-Wl,--wrap=sillage_site_emit"]))

    def __call__(self, line="grid"):
        print(line, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


def cells(trace):
    return sorted((event["a"], event["b"]) for event in read_trace(trace).named("grid:cell"))


@pytest.mark.skipif([*map(int, re.findall(r"\d+", platform.release())[:2])] < [5, 13],
                    reason="the table of marks can't be shared")
@pytest.mark.unsanitized
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_event_that_is_off_reads_no_gate_until_a_rule_could_match_it(box, compiler):
    grid = Grid(box, compiler)
    assert grid() == grid("blind") == 0
    commands(box, "create s -o trace", "enable-event -u other:event", "start")
    assert grid() == grid("blind") == 0

    # While some are on, their slots say so. The span's halves match by its name.
    commands(box, "enable-event -u grid:level --loglevel=TRACE_WARNING",
             "enable-event -u grid:whole")
    assert grid() == 1
    commands(box, "disable-event -u grid:whole")
    assert grid() == grid("blind") == 1
    commands(box, "destroy")
    assert grid() == grid("blind") == 0
    assert [event.name for event in read_trace(box.path / "trace").events] == [
        "grid:whole_begin", "grid:level", "grid:whole_end", "grid:level", "grid:level"]


def test_each_filter_in_turn_keeps_what_it_should(box):
    grid = Grid(box)
    for text, (accepts, is_bounded) in FILTERS.items():
        commands(box, "create s -o trace")
        box.sillage("enable-event", "-u", "grid:cell", "--filter", text)
        commands(box, "start")
        calls = grid()
        commands(box, "destroy")
        wanted = [cell for cell in GRID if accepts(*cell)]
        assert cells(box.path / "trace") == wanted, text
        assert calls == len(wanted) or not is_bounded, text
        shutil.rmtree(box.path / "trace")


def test_one_sessions_filter_takes_nothing_from_another(box):
    grid = Grid(box)
    commands(box, "create few -o few", "enable-event -u grid:cell --filter=a==1", "start")
    assert grid() == 5
    commands(box, "create all -o all", "enable-event -u grid:cell", "start")
    assert grid() == len(GRID)
    commands(box, "destroy all")
    assert grid() == 5
    commands(box, "destroy few")
    assert cells(box.path / "all") == GRID
    assert cells(box.path / "few") == sorted(3 * [(1, b) for b in range(5)])


def test_nor_from_one_that_tracks_a_child_alone(box):
    """The child inherits all that its parent has worked out, and the rules don't change."""
    commands(box, "create few -o few", "enable-event -u grid:cell --filter=a==1", "start",
             "create all -o all", "enable-event -u grid:cell", "track -u --vpid=2", "start")
    grid = Grid(box, launcher=["unshare", "--pid", "--fork"])
    grid()
    assert grid("fork") == 2
    grid("child")
    commands(box, "destroy --all")
    assert cells(box.path / "all") == GRID
