"""Drives the session daemon, and programs for it to trace."""
import json
import os
import select
import shlex
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .sandbox import Result, Sandbox, read_of_threads, wait_until


class Writer:
    """A running tests/programs/sessions/writer.c."""

    def __init__(self, box: Sandbox, number: int = 0, program: Path | None = None,
                 **options: Any) -> None:
        self.process = box.start(program or box.compile("sessions/writer.c"), number, **options)
        self.pid = self.process.pid
        self.ask("tick 0")

    def ask(self, line: str) -> int:
        """Gives the number of ticks that the main thread has recorded since it started."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        return int(self.process.stdout.readline())

    def tick(self, count: int) -> int:
        return self.ask(f"tick {count}")

    def pin(self) -> "Writer":
        """A thread that moves leaves events in a ring that nothing then overwrites or fills."""
        os.sched_setaffinity(self.pid, [min(os.sched_getaffinity(0))])
        return self

    def finish(self) -> None:
        self.process.communicate()
        assert self.process.returncode == 0


def commands(box: Sandbox, *lines: str, **options: Any) -> Result:
    """Runs each line as the arguments of `sillage`, and gives the last one's result."""
    return [box.sillage(*shlex.split(line), **options) for line in lines][-1]


def query(box: Sandbox, line: str, **options: Any) -> Any:
    """The result of a command, from --json."""
    return json.loads(commands(box, f"--json {line}", **options).stdout)


def start_session(box: Sandbox, name: str = "s", channel: str = "", create: str = "",
                  **options: Any) -> Path:
    """Records test:* in the channel `c`, and gives the trace's folder."""
    commands(box, f"create {name} -o {name} {create}", f"enable-channel -u c {channel}",
             "enable-event -u -c c test:*", "start", **options)
    return box.path / name


def channel_status(box: Sandbox, name: str = "s", **options: Any) -> Any:
    session = query(box, f"list {name}", **options)["output"]["sessions"][0]
    return session["domains"][0]["channels"][0]


def daemon_pid(box: Sandbox, run_directory: Path | None = None) -> int:
    return int(((run_directory or box.home / ".sillage") / "daemon.pid").read_text())


def process_states(pid: int) -> set[str]:
    return {stat.rpartition(")")[2].split()[0] for stat in read_of_threads(pid, "stat").values()}


def stays_asleep(pid: int, seconds: float) -> bool:
    def switches() -> list[str]:
        return [line for status in read_of_threads(pid, "status").values()
                for line in status.splitlines() if "ctxt_switches" in line]

    before = switches()
    time.sleep(seconds)
    return process_states(pid) == {"S"} and switches() == before


def freeze(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: process_states(pid) == {"T"})


def kill_daemon(box: Sandbox, run_directory: Path | None = None) -> None:
    with suppress(ProcessLookupError):
        daemon = os.pidfd_open(daemon_pid(box, run_directory))
        signal.pidfd_send_signal(daemon, signal.SIGKILL)
        select.select([daemon], [], [])
        os.close(daemon)
