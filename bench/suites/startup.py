"""What a tracer adds to the life of a process that emits one event while a session runs."""
from functools import partial
from pathlib import Path
from typing import Iterator

from harness import Sandbox, count_events
from measure import ROUNDS, Row, in_turn, seconds
from rivals import SOURCE, Rival

RUNS = 200


def run_many(box: Sandbox, program: Path, peer: bool) -> float:
    script = f"for run in $(seq {RUNS}); do {program} pair 1 1; done >/dev/null"
    return seconds(lambda: box.run("sh", "-ec", script, peer=peer)) * 1000 / RUNS


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        rivals = [Rival(box, peer=False), Rival(box, peer=True)]
        bare = box.compile(SOURCE, flags=["-DNATIVE", "-DSILLAGE_DISABLE"], libraries=())
        for rival in rivals:
            rival.start("", "")
        # Each is compared with the bare program under its own search paths.
        ours, our_base, theirs, their_base = in_turn(*(
            partial(run_many, box, program, rival.peer)
            for rival in rivals for program in (rival.program, bare)))
        for rival in rivals:
            rival.lttng("destroy")
            assert count_events(rival.trace) == RUNS * ROUNDS
        yield Row("Added to a process's start", "ms", ours - our_base, "LTTng",
                  theirs - their_base, 4)
