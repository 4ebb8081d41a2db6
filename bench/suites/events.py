"""The cost of an event that is kept in memory, rejected, discarded or off."""
import os
import platform
import signal
from contextlib import contextmanager
from functools import partial
from typing import Iterator

from harness import Sandbox, read_trace
from harness.sessions import daemon_pid
from measure import Multiple, Row, in_turn
from rivals import SOURCE, Rival, Runner

# LTTng's default size.
FLIGHT_RECORDER = "--subbuf-size=512k --num-subbuf=4"
ROUNDS = 501
# Either fills a ring, in two or three milliseconds.
EVENTS = 150_000
PEER_EVENTS = 20_000


class Contest:
    """The program built in each way, and running. Sillage's three share its sessions."""

    def __init__(self, box: Sandbox) -> None:
        self.box = box
        self.ours, self.theirs = Rival(box, peer=False), Rival(box, peer=True)
        self.theirs.lttng("list")
        self.tracepoint = Runner(box, self.ours.program)
        self.native = Runner(box, Rival(box, peer=False, native=True).program)
        self.prebuilt = Runner(box, self.theirs.program)
        self.lttng = Runner(box, self.theirs.program, peer=True)
        self.floor = None
        if platform.machine() == "x86_64":
            self.floor = Runner(box, box.compile(SOURCE, flags=["-DFLOOR"], libraries=()))
        self.macros = {"sillage_event()": self.native, "tracepoint()": self.tracepoint}

    @contextmanager
    def session(self, *lines: str, create: str = "--snapshot") -> Iterator[None]:
        for rival in self.ours, self.theirs:
            rival.start(create, FLIGHT_RECORDER, *lines)
        yield
        for rival in self.ours, self.theirs:
            rival.lttng("destroy")

    def check_recorded(self, kind: str, *runners: Runner) -> None:
        for runner in runners:
            runner.ask(kind, 1, EVENTS + runner.process.pid)
            rival = self.theirs if runner is self.lttng else self.ours
            rival.check_flight_recorder(EVENTS + runner.process.pid)

    def compare(self, title: str, kind: str, count: int, peer_count: int, over_floor: float | None,
                ratio: float | None) -> Iterator[Row]:
        floors = [self.floor] if self.floor and over_floor else []
        peer, *costs = in_turn(
            self.lttng.round(kind, peer_count),
            *(runner.round(kind, count) for runner in [*self.macros.values(), *floors]),
            rounds=ROUNDS)
        peer_steps = self.lttng.instructions(kind)
        for (macro, runner), cost in zip(self.macros.items(), costs):
            yield Row(f"{title}, {macro}", "ns", cost, "LTTng", peer, ratio)
            if floors:
                yield Multiple("  over the floor", "ns", cost, "floor", costs[-1], over_floor)
            yield Row("  instructions", "", runner.instructions(kind), "LTTng", peer_steps, None)

    def recorded(self, title: str, kind: str, over_floor: float | None) -> Iterator[Row]:
        yield from self.compare(title, kind, EVENTS, PEER_EVENTS, over_floor, None)
        self.check_recorded(kind, *self.macros.values(), self.lttng)


def disabled(contest: Contest) -> Iterator[Row]:
    yield from contest.compare("Disabled", "pair", 4 * 10**6, 4 * 10**6, None, 1)
    with contest.session("enable-event -u -c c bench:text"):
        yield from contest.compare("Disabled, in a session", "pair", 4 * 10**6, 4 * 10**6, None, 1)


def plain(contest: Contest) -> Iterator[Row]:
    with contest.session():
        yield from contest.recorded("Two 64-bit fields", "pair", 1.12)
        yield from contest.recorded("A number and a string", "text", 1.30)
        spans = in_turn(*(contest.native.round(kind, EVENTS // 2) for kind in ("scopes", "halves")),
                        rounds=ROUNDS)
        contest.ours.check_flight_recorder(EVENTS // 2)
        yield Row("A span that nests, sillage_span()", "ns", spans[0], "two events", spans[1], None)


def prebuilt(contest: Contest) -> Iterator[Row]:
    with contest.session():
        for kind, title in ("pair", "A binary built for LTTng"), ("text", "With a string too"):
            ours, theirs = in_turn(contest.prebuilt.round(kind, EVENTS),
                                   contest.lttng.round(kind, PEER_EVENTS), rounds=ROUNDS)
            contest.check_recorded(kind, contest.prebuilt, contest.lttng)
            yield Row(title, "ns", ours, "LTTng", theirs, 6)
            yield Row("  instructions", "", contest.prebuilt.instructions(kind), "LTTng",
                      contest.lttng.instructions(kind), None)


def contexts(contest: Contest) -> Iterator[Row]:
    rule = "enable-event -u -c c bench:*"
    with contest.session(rule, "add-context -u -c c -t vpid -t vtid"):
        yield from contest.recorded("With vpid and vtid", "pair", 1.25)
    with contest.session(rule, "add-context -u -c c -t vpid -t vtid -t procname"):
        yield from contest.recorded("With procname too", "pair", None)


def rejected(contest: Contest) -> Iterator[Row]:
    """Both terms are evaluated, and only an event that comes after the rounds passes."""
    last = 2 * 10**6
    with contest.session(f"enable-event -u -c c bench:pair -f number>0&&other=={3 * last}"):
        yield from contest.compare("Rejected by a filter", "pair", 10**6, 10**5, None, 15)
        for runner in *contest.macros.values(), contest.lttng:
            runner.ask("pair", 1, last + 1)
        for rival, count in (contest.ours, len(contest.macros)), (contest.theirs, 1):
            rival.lttng("snapshot record")
            assert [event["number"] for event in read_trace(rival.trace).events] == count * [last]


def discarded(contest: Contest) -> Iterator[Row]:
    """The daemon is frozen, so `text` fills its ring for good, while `pair` overwrites its own."""
    ours, runner = contest.ours, contest.native
    ours.start("", FLIGHT_RECORDER, "enable-event -u -c c bench:text",
               f"enable-channel -u kept --overwrite {FLIGHT_RECORDER}",
               "enable-event -u -c kept bench:pair")
    runner.ask("text", 1, 1)
    before, daemon = runner.emitted, daemon_pid(contest.box)
    os.kill(daemon, signal.SIGSTOP)
    lost, kept = in_turn(runner.round("text", EVENTS), runner.round("pair", EVENTS), rounds=ROUNDS)
    os.kill(daemon, signal.SIGCONT)
    ours.lttng("destroy")
    trace = read_trace(ours.trace)
    assert len(trace.named("bench:text")) + trace.lost == 1 + (runner.emitted - before) // 2
    yield Row("Discarded by a full ring", "ns", lost, "recorded", kept, 1)


def threads(contest: Contest) -> Iterator[Row]:
    with contest.session():
        for title, kind, count, each in (("Two fields, 2 threads", "pair", 2, 10**6),
                                         ("Two fields, 64 threads", "pair", 64, 30000),
                                         ("99.9th percentile, with its timing", "tail", 1, 10**6)):
            rivals = contest.ours, contest.theirs
            ours, theirs = in_turn(*(partial(rival.run, kind, count, each) for rival in rivals))
            for rival in rivals:
                rival.check_flight_recorder(each)
            yield Row(title, "ns", ours, "LTTng", theirs, None)


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        contest = Contest(box)
        for part in disabled, plain, prebuilt, contexts, rejected, discarded, threads:
            yield from part(contest)
