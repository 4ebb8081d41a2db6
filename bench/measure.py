"""How a benchmark takes its figures and shows them beside a peer's."""
import statistics
import time
from dataclasses import dataclass
from typing import Callable, Sequence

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


def in_turn(*contenders: Callable[[], float], rounds: int = ROUNDS,
            summary: Callable[[Sequence[float]], float] = statistics.median) -> list[float]:
    """Each contender's result. They alternate, so that a slow spell of the machine hits all."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [summary(column) for column in zip(*results)]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
