"""What the command does otherwise when it is called as `lttng`."""
import os
import shlex

import pytest

from harness import count_events, read_trace, wait_until
from harness.accounts import tick_numbers
from harness.relay import LiveViewer, RawViewer, Relay, await_viewers
from harness.sessions import Writer, commands, kill_daemon

PAGE = 4096


def lttng(box, *lines, **options):
    return [box.run("lttng", *shlex.split(line), **options) for line in lines][-1]


def start(box, create="-o s", channel="", name="s"):
    return lttng(box, f"create {name} {create}", f"enable-channel -u c {channel}",
                 "enable-event -u -c c test:*", "start")


def pinned_writer(box):
    writer = Writer(box)
    os.sched_setaffinity(writer.pid, {min(os.sched_getaffinity(0))})
    return writer


def test_metadata_is_in_packets_however_it_comes_to_be_written(box):
    start(box)
    writer = Writer(box)
    writer.tick(2)
    lttng(box, "rotate", "regenerate metadata")
    writer.tick(2)
    kill_daemon(box)
    lttng(box, "destroy")
    assert [path.read_bytes()[:4] for path in box.path.glob("s/**/metadata")] == 2 * [
        bytes.fromhex("571dd175")]
    assert tick_numbers(box.path / "s") == [0, 1, 2, 3]
    assert commands(box, "view s").stdout.count("test:tick") == 4


@pytest.mark.parametrize("count", [1, 3])
def test_full_files_have_just_their_limit(box, count):
    start(box, channel=f"--subbuf-size={PAGE} --blocking-timeout=inf --tracefile-size={PAGE} "
                       f"--tracefile-count={count}")
    pinned_writer(box).tick(5000)
    lttng(box, "destroy")
    sizes = [path.stat().st_size for path in box.path.glob("s/**/c_*")]
    assert len(sizes) >= count and set(sizes) == {PAGE}
    numbers = tick_numbers(box.path / "s")
    assert numbers[-1] == 4999
    assert commands(box, "view s").stdout.count("test:tick") == len(numbers)


def test_a_full_file_keeps_room_for_the_last_count_of_losses(box):
    start(box, channel=f"--subbuf-size={PAGE} --read-timer=1000s --tracefile-size={PAGE}")
    pinned_writer(box).tick(5000)
    lttng(box, "destroy")
    trace = read_trace(box.path / "s")
    assert trace.lost and len(trace.events) + trace.lost == 5000
    assert max(path.stat().st_size for path in box.path.glob("s/**/c_*")) == PAGE


def test_a_snapshot_holds_a_trace_once_a_program_has_come(box):
    start(box, "-o s --snapshot", f"--subbuf-size={PAGE} --blocking-timeout=1s")
    lttng(box, "snapshot record -n none")
    writer = pinned_writer(box)
    lttng(box, "snapshot record -n empty")
    writer.tick(5000)
    lttng(box, f"snapshot record -n small --max-size={2 * PAGE}")
    assert not list(box.path.glob("s/none-*/**/metadata"))
    assert [count_events(shot) for shot in box.path.glob("s/empty-*")] == [0]
    assert sum(path.stat().st_size for path in box.path.glob("s/small-*/**/c_*")) == 2 * PAGE
    assert tick_numbers(box.path / "s")[-1] == 4999


def test_a_session_that_is_stopped_and_cleared_has_nothing_to_rotate(box):
    start(box)
    assert "was cleared" in lttng(box, "stop", "clear", "rotate", status=None).stderr
    lttng(box, "start", "clear", "stop", "rotate")


def test_a_process_that_records_nothing_has_an_empty_trace(box):
    start(box, channel="--buffers-pid")
    Writer(box).finish()
    lttng(box, "destroy")
    assert len(list(box.path.glob("s/ust/pid/*/metadata"))) == 1


def test_a_live_session_has_its_streams_from_its_start_and_refuses_what_lttng_does(box):
    Relay(box)
    start(box, "--live=20ms -U net://localhost")
    lister = RawViewer()
    wait_until(lambda: sum(each[3] for each in lister.sessions()) >= len(os.sched_getaffinity(0)))
    assert "<path>tcp4://localhost:5342/ [data: 5343]</path>" in lttng(box, "--mi xml list").stdout
    viewer = LiveViewer(box, "sillage", "net://localhost")
    await_viewers(1)
    Writer(box).tick(3)
    viewer.await_lines(3)
    for line in "rotate", "enable-rotation --timer=1000s", "regenerate metadata":
        refusal = lttng(box, line, status=None)
        assert refusal.returncode and "under the name `sillage`" in refusal.stderr
        commands(box, line)
    lttng(box, "disable-rotation --timer", "destroy")
    viewer.finish()
    assert tick_numbers(box.path / "relay") == [0, 1, 2]


def test_a_finished_trace_is_moved_next_to_a_folder_that_is_used_again(box):
    writer = Writer(box)
    for number in range(3):
        assert ("is now in" in start(box).stderr) == (number > 0)
        writer.tick(2)
        lttng(box, "destroy")
    assert tick_numbers(box.path / "s") == [4, 5]
    assert sorted(map(tick_numbers, box.path.glob("s-until-*"))) == [[0, 1], [2, 3]]


@pytest.mark.parametrize("obstacle", ["running", "mount", "stale mark"])
def test_a_trace_that_cannot_safely_be_moved_stays(box, obstacle):
    writer = Writer(box)
    if obstacle == "mount":
        box.mount_tmpfs(box.path / "s")
    if obstacle == "stale mark":
        start(box)
        lttng(box, "destroy")
        box.run("rm", "-r", "s/ust")
    start(box, name="first")
    writer.tick(2)
    lttng(box, "destroy" if obstacle == "mount" else "stop")
    assert "holds another trace" in start(box).stdout
    writer.tick(2)
    lttng(box, "destroy --all")
    assert tick_numbers(box.path / "s/ust") == [0, 1]
    assert tick_numbers(box.path / "s") == [0, 1, 2, 3] and not list(box.path.glob("s-until-*"))


def test_a_loaded_session_is_lttng_s_kind_too(box):
    commands(box, "create s", "enable-event -u test:*", "save -o saved", "destroy")
    lttng(box, "load -i saved s --override-url=s", "start s")
    assert f"<path>{box.path}/s/</path>" in lttng(box, "--mi xml list").stdout
    assert f"{box.path}/s/archives/" in lttng(box, "rotate s").stdout
    assert not next(box.path.glob("s/archives/**/metadata")).read_bytes().startswith(b"/*")


def test_the_daemon_allows_as_many_triggers_as_it_was_told(box):
    box.run("lttng-sessiond", "--daemonize", "--event-notifier-error-buffer-size-userspace=2")
    line = "add-trigger --condition=event-rule-matches --type=user --name=a{} --action=notify"
    lttng(box, line.format(1), line.format(2))
    assert "allows 2 triggers" in lttng(box, line.format(3), status=1).stderr


def test_buffers_are_recovered_through_links_and_leave_no_folder(box):
    start(box, "-o s --snapshot --shm-path=rings")
    Writer(box).tick(3)
    box.run("cp", "-rs", box.path / "rings", "links")
    assert box.run("lttng-crash", "links").stdout.count("test:tick") == 3
    lttng(box, "destroy")
    assert not list((box.path / "rings").iterdir())
