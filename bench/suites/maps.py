"""The cost of a count in a map, beside that of an event that is recorded."""
from functools import partial
from typing import Iterator

from harness import Sandbox
from harness.sessions import query
from measure import Row, in_turn
from rivals import Rival

COUNT = 10**6
ROUNDS = 21
MAPS = {"A count in a map": "--key={event_name}",
        "A histogram of a field in a map": "--key=k --histogram=number"}


def counted(box: Sandbox) -> int:
    row, = (row for row in query(box, "show-maps -s m")["output"]["show-maps"][0]["rows"])
    return int(row["histogram"]["count"] if "histogram" in row else row["value"])


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        ours, theirs = Rival(box, peer=False), Rival(box, peer=True)
        theirs.start("--snapshot", "--subbuf-size=512k --num-subbuf=4")
        ours.start("r --snapshot", "--subbuf-size=512k --num-subbuf=4")
        ours.lttng("stop")

        def run_in(session: str) -> float:
            ours.lttng(f"start {session}")
            cost = ours.run("pair", 1, COUNT)
            ours.lttng(f"stop {session}")
            return cost

        for title, update in MAPS.items():
            ours.lttng("create m --no-output", "add-map-channel -t user c",
                       "add-trigger --name=t --condition=event-rule-matches -t user "
                       f"--name=bench:pair --action=incr-map-value -c c {update}")
            runs: list[int] = []

            def count() -> float:
                runs.append(COUNT)
                return run_in("m")

            count_cost, event, peer = in_turn(count, partial(run_in, "r"),
                                              partial(theirs.run, "pair", 1, COUNT), rounds=ROUNDS)
            assert counted(box) == sum(runs)
            is_count = "histogram" not in update
            yield Row(title, "ns", count_cost, "an event", event, 1 if is_count else None)
            yield Row("The same", "ns", count_cost, "LTTng's event", peer, 4 if is_count else None)
            ours.lttng("remove-trigger t", "destroy m")
        theirs.check_flight_recorder(COUNT)
