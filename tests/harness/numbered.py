"""Checks traces of the events of tests/programs/record/numbered.h."""
import re
from collections import defaultdict

from .babeltrace import Trace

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
