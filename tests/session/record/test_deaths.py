"""A recording can be read while it runs, and loses nothing when its recorder is killed."""
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import count_events, read_trace, wait_until
from harness.numbered import NO_RSEQ, audit, numbers_by_writer
from harness.sessions import freeze
from recorders import OVERFLOW, Recording

# The standby is forked from a process with threads, and AddressSanitizer's own locks can stay held.
pytestmark = pytest.mark.unsanitized

READERS = [["view"], ["report"], ["report", "--json"], ["export", "--format=jsonl"]]
RUNNING, KILLED, UNFINISHED = "is still running", "`record` was killed", "was never finished"


def said_by_readers(box, *path):
    """Which of the three things all readers say. None may say what another does not."""
    results = [box.sillage(*command, *path) for command in READERS]
    texts = [" ".join((result.stdout + result.stderr).split()) for result in results]
    said = [[words for words in (RUNNING, KILLED, UNFINISHED) for _ in range(text.count(words))]
            for text in texts]
    assert all(each == said[0] for each in said), texts
    return said[0]


def viewed(box):
    """A recording becomes the latest one a moment after its command has started."""
    return box.sillage("view", status=None).stdout.count("test:")


def test_a_running_recording_is_current_and_says_that_it_runs(box):
    recording = Recording(box, folder="runs/trace")
    for total in 3, 6:
        recording.emit(3)
        wait_until(lambda: viewed(box) == total)
    assert count_events(recording.trace) == 6
    for path in [], ["runs"], ["runs/trace"], [next(recording.trace.glob("**/metadata")).parent]:
        assert said_by_readers(box, *path) == [RUNNING]
    shutil.copytree(recording.trace, box.path / "copy")
    assert said_by_readers(box, "./copy") == [UNFINISHED]
    recording.end()
    assert said_by_readers(box, "runs") == []


def test_a_packet_that_is_being_written_is_no_damage(box):
    recording = Recording(box, words=["taskset", "-c", "0"])
    recording.emit(3)
    wait_until(lambda: viewed(box) == 3)
    freeze(recording.recorder.pid)
    stream = next(recording.trace.glob("**/channel0_0"))
    stream.write_bytes(stream.read_bytes() + stream.read_bytes()[:50])
    assert box.sillage("view").stderr.count("Warning") == 1


@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "lanes"])
@pytest.mark.parametrize("mode", [[], ["--discard"], ["--flight-recorder"], ["--save-on-crash"]])
def test_what_the_buffers_held_is_written_out(box, mode, env):
    recording = Recording(box, *mode, env=env)
    freeze(recording.recorder.pid)
    recording.emit(100)
    recording.kill()
    recording.emit(OVERFLOW)
    assert recording.end() == ""
    assert numbers_by_writer(read_trace(recording.trace)) == {0: list(range(100))}
    assert said_by_readers(box, "trace") == [KILLED] and viewed(box) == 100
    wait_until(lambda: box.segments() == [])


@pytest.mark.parametrize("was_adopted", [True, False])
def test_a_buffer_that_a_container_made_is_written_out_too(box, was_adopted):
    recording = Recording(box, words=["unshare", "--ipc"])
    if was_adopted:
        recording.emit(1)
        wait_until(lambda: viewed(box) == 1)
    # Once the recorder sleeps again, its standby knows what it knows.
    wait_until(lambda: Path(f"/proc/{recording.recorder.pid}/wchan").read_text().count("poll"))
    freeze(recording.recorder.pid)
    recording.emit(100 - was_adopted)
    recording.kill()
    assert numbers_by_writer(read_trace(recording.trace)) == {0: list(range(100))}


def test_what_did_not_fit_is_counted(box):
    recording = Recording(box, "--discard", "--buffer-size=16k")
    recording.emit(OVERFLOW)
    freeze(recording.recorder.pid)
    recording.emit(OVERFLOW)
    recording.kill()
    trace = read_trace(recording.trace)
    assert trace.lost and len(numbers_by_writer(trace)[0]) + trace.lost == 2 * OVERFLOW


def test_a_kill_of_the_whole_job_keeps_the_symbols_too(box):
    program = shutil.copy(box.compile("record/writers.c", flags=["-finstrument-functions"]),
                          box.path)
    recorder = box.start("sillage", "record", "-o", "trace", "--functions", program, 0, 1, 100,
                         "sleep", start_new_session=True)
    assert recorder.stdout.readline() == "done\n"
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.communicate()
    os.unlink(program)
    assert viewed(box) == 100
    assert "emit_either" in json.dumps(json.loads(box.sillage("report", "--json").stdout))


def test_a_declaration_that_the_kill_cut_short_is_written_again(box):
    recording = Recording(box)
    freeze(recording.recorder.pid)
    recording.emit(100)
    with next(recording.trace.glob("**/metadata")).open("a") as metadata:
        metadata.write('event {\n\tname = "test:')
    recording.kill()
    assert count_events(recording.trace) == 100


def test_earlier_saves_stay(box):
    recording = Recording(box, "--save-on-event=test:worded", "--max-saves=1")
    first = recording.standby()
    recording.emit(5)
    wait_until(lambda: not os.path.exists(f"/proc/{first}"))
    recording.emit(95)
    recording.kill()
    assert [count_events(recording.trace / "saves" / name) for name in "12"] == [5, 100]


def test_a_standby_that_is_killed_is_replaced(box):
    recording = Recording(box)
    first = recording.standby()
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{first}"))
    freeze(recording.recorder.pid)
    recording.emit(100)
    recording.kill()
    assert audit(box, recording.trace).events == 100


def test_readers_warn_if_the_standby_was_killed_too(box):
    recording = Recording(box)
    recording.emit(3)
    wait_until(lambda: viewed(box) == 3)
    freeze(recording.recorder.pid)
    os.kill(recording.standby(), signal.SIGKILL)
    recording.recorder.kill()
    recording.end()
    assert said_by_readers(box, "trace") == [UNFINISHED]
    box.sillage("record", "-o", "trace", "--force", "./typo", status=127)
    assert said_by_readers(box, "trace") == [UNFINISHED]
    box.sillage("record", "-o", "trace", "--force", box.compile("record/writers.c"), 0, 1, 1)
    assert said_by_readers(box, "trace") == []


def test_a_trace_that_an_older_release_marked_as_abandoned_still_warns(box):
    box.sillage("record", "-o", "trace", box.compile("record/writers.c"), 0, 1, 10)
    folder = next(box.path.glob("trace/**/metadata")).parent
    (folder / ".streams").unlink()
    (folder / ".abandoned").touch()
    result = box.sillage("view", "trace")
    assert result.stdout.count("test:") == 10 and "the last events are missing" in result.stderr
