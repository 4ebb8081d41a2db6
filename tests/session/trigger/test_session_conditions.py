"""Triggers on a session's size, its rotations and its buffers, in LTTng 2.16's words."""
import json

import pytest
from harness import read_trace, wait_until
from harness.sessions import Writer, commands, query, start_session


def watch(box):
    process = box.start("sillage", "watch", "--json")
    wait_until(lambda: "Watching" in process.stderr.readline())
    return map(json.loads, process.stdout)


def firings(box):
    return [trigger["firings"] for trigger in query(box, "list-triggers")["output"]["triggers"]]


def test_every_rotation_is_told_with_its_archive(box):
    start_session(box)
    commands(box, "add-trigger --name a --condition session-rotation-starts -s s --action notify",
             "add-trigger --name b --condition session-rotation-finishes -s s --action notify",
             "add-trigger --name c --condition session-rotation-starts -s other --action notify")
    heard, writer = watch(box), Writer(box)
    for number, command in enumerate(["rotate", "rotate", "destroy"]):
        writer.tick(5)
        commands(box, command)
        start, end = next(heard), next(heard)
        assert [(line["trigger"], line["rotation"]) for line in (start, end)] == [
            ("a", number), ("b", number)]
        assert [event["seq"] for event in read_trace(end["archive"]).events] == [
            *range(5 * number, 5 * number + 5)]
    assert firings(box) == [3, 3, 0]


def test_a_size_fires_once_and_counts_what_a_stop_writes(box):
    trace = start_session(box, channel="--monitor-timer 1000s")
    commands(box, "add-trigger --condition session-consumed-size-ge -s s -t 16k --action notify")
    heard = watch(box)
    Writer(box).tick(5000)
    assert firings(box) == [0]
    commands(box, "stop")
    assert 16384 <= next(heard)["consumed_bytes"] <= sum(
        path.stat().st_size for path in trace.rglob("c_*"))
    commands(box, "start", "stop")
    assert firings(box) == [1]
    assert "threshold: 16384 bytes" in commands(box, "list-triggers").stdout


def test_empty_buffers_at_a_start_are_no_news_but_the_last_sample_is(box):
    commands(box, "add-trigger --condition channel-buffer-usage-le -s s -c c -t 0 --action notify")
    start_session(box, channel="--monitor-timer 1000s")
    assert firings(box) == [0]
    commands(box, "stop")
    assert firings(box) == [1]


@pytest.mark.parametrize("condition, cause", [
    ("session-consumed-size-ge -s s", "needs a --threshold-size"),
    ("session-consumed-size-ge -s s -t much", 'cannot be "much"'),
    ("session-consumed-size-ge -s s -r 0.5", "takes no --threshold-ratio"),
    ("channel-buffer-usage-ge -s s -r nan", "from 0 to 1"),
    ("channel-buffer-usage-ge -s s -r 0.5 -t 1k", "only one threshold"),
    ("session-rotation-starts -s s -c c", "takes no --channel"),
])
def test_a_malformed_condition_is_refused(box, condition, cause):
    line = f"add-trigger --condition {condition} --action notify"
    assert cause in commands(box, line, status=1).stderr
