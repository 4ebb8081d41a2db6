"""A seeded mix of writers, commands and faults, after which every event must be accounted for."""
import argparse
import os
import random
import resource
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

from harness import Sandbox, count_events, wait_until
from harness.numbered import NO_RSEQ, audit
from harness.sessions import commands, daemon_pid

FAULTS_IN_A_ROUND = 40
WRITERS_AT_ONCE = 3
MOST_WRITERS = 4096
CONTEXTS = ["vpid", "vtid", "procname", "ip", "pthread_id"]
NO_LIMIT = resource.RLIM_INFINITY


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def starve(pid, limit):
    with suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_AS, (limit, NO_LIMIT))


class Round:
    """One session, from `create` to the audit of its trace."""

    def __init__(self, box, dice, events, spare_daemon):
        self.box, self.dice, self.events = box, dice, events
        self.trace = box.path / "disk/trace"
        self.counters = box.path / "counters"
        self.counters.write_bytes(bytes(64 * MOST_WRITERS))
        self.program = box.compile("soak_writer.c")
        self.running, self.frozen = [], []
        self.next_writer = self.unsure = 0
        self.faults = [self.kill_writer, self.freeze_writer, self.freeze_daemon, self.fill_disk,
                       self.starve_writer]
        if not spare_daemon:
            self.faults += [self.kill_daemon, self.starve_daemon]

    def emitted(self):
        return sum(memoryview(self.counters.read_bytes()).cast("q")[::8])

    def pause(self):
        time.sleep(self.dice.random() * 0.004)

    def add_writers(self):
        self.running = [writer for writer in self.running if writer.poll() is None]
        while len(self.running) < WRITERS_AT_ONCE:
            threads = self.dice.choice([1, 1, 2, 4])
            writer = self.box.start(self.program, self.counters, self.next_writer, threads,
                                    self.events // 16 // threads,
                                    env=NO_RSEQ if self.dice.random() < 0.2 else {})
            assert writer.stdout.readline() == "running\n"
            writer.threads = threads
            self.next_writer += threads
            self.running.append(writer)

    def some_command(self):
        return self.dice.choice([
            "rotate main", "status", "list main", "regenerate metadata -s main", "list -u",
            f"add-context -u -s main -c c -t {self.dice.choice(CONTEXTS)}",
            f"enable-event -u -s main -c c other:{self.dice.randrange(10**6)}",
            f"enable-channel -u -s main extra{self.dice.randrange(3)} {self.buffers}",
            "start side", "stop side", "snapshot record -s side", "clear side",
        ]).split()

    def command(self):
        """It may be refused, or meet a fault. Either way it must not cost an event."""
        self.box.sillage(*self.some_command(), status=None)

    def daemon(self):
        commands(self.box, "list")
        return daemon_pid(self.box)

    def kill_writer(self):
        writer = self.running.pop(self.dice.randrange(len(self.running)))
        writer.kill()
        writer.communicate()
        self.unsure += writer.threads

    def freeze_writer(self):
        if self.frozen:
            self.thaw(self.frozen.pop())
        self.frozen.append(self.running.pop())
        self.frozen[-1].send_signal(signal.SIGSTOP)

    def thaw(self, writer):
        writer.send_signal(signal.SIGCONT)
        self.running.append(writer)

    def starve_writer(self):
        starve(self.dice.choice(self.running).pid, 0)
        self.command()

    def freeze_daemon(self):
        pid = self.daemon()
        os.kill(pid, signal.SIGSTOP)
        self.pause()
        os.kill(pid, signal.SIGCONT)

    def kill_daemon(self):
        pid = self.daemon()
        client = self.box.start("sillage", *self.some_command())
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

    def fill_disk(self):
        disk = self.trace.parent
        used = shutil.disk_usage(disk).used + self.dice.randrange(1, 1 << 18)
        while not self.box.resize_tmpfs(disk, used):
            used += 1 << 18
        self.command()
        self.pause()
        assert self.box.resize_tmpfs(disk, 8 << 30)

    def finish_writers(self):
        while self.frozen:
            self.thaw(self.frozen.pop())
        self.daemon()
        while self.running:
            writer = self.running.pop()
            writer.communicate()
            assert writer.returncode == 0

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
        while self.emitted() < self.events:
            self.add_writers()
            self.finish_writers()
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


def resources(box):
    """What the idle daemon holds: segments, descriptors, threads, and kibibytes of its own."""
    commands(box, "list")
    process = Path(f"/proc/{daemon_pid(box)}")
    memory = (process / "status").read_text().partition("RssAnon:")[2].split()[0]
    return (len(box.segments()), len(os.listdir(process / "fd")),
            len(os.listdir(process / "task"))), int(memory)


def soak(box, seed, events, faults):
    """Gives the numbers of events recorded and lost. The daemon lives through the last third."""
    box.mount_tmpfs(box.path / "disk", "size=8g")
    rounds = -(-faults // FAULTS_IN_A_ROUND)
    held, memory = resources(box)
    recorded = lost = 0
    for number in range(rounds):
        current = Round(box, random.Random(f"{seed} {number}"), -(-events // rounds),
                        spare_daemon=3 * number >= 2 * rounds)
        current.run(FAULTS_IN_A_ROUND)
        found = current.check(with_babeltrace=number % 10 == 0)
        recorded, lost = recorded + found.events, lost + found.lost
        wait_until(lambda: resources(box)[0] == held)
        print(f"round {number + 1} of {rounds}: {recorded:,} recorded, {lost:,} counted as lost; "
              f"the daemon has {resources(box)[1]} KiB", flush=True)
    assert resources(box)[1] < memory + 4096
    return recorded, lost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--events", type=int, default=10**9)
    parser.add_argument("--faults", type=int, default=10**4)
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    with Sandbox() as sandbox:
        soak(sandbox, options.seed, options.events, options.faults)
