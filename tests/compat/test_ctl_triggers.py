"""liblttng-ctl's triggers, notifications, maps and session files, and LTTng's Python module."""
import os
import signal

import pytest
from harness import SANITIZED, read_trace, wait_until
from harness.disk import HAS_FUSE, Disk
from harness.sessions import Writer, commands, daemon_pid, freeze, kill_daemon, query, start_session

ON = "--condition event-rule-matches --type user"
CONTROL = ["-llttng-ctl"]


def ticks(writer, count):
    return f"echo tick {count} | {writer} > /dev/null"


class Listener:
    def __init__(self, box, expected):
        self.process = box.start(box.compile("ctl/listener.c", libraries=CONTROL))
        assert int(self.process.stdout.readline()) == expected

    def next(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        return self.process.stdout.readline().split()


def test_every_answer_about_triggers_is_lttngs(box):
    ours = box.compile("ctl/trigger_tour.c", libraries=CONTROL, peer=not SANITIZED)
    theirs = box.compile("ctl/trigger_tour.c", libraries=CONTROL, peer=True)
    writer = box.compile("sessions/writer.c", flags=["-DWITH_TRACEPOINTS"], peer=True,
                         libraries=["-llttng-ust", "-ldl"])
    assert box.run(ours).stdout == box.run(theirs, peer=True).stdout
    box.run("lttng-sessiond", "--daemonize", "--no-kernel")
    box.real_lttng("list")
    answers = box.run(ours, box.path / "ours", ticks(box.compile("sessions/writer.c"), 5000))
    expected = box.run(theirs, box.path / "theirs", ticks(writer, 5000), peer=True)
    assert answers.stderr == "" and len(answers.stdout.splitlines()) > 150
    assert answers.stdout.splitlines() == expected.stdout.splitlines()


def test_maps_and_memory_through_the_library(box):
    box.run("lttng-sessiond", "--daemonize", "--no-kernel")
    answers = box.run(box.compile("ctl/later_tour.c", libraries=CONTROL), box.path / "trace",
                      ticks(box.compile("sessions/writer.c"), 700)).stdout.splitlines()
    for line in ("total_of(group, index) = 700", "total_of(shared, index) = 0",
                 "lttng_map_channel_get_max_key_count = 0, 64",
                 "lttng_get_session_trace_format = 0, 2",
                 "lttng_map_channel_user_get_group_by_uid(map, 4321, &groups) = 0",
                 "lttng_data_stream_info_set_get_count = 0, 1",
                 "count > 0 && memory_in_use() < before = 1"):
        assert line in answers
    assert (box.sillage("view", box.path / "trace").stdout.count("test:tick")) == 700


def test_captured_values_have_their_types(box):
    fields = "large low tenth endless truth sign words pair pair[0]".split()
    commands(box, f"add-trigger --name t {ON} --name test:typed "
             + "".join(f"--capture {field} " for field in fields) + "--action notify",
             "add-trigger --condition program-killed --action notify")
    listener = Listener(box, 1)
    box.run(box.compile("ctl/typed_fields.c"))
    assert listener.next() == ["0", "t", f"0:{2**64 - 1}", f"1:{-2**63}", "4:0.10000000149011612",
                               "4:-inf", "0:1", "3:-1", "5:[1]", "6:", "1:-2", "0:3", "1:-2"]
    kill_daemon(box)
    assert listener.next() == ["-2"]


def test_a_listener_hears_only_of_its_conditions_and_of_what_it_missed(box):
    commands(box, f"add-trigger --name t {ON} --name test:tick --capture seq --action notify")
    listener, writer = Listener(box, 1), Writer(box)
    commands(box, f"add-trigger --name other {ON} --name test:alarm --action notify")
    writer.ask("alarm 1")
    while "too far behind" not in commands(box, "list-triggers").stdout:
        writer.tick(2000)
    heard = 0
    while (line := listener.next()) != ["1"]:
        assert line == ["0", "t", f"0:{heard}"]
        heard += 1
    assert heard > 1000


def test_a_late_listener_is_told_of_a_threshold_that_stands_crossed(box):
    start_session(box, channel="--subbuf-size 64k --num-subbuf 2 --monitor-timer 2ms",
                  create="--snapshot")
    commands(box, "add-trigger --name full --condition channel-buffer-usage-ge -s s -c c -d user "
             "-r 0.255 --action notify")
    first = Listener(box, 1)
    Writer(box).tick(50000)
    for listener in (first, None):
        status, name, ratio = (listener or Listener(box, 1)).next()
        assert (status, name) == ("0", "full") and 0.255 <= float(ratio) <= 1


@pytest.mark.unsanitized
def test_lttngs_python_module_drives_a_session(box):
    box.run("lttng-sessiond", "--daemonize", "--no-kernel")
    box.run("/usr/bin/python3", "-c", f"""
import lttng, os
assert lttng.create("py", "{box.path}/py") == 0
domain, event = lttng.Domain(), lttng.Event()
domain.type, domain.buf_type = lttng.DOMAIN_UST, lttng.BUFFER_PER_UID
event.name, event.type = "test:*", lttng.EVENT_TRACEPOINT
event.loglevel_type = lttng.EVENT_LOGLEVEL_ALL
assert lttng.enable_event(lttng.Handle("py", domain), event, None) == 0
assert lttng.start("py") == 0
os.system("{ticks(box.compile("sessions/writer.c"), 10)}")
assert lttng.stop("py") == 0 and lttng.destroy("py") == 0
""")
    assert [event["seq"] for event in read_trace(box.path / "py").events] == [*range(10)]


def call(box, *expressions):
    """Evaluates each with `c` for the library, in a process of its own, and gives the last."""
    return box.run("/usr/bin/python3", "-c", f"""
import ctypes
c = ctypes.CDLL("liblttng-ctl.so.0")
def make(name):
    getattr(c, name).restype = ctypes.c_void_p
    return ctypes.c_void_p(getattr(c, name)(0))
{";".join(expressions[:-1])}
print({expressions[-1]})
""").stdout.strip()


@pytest.mark.unsanitized
@pytest.mark.skipif(not HAS_FUSE, reason="a disk that hangs takes /dev/fuse")
def test_a_stuck_disk_shows_as_pending_data_and_ill_health(box):
    disk = Disk(box)
    commands(box, "create s -o disk/s", "enable-event -u test:tick", "start")
    Writer(box).tick(10)
    health = ("h = make('lttng_health_create_consumerd')",
              "c.lttng_health_query(h), c.lttng_health_state(h)")
    assert call(box, *health) == "0 0"
    disk.hang()
    assert call(box, "c.lttng_stop_tracing_no_wait(b's'), c.lttng_data_pending(b's')") == "0 1"
    assert call(box, *health) == "0 -1"
    disk.recover()
    wait_until(lambda: call(box, "c.lttng_data_pending(b's')") == "0")
    assert len(read_trace(disk.backing / "s").events) == 10


@pytest.mark.unsanitized
def test_a_session_is_loaded_with_another_output(box):
    commands(box, "create s -o s", "save", "destroy")
    assert call(box, "a = make('lttng_load_session_attr_create')",
                f"c.lttng_load_session_attr_set_override_url(a, b'file://{box.path}/other')",
                "c.lttng_load_session(a)") == "0"
    assert query(box, "list")["output"]["sessions"][0]["path"] == f"{box.path}/other"


def test_notifications_of_several_triggers_come_in_the_order_of_their_events(box):
    for name, parity in (("even", 0), ("odd", 1)):
        commands(box, f"add-trigger --name {name} {ON} --name test:tick --capture seq "
                 f"--filter '(seq & 1) == {parity}' --action notify")
    listener, writer, daemon = Listener(box, 2), Writer(box), daemon_pid(box)
    freeze(daemon)
    writer.tick(300)
    os.kill(daemon, signal.SIGCONT)
    assert [listener.next()[2] for _ in range(300)] == [f"0:{seq}" for seq in range(300)]
