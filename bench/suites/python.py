"""A Python event through the package `sillage`, beside a log record through LTTng's agent."""
from typing import Iterator

from harness import ROOT, Sandbox, read_trace
from measure import Row, in_turn

EVENTS = 20_000
LOOP = """
import time
{setup}
start = time.perf_counter_ns()
for number in range({count}):
    {statement}
print((time.perf_counter_ns() - start) / {count})
"""
OURS = LOOP.format(count=EVENTS, setup="import sillage",
                   statement="sillage.event('bench:order', number=number, item='tea')")
PEERS = LOOP.format(count=EVENTS, setup="import logging, lttngust; log = logging.getLogger('b')",
                    statement="log.info('%d %s', number, 'tea')")
ROUNDS = 5


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        box.sillage("create", "-o", box.path / "ours")
        box.sillage("enable-event", "-u", "bench:*")
        box.sillage("start")
        # Python's agent would report to both daemons if they had one home.
        elsewhere = {"LTTNG_HOME": str(box.path)}
        box.real_lttng("create", "-o", box.path / "peers")
        box.real_lttng("enable-channel", "-u", "--subbuf-size=2M", "lttng_python_channel")
        box.real_lttng("enable-event", "--python", "b")
        box.real_lttng("start")

        package = {"PYTHONPATH": str(ROOT / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
        ours, peers = in_turn(
            lambda: float(box.run("/usr/bin/python3", "-c", OURS, env=package).stdout),
            lambda: float(box.run("/usr/bin/python3", "-c", PEERS, peer=True,
                                  env=elsewhere).stdout), rounds=ROUNDS)
        box.sillage("destroy")
        box.real_lttng("destroy")
        assert len(read_trace(box.path / "ours").named("bench:order")) == ROUNDS * EVENTS
        assert len(read_trace(box.path / "peers").named("lttng_python:event")) == ROUNDS * EVENTS
        yield Row("a Python event, a number and a string", "ns", ours, "LTTng", peers, 5)
