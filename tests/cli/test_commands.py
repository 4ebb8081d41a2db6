"""What the session commands do beyond LTTng's, and how they take bad input."""
import os
import signal
from xml.etree import ElementTree

import pytest

from harness import read_trace, wait_until
from harness.sessions import Writer, channel_status, commands, daemon_pid, query, start_session


def sequence(trace):
    return [event["seq"] for event in read_trace(trace).named("test:tick")]


def test_channels_and_contexts_can_be_added_while_recording(box):
    writer = Writer(box)
    trace = start_session(box)
    writer.tick(1)
    commands(box, "add-context -u -t vpid")
    writer.tick(1)
    commands(box, "enable-channel -u late --prefault --ordered-clock",
             "enable-event -u -c late test:alarm", "disable-event -u -c c -a")
    writer.ask("alarm 2")
    commands(box, "destroy")
    before, after, alarm = read_trace(trace).events
    assert "vpid" not in before.text and after["vpid"] == writer.pid and alarm["text"] == "xx"


def test_status_counts_events_and_programs(box):
    start_session(box)
    writers = [Writer(box), Writer(box)]
    for writer in writers:
        writer.tick(600)
    text = commands(box, "status").stdout
    assert "Programs attached: 2" in text, text
    assert "Recorded events:  1200" in text
    assert channel_status(box)["lost_events"] == 0
    assert "Events: 1,200 recorded, 0 lost" in commands(box, "stop").stdout


def test_the_buffers_of_a_process_end_with_it(box):
    trace = start_session(box, channel="--buffers-pid")
    before = len(box.segments())
    for _ in range(5):
        writer = Writer(box)
        writer.tick(1)
        writer.finish()
    wait_until(lambda: len(box.segments()) == before)
    assert sequence(trace) == [0] * 5


def test_running_programs_are_listed_with_their_fields(box):
    writer = Writer(box)
    text = commands(box, "list -u --fields").stdout
    assert f"PID: {writer.pid} - Name: " in text
    assert ("test:alarm (loglevel: TRACE_WARNING (4)) (type: tracepoint)\n"
            "        field: text (string)") in text
    writer.finish()
    assert query(box, "list -u")["output"]["domains"][0]["pids"] == []


def test_a_rule_with_exclusions_is_listed(box):
    commands(box, "create s", "enable-event -u a:* -x a:b,a:c")
    assert "(type: tracepoint) [enabled] [exclusions: a:b,a:c]" in commands(box, "status").stdout
    assert channel_status(box)["events"][0]["exclusions"] == ["a:b", "a:c"]


def test_view_works_after_destroy(box):
    trace = start_session(box)
    Writer(box).tick(2)
    assert f"The trace is in {trace}" in commands(box, "destroy").stdout
    for operand in "", "s", trace:
        assert commands(box, f"view {operand}", cwd="/").stdout.count("test:tick") == 2


def test_a_session_that_recorded_nothing_says_what_to_check(box):
    commands(box, "create s", "enable-event -u -a", "start")
    Writer(box, env={"LTTNG_HOME": str(box.path)}).tick(1)
    assert "LTTNG_HOME" in commands(box, "stop").stdout
    commands(box, "start")
    Writer(box).tick(1)
    assert "LTTNG_HOME" not in commands(box, "stop").stdout


def test_a_session_is_found_beside_a_file_or_folder_of_its_name(box):
    commands(box, "create s -o trace", "enable-event -u test:tick", "start")
    Writer(box).tick(2)
    commands(box, "destroy")
    (box.path / "s").mkdir()
    (box.home / "s").touch()
    for folder in box.path, box.home:
        assert commands(box, "view s", cwd=folder).stdout.count("test:tick") == 2
    (box.path / "trace/ust").rename(box.path / "s/ust")
    assert commands(box, "view s").stdout.count("test:tick") == 2


def test_reading_a_session_that_records_says_that_events_are_missing(box):
    start_session(box)
    Writer(box).tick(2)
    for line in "view", "report s", "export -f csv .":
        # A reader gives the daemon only a moment to answer.
        wait_until(lambda: "Session s is recording" in commands(box, line).stderr)
    assert commands(box, "stop", "view").stderr == ""


def test_stop_names_a_mistyped_rule(box):
    commands(box, "create s", "enable-event -u test:tock,test:alarm", "start")
    Writer(box).finish()
    warning = commands(box, "stop").stderr
    assert "test:tock" in warning and "test:tick" in warning and "test:alarm" not in warning


def test_a_session_made_again_at_once_keeps_the_earlier_trace(box):
    for _ in range(3):
        commands(box, "create s", "enable-event -u test:tick", "start")
        Writer(box).tick(1)
        commands(box, "destroy")
    assert [sequence(trace) for trace in (box.home / "lttng-traces").iterdir()] == [[0]] * 3


@pytest.mark.parametrize("schedule", ["--timer=20ms", "--size=16k"])
def test_scheduled_rotations_keep_every_event(box, schedule):
    trace = start_session(box, channel="--subbuf-size=4k --num-subbuf=64 --blocking-timeout=inf")
    commands(box, f"enable-rotation {schedule}")
    writer = Writer(box)
    wait_until(lambda: writer.tick(300) and len(list(trace.glob("archives/*"))) >= 3)
    commands(box, "destroy")
    assert sequence(trace) == list(range(writer.tick(0)))


def test_trace_files_are_limited_in_size_and_number(box):
    trace = start_session(box, channel="--subbuf-size=4k --num-subbuf=128 --tracefile-size=8k "
                                       "--tracefile-count=2")
    Writer(box).pin().tick(5000)
    commands(box, "destroy")
    assert max(file.stat().st_size for file in trace.rglob("c_*") if file.suffix != ".idx") <= 8192
    kept = sequence(trace)
    assert 100 < len(kept) < 2000 and kept == list(range(5000 - len(kept), 5000))


@pytest.mark.parametrize("limit", [16384, 200 * 4096])
def test_a_snapshot_keeps_the_latest_events_that_fit(box, limit):
    trace = start_session(box, create="--snapshot", channel="--subbuf-size=4k --num-subbuf=256")
    Writer(box).pin().tick(200000)
    commands(box, f"snapshot record --max-size={limit}")
    kept = sequence(trace)
    assert kept == list(range(200000 - len(kept), 200000))
    size = sum(file.stat().st_size for file in trace.rglob("c_*") if file.suffix != ".idx")
    assert limit - 2 * 4096 < size <= limit


def test_crash_recovers_events_from_buffer_files(box):
    start_session(box, create="--snapshot --shm-path=buffers")
    writer = Writer(box)
    writer.tick(100)
    for pid in writer.pid, daemon_pid(box):
        os.kill(pid, signal.SIGKILL)
    box.run("lttng-crash", "--extract=recovered", "buffers")
    assert sequence(box.path / "recovered") == list(range(100))
    assert box.run("lttng-crash", "buffers").stdout.count("test:tick") == 100


def test_a_counter_is_recorded_or_refused_but_never_costs_events(box):
    trace = start_session(box)
    accepted = []
    for counter in "cpu-cycles", "LLC-prefetch-misses", "task-clock", "raw:rfffff:odd":
        result = commands(box, f"add-context -u -t perf:thread:{counter}", status=None)
        if result.returncode == 0:
            accepted.append(f"perf:thread:{counter}")
        else:
            assert counter in result.stderr and len(result.stderr.splitlines()) > 1
    assert channel_status(box)["contexts"] == accepted
    Writer(box).tick(1000)
    commands(box, "destroy")
    assert sequence(trace) == list(range(1000))


REFUSALS = [
    ("create ../up", "cannot be \"../up\""),
    ("create " + "n" * 256, "255 bytes"),
    ("create t --snapshot --live", "exclude each other"),
    ("create t -U ftp://host", "Cannot send traces"),
    ("create t -C tcp://127.0.0.1:1", "go together"),
    ("create t --live=0", "cannot be 0"),
    ("create t -o /proc/none/here", "/proc/none"),
    ("enable-channel -u good,../../up", "cannot be \"../../up\""),
    ("enable-channel -u .hidden", "dot"),
    ("enable-channel -u x --subbuf-size=1T", "--subbuf-size cannot be"),
    ("enable-channel -u x --subbuf-size=8G --num-subbuf=8", "cannot exceed"),
    ("enable-channel -u x --num-subbuf=18446744073709551615", "cannot exceed"),
    ("enable-channel -u x --num-subbuf=0", "cannot be 0"),
    ("enable-channel -u x --overwrite --blocking-timeout=1", "blocking timeout"),
    ("enable-channel -u x --tracefile-count=2", "needs a trace file size"),
    ("enable-channel -u x --switch-timer=2h", "71 minutes"),
    ("enable-channel -u x --output=splice", "--output cannot be"),
    ("enable-event -j x --loglevel=LOUD", "SEVERE"),
    ("enable-event -u -c c x --syscall", "--syscall needs --kernel"),
    ("enable-event -u -c new x -f 'a == == 1'", "^"),
    ("enable-event -u -c c x --loglevel=LOUD", "EMERG"),
    ("enable-event -u -c ../up x", "cannot be \"../up\""),
    ("enable-event -k x --probe=+4", "SYMBOL+OFFSET"),
    ("enable-event -k x --userspace-probe=no-such-program:main", "no program no-such-program"),
    ("disable-event -u -c c test:*,tset:*", "Did you mean test:*?"),
    ("disable-channel -u c,d", "Channel d not found"),
    ("add-context -u -t vpid -t procnam", "procname"),
    ("track -u --vpid=1,one", "not a process ID"),
    ("enable-rotation --timer=1s --size=0", "cannot be 0"),
    ("snapshot list-output --name=x", "no option --name"),
    ("list --fields", "--fields needs --userspace"),
    ("stop ss", "Did you mean s?"),
    ("--mi=yaml list", "--mi cannot be"),
    ("--mi=xml view", "cannot come before"),
    ("daemon --config=x", "Cannot read x"),
]


def test_a_refused_command_names_the_cause_and_changes_nothing(box):
    start_session(box)
    before = query(box, "list"), query(box, "status")
    for line, cause in REFUSALS:
        result = commands(box, line, status=None)
        assert result.returncode and cause in result.stderr, (line, result.stderr)
    assert (query(box, "list"), query(box, "status")) == before
    assert sorted(path.name for path in box.path.iterdir()) == ["home", "s"]


def test_a_snapshot_name_cannot_leave_its_folder(box):
    start_session(box, create="--snapshot")
    assert "cannot be" in commands(box, "snapshot record -n ../up", status=1).stderr


def test_any_name_stays_text(box):
    name = os.fsdecode(b"caf\xc3\xa9 \xff<&\"'\x1b[2J")
    assert "\x1b" not in box.sillage("create", name).stdout + box.sillage("list").stdout
    shown = "café \ufffd<&\"'"
    assert query(box, "status")["output"]["sessions"][0]["name"] == shown + "\x1b[2J"
    xml = ElementTree.fromstring(commands(box, "--mi xml list").stdout)
    assert xml.find(".//{*}session/{*}name").text == shown + "\ufffd[2J"
    assert "XML cannot hold" in commands(box, "save", status=1).stderr
    box.sillage("destroy", name)


def test_json_carries_errors_and_warnings(box):
    result = query(box, "start missing", status=23)
    assert not result["success"] and result["error"]["cause"] == "Session missing not found"
    commands(box, "create s")
    assert "rounded up" in query(box, "enable-channel -u c --num-subbuf=3")["warnings"][0]["cause"]


def test_general_options(box):
    assert "No session daemon" in commands(box, "--no-sessiond list", status=1).stderr
    assert commands(box, "-q create s").stdout == ""
    assert str(daemon_pid(box)) in commands(box, "-v list").stderr
    assert "enable-event" in commands(box, "--list-commands").stdout.split()
    assert "--no-wait" in commands(box, "stop --list-options").stdout.split()
    assert "--mi" in commands(box, "--list-options").stdout.split()
    commands(box, "enable-channel -u files -C 1M -W 3")
    attributes = channel_status(box)["attributes"]
    assert (attributes["tracefile_size"], attributes["tracefile_count"]) == (1 << 20, 3)
    assert box.run("lttng", "--version").stdout.startswith("lttng version 2.13.")


def test_doctor_knows_when_libc_leaves_rseq_unused(box):
    """That setting makes glibc behave as it did before 2.35."""
    complaint = "libc has not set up rseq"
    assert complaint not in box.sillage("doctor", status=None).stdout
    assert complaint in box.sillage("doctor", status=None,
                                    env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}).stdout


def test_doctor_gives_a_remedy_for_each_finding(box):
    checks = {check["subject"]: check for check in query(box, "doctor")["output"]["checks"]}
    assert "not running" in checks["daemon"]["finding"]
    assert checks["shared memory"]["verdict"] == "ok" and not box.segments()
    assert all(check["remedy"] for check in checks.values() if check["verdict"] != "ok")
    box.mount_tmpfs(box.home, "ro")
    assert "problem run directory" in commands(box, "doctor", status=1).stdout
