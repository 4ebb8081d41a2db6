"""Checks traces of the events of tests/programs/record/numbered.h."""
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from .babeltrace import Trace
from .paths import BUILD
from .sandbox import Sandbox

PAYLOAD = re.compile(r'writer = (\d+),(?: text = "(\w*)",)? number = (\d+), check = (\d+) ')
LETTERS = "abcdefghijklmnopqrstuvwxyz" * 2
NO_RSEQ = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}


def numbers_by_writer(trace: Trace) -> dict[int, list[int]]:
    """Each writer's numbers, after checking that none is torn, doubled or out of order."""
    numbers: dict[int, list[int]] = defaultdict(list)
    for event in trace.events:
        match = PAYLOAD.search(event.text)
        assert match, event
        writer, number = int(match[1]), int(match[3])
        assert int(match[4]) == (number * 2654435761 + writer) % 2**32, event
        assert match[2] in (None, LETTERS[number % len(LETTERS):]), event
        assert not numbers[writer] or numbers[writer][-1] < number, event
        numbers[writer].append(number)
    return dict(numbers)


@dataclass
class Audit:
    events: int
    lost: int
    writers: dict[int, tuple[int, int]]  # how many events each has, and its last number plus one
    waited: dict[int, int]  # for room, in nanoseconds


def audit(box: Sandbox, trace: Path) -> Audit:
    """The same checks by tests/soak/audit.c, for traces that are too long to print."""
    lost, *lines = box.run(BUILD / "tests/soak/audit", trace).stdout.splitlines()
    rows = [[int(word) for word in line.split()] for line in lines]
    return Audit(sum(row[1] for row in rows), int(lost), {row[0]: (row[1], row[2]) for row in rows},
                 {row[0]: row[3] for row in rows})
