"""A file system that can be made to hang in every call, as one whose server has died does."""
import os
import signal
from pathlib import Path

from .sandbox import Sandbox, wait_until
from .sessions import freeze

HAS_FUSE = os.access("/dev/fuse", os.R_OK | os.W_OK)


class Disk:
    """`path` shows the files of `backing` through FUSE. Only `backing` answers while it hangs.

    Where the kernel caches names, it is the open, mkdir, rename or unlink itself that hangs, and
    otherwise the lookup before it.
    """

    def __init__(self, box: Sandbox, caches_names: bool = False) -> None:
        self.path: Path = box.path / "disk"
        self.backing: Path = box.path / "backing"
        self.path.mkdir()
        self.backing.mkdir()
        seconds = 3600 if caches_names else 0
        self.server = box.start("bindfs", "-f", "--no-allow-other", "-o",
                                f"entry_timeout={seconds},attr_timeout=0", self.backing, self.path)
        box.mounts.append(self.path)
        wait_until(lambda: self.path.is_mount() or self.server.poll() is not None)
        assert self.path.is_mount(), self.server.communicate()[1]

    def hang(self) -> None:
        freeze(self.server.pid)

    def recover(self) -> None:
        os.kill(self.server.pid, signal.SIGCONT)
