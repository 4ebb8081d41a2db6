"""Counts the ticks of tests/programs/sessions/writer.c in a trace."""
from pathlib import Path

from .babeltrace import read_trace


def tick_numbers(trace: Path) -> list[int]:
    return [int(event["seq"]) for event in read_trace(trace).named("test:tick")]
