"""The probe's tables are named when they fill, are not used up by one program, and recover."""
import pytest

from harness import read_trace
from harness.sessions import Writer, commands, query, start_session

# These programs keep what they allocate, and choose where their stacks are.
pytestmark = pytest.mark.unsanitized


def test_one_program_cannot_use_up_a_channels_kinds_of_event(box):
    program = box.compile("limits/many_kinds.c")
    script = f"{program} greedy 20000; {program} greedy 20000; {program} modest 500"
    said = box.sillage("record", "-o", "trace", "sh", "-c", script).stderr
    assert "too many kinds of event" in said and "16384" in said
    assert "--buffer-size" not in said and "room in channel" not in said
    trace = read_trace(box.path / "trace")
    assert sum(event.name.startswith("modest:") for event in trace.events) == 1000
    assert len(trace.events) + trace.lost == 81000


def test_sites_that_the_registry_has_no_room_for_are_switched_off_and_on_like_any(box):
    program = box.compile("limits/many_kinds.c")
    trace = start_session(box)
    for prefix in "one", "two", "three":
        assert box.run(program, prefix, 20000).stdout == "0\n"
    writer = Writer(box)
    listed = query(box, "list -u")["output"]["domains"][0]["pids"]
    assert "test:tick" in [event["name"] for event in listed[0]["events"]]
    writer.tick(1)
    commands(box, "enable-event -u -c c four:kind19999")
    assert box.run(program, "four", 20000).stdout == "1\n"
    commands(box, "destroy")
    assert [event.name for event in read_trace(trace).events] == ["test:tick"] + 2 * [
        "four:kind19999"]


def test_old_buffers_are_still_let_go_after_thousands_of_threads(box):
    start_session(box)
    running = box.start(box.compile("limits/many_threads.c"))
    attached = [running.stdout.readline()]
    for _ in range(3):
        commands(box, "stop", "start")
        print(file=running.stdin, flush=True)
        attached.append(running.stdout.readline())
    assert len(set(attached)) == 1
