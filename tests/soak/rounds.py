"""What every round of the soak has: writers that count their events, and faults of both."""
import resource
import shutil
import signal
import time
from contextlib import suppress

from harness.numbered import NO_RSEQ

WRITERS_AT_ONCE = 3
MOST_WRITERS = 4096
NO_LIMIT = resource.RLIM_INFINITY


def starve(pid, limit):
    with suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_AS, (limit, NO_LIMIT))


class Round:
    """One trace. It goes to `disk`, which can be stalled, or else to a tmpfs that can be filled."""

    def __init__(self, box, dice, events, disk):
        self.box, self.dice, self.events, self.disk = box, dice, events, disk
        self.trace = (disk.path if disk else box.path / "memory") / "trace"
        self.counters = box.path / "counters"
        self.counters.write_bytes(bytes(64 * MOST_WRITERS))
        self.program = box.compile("soak_writer.c")
        self.running, self.frozen = [], []
        self.next_writer = self.unsure = 0
        self.faults = [self.kill_writer, self.freeze_writer, self.starve_writer,
                       self.stall_disk if disk else self.fill_disk]

    def start_writer(self, words, env):
        """Returns once it runs."""
        raise NotImplementedError

    def start_command(self):
        """It may be refused, or meet a fault. Either way it must not cost an event."""
        raise NotImplementedError

    def command(self):
        self.start_command().communicate(timeout=300)

    def counts(self):
        return memoryview(self.counters.read_bytes()).cast("q")[::8]

    def emitted(self):
        return sum(self.counts())

    def pause(self):
        time.sleep(self.dice.random() * 0.004)

    def add_writers(self):
        self.running = [writer for writer in self.running if writer.poll() is None]
        while len(self.running) < WRITERS_AT_ONCE:
            threads = self.dice.choice([1, 1, 2, 4])
            count = self.events // 16 // threads
            writer = self.start_writer(
                [self.program, self.counters, self.next_writer, threads, count],
                NO_RSEQ if self.dice.random() < 0.2 else {})
            writer.first, writer.threads, writer.count = self.next_writer, threads, count
            self.next_writer += threads
            self.running.append(writer)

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

    def fill_disk(self):
        disk = self.trace.parent
        used = shutil.disk_usage(disk).used + self.dice.randrange(1, 1 << 18)
        while not self.box.resize_tmpfs(disk, used):
            used += 1 << 18
        self.command()
        self.pause()
        assert self.box.resize_tmpfs(disk, 8 << 30)

    def stall_disk(self):
        self.disk.hang()
        client = self.start_command()
        time.sleep(self.dice.random() * 0.05)
        self.disk.recover()
        client.communicate(timeout=300)

    def finish_writers(self):
        while self.frozen:
            self.thaw(self.frozen.pop())
        while self.running:
            writer = self.running.pop()
            writer.communicate()
            assert set(self.counts()[writer.first:writer.first + writer.threads]) == {writer.count}

    def emit_the_rest(self):
        while self.emitted() < self.events:
            self.add_writers()
            self.finish_writers()
