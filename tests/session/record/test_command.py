"""`sillage record` as a command: its options, its folder, its child and what it says."""
import os
import pty
import shutil
import signal
from pathlib import Path

import pytest

from harness import count_events, read_trace, wait_until


@pytest.fixture
def writers(box):
    return box.compile("record/writers.c")


def test_input_output_and_status_pass_through(box):
    result = box.sillage("record", "-q", "-o", "trace", "sh", "-c", "cat; echo oops >&2; exit 7",
                         input="typed\n", status=7)
    assert result.stdout == "typed\n" and result.stderr.startswith("oops\n")


def test_the_command_inherits_no_descriptor_and_no_signal_state(box):
    script = "ls /proc/$$/fd; exec grep -E 'SigBlk|SigIgn' /proc/self/status"
    assert box.sillage("record", "sh", "-c", script).stdout == box.run("sh", "-c", script).stdout


def test_a_crash_keeps_the_trace_and_its_signal(box, writers):
    result = box.sillage("record", "-o", "trace", writers, 0, 2, 500, "abort",
                         status=-signal.SIGABRT)
    assert count_events(box.path / "trace") == 1000 and "signal 6" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_signals_reach_the_command_and_the_trace_is_whole(box, writers, number):
    recorder = box.start("env", "--default-signal", "sillage", "record", "-o", "trace", writers,
                         0, 2, 500, "sleep")
    assert recorder.stdout.readline() == "done\n"
    recorder.send_signal(number)
    assert recorder.wait() == -number and count_events(box.path / "trace") == 1000


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 4096)


def test_a_terminal_shows_progress_and_ctrl_c_ends_the_recording(box, writers):
    terminal, side = pty.openpty()
    recorder = box.start("setsid", "-c", "env", "--default-signal", "sillage", "record", "-o",
                         "trace", writers, 0, 2, 500, "sleep", stdin=side, stdout=side, stderr=side)
    os.close(side)
    read_until(terminal, b"[1,000 events, 0 lost]")
    os.write(terminal, b"\x03")
    read_until(terminal, b"sillage report trace")
    assert recorder.wait() == -signal.SIGINT and count_events(box.path / "trace") == 1000
    os.close(terminal)


@pytest.mark.parametrize("options, count", [
    (["-e", "test:worded"], 2), (["-e", "test:w*", "-e", "test:*"], 10),
    (["-e", "test:worded, test:numbered"], 10), (["-x", "*worded"], 8),
    (["--filter", "number >= 7"], 3),
])
def test_selection(box, writers, options, count):
    result = box.sillage("record", "-o", "trace", *options, "--", writers, 0, 1, 10)
    assert count_events(box.path / "trace") == count and "Warning" not in result.stderr


@pytest.mark.parametrize("options, reason", [
    (["-e", "test:numberd"], 'Did you mean "test:numbered"?'),
    (["-e", "worded"], 'Did you mean "test:worded"?'),
    (["-e", "tset:*"], 'Did you mean "test:*"?'),
    (["--filter", "number > 99"], "passed the filter"),
    (["--filter", "numbr > 1"], "Did you mean `number`?"),
    (["--filter", 'number == "1"'], "the types that it needs"),
])
def test_an_empty_trace_is_explained(box, writers, options, reason):
    result = box.sillage("record", "-o", "trace", *options, "--", writers, 0, 1, 10)
    assert reason in result.stderr and read_trace(box.path / "trace").events == []


def test_a_program_without_events_is_explained(box):
    assert "no program loaded Sillage's library" in box.sillage("record", "true").stderr


@pytest.mark.parametrize("words, status, message", [
    ([], 1, "no command"), (["./absent"], 127, "Cannot run ./absent"),
    (["/etc/passwd"], 126, "Permission denied"),
    (["--discard", "--flight-recorder", "true"], 1, "--discard"),
    (["--buffer-size=1", "true"], 1, "--buffer-size"), (["--filter", "a ==", "true"], 1, "^"),
    (["-t", "vpdi", "true"], 1, "vpdi"), (["--frobnicate", "true"], 1, "--frobnicate"),
])
def test_a_refusal_names_its_cause_and_leaves_nothing(box, words, status, message):
    result = box.sillage("record", "-o", "trace", *words, status=status)
    assert message in result.stderr
    assert not (box.path / "trace").exists() and box.segments() == []


def test_several_at_once_each_get_their_own_folder_and_events(box, writers):
    recorders = [box.start("sillage", "record", writers, 0, 1, count, "step")
                 for count in (1, 2, 3)]
    for recorder in recorders:
        assert recorder.stdout.readline() == "ready\n"
    for recorder in recorders:
        recorder.communicate("\n")
    assert sorted(map(count_events, box.home.glob("lttng-traces/writers-*"))) == [1, 2, 3]


def test_one_inside_another(box, writers):
    script = f"{writers} 0 1 5; sillage record -o inner -e test:worded {writers} 1 1 10"
    box.sillage("record", "-o", "outer", "sh", "-c", script)
    assert (count_events(box.path / "outer"), count_events(box.path / "inner")) == (15, 2)


def test_a_plain_user_in_a_bare_container(box, writers):
    out = box.mount_tmpfs(box.path / "out", "mode=777")
    box.mount_tmpfs(Path("/dev/shm"), "ro")
    user = 10**7 + os.getpid()
    box.run("unshare", "--user", f"--map-user={user}", "env", "-u", "HOME", "-u", "LTTNG_HOME",
            "sillage", "record", "-o", out, writers, 0, 2, 500)
    shutil.rmtree(f"/tmp/sillage-{user}")
    assert count_events(out / f"ust/uid/{user}/64-bit") == 1000


def test_an_untraced_program_leaves_nothing_behind(box, writers):
    program = box.start(writers, 0, 2, 500, "sleep")
    assert program.stdout.readline() == "done\n"
    wait_until(lambda: len(os.listdir(f"/proc/{program.pid}/task")) == 1)
    assert sorted(os.listdir(f"/proc/{program.pid}/fd")) == ["0", "1", "2"]
    program.kill()
    program.wait()
    assert box.segments() == [] and list(box.home.iterdir()) == []
