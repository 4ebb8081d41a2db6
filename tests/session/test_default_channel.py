"""An event with no channel is channel0's, whatever the order of commands."""
import itertools

import pytest

from harness import SANITIZED, count_events
from harness.sessions import Writer, commands, query


def enabled_rules(box):
    channels = query(box, "list s")["output"]["sessions"][0]["domains"][0]["channels"]
    return {channel["name"]: [event["name"] for event in channel["events"] if event["enabled"]]
            for channel in channels}


@pytest.mark.parametrize("lines", itertools.permutations([
    "enable-event -u test:tick", "enable-event -u test:tick -c two", "enable-channel -u three"]))
def test_the_order_of_commands_makes_no_difference(box, lines):
    commands(box, "create s -o s", *lines, "start")
    assert enabled_rules(box) == {"channel0": ["test:tick"], "two": ["test:tick"], "three": []}
    writer = Writer(box)
    writer.tick(10)
    commands(box, "disable-event -u test:tick")
    assert enabled_rules(box) == {"channel0": [], "two": ["test:tick"], "three": []}
    writer.tick(1)
    commands(box, "destroy")
    assert count_events(box.path / "s") == 21


def test_it_is_made_while_recording_with_the_sessions_kind_of_buffers(box):
    commands(box, "create s -o s", "enable-channel -u c --buffers-pid", "start")
    assert "Channel channel0 not found" in commands(box, "disable-event -u -a", status=None).stderr
    commands(box, "enable-event -u test:tick")
    Writer(box).tick(1)
    commands(box, "destroy")
    assert len(list(box.path.glob("s/ust/pid/*/channel0_*"))) == 1


def test_liblttng_ctl_means_the_same_channel(box):
    commands(box, "create s")
    program = box.compile("ctl/default_channel.c", libraries=["-llttng-ctl"], peer=not SANITIZED)
    box.run(program, "s")
    assert enabled_rules(box) == {"channel0": ["test:tick"], "two": ["test:tick"]}
