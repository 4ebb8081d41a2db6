"""Events that are marked as state, and told again to each session, chunk and snapshot."""
import subprocess

import pytest

from harness import read_trace
from harness.numbered import NO_RSEQ
from harness.sessions import commands, query


class Program:
    def __init__(self, box, path=None, **environment):
        self.process = box.start(path or box.compile("sessions/stateful.c"), stdin=subprocess.PIPE,
                                 env=environment)

    def do(self, *lines):
        for line in lines:
            self.process.stdin.write(line + "\n")
            self.process.stdin.flush()
            assert self.process.stdout.readline()


def start(box, name, *more):
    commands(box, f"create {name} -o {name}", *more, "enable-event -u app:*", "start")


def told(path):
    return [(event["id"], event["name"]) if event.name == "app:thing" else event.name
            for event in read_trace(path).events]


def test_a_late_session_is_told_the_latest_state_and_an_earlier_one_nothing_twice(box):
    program = Program(box)
    program.do("n 1 old", "n 2 gone", "n 3 third", "n 1 new", "g 2")
    start(box, "first")
    program.do("u 1", "n 4 fourth")
    start(box, "second")
    program.do("u 1", "g 3")
    commands(box, "destroy --all")
    assert told(box.path / "first") == [
        (3, "third"), (1, "new"), "app:use", (4, "fourth"), "app:use", "app:thing_gone"]
    assert told(box.path / "second") == [
        (3, "third"), (1, "new"), (4, "fourth"), "app:use", "app:thing_gone"]
    assert "sizes = [ [0] = 3, [1] = 2 ]" in read_trace(box.path / "second").events[0].text


def test_each_chunk_begins_with_the_state_and_so_does_a_cleared_trace(box):
    start(box, "s")
    program = Program(box)
    program.do("n 1 one", "u 1")
    commands(box, "rotate")
    program.do("u 1")
    commands(box, "rotate")
    program.do("u 5")
    commands(box, "clear")
    program.do("u 1")
    commands(box, "destroy")
    chunks = list((box.path / "s/archives").iterdir())
    assert [told(chunk) for chunk in chunks] == 3 * [[(1, "one"), "app:use"]]


@pytest.mark.parametrize("environment", [{}, NO_RSEQ])
def test_a_snapshot_has_the_state_of_a_program_that_wrapped_its_buffer_and_ended(box, environment):
    program = Program(box, **environment)
    program.do("n 1 early")
    commands(box, "create s --snapshot -o s", "enable-channel -u c --subbuf-size=4k",
             "enable-event -u -c c app:*", "start")
    program.do("u 1", "n 2 later", "u 100000")
    program.process.communicate()
    commands(box, "snapshot record", "snapshot record")
    for snapshot in (box.path / "s").iterdir():
        events = told(snapshot)
        assert [event for event in events if event != "app:use"] == [(1, "early"), (2, "later")]
        assert 100 < len(events) < 50000


def test_threads_replace_state_without_end_and_a_child_tells_it_as_its_own(box):
    program = Program(box)
    program.do("n 1 first", "t")
    start(box, "s")
    program.do("f")
    commands(box, "destroy")
    events = told(box.path / "s")
    assert events[0] == (1, "first") and events[-1] == "app:use"
    assert sorted(events[1:-1]) == [(100 + thread, "round 20000") for thread in range(4)]


def test_filters_judge_what_is_told_again_and_maps_count_it_once(box):
    program = Program(box)
    program.do("n 1 one", "n 2 two")
    commands(box, "create s -o s", "enable-event -u app:thing --filter='name == \"two\"'",
             "add-map-channel --type=user m",
             "add-trigger --condition=event-rule-matches --type=user --name=app:thing "
             "--action=incr-map-value --session=s --channel=m --type=user --key=things", "start")
    program.do("n 3 three")
    table, = query(box, "show-maps")["output"]["show-maps"]
    assert [row["value"] for row in table["rows"]] == [1]
    commands(box, "destroy")
    assert told(box.path / "s") == [(2, "two")]


def test_a_variable_marks_events_and_each_distinct_one_is_kept(box):
    program = Program(box, SILLAGE_STATE="other:*, app:pl*")
    program.do("p 1 a", "p 1 b", "p 1 a", "u 1")
    start(box, "s")
    program.do("u 1")
    commands(box, "destroy")
    *kept, last = read_trace(box.path / "s").events
    assert [event["text"] for event in kept] == ["b", "a"] and last.name == "app:use"


@pytest.mark.unsanitized
def test_a_prebuilt_program_tells_its_state_as_the_session_starts(box):
    path = box.compile("lttng_ust/puppet.c", "lttng_ust/tick_definitions.c",
                       "lttng_ust/tick_provider.c", peer=True, libraries=["-llttng-ust"])
    Program(box, path, SILLAGE_STATE="tick:*").do("e")
    commands(box, "create s -o s", "enable-event -u tick:*", "start", "destroy")
    assert told(box.path / "s") == ["tick:step"]


def test_state_past_the_limit_is_recorded_and_named(box):
    commands(box, "create s -o s", "enable-channel -u c --blocking-timeout=inf",
             "enable-event -u -c c app:*", "start")
    Program(box, LTTNG_UST_ALLOW_BLOCKING="1").do("l 600")
    assert "more state than it can keep" in commands(box, "stop").stderr
    assert box.sillage("query", "--format=csv", "select count(*) from events",
                       "s").stdout.split()[-1] == "600"


def test_a_filter_that_met_an_event_which_could_not_be_kept_ends_with_its_session(box):
    program = Program(box)
    commands(box, "create few -o few", "enable-event -u app:thing --filter=id==7", "start")
    program.do("s 1")
    commands(box, "destroy", "create all -o all", "enable-event -u app:thing", "start")
    program.do("n 2 two")
    commands(box, "destroy")
    assert (2, "two") in told(box.path / "all")
