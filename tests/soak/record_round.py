"""A round of the soak under `sillage record`, which is frozen, suspended and killed."""
import os
import select
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

from harness import count_events, wait_until
from harness.numbered import audit
from rounds import Round

# Runs each line of its input in the background, and prints the process's id.
LAUNCHER = 'while read -r line; do eval "exec env $line" & echo $!; done; wait'
PAST_THE_STALL_LIMIT = 5.5


class Descendant:
    """As much of subprocess.Popen as a round needs, for a writer that is not its own child."""

    def __init__(self, pid):
        self.pid = pid
        try:
            self.handle = os.pidfd_open(pid)
        except ProcessLookupError:
            self.handle = None

    def poll(self, timeout=0):
        if self.handle is not None and select.select([self.handle], [], [], timeout)[0]:
            os.close(self.handle)
            self.handle = None
        return 0 if self.handle is None else None

    def communicate(self):
        assert self.poll(timeout=300) is not None

    def send_signal(self, number):
        if self.handle is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self.handle, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class RecordRound(Round):
    def __init__(self, box, dice, events, disk, is_killed, has_long_stall):
        super().__init__(box, dice, events, disk)
        self.is_killed, self.has_long_stall = is_killed, has_long_stall
        self.may_lose = has_long_stall
        self.faults += [self.freeze_recorder, self.suspend_job, self.kill_standby]

    def start_writer(self, words, env):
        print(*(f"{name}={value}" for name, value in env.items()), *words,
              file=self.recorder.stdin, flush=True)
        pid, running = sorted(self.recorder.stdout.readline() for _ in range(2))
        assert running == "running\n"
        return Descendant(int(pid))

    def start_command(self):
        return self.box.start("sillage", "view", "--event=none", self.trace)

    def fill_disk(self):
        self.may_lose = True
        super().fill_disk()

    def freeze_recorder(self, seconds=0):
        self.recorder.send_signal(signal.SIGSTOP)
        self.pause()
        time.sleep(seconds)
        self.recorder.send_signal(signal.SIGCONT)

    def suspend_job(self):
        """A writer that was frozen is let go too, as `fg` would."""
        os.killpg(self.recorder.pid, signal.SIGSTOP)
        self.pause()
        os.killpg(self.recorder.pid, signal.SIGCONT)

    def standbys(self):
        pids = []
        for task in Path(f"/proc/{self.recorder.pid}/task").iterdir():
            with suppress(OSError):
                pids += [int(pid) for pid in (task / "children").read_text().split()
                         if Path(f"/proc/{pid}/comm").read_text() == "record-standby\n"]
        return pids

    def kill_standby(self):
        old = wait_until(self.standbys)[0]
        os.kill(old, signal.SIGKILL)
        wait_until(lambda: not Path(f"/proc/{old}").exists())

    def stall_for_long(self):
        self.add_writers()
        if self.disk:
            self.disk.hang()
            time.sleep(PAST_THE_STALL_LIMIT)
            self.disk.recover()
        else:
            self.freeze_recorder(PAST_THE_STALL_LIMIT)

    def kill_recorder(self):
        """What is emitted once the standby has stopped the recording is rightly not counted."""
        self.add_writers()
        self.pause()
        self.may_lose = True
        if self.dice.random() < 0.5:
            self.recorder.send_signal(signal.SIGSTOP)
            while self.running:
                self.kill_writer()
        self.certain = self.emitted()
        os.kill(self.recorder.pid, signal.SIGKILL)
        wait_until((self.trace / ".killed").exists)
        self.finish_writers()

    def run(self, faults):
        size = self.dice.choice(["64k", "512k", "8M"])
        self.recorder = self.box.start("sillage", "record", "-q", "-o", self.trace, "-e", "test:*",
                                       f"--buffer-size={size}", "sh", "-c", LAUNCHER,
                                       start_new_session=True)
        for _ in range(faults):
            self.add_writers()
            self.dice.choice(self.faults)()
        if self.has_long_stall:
            self.stall_for_long()
        self.finish_writers()
        self.emit_the_rest()
        self.certain = self.emitted()
        if self.is_killed:
            self.kill_recorder()
        self.recorder.communicate()
        assert self.recorder.returncode == (-signal.SIGKILL if self.is_killed else 0)

    def check(self, with_babeltrace):
        found = audit(self.box, self.trace)
        assert self.certain <= found.events + found.lost <= self.emitted() + self.unsure, (
            f"{found.events} recorded + {found.lost} lost, of {self.certain} to {self.emitted()}")
        assert self.may_lose or not found.lost
        if with_babeltrace:
            assert count_events(self.trace) == found.events
        shutil.rmtree(self.trace)
        return found
