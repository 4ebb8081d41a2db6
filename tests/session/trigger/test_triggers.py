"""The daemon's triggers: their commands, conditions and actions."""
import ctypes
import json
import os
import random
import shlex
import signal
import time
from pathlib import Path

import pytest
from harness import read_trace, wait_until
from harness.sessions import (Writer, commands, daemon_pid, freeze, kill_daemon, query,
                              start_session, stays_asleep)
from harness.users import HAS_SEVERAL_USERS, Machine

ON = "--condition event-rule-matches --type user"


class Watch:
    def __init__(self, box, *arguments):
        self.process = box.start("sillage", "watch", "--json", *arguments)
        wait_until(lambda: "Watching" in self.process.stderr.readline())

    def next(self):
        return json.loads(self.process.stdout.readline())


def add(box, line, **options):
    return commands(box, f"add-trigger {line}", **options)


def listed(box, name="t", **options):
    triggers = query(box, "list-triggers", **options)["output"]["triggers"]
    return next(trigger for trigger in triggers if trigger["name"] == name)


def subject(box):
    return box.compile("trigger/subject.c")


def watched_processes(pid):
    infos = [info.read_text() for info in Path(f"/proc/{pid}/fdinfo").iterdir()]
    return {int(line.split()[1]) for info in infos for line in info.splitlines()
            if line.startswith("Pid:")}


def wait_until_watched(watcher, pid):
    def is_watched():
        try:
            return pid in watched_processes(watcher)
        except FileNotFoundError:
            return False
    wait_until(is_watched)


LTTNG_LINES = [
    "list-triggers",
    f"add-trigger {ON} --action notify",
    f"add-trigger --name=x {ON}:tracepoint --name='a:*' -x a:b --exclude-name a:c "
    "--log-level=INFO.. --filter='a>1' --capture a --capture '$ctx.vpid' --capture 'b[2]' "
    "--capture '$app.a:b' --action notify --rate-policy=every:3 --action start-session s "
    "--rate-policy once-after:2 --action snapshot-session s --name n --max-size 1M --path /tmp/x "
    "--action snapshot-session u --url net://127.0.0.1 --action snapshot-session s",
    f"add-trigger --name=x {ON} --action notify",
    f"--mi xml add-trigger {ON} -n q -l WARNING --action notify",
    "--mi xml remove-trigger x",
    "--mi xml list-triggers",
    f"add-trigger {ON} --action stop-session a --action rotate-session b --rate-policy "
    "once-after:1 --name=z",
    "add-trigger --condition event-rule-matches --action notify",
    "add-trigger --action notify",
    f"add-trigger {ON}",
    f"add-trigger {ON} --action notify --rate-policy every:0",
    f"add-trigger {ON} --capture a.b --action notify",
    "remove-trigger trigger0",
    "remove-trigger trigger0",
]


@pytest.mark.unsanitized
def test_the_commands_answer_as_lttng_does(box):
    def comparable(result):
        pieces = result.stdout.replace("</description>", "<description>").split("<description>")
        return result.returncode, "".join(pieces[::2]).strip()

    for line in LTTNG_LINES:
        for words in shlex.split(line), ["list-triggers"]:
            assert (comparable(box.run("lttng", *words, status=None))
                    == comparable(box.real_lttng(*words, status=None))), line


@pytest.mark.parametrize("line, complaint", [
    ("--condition event-rule-matches --type kernel -x a --action notify",
     "takes no --exclude-name"),
    (f"{ON} --filter 'a >' --action notify", "a >"),
    (f"{ON} --path x --action notify", "takes no --path"),
    (f"{ON} --action notify --path x", "--path is out of place"),
    (f"{ON} --action start-session", "Missing session name"),
    (f"{ON} --action notify stray", "stray"),
    (f"{ON} --action snapshot-session s --name ../up", "without a slash"),
    ("--condition span-exceeds --action notify", "needs a --duration"),
    ("--condition program-killed --signal SEGW --action notify", "no signal \"SEGW\""),
    ("--condition buffer-usage-high -s s --threshold 101% --action notify", "above 100%"),
    ("--condition sunrise --action notify", "span-exceeds"),
])
def test_a_bad_trigger_is_refused_with_its_cause(box, line, complaint):
    assert complaint in add(box, line, status=1).stderr
    assert commands(box, "list-triggers").stdout == ""


def test_captures_of_every_kind_reach_a_watcher_with_no_session(box):
    expected = {
        "small": -5, "text": 'a "b"\n\033', "list": [-1, 2, 3], "list[0]": -1, "list[3]": None,
        "real": 0.1, "single": 0.1, "endless": "inf", "part": "abc", "truth": True, "state": 2,
        "large": 2**64 - 1, "absent": None, "$ctx.procname": "subject", "$ctx.vuid": os.getuid(),
        "$ctx.absent": None, "$app.a:b": None}
    add(box, f"--name t {ON} --name test:values "
        + " ".join(f"--capture '{name}'" for name in expected) + " --action notify")
    watch, text = Watch(box), box.start("sillage", "watch", "--count=1")
    text.stderr.readline()
    before = time.time_ns()
    program = box.start(subject(box), "step", "values")
    firing = watch.next()
    assert firing["captures"] == expected
    assert (firing["trigger"], firing["event"], firing["pid"]) == ("t", "test:values", program.pid)
    assert before - 10**8 < firing["time_ns"] < time.time_ns() + 10**8
    line = text.communicate()[0]
    assert r'small = -5, text = "a \"b\"\x0a\x1b", list = [-1, 2, 3]' in line
    assert query(box, "list")["output"]["sessions"] == []


@pytest.mark.parametrize("built_for_lttng", [False, True])
def test_filters_levels_and_rate_policies_choose_the_firings(box, built_for_lttng):
    program = built_for_lttng and box.compile(
        "sessions/writer.c", flags=["-DWITH_TRACEPOINTS"], libraries=["-llttng-ust", "-ldl"],
        peer=True)
    if built_for_lttng and "ASAN_OPTIONS" in box.env:
        pytest.skip("the program has no sanitizer for the stand-in to use")
    writer = Writer(box, program=program or None)
    add(box, f"--name t {ON} --name 'test:*' -x test:alarm --filter 'seq >= 10' --capture seq "
        "--action notify --rate-policy every:30 --action notify --rate-policy once-after:5")
    add(box, f"--name last {ON} --log-level WARNING.. --action notify")
    watch = Watch(box)
    writer.tick(100)
    assert [watch.next()["captures"]["seq"] for _ in range(4)] == [14, 39, 69, 99]
    writer.ask("alarm 1")
    assert watch.next()["trigger"] == "last"
    assert listed(box)["firings"] == 90


def test_a_snapshot_ends_with_the_event_that_caused_it(box):
    commands(box, "create s --snapshot -o s", "enable-event -u test:*", "start")
    add(box, f"--name t {ON} --name test:alarm --action snapshot-session s --name why --path out "
        "--action notify")
    watch, writer = Watch(box), Writer(box)
    for taken in range(1, 4):
        writer.tick(10)
        writer.ask("alarm 3")
        path = Path(watch.next()["snapshot"])
        assert path.parent == box.path / "out" and path.name.startswith("why-")
        events = read_trace(path).events
        assert (len(events), events[-1].name) == (11 * taken, "test:alarm")


def test_events_start_rotate_and_stop_a_session(box):
    commands(box, "create s -o s", "enable-event -u test:tick")
    for size, action in enumerate(["start", "rotate", "stop"]):
        add(box, f"{ON} --name test:alarm --filter 'text == \"{'x' * size}\"' "
            f"--action {action}-session s --action notify")
    add(box, f"--name t {ON} --name test:alarm --action stop-session absent")
    watch, writer = Watch(box), Writer(box)
    firings = []
    for size in range(3):
        writer.tick(10)
        writer.ask(f"alarm {size}")
        firings.append(watch.next())
    writer.tick(10)
    assert [event["seq"] for event in read_trace(firings[1]["chunk"]).events] == [*range(10, 20)]
    assert "total execution failures: 3\n        last failure: Session absent not found" in (
        commands(box, "list-triggers").stdout)
    commands(box, "destroy s")
    assert [event["seq"] for event in read_trace(box.path / "s").events] == [*range(10, 30)]


def test_a_program_never_waits_and_what_is_dropped_is_counted(box):
    add(box, f"--name t {ON} --name test:tick --action notify")
    writer = Writer(box)
    freeze(daemon_pid(box))
    writer.ask("threads 20000")
    writer.ask("alarm 0")
    os.kill(daemon_pid(box), signal.SIGCONT)
    wait_until(lambda: (state := listed(box))["firings"] + state["dropped"] == 16 * 20000)
    assert listed(box)["dropped"] > 0
    assert "discarded tracer messages: " in commands(box, "list-triggers").stdout


def test_a_watcher_that_falls_behind_is_told_how_many_it_missed(box):
    add(box, f"--name t {ON} --name test:alarm --capture text --action notify")
    watch, writer = Watch(box), Writer(box)
    freeze(watch.process.pid)
    for count in range(1, 61):
        writer.ask("alarm 60000")
        wait_until(lambda: count % 5 or listed(box)["firings"] == count)
    os.kill(watch.process.pid, signal.SIGCONT)
    seen = 0
    while "missed" not in (line := watch.next()):
        seen += 1
    assert seen + line["missed"] == 60


def test_triggers_outlive_a_killed_daemon_and_read_on_from_where_it_was(box):
    commands(box, "create s --snapshot -o s", "enable-event -u test:*", "start")
    add(box, f"--name t {ON} --name test:tick --action snapshot-session s --rate-policy "
        "once-after:5000")
    writer = Writer(box)
    total = 0
    for _ in range(3):
        total = writer.tick(5001)
        wait_until(lambda: listed(box)["firings"] == total)
        wait_until(lambda: any(f'\\"firings\\": {total},' in state.read_text()
                               for state in (box.home / ".sillage/sessions").glob("*.json")))
        kill_daemon(box)
        total = writer.tick(3)
    wait_until(lambda: listed(box)["firings"] == total)
    assert (listed(box)["dropped"], len(list((box.path / "s").iterdir()))) == (0, 1)
    writer.finish()
    pid = daemon_pid(box)
    os.kill(pid, signal.SIGTERM)
    os.waitpid(pid, 0)
    assert box.segments() == []
    assert commands(box, "list-triggers").stdout == ""


def test_an_idle_daemon_with_triggers_does_not_wake(box):
    commands(box, "create s -o s", "enable-event -u test:*")
    add(box, f"{ON} --action notify")
    add(box, "--condition program-killed --action notify")
    add(box, "--condition span-exceeds --duration 1s --action notify")
    add(box, "--condition buffer-usage-high --threshold 50% --action notify")
    Writer(box).tick(5)
    wait_until(lambda: stays_asleep(daemon_pid(box), 1.2))


def next_slow_span(watch):
    """A busy machine can hold up one of the quick spans, too."""
    while (firing := watch.next())["captures"]["job"] < 2:
        assert firing["duration_ns"] > 200_000_000
    return firing


def test_only_the_slow_span_fires(box):
    add(box, "--name t --condition span-exceeds --name test:work --duration 290ms --capture job "
        "--action notify")
    watch = Watch(box)
    box.run(subject(box), "quick", "slow", "quick")
    firing = next_slow_span(watch)
    assert (firing["span"], firing["captures"], firing["ended"]) == ("test:work", {"job": 7}, True)
    assert firing["duration_ns"] >= 299_000_000
    assert listed(box)["firings"] < 10 and listed(box)["dropped"] == 0


def test_a_span_that_stays_open_fires_once(box):
    add(box, "--name t --condition span-exceeds --duration 200ms --while-open --capture job "
        "--action notify")
    watch = Watch(box)
    program = box.start(subject(box), "quick", "open", "quick", "pause", "slow")
    firing = next_slow_span(watch)
    assert (firing["captures"], firing["ended"], firing["pid"]) == ({"job": 9}, False, program.pid)
    assert firing["duration_ns"] > 200_000_000
    program.communicate()
    assert next_slow_span(watch)["captures"] == {"job": 7}


@pytest.mark.unsanitized
def test_a_program_that_may_make_no_system_call_still_fires(box):
    add(box, f"--name t {ON} --name test:step --action notify")
    watch = Watch(box)
    program = box.start(subject(box), "seal", "pause", "step")
    program.stdout.readline()
    listed(box)
    program.communicate()
    assert watch.next()["event"] == "test:step"
    sandboxed = box.compile("hard_places.c")
    add(box, "--condition program-killed --action notify")
    assert "with_fork 0\n" in box.run(sandboxed, "forbid_identity", 1, "with_fork").stdout


def test_the_daemon_outlasts_a_program_that_scribbles_on_a_triggers_buffer(box):
    add(box, f"--name t {ON} --capture text --capture 'list[1]' --capture list --action notify")
    add(box, "--condition span-exceeds --duration 1ns --while-open --capture job --action notify")
    pid, dice = daemon_pid(box), random.Random(1)
    libc = ctypes.CDLL(None)
    libc.shmat.restype = ctypes.c_void_p
    buffers = [(libc.shmat(int(row[1]), None, 0), int(row[3]))
               for row in map(str.split, box.segments()) if int(row[3]) % 65536 == 0x5b1d]
    assert len(buffers) == 2
    for _ in range(12):
        freeze(pid)
        box.run(subject(box), "values", "quick", "values", status=None, timeout=60)
        for start, size in buffers:
            present = (ctypes.c_ubyte * size)()
            libc.mincore(ctypes.c_void_p(start), ctypes.c_size_t(size), present)
            pages = [page for page in range(1, size // 4096) if present[page]]
            for _ in range(200):
                ctypes.memset(start + dice.choice(pages) * 4096 + dice.randrange(4096),
                              dice.choice([0, 255, dice.randrange(256)]), 1)
        os.kill(pid, signal.SIGCONT)
        listed(box)
    assert daemon_pid(box) == pid
    for start, _ in buffers:
        libc.shmdt(ctypes.c_void_p(start))


@pytest.mark.parametrize("is_collected", [False, True])
def test_a_death_by_a_signal_saves_what_led_to_it(box, is_collected):
    commands(box, "create s --snapshot -o s", "enable-event -u test:*", "start")
    early = box.start(subject(box), "pause", "term")
    early.stdout.readline()
    add(box, "--name t --condition program-killed --name 'subj*' --signal crash "
        "--action snapshot-session s --action notify")
    add(box, "--name any --condition program-killed --action notify")
    watch = Watch(box)
    early.stdin.close()
    firing = watch.next()
    assert (firing["trigger"], firing["pid"], firing["signal"]) == ("any", early.pid, "SIGTERM")

    for orders in ["pause"], [*["child"] * is_collected, "step", "pause", "step", "segv"]:
        program = box.start(subject(box), *orders)
        pid = int(program.stdout.readline())
        wait_until_watched(daemon_pid(box), pid)
        freeze(daemon_pid(box))
        program.stdin.close()
        os.waitid(os.P_PID, program.pid, os.WEXITED | os.WNOWAIT)
        os.kill(daemon_pid(box), signal.SIGCONT)
    if is_collected and tuple(map(int, os.uname().release.split(".")[:2])) < (6, 15):
        wait_until(lambda: listed(box)["dropped"] == 1)
        return
    # One trigger does not wait for another's snapshot.
    firing = max(watch.next(), watch.next(), key=lambda firing: firing["trigger"])
    assert (firing["trigger"], firing["pid"], firing["signal"]) == ("t", pid, "SIGSEGV")
    assert [event["number"] for event in read_trace(firing["snapshot"]).events] == [0, 1]
    assert listed(box)["firings"] == 1


def test_a_program_that_is_gone_before_it_is_watched_is_counted(box):
    add(box, "--name t --condition program-killed --action notify")
    freeze(daemon_pid(box))
    box.run(subject(box), "segv", status=-signal.SIGSEGV)
    box.run(subject(box), "step")
    os.kill(daemon_pid(box), signal.SIGCONT)
    wait_until(lambda: listed(box)["dropped"] == 1)
    assert listed(box)["firings"] == 0


def test_buffer_usage_fires_once_on_each_crossing(box):
    start_session(box, create="--snapshot",
                  channel="--subbuf-size 4k --num-subbuf 4 --monitor-timer 5000")
    watch, writer = Watch(box), Writer(box)
    add(box, "--name t --condition buffer-usage-high -c c --threshold 75% --action notify")
    add(box, "--name low --condition buffer-usage-low -c c --threshold 1k --action notify")
    assert watch.next()["trigger"] == "low"
    writer.tick(100_000)
    firing = watch.next()
    assert (firing["trigger"], firing["session"], firing["capacity_bytes"]) == ("t", "s", 16384)
    assert firing["used_bytes"] >= 12288
    writer.tick(100_000)
    commands(box, "clear")
    assert watch.next()["trigger"] == "low"
    assert listed(box)["firings"] == 1


def test_low_usage_follows_high_however_soon_the_buffers_are_emptied(box):
    """By itself, `low` would take no sample in between."""
    start_session(box, create="--snapshot",
                  channel="--subbuf-size 4k --num-subbuf 4 --monitor-timer 1s")
    watch, writer = Watch(box), Writer(box)
    add(box, "--name low --condition buffer-usage-low -c c --threshold 1k --action notify")
    assert watch.next()["trigger"] == "low"
    writer.tick(100_000)
    add(box, "--name high --condition buffer-usage-high -c c --threshold 75% --action notify")
    assert watch.next()["trigger"] == "high"
    commands(box, "clear")
    assert watch.next()["trigger"] == "low"


@pytest.mark.skipif(not HAS_SEVERAL_USERS, reason="needs several users")
def test_roots_triggers_hear_other_users_and_act_as_their_owner(box):
    machine = Machine(box)
    system = machine.root
    commands(box, "create s --snapshot -o s", "enable-event -u test:*", "start", **system)
    add(box, f"--name t --owner-uid 1234 {ON} --name test:step --action stop-session s", **system)
    box.run(subject(box), "step", "step", **machine.user(4321, member=False))
    wait_until(lambda: listed(box, **system)["firings"] == 2)
    assert "another user's" in listed(box, **system)["action"]["action_list"][0]["last_failure"]
    commands(box, "remove-trigger t", status=1, **system)
    commands(box, "remove-trigger --owner-uid 1234 t", **system)


def test_record_saves_on_a_slow_span_and_on_an_event_up_to_a_limit(box):
    result = box.sillage("record", "-o", "out", "--save-on-slow=test:work=290ms", "--",
                         subject(box), "slow")
    assert "Saved out/saves/1: test:work took" in result.stderr
    assert read_trace(box.path / "out/saves/1").events[-1].name == "test:work_end"
    result = box.sillage("record", "-o", "out", "--force", "--save-on-event=test:step",
                         "--max-saves=2", "--", subject(box), *["step"] * 5)
    assert "3 more occasions were not saved" in result.stderr
    assert sorted(path.name for path in (box.path / "out/saves").iterdir()) == ["1", "2"]
    assert "test:step" in box.sillage("view").stdout
    assert box.segments() == []


def test_record_saves_on_a_hang_and_points_out_a_mistyped_name(box):
    recorder = box.start("sillage", "record", "-o", "out", "--save-on-hang=50ms",
                         "--save-on-event=test:stpe", "--", subject(box), "open", "pause")
    wait_until((box.path / "out/saves/1").exists)
    words = recorder.communicate()[1]
    assert "test:work was still open after" in words and 'Did you mean "test:step"?' in words


def test_record_saves_on_a_crash_and_on_nothing_else(box):
    record = ["record", "-o", "out", "--save-on-crash", "--", subject(box)]
    for last, status in ("step", 0), ("term", -signal.SIGTERM):
        assert "Nothing happened" in box.sillage(*record, "step", last, status=status).stderr
        assert not (box.path / "out").exists()
    result = box.sillage(*record, "step", "segv", status=-signal.SIGSEGV)
    assert result.stderr.count("Saved") == 1 and "SIGSEGV" in result.stderr
    assert len(read_trace(box.path / "out/saves/1").events) == 1

    record[2] = "other"
    recorder = box.start("sillage", *record, "child", "step", "pause", "segv")
    pid = int(recorder.stdout.readline())
    wait_until_watched(recorder.pid, pid)
    words = recorder.communicate()[1]
    assert (f"subject (process {pid}) was ended by SIGSEGV" in words
            or "It is not known how 1 of" in words and os.uname().release < "6.15")
