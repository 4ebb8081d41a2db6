"""Reads traces with babeltrace2, which shares no code with Sillage."""
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

LINE = re.compile(r"\[(\d+)\.(\d{9})\] (?:\S+ )?(\S+):(?: (.*))?")
FIELD = re.compile(r'(\w+) = ("(?:[^"\\]|\\.)*"|[^\s,]+)')


@dataclass
class Event:
    time: int
    name: str
    text: str  # the contexts and the payload, as printed

    def __getitem__(self, field: str) -> int | float | str:
        """The last number or string of that name, so the payload wins over a context."""
        value: str = dict(FIELD.findall(self.text))[field]
        if value.startswith('"'):
            return value[1:-1]
        return int(value, 0) if re.fullmatch(r"-?\d+|0x[0-9A-F]+", value) else float(value)


@dataclass
class Trace:
    events: list[Event]
    lost: int
    warnings: str

    def named(self, name: str) -> list[Event]:
        return [event for event in self.events if event.name == name]


def babeltrace(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(["babeltrace2", *arguments], capture_output=True, text=True,
                            errors="replace", timeout=600)
    assert result.returncode == 0, result.stderr[-4000:]
    return result


def read_trace(*paths: Path) -> Trace:
    result = babeltrace("--clock-seconds", "--no-delta", *paths)
    events = []
    for line in result.stdout.split("\n")[:-1]:
        match = LINE.fullmatch(line)
        assert match, line
        events.append(Event(int(match[1] + match[2]), match[3], match[4] or ""))
    lost = sum(map(int, re.findall(r"discarded (\d+) events?", result.stderr)))
    return Trace(events, lost, result.stderr)


def count_events(*paths: Path) -> int:
    """Decodes every event without printing it, for traces too long for read_trace."""
    output = babeltrace(*paths, "-c", "sink.utils.counter", "-p", "step=+0").stdout
    return int(re.findall(r"(\d+) Event message", output)[-1])
