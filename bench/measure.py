"""How a benchmark takes its figures and shows them beside a peer's."""
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

ROUNDS = 7


@dataclass
class Row:
    """A cost, so less is better, measured for Sillage and for a peer in the same run."""
    title: str
    unit: str
    ours: float
    peer_name: str
    peer: float
    target: float | None  # the least acceptable peer / ours

    def __str__(self) -> str:
        ratio = self.peer / self.ours
        verdict = ""
        if self.target is not None:
            verdict = f"target {self.target:.2f}x {'met' if ratio >= self.target else 'MISSED'}"
        return (f"{self.title:<50} {self.ours:9.2f} {self.unit:<5} {self.peer_name:>12} "
                f"{self.peer:9.2f} {ratio:7.2f}x  {verdict}")


@dataclass
class Multiple(Row):
    """A cost over one that nothing could beat. Its target is the most that is acceptable."""

    def __str__(self) -> str:
        ratio = self.ours / self.peer
        verdict = ""
        if self.target is not None:
            verdict = f"at most {self.target:.2f} {'met' if ratio <= self.target else 'MISSED'}"
        return (f"{self.title:<50} {self.ours:9.2f} {self.unit:<5} {self.peer_name:>12} "
                f"{self.peer:9.2f} {ratio:7.2f}   {verdict}")


def processor() -> str:
    """A virtual machine may give only the maker's name, which the numbers then complete."""
    facts = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    numbers = [f"{name} {facts[name]}" for name in ("cpu family", "model", "CPU implementer",
                                                    "CPU part") if name in facts]
    return ", ".join([facts.get("model name", "unnamed"), *numbers])


def in_turn(*contenders: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """Each contender's median. They alternate, so that a slow spell of the machine hits all."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results)]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
