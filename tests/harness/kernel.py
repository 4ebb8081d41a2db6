"""Places in which to trace a kernel.

On this machine a test traces only its own processes, in an instance of its own, through a tracefs
that only its sandbox has mounted. Probes and the whole system are traced in a guest.
"""
import os
import tempfile
from pathlib import Path

from .babeltrace import Trace, read_trace
from .guest import Guest
from .sandbox import Result, Sandbox, libc

TRACEFS = Path("/sys/kernel/tracing")
INITIAL_PID_NAMESPACE = 0xEFFFFFFC

# `session NAME [OPTION]...` makes a session that traces the script's processes into ./NAME.
PRELUDE = f"""
set -e
session() {{
    name=$1
    shift
    sillage create "$name" --output "$PWD/$name" "$@" >/dev/null
    sillage track --kernel --pid $$ >/dev/null
}}
own_instances() {{
    grep -slx $$ {TRACEFS}/instances/*/set_event_pid | sed 's,/set_event_pid,,'
}}
clean_up() {{
    status=$?
    sillage destroy --all >/dev/null 2>&1 || true
    if [ -n "$(own_instances)" ]; then
        echo "left behind: $(own_instances)" >&2
        rmdir $(own_instances)
        exit 99
    fi
    exit $status
}}
trap clean_up EXIT
"""
LEFTOVERS = f"ls {TRACEFS}/instances; cat {TRACEFS}/dynamic_events {TRACEFS}/set_event"


def mount_tracefs(box: Sandbox) -> bool:
    """False where a test could not name its own processes to the kernel, or may not trace."""
    if os.stat("/proc/self/ns/pid").st_ino != INITIAL_PID_NAMESPACE:
        return False
    if libc.mount(b"tracefs", bytes(TRACEFS), b"tracefs", 0, None):
        return False
    box.mounts.append(TRACEFS)
    return True


class Machine:
    """Runs shell scripts in a folder of its own, here or in a guest."""

    def __init__(self, box: Sandbox, guest: Guest | None = None) -> None:
        self.box, self.guest = box, guest
        self.path = Path(tempfile.mkdtemp(dir=box.path))
        self.path.chmod(0o755)

    def shell(self, script: str, timeout: float = 300) -> Result:
        """Every command must succeed, and nothing may be left in the kernel afterwards."""
        if self.guest:
            result = self.guest.shell(PRELUDE + script, self.path, timeout)
            leftovers = self.guest.shell(LEFTOVERS, self.path).stdout
        else:
            result = self.box.run("sh", "-c", PRELUDE + script, cwd=self.path, status=None)
            leftovers = ""
        assert result.returncode == 0, result.stdout + result.stderr
        assert not leftovers, leftovers
        return result

    def read(self, name: str) -> str:
        return (self.path / name).read_text()

    @property
    def work(self) -> Path:
        """tests/programs/kernel_work.c, built."""
        return (self.guest or self.box).compile("kernel_work.c")

    @property
    def lseek_function(self) -> str:
        """In a guest's kernel."""
        return "__arm64_sys_lseek" if self.guest and self.guest.cross else "__x64_sys_lseek"

    def trace(self, name: str) -> Trace:
        return read_trace(self.path / name)


def marks(trace: Trace) -> list[int]:
    """The numbers that kernel_work passed to lseek."""
    return [int(event["offset"]) for event in trace.named("syscall_entry_lseek")
            if event["fd"] == 999]
