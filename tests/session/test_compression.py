"""Everything that writes a stream, with --compress: recordings, sessions and relays."""
import os
import re
import socket
import threading

import pytest

from harness import read_trace, wait_until
from harness.compressed import is_compressed, streams
from harness.relay import HEADER, WELCOME, LiveViewer, Relay, await_viewers, frame, receive
from harness.reporting import Report
from harness.sessions import Writer, commands, freeze, kill_daemon, query, start_session

ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
LOSSLESS = "--blocking-timeout=inf --subbuf-size=4k"


def ticks(box, trace):
    """By babeltrace2 from a plain copy, and by Sillage from the trace itself."""
    assert is_compressed(trace)
    copy = box.path / f"plain-{len(list(box.path.glob('plain-*')))}"
    box.sillage("decompress", trace, "-o", copy)
    found = [event["seq"] for event in read_trace(copy).events]
    assert re.findall(r"seq = (\d+)", box.sillage("view", trace).stdout) == list(map(str, found))
    return found


def start_writer(box):
    writer = Writer(box, env={"LTTNG_UST_ALLOW_BLOCKING": "1"})
    os.sched_setaffinity(writer.pid, [int(ONE_CPU[-1])])
    return writer


def test_rotation_clear_and_a_second_start(box):
    trace = start_session(box, create="--compress", channel=LOSSLESS)
    writer = start_writer(box)
    writer.tick(500)
    commands(box, "clear")
    writer.tick(1000)
    commands(box, "rotate")
    writer.tick(1000)
    commands(box, "stop", "start")
    writer.tick(1000)
    commands(box, "stop")
    assert "CTF 1.8, compressed" in commands(box, "status").stdout
    assert "Session s may still write" in box.sillage("decompress", trace, status=1).stderr
    assert ticks(box, trace / "archives") == list(range(500, 1500))
    commands(box, "decompress s/archives", "destroy", "compress s")
    assert ticks(box, trace) == list(range(500, 3500)) and not box.sillage("view", trace).stderr


def test_a_size_of_files_counts_what_is_on_the_disk(box):
    trace = start_session(box, create="--compress",
                          channel=f"{LOSSLESS} --tracefile-size=4k --tracefile-count=3")
    start_writer(box).tick(30000)
    commands(box, "destroy")
    found = ticks(box, trace)
    assert found == list(range(found[0], 30000)) and 3 * 4096 // 22 < len(found) < 30000
    assert max(path.stat().st_size for path in streams(trace)) <= 4096


def test_what_cannot_be_compressed_still_fits_its_files(box):
    trace = start_session(box, create="--compress", channel=f"{LOSSLESS} --tracefile-size=4k")
    for size in range(3480, 3800, 16):
        box.run(*ONE_CPU, box.compile("record/noise.c"), 2, size,
                env={"LTTNG_UST_ALLOW_BLOCKING": "1"})
    commands(box, "destroy")
    assert 3500 < max(path.stat().st_size for path in streams(trace)) <= 4096


@pytest.mark.parametrize("name", ["sillage", "lttng"])
def test_a_snapshot_of_a_session_that_was_saved_and_loaded(box, name):
    commands(box, "create s -o s --snapshot --compress", "enable-event -u test:*", "save s",
             "destroy")
    box.run(name, "load", "s")
    assert query(box, "list s")["output"]["sessions"][0]["compressed"] is True
    assert "compressed" not in commands(box, "--mi xml list s").stdout
    commands(box, "start s")
    start_writer(box).tick(1000)
    commands(box, "snapshot record -s s --max-size=100M")
    assert ticks(box, box.path / "s") == list(range(1000))


def test_ctf_2(box):
    trace = start_session(box, create="--compress --trace-format=ctf-2")
    start_writer(box).tick(1000)
    commands(box, "destroy")
    text = box.sillage("view", trace).stdout
    assert is_compressed(trace) and text.count("\n") == 1000
    for command in "decompress", "compress":
        box.sillage(command, trace)
        assert box.sillage("view", trace).stdout == text


def test_a_killed_daemons_successor_goes_on_in_the_same_files(box):
    trace = start_session(box, create="--compress", channel="--subbuf-size=4k --num-subbuf=64")
    writer = start_writer(box)
    for _ in range(4):
        writer.tick(1000)
        kill_daemon(box)
        writer.tick(200)
        commands(box, "list")
    commands(box, "destroy s")
    assert ticks(box, trace) == list(range(4800)) and not box.sillage("view", trace).stderr


def test_what_a_crash_left_is_plain_for_another_viewer(box):
    start_session(box, create="--compress --snapshot --shm-path=shm")
    start_writer(box).tick(10)
    kill_daemon(box)
    assert box.sillage("crash", "--viewer=babeltrace2", "shm").stdout.count("test:tick") == 10


def test_a_reader_follows(box):
    trace = start_session(box, create="--compress", channel="--switch-timer=10ms")
    writer = start_writer(box)
    viewer = box.start("sillage", "view", "--follow", trace)
    for number in range(3):
        writer.tick(1)
        assert f"seq = {number}" in viewer.stdout.readline()


def test_a_killed_recorder_leaves_every_event(box):
    recorder = box.start("sillage", "record", "--compress", "-o", "trace", "--",
                         box.compile("record/writers.c"), 0, 1, 5000, "sleep")
    assert recorder.stdout.readline() == "done\n"
    assert "still being recorded" in box.sillage("decompress", "trace", status=1).stderr
    freeze(recorder.pid)
    recorder.kill()
    wait_until((box.path / "trace/.killed").exists)
    assert is_compressed(box.path / "trace")
    assert box.sillage("view", "trace").stdout.count("\n") == 5000


def test_late_entries_are_moved_back(box):
    program = box.compile("choice/durations.c", libraries=[], peer=True,
                          flags=["-finstrument-functions"])
    box.sillage("record", "--compress", "-o", "trace", "--min-duration=10ms", "--function=doze",
                program)
    report = Report(box, "trace")
    assert is_compressed(box.path / "trace") and "WRONG" not in report.caveats
    assert "Copy the file" not in report.caveats and report["functions"]["doze"]["calls"] == 8
    assert report["functions"]["doze"]["total"] >= 8 * 30_000_000


def test_a_relay_stores_what_was_spooled_while_it_was_away(box):
    relay = Relay(box)
    commands(box, "create s --compress --set-url=net://127.0.0.1",
             f"enable-channel -u c {LOSSLESS}", "enable-event -u -c c test:*", "start")
    writer = start_writer(box)
    writer.tick(2000)
    relay.kill()
    writer.tick(2000)
    relay.start()
    commands(box, "stop")
    assert "A relay may still write" in box.sillage("decompress", relay.output, status=1).stderr
    commands(box, "destroy")
    wait_until(lambda: not (relay.output / ".sessions").exists())
    assert ticks(box, relay.output) == list(range(4000))


def test_live_viewers_get_plain_packets(box):
    Relay(box)
    commands(box, "create s --compress --live=20ms", "enable-event -u test:*", "start")
    url = f"net://127.0.0.1/host/{socket.gethostname()}/s"
    viewers = [LiveViewer(box, program, url) for program in ("babeltrace2", "sillage")]
    await_viewers(2)
    start_writer(box).tick(15000)
    for viewer in viewers:
        assert [int(re.search(r"seq = (\d+)", line)[1])
                for line in viewer.await_lines(15000)] == list(range(15000))
    commands(box, "destroy")
    assert all("decompress" not in viewer.finish() for viewer in viewers)


def test_a_relay_that_could_not_show_it_live_is_refused(box):
    def welcome_as_an_older_relay(listener):
        with listener.accept()[0] as connection:
            receive(connection, HEADER.unpack(receive(connection, HEADER.size))[1])
            connection.sendall(frame(WELCOME, 0, "1", ""))
            connection.recv(1)

    with socket.create_server(("127.0.0.1", 5342)) as listener:
        threading.Thread(target=welcome_as_an_older_relay, args=[listener], daemon=True).start()
        results = [box.sillage(*line.split(), status=None) for line in (
            "create s --compress --live --set-url=net://127.0.0.1", "enable-event -u test:*",
            "start")]
        wait_until(lambda: "too old" in "".join(result.stderr for result in results)
                   + box.sillage("status", status=None).stderr)
