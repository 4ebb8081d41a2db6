"""A `sillage record` of a program that emits events when it is told to."""
import os
import signal
from contextlib import suppress
from pathlib import Path

from harness import wait_until
from harness.sessions import freeze

# Several times what a buffer of 16 KiB holds.
OVERFLOW = 5000


def children_by_name(pid):
    """A standby process and the thread that is its parent may go at any moment."""
    children = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            for child in (task / "children").read_text().split():
                children[Path(f"/proc/{child}/comm").read_text().strip()] = int(child)
    return children


class Recording:
    def __init__(self, box, *options, folder="trace", words=(), env=None):
        self.box, self.trace = box, box.path / folder
        self.recorder = box.start("env", "--default-signal", "sillage", "record", "-o", folder,
                                  *options, "--", *words, box.compile("record/batches.c"),
                                  *(["allocate"] if "--malloc" in options else []), env=env,
                                  start_new_session=True)
        self.finish_batch()
        self.program = children_by_name(self.recorder.pid)["batches"]

    def standby(self):
        return wait_until(lambda: children_by_name(self.recorder.pid).get("record-standby"))

    def begin_batch(self, count):
        print(count, file=self.recorder.stdin, flush=True)

    def finish_batch(self):
        """Gives the nanoseconds that it took, by the program's own clock."""
        return int(self.recorder.stdout.readline())

    def emit(self, count):
        self.begin_batch(count)
        return self.finish_batch()

    def block(self):
        """Freezes the recorder, and returns once the program waits for room."""
        freeze(self.recorder.pid)
        self.begin_batch(OVERFLOW)
        wait_until(lambda: "futex" in Path(f"/proc/{self.program}/wchan").read_text())

    def thaw(self):
        os.kill(self.recorder.pid, signal.SIGCONT)

    def end(self):
        """Gives what the recorder printed. Its pipes close only when its standby has ended too."""
        return self.recorder.communicate()[1]

    def kill(self):
        """Returns once the standby process has finished the trace."""
        self.recorder.kill()
        wait_until((self.trace / ".killed").exists)
