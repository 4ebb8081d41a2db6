"""What scripts written for LTTng count on: what is accepted, refused, and left on disk."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import count_events
from harness.relay import Relay
from harness.sessions import Writer, commands, query, start_session

SESSION_FILE = """<sessions><session><name>{name}</name><domains><domain><type>UST</type>
<channels><channel><name>c</name><events><event><name>test:tick</name>
<loglevel_type>{match}</loglevel_type><loglevel>-1</loglevel></event></events></channel></channels>
<process_attr_trackers>{trackers}</process_attr_trackers></domain></domains>
</session></sessions>"""
TRIGGER = "add-trigger --condition=event-rule-matches --type=user"


def write_session(box, name, match="ALL", trackers=""):
    (box.path / "saved").mkdir(exist_ok=True)
    (box.path / f"saved/{name}.lttng").write_text(
        SESSION_FILE.format(name=name, match=match, trackers=trackers))


def test_a_session_with_no_output_takes_snapshots(box):
    commands(box, "create s --no-output", "enable-event -u test:tick", "snapshot add-output shots",
             "save -o saved", "destroy", "load -i saved", "start s")
    Writer(box).tick(7)
    commands(box, "snapshot record -s s ''", "snapshot record -s s elsewhere")
    assert [count_events(shot) for shot in box.path.glob("shots/snapshot-1-*-0")] == [7]
    assert [count_events(shot) for shot in box.path.glob("elsewhere/snapshot-0-*-1")] == [7]
    refusal = commands(box, "create t -o t", "snapshot add-output shots", status=None)
    assert refusal.returncode and "not in snapshot mode" in refusal.stderr


@pytest.mark.parametrize("match", ["RANGE", "SINGLE"])
def test_a_saved_level_of_minus_one_is_every_level(box, match):
    write_session(box, "s", match)
    commands(box, f"load -i saved s --override-url={box.path}/s", "start s")
    Writer(box).tick(3)
    commands(box, "destroy s")
    assert count_events(box.path / "s") == 3


def test_a_saved_tracker_may_come_twice(box):
    write_session(box, "s", trackers="".join(
        "<vpid_process_attr_tracker><process_attr_values>"
        f"<vpid><id>{pid}</id></vpid></process_attr_values></vpid_process_attr_tracker>"
        for pid in (666, 999, 666)))
    commands(box, "load -i saved", "untrack -s s -u --vpid=666,999")
    assert commands(box, "untrack -s s -u --vpid=666", status=None).stderr.count("not in") == 1


def test_a_live_session_is_not_loaded_into_a_folder(box):
    Relay(box)
    commands(box, "create s --live", "save -o saved", "destroy")
    assert "needs a relay" in commands(box, "load -i saved s --override-url=s", status=1).stderr


def test_a_damaged_file_stops_only_the_loads_that_need_it(box):
    write_session(box, "good")
    write_session(box, "bad", "SOMETIMES")
    for line in "load -i saved", "load -i saved bad":
        assert "SOMETIMES" in commands(box, line, status=1).stderr
    assert "bad.lttng" in commands(box, "load -i saved good").stderr
    assert [session["name"] for session in query(box, "list")["output"]["sessions"]] == ["good"]


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_chunk_with_no_program_has_its_folder(box, is_remote):
    if is_remote:
        Relay(box)
    commands(box, f"create s --set-url={'net://localhost' if is_remote else box.path / 's'}",
             "enable-channel -u c --buffers-pid", "enable-event -u -c c test:*", "start")
    named = re.search(r"archives/[\w+-]+", commands(box, "rotate").stdout)[0]
    assert [path.is_dir() for path in box.path.glob(f"**/{named}")] == [True]


def test_a_process_s_folder_can_be_told_from_its_metadata(box):
    trace = start_session(box, channel="--buffers-pid")
    Writer(box).tick(1)
    commands(box, "destroy")
    metadata, = trace.glob("ust/pid/*/metadata")
    env = dict(re.findall(r'\t(\w+) = "?([^";]*)"?;', metadata.read_text()))
    date = env["vpid_datetime"][:15].replace("T", "-")
    assert metadata.parent.name == f"{env['procname']}-{env['vpid']}-{date}"


def test_what_can_never_work_is_refused(box):
    commands(box, "create s")
    for line, cause in [
        ("enable-event -u allo* -x ze,all*", "leaves no event"),
        ("enable-event -u a*b*c -x *b*", "leaves no event"),
        ("""enable-event -u a -f '"a*b" == "c*"'""", "two patterns"),
        ("""enable-event -u a -f '"c*" != "a*b"'""", "two patterns"),
        (f"{TRIGGER} --name=a -x ab --action=notify", "globbing pattern"),
        (f"{TRIGGER} --name=ab* -x a* --action=notify", "leaves no event"),
        (f"{TRIGGER} --capture=$app.a: --action=notify", "cannot be captured"),
        (f"{TRIGGER} --action=snapshot-session s --url=/a", "--path"),
        (f"{TRIGGER} --action=snapshot-session s --path=net://localhost", "--url"),
    ]:
        refusal = commands(box, line, status=None)
        assert refusal.returncode and cause in refusal.stderr, line
    commands(box, "enable-event -u all* -x allo*", r"enable-event -u 'b*' -x 'b\*'",
             r"""enable-event -u a -f '"a*b" == "c\*"'""")


def test_a_relay_in_the_background_leaves_its_folder_unless_given_one(box):
    for options, expected in ([], "/"), (["--working-directory=."], box.path):
        relay = Relay(box, "--pid-file=relay.pid", *options)
        # It answers only once it has settled.
        commands(box, "create s --set-url=net://localhost", "destroy")
        assert Path(os.readlink(f"/proc/{relay.pid}/cwd")) == Path(expected)
        relay.kill(signal.SIGTERM)
        assert not (box.path / "relay.pid").exists()


def test_the_list_of_contexts_keeps_to_lttng_s_words(box):
    def types(listing):
        return set(re.findall(r"<type>([A-Z_]+)</type>", listing.stdout))
    ours = types(box.sillage("--mi", "xml", "add-context", "--list"))
    assert "VPID" in ours and ours <= types(box.real_lttng("--mi", "xml", "add-context", "--list"))


def test_only_a_condition_on_events_counts_what_it_dropped(box):
    commands(box, "add-trigger --condition=session-rotation-starts --session=s --action=notify")
    assert "discarded tracer" not in commands(box, "--mi xml list-triggers").stdout
    commands(box, f"{TRIGGER} --action=notify")
    assert "discarded tracer" in commands(box, "--mi xml list-triggers").stdout


def test_a_logger_s_level_of_minus_one_stays_a_level(box):
    write_session(box, "s", "SINGLE")
    path = box.path / "saved/s.lttng"
    path.write_text(path.read_text().replace("UST", "JUL").replace(">c<", ">lttng_jul_channel<"))
    commands(box, "load -i saved", "save s -o again")
    assert "SINGLE" in (box.path / "again/s.lttng").read_text()
