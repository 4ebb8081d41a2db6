"""A round of the soak under a daemon, which is frozen, starved and killed."""
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from harness import count_events, wait_until
from harness.numbered import audit
from harness.sessions import commands, daemon_pid
from rounds import NO_LIMIT, Round, starve

CONTEXTS = ["vpid", "vtid", "procname", "ip", "pthread_id"]


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


class SessionRound(Round):
    """One session, from `create` to the audit of its trace."""

    def __init__(self, box, dice, events, disk, spare_daemon):
        super().__init__(box, dice, events, disk)
        self.faults.append(self.freeze_daemon)
        if not spare_daemon:
            self.faults += [self.kill_daemon, self.starve_daemon]

    def start_writer(self, words, env):
        writer = self.box.start(*words, env=env)
        assert writer.stdout.readline() == "running\n"
        return writer

    def some_command(self):
        return self.dice.choice([
            "rotate main", "status", "list main", "regenerate metadata -s main", "list -u",
            f"add-context -u -s main -c c -t {self.dice.choice(CONTEXTS)}",
            f"enable-event -u -s main -c c other:{self.dice.randrange(10**6)}",
            f"enable-channel -u -s main extra{self.dice.randrange(3)} {self.buffers}",
            "start side", "stop side", "snapshot record -s side", "clear side",
        ]).split()

    def start_command(self):
        return self.box.start("sillage", *self.some_command())

    def daemon(self):
        commands(self.box, "list")
        return daemon_pid(self.box)

    def freeze_daemon(self):
        pid = self.daemon()
        os.kill(pid, signal.SIGSTOP)
        self.pause()
        os.kill(pid, signal.SIGCONT)

    def kill_daemon(self):
        pid = self.daemon()
        client = self.start_command()
        self.pause()
        os.kill(pid, signal.SIGKILL)
        client.communicate()
        wait_until(lambda: not is_alive(pid))

    def starve_daemon(self):
        pid = self.daemon()
        starve(pid, 0)
        self.command()
        self.pause()
        starve(pid, NO_LIMIT)

    def finish_writers(self):
        self.daemon()
        super().finish_writers()

    def run(self, faults):
        self.buffers = self.dice.choice(["--buffers-uid"] * 4 + ["--buffers-pid"])
        patience = self.dice.choice(["--blocking-timeout=inf"] * 3 + ["--blocking-timeout=200", ""])
        size = self.dice.choice(["16k", "128k", "1M"])
        timer = self.dice.choice(["", "", "--switch-timer=3000", "--read-timer=1000"])
        commands(self.box, f"create side --snapshot -o {self.box.path}/snapshots",
                 "enable-channel -u c --subbuf-size=4k", "enable-event -u -c c test:worded",
                 f"create main -o {self.trace}",
                 f"enable-channel -u c {self.buffers} {patience} {timer} --subbuf-size={size}",
                 "enable-event -u -c c test:*")
        for half in faults // 2, faults - faults // 2:
            commands(self.box, "start main")
            for _ in range(half):
                self.add_writers()
                self.dice.choice(self.faults)()
                if self.dice.random() < 0.3:
                    self.command()
            self.finish_writers()
            commands(self.box, "stop main")
        commands(self.box, "start main")
        self.emit_the_rest()
        commands(self.box, "destroy --all")

    def check(self, with_babeltrace):
        found = audit(self.box, self.trace)
        assert 0 <= found.events + found.lost - self.emitted() <= self.unsure, (
            f"{found.events} recorded + {found.lost} lost, of {self.emitted()} emitted")
        if with_babeltrace:
            assert count_events(self.trace) == found.events
        shutil.rmtree(self.trace)
        shutil.rmtree(self.box.path / "snapshots", ignore_errors=True)
        return found
