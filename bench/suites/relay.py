"""Streaming over loopback through a channel that blocks, and the delay of a live event."""
import shutil
import socket
import time
from functools import partial
from typing import Iterator

from harness import Sandbox, count_events, wait_until
from harness.sessions import Writer
from measure import Row, in_turn, seconds
from rivals import Rival

EVENTS = 10**7
LIVE_TIMER_MS = 20
LIVE_EVENTS = 50


def port(rival: Rival, number: int) -> int:
    return number + 1000 * rival.peer


def start_relay(rival: Rival) -> None:
    ports = [f"--{name}-port=tcp://127.0.0.1:{port(rival, number)}"
             for name, number in (("control", 5342), ("data", 5343), ("live", 5344))]
    rival.box.run("lttng-relayd", "--daemonize", f"--output={rival.trace}", *ports, peer=rival.peer)


def create(rival: Rival, options: str) -> None:
    rival.lttng(f"create s --set-url=net://127.0.0.1:{port(rival, 5342)}:{port(rival, 5343)} "
                + options)


def streaming(rival: Rival) -> float:
    """From the first event until `stop` returns, when the relay has them all."""
    shutil.rmtree(rival.trace / socket.gethostname(), ignore_errors=True)
    create(rival, "")
    rival.lttng("enable-channel -u c --subbuf-size=1M --num-subbuf=8 --blocking-timeout=inf",
                "enable-event -u -c c bench:*", "start")
    spent = seconds(lambda: rival.run("pair", 1, EVENTS)) + seconds(lambda: rival.lttng("stop"))
    assert sum(path.stat().st_size for path in rival.trace.rglob("c_*")) > EVENTS * 16
    rival.lttng("destroy")
    return spent * 1e9 / EVENTS


def worst_delay(rival: Rival, *viewer_command: str) -> float:
    """From asking a program for an event until a viewer has printed it, in milliseconds."""
    box = rival.box
    create(rival, f"--live={LIVE_TIMER_MS * 1000}")
    rival.lttng("enable-event -u test:tick", "start")
    writer = Writer(box, peer=rival.peer, program=box.compile(
        "sessions/writer.c", flags=["-DWITH_TRACEPOINTS"], libraries=["-llttng-ust", "-ldl"],
        peer=rival.peer))
    relay = f"net://127.0.0.1:{port(rival, 5344)}"
    viewer = box.start(*viewer_command, f"{relay}/host/{socket.gethostname()}/s")
    wait_until(lambda: "1 client" in box.run("babeltrace2", "-i", "lttng-live", relay).stdout)
    delays = []
    for number in range(1 + LIVE_EVENTS):
        # The events fall all over the timer's period.
        time.sleep(LIVE_TIMER_MS / 1000 * number / LIVE_EVENTS)
        start = time.perf_counter()
        writer.tick(1)
        assert viewer.stdout and f"seq = {number} " in viewer.stdout.readline()
        delays.append((time.perf_counter() - start) * 1000)
    writer.finish()
    rival.lttng("destroy")
    viewer.communicate()
    # babeltrace2 sleeps for 100 ms right after it attaches, so the first event is not counted.
    return max(delays[1:])


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        rivals = [Rival(box, peer=False), Rival(box, peer=True)]
        for rival in rivals:
            start_relay(rival)
        ours, theirs = in_turn(*(partial(streaming, rival) for rival in rivals), rounds=3)
        assert [count_events(rival.trace) for rival in rivals] == [EVENTS, EVENTS]
        yield Row("10 million events to a relay, none lost", "ns", ours, "LTTng", theirs, 3)

        two_periods = 2 * LIVE_TIMER_MS
        title = f"Live at {LIVE_TIMER_MS} ms, slowest of {LIVE_EVENTS} events"
        yield Row(f"{title}, view", "ms", worst_delay(rivals[0], "sillage", "view"), "two periods",
                  two_periods, 1)
        ours, theirs = (worst_delay(rival, "stdbuf", "-oL", "babeltrace2", "-i", "lttng-live")
                        for rival in rivals)
        yield Row(f"{title}, babeltrace2", "ms", ours, "two periods", two_periods, 1)
        yield Row("The same", "ms", ours, "LTTng", theirs, None)
