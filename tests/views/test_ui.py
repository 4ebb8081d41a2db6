"""The server of `sillage ui`, and its index, whose deepest zoom must show what the exports do."""
import json
import os
import random
from collections import Counter
from pathlib import Path

import pytest

from harness import wait_until
from harness.peer_trace import record_requests
from harness.reporting import Report, Script
from harness.ui import Ui

SEGMENT = 1 << 16
TRACKS = {"function": "functions", "span": "spans", "syscall": "system calls", "cpu": "CPU"}


def exported(box, *arguments):
    items = json.loads(box.sillage("export", "--format=perfetto", *arguments).stdout)["traceEvents"]
    ends = {item["id"]: item["ts"] for item in items if item["ph"] == "e"}
    return Counter(
        (TRACKS[item["cat"]], round(1000 * item["ts"]),
         round(1000 * item.get("dur", ends.get(item.get("id"), 0) - item["ts"])), item["name"])
        for item in items if item["ph"] in "Xb" and item["cat"] in TRACKS)


def check_states(box, ui, blocks):
    rows = box.sillage("query", "--format=jsonl", "SELECT * FROM thread_states",
                       "trace").stdout.splitlines()
    wanted = Counter((row["begin"] - int(ui.overview["start"]), row["duration"], row["state"])
                     for row in map(json.loads, rows))
    shown = Counter(block[3:6] for block in blocks if block.track == "state")
    assert (list(wanted - shown)[:5], list(shown - wanted)[:5]) == ([], []) and len(shown) > 1000


def check_every_slice(box, ui, *arguments):
    """Gives the blocks, once it has found them to be the export's slices, each in a fit row."""
    assert ui.overview["eventCount"] > 2 * SEGMENT
    blocks = ui.every_block()
    assert {block.count for block in blocks} == {1}
    shown = Counter((block.track, block.begin, block.length, block.name) for block in blocks
                    if block.track in TRACKS.values())
    wanted = exported(box, *arguments)
    assert (list(wanted - shown)[:5], list(shown - wanted)[:5]) == ([], [])
    ends = {}
    for block in sorted(blocks, key=lambda block: (block.begin, block.length)):
        assert block.begin >= ends.get(block[:3], 0), block
        ends[block[:3]] = block.begin + block.length
    return blocks


def busy_machine(folder):
    """Six threads on one CPU. Gives the depth of each call by its beginning, and the counter."""
    choose = random.Random(7)
    user, kernel = Script(), Script("kernel")
    calls, spans = ({thread: [] for thread in range(1, 7)} for _ in range(2))
    depths, values, jobs, in_read, thread, time = {}, {}, [], set(), 1, 0
    for number in range(150_000):
        lot = choose.random()
        if number in (70_000, 110_000):
            user.lose(5)
        if lot < 0.08:
            after = choose.choice([other for other in calls if other != thread])
            kernel.at(time, "sched_waking", thread, tid=after)
            kernel.at(time := time + 3, "sched_switch", thread, prev_comm="app", prev_tid=thread,
                      prev_state=int(thread in in_read), next_comm="app", next_tid=after)
            thread = after
        elif thread in in_read:
            kernel.at(time, "syscall_exit_read", thread, ret=number)
            in_read.remove(thread)
        elif lot < 0.13:
            kernel.at(time, "syscall_entry_read", thread, fd=number)
            in_read.add(thread)
        elif lot < 0.16:
            values[time] = choose.randrange(-50, 100) if number != 90_001 else 9999
            user.at(time, "app:level", thread, "sillage:counter", value=values[time])
        elif lot < 0.18:
            user.at(time, "app:note", thread, number=number)
        elif lot < 0.22 and len(jobs) > choose.randrange(12):
            job = jobs.pop(choose.randrange(len(jobs)))
            user.at(time, "app:job_end", thread, "sillage:async-end", id=job)
        elif lot < 0.22:
            jobs.append(number)
            user.at(time, "app:job_begin", thread, "sillage:async-begin", id=number)
        elif lot < 0.4 and len(spans[thread]) > choose.randrange(1, 5):
            user.end(time, spans[thread].pop(), thread)
        elif lot < 0.4:
            spans[thread].append(f"app:stage{len(spans[thread])}")
            user.begin(time, spans[thread][-1], thread, number=number)
        elif len(calls[thread]) > choose.randrange(2, 12):
            calls[thread].pop()
            user.leave(time, thread)
        else:
            depths[time] = len(calls[thread])
            calls[thread].append(time)
            user.enter(time, 0x100 + choose.randrange(30), thread)
        time += choose.choice([5, 40, 300, 300, 9000]) + 10 ** 8 * (number == 30_000)
    user.write(folder / "ust")
    kernel.write(folder / "kernel")
    return depths, values


def test_every_slice_is_there_at_some_zoom(box):
    depths, values = busy_machine(box.path / "trace")
    ui = Ui(box, "trace")
    blocks = check_every_slice(box, ui, "trace")
    check_states(box, ui, blocks)
    first_loss = ui.overview["losses"][0][0]
    levels = {block.begin: block.level for block in blocks
              if block.track == "functions" and block.begin < first_loss}
    assert levels == {time: depth for time, depth in depths.items() if time < first_loss}
    assert {block.begin: block.name for block in blocks if block.track == "counter"} == values

    # A summary accounts for every slice, and keeps a peak at its own time.
    duration = ui.overview["duration"]
    summary = list(ui.view(0, duration, duration // 50))
    assert len(summary) < len(blocks) / 20
    assert sum(block.count for block in summary) == len(blocks)
    peak = max(values, key=values.get)
    assert (peak, values[peak]) in [(block.begin, block.name) for block in summary]

    # A counter has a value in a stretch in which nobody set it.
    last = max(values)
    assert [(block.begin, block.name) for block in ui.view(last + 1, last + 2)
            if block.track == "counter"] == [(last, values[last])]

    # The longest job begins and ends in different segments, and has its fields all the same.
    job = max((block for block in blocks if block.name == "app:job"), key=lambda job: job.length)
    found = ui.ask("details", thread=job.thread, begin=job.begin, end=job.begin + job.length,
                   name=job.name)
    assert found["begin"][0] == job.begin
    assert found["shapes"][found["begin"][2]]["name"] == "app:job_begin"

    notes, page = [], {}
    while page is not None:
        answer = ui.ask("events", begin=0, end=duration, words="NOTE", filter="number > 60000",
                        **page)
        notes += [event[0] for event in answer["events"]]
        page = answer.get("next")
    listed = box.sillage("export", "-fjsonl", "--event=app:note", "--filter=number>60000", "trace")
    assert notes == [json.loads(line)["time"] for line in listed.stdout.splitlines()]
    assert len(notes) > 1000
    ui.stop()


def test_calls_of_fibers_and_of_several_cpus(box):
    program = box.compile("report/fiber_calls.c", libraries=[], peer=True,
                          flags=["-finstrument-functions"])
    box.sillage("record", "--functions", "-o", "trace", program, 40_000)
    ui = Ui(box, "trace")
    check_every_slice(box, ui, "trace")
    ui.stop()


@pytest.mark.unsanitized
def test_a_trace_of_lttng(box):
    trace = record_requests(box, 140_000)
    before = sorted(trace.rglob("*"))
    ui = Ui(box, trace)
    marks = Counter(block.name for block in ui.every_block())
    assert marks == Report(box, trace).columns("events", "count")
    ui.stop()
    assert sorted(trace.rglob("*")) == before


def test_pairs_and_callbacks_keep_names_that_came_long_before(box):
    script = Script().at(0, "ros2:rclcpp_callback_register", callback=0xc0, symbol="on_scan()")
    for time in range(10, 350_000, 10):
        script.at(time, "db:ask", id=time).at(time + 1, "ros2:callback_start", 2, callback=0xc0)
        script.at(time + 2, "ros2:callback_end", 2, callback=0xc0)
        script.at(time + 3, "db:answer", 3, id=time - 30)
    script.write(box.path / "trace")
    ui = Ui(box, "--pair=db:ask,db:answer,id", "trace")
    blocks = check_every_slice(box, ui, "--pair=db:ask,db:answer,id", "trace")
    assert Counter(block.name for block in blocks)["on_scan()"] == 34_999
    ui.stop()


def small_trace(folder, end=500):
    return Script().begin(0, "app:load").end(end, "app:load").write(folder)


def test_the_index_is_built_once_and_is_never_stale(box):
    def index(trace="trace"):
        path = Path(box.sillage("ui", "--index-only", trace).stdout.strip())
        return path, path.stat().st_ino

    def shown():
        ui = Ui(box, "trace")
        lengths = [block.length for block in ui.view(0, 1000)]
        assert not ui.stop()
        return lengths

    stream = small_trace(box.path / "trace") / "channel_0"
    (box.path / "link").symlink_to("trace")
    path, inode = index()
    assert path.is_relative_to(box.home / ".cache/sillage") and path.stat().st_mode & 0o77 == 0
    assert index("link") == (path, inode) and shown() == [500]

    # The file has the same size and time as before.
    times = stream.stat()
    stream.write_bytes((small_trace(box.path / "other", 700) / "channel_0").read_bytes())
    os.utime(stream, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert shown() == [700]

    for damage in lambda whole: whole[:-300], lambda whole: whole[:-300] + bytes(300):
        path.write_bytes(damage(path.read_bytes()))
        assert shown() == [700]

    (box.path / "trace").rename(box.path / "moved")
    assert [index("moved")[0]] == list(path.parent.iterdir())


def test_without_a_cache_it_still_serves(box):
    small_trace(box.path / "trace")
    (box.path / "file").touch()
    ui = Ui(box, "trace", env={"XDG_CACHE_HOME": str(box.path / "file"), "TMPDIR": str(box.home)})
    assert [block.name for block in ui.view(0, 1000)] == ["app:load"]
    assert "XDG_CACHE_HOME" in ui.stop()
    assert not list(box.home.glob("sillage-*"))

    full = box.mount_tmpfs(box.path / "full", "size=4k")
    (full / "filler").write_bytes(bytes(4096))
    refusal = box.sillage("ui", "trace", env={"XDG_CACHE_HOME": str(full)}, status=1).stderr
    assert "No space left" in refusal and not list(full.glob("sillage/indexes/*"))


def test_only_those_with_the_address_are_answered(box):
    small_trace(box.path / "trace")
    ui, other = Ui(box, "trace"), Ui(box, "trace")
    port = ui.parts.port

    def status(path, method="GET", **headers):
        return ui.send(path, method, **headers).getresponse().status

    assert f"127.0.0.1:{port}" in box.run("ss", "-Hltn").stdout.split()
    assert status(ui.parts.path) == status(ui.parts.path, Host="localhost:8000") == 200
    for path in "/", "/overview", other.parts.path, ui.parts.path[:-2] + "/":
        assert status(path) == 403
    for host in "example.org", f"localhost.example.org:{port}", "127.0.0.1.example.org", "":
        assert status(ui.parts.path, Host=host) == 403
    assert status(ui.parts.path + "../metadata") == 404
    assert status(ui.parts.path, "POST") == 405

    assert ui.ask("view", begin="x", end=10 ** 30, resolution=-1, rows="7_x__99999999999")[
        "blocks"] == {}
    assert "filter" in ui.ask("events", end=9, filter="id ==")["error"].lower()
    assert "Address already in use" in box.sillage("ui", f"--port={port}", "trace", status=1).stderr
    assert "no trace" in box.sillage("ui", box.home, status=1).stderr
    other.stop()
    ui.stop()


def test_work_that_nobody_waits_for_ends(box):
    small_trace(box.path / "trace")
    ui = Ui(box, "trace")

    def workers():
        return [pid for task in Path(f"/proc/{ui.process.pid}/task").iterdir()
                for pid in box.run("cat", task / "children", status=None).stdout.split()]

    endless = ui.path("sql", text="WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) "
                                  "SELECT count(*) FROM n")
    connection = ui.send(endless)
    wait_until(workers)
    assert ui.ask("sql", text="SELECT duration FROM calls")["rows"] == [[{"integer": "500"}]]
    connection.close()
    wait_until(lambda: not workers())

    connection = ui.send(endless)
    worker, = wait_until(workers)
    ui.stop()
    assert not Path(f"/proc/{worker}").exists()


def test_a_trace_that_goes_away_is_named(box):
    script = Script()
    for time in range(0, 40_000, 2):
        script.enter(time, 0xa).leave(time + 1)
    stream = script.write(box.path / "trace") / "channel_0"
    ui = Ui(box, "trace")
    stream.unlink()
    assert "moved or replaced" in ui.ask("view", begin=0, end=100, rows=0)["error"]
    ui.stop()
