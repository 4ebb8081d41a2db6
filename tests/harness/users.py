"""A sandbox with root's daemon and several users."""
import grp
import os
import shutil
from pathlib import Path
from typing import Any

from .paths import PREFIX
from .sandbox import Sandbox
from .sessions import commands

HAS_SEVERAL_USERS = Path("/proc/self/uid_map").read_text().split()[2] != "1"

# Any group that every system has will do.
GROUP = "users"
ANN, BOB, EVE = 61001, 61002, 61003


class Machine:
    def __init__(self, box: Sandbox) -> None:
        self.box = box
        # The build may lie in a folder that other users cannot enter.
        self.prefix = box.path / "prefix"
        for file in "bin/sillage", "lib/libsillage.so.1":
            (self.prefix / file).parent.mkdir(parents=True)
            shutil.copy(PREFIX / file, self.prefix / file)
        self.root: dict[str, Any] = {"env": {"LTTNG_HOME": ""}}
        self.start_daemon()

    def start_daemon(self) -> None:
        commands(self.box, f"daemon --daemonize --group={GROUP}", **self.root)

    def user(self, uid: int, member: bool = True) -> dict[str, Any]:
        """The options that run a command as that user."""
        home = self.box.path / str(uid)
        home.mkdir(exist_ok=True)
        os.chown(home, uid, uid)
        return {"user": uid, "group": uid, "cwd": home,
                "extra_groups": [grp.getgrnam(GROUP).gr_gid] if member else [],
                "env": {"LTTNG_HOME": "", "HOME": str(home), "PATH": str(self.prefix / "bin"),
                        "LD_LIBRARY_PATH": str(self.prefix / "lib")}}
