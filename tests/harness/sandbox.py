"""An isolated place to run Sillage and its peers."""
import ctypes
import hashlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Sequence

from .debian import locked
from .paths import PREFIX, ROOT, SANITIZED

CLONE_NEWNS, CLONE_NEWIPC, CLONE_NEWNET = 0x20000, 0x8000000, 0x40000000
MS_REMOUNT, MS_REC, MS_PRIVATE = 0x20, 0x4000, 0x40000
PR_SET_CHILD_SUBREAPER = 36
SANITIZER_FLAGS = ["-fsanitize=address,undefined"] if SANITIZED else []
KILLED_IN_LEAK_CHECK = r"(==\d+==Unable to get registers from thread \d+\.\n?)+"
# Any recording earns this on a machine that is busy enough.
SLOW_FINISH = r"Warning: The trace is still being written.*\nCtrl-C leaves that.*\n"

libc = ctypes.CDLL(None, use_errno=True)
Word = str | int | Path
Result = subprocess.CompletedProcess[str]


def checked(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def wait_until(condition: Callable[[], Any], timeout: float = 60) -> Any:
    """Polls until the condition holds. The timeout only ends a hang; it measures nothing."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def read_of_threads(pid: int, name: str) -> dict[int, str]:
    """A file of /proc by thread, but for the threads that end meanwhile."""
    texts = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            texts[int(task.name)] = (task / name).read_text()
    return texts


def children(pid: int) -> list[int]:
    return [int(child) for text in read_of_threads(pid, "children").values()
            for child in text.split()]


class Sandbox:
    """Fresh System V objects, network, /run, /dev/shm and home, in a folder of its own.

    No daemon of the machine or of another test can be seen from inside, so the real LTTng runs
    here as it is. Leaving ends every process that was started inside, daemons included.
    """

    def __init__(self, program_cache: Path | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="sillage-"))
        self.path.chmod(0o755)
        self.program_cache = program_cache or self.path
        self.home = self.path / "home"
        self.home.mkdir()
        # What a user of the real LTTng has.
        self.peer_env = {"PATH": "/usr/bin:/usr/sbin", "HOME": str(self.home),
                         "LTTNG_HOME": str(self.home), "LC_ALL": "C.UTF-8", "TZ": "UTC"}
        if SANITIZED:
            log = f"log_path={self.path}/sanitizer"
            self.peer_env["ASAN_OPTIONS"] = f"{log}:verify_asan_link_order=0"
            self.peer_env["UBSAN_OPTIONS"] = f"{log}:print_stacktrace=1:halt_on_error=1"
        # What a user has after `eval "$(sillage env)"`.
        listing = subprocess.check_output(
            ["sh", "-c", 'eval "$("$0" env)" && env -0', PREFIX / "bin/sillage"],
            env=self.peer_env, text=True)
        self.env = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
        del self.env["PWD"]

    def __enter__(self) -> "Sandbox":
        checked(libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
        checked(libc.unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWNET))
        checked(libc.mount(None, b"/", None, MS_REC | MS_PRIVATE, None))
        self.mounts: list[Path] = []
        self.mount_tmpfs(Path("/run"), "mode=755")
        self.mount_tmpfs(Path("/dev/shm"))
        # The kernel can be traced only by a test that mounts tracefs for itself.
        if (tracing := Path("/sys/kernel/tracing")).exists():
            self.mount_tmpfs(tracing, "size=4k")
        self.run("ip", "link", "set", "lo", "up")
        return self

    def __exit__(self, *_: object) -> None:
        # Orphans become this process's children, so each round uncovers the next generation.
        while pids := children(os.getpid()):
            for pid in pids:
                os.kill(pid, signal.SIGKILL)
            # In any order: the first process of a PID namespace waits until the rest are reaped.
            os.wait()
        for mount in reversed(self.mounts):
            libc.umount2(bytes(mount), 2)
        reports = [report.read_text() for report in self.path.glob("sanitizer.*")]
        shutil.rmtree(self.path)
        # The leak check says this alone of a process that was killed while it was being checked.
        reports = [report for report in reports if not re.fullmatch(KILLED_IN_LEAK_CHECK, report)]
        assert not reports, "\n".join(reports)

    def mount_tmpfs(self, where: Path, options: str = "") -> Path:
        where.mkdir(exist_ok=True)
        checked(libc.mount(b"tmpfs", bytes(where), b"tmpfs", 0, options.encode()))
        self.mounts.append(where)
        return where

    @staticmethod
    def resize_tmpfs(where: Path, size: int) -> bool:
        """False if it already holds more."""
        return not libc.mount(None, bytes(where), None, MS_REMOUNT, f"size={size}".encode())

    def _options(self, peer: bool, env: dict[str, str] | None) -> dict[str, Any]:
        # LTTng's programs would otherwise go on untraced after three seconds.
        usual = {**self.peer_env, "LTTNG_UST_REGISTER_TIMEOUT": "-1"} if peer else self.env
        return {"env": {**usual, **(env or {})}, "cwd": self.path, "text": True,
                "errors": "replace", "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def run(self, *command: Word, status: int | None = 0, peer: bool = False,
            env: dict[str, str] | None = None, **options: Any) -> Result:
        """Runs a command to its end, and checks its exit status unless that is None."""
        options = {**self._options(peer, env), "timeout": 300, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result: Result = subprocess.run(list(map(str, command)), **options)
        assert status in (None, result.returncode), (
            f"{command} exited with {result.returncode}\n{result.stdout}{result.stderr}")
        result.stderr = result.stderr and re.sub(SLOW_FINISH, "", result.stderr)
        return result

    def start(self, *command: Word, peer: bool = False, env: dict[str, str] | None = None,
              **options: Any) -> "subprocess.Popen[str]":
        options = {**self._options(peer, env), "stdin": subprocess.PIPE, **options}
        return subprocess.Popen(list(map(str, command)), **options)

    def sillage(self, *arguments: Word, **options: Any) -> Result:
        return self.run("sillage", *arguments, **options)

    def real_lttng(self, *arguments: Word, **options: Any) -> Result:
        """Runs the installed lttng, after starting its daemon if this sandbox has none."""
        if not Path("/run/lttng/lttng-sessiond.pid").exists():
            # A user namespace has no other group that it could give its files to.
            self.run("lttng-sessiond", "--daemonize", "--no-kernel", "--group=root", peer=True,
                     stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return self.run("lttng", *arguments, peer=True, **options)

    def compile(self, *sources: str | Path, flags: Sequence[Word] = (),
                libraries: Sequence[Word] = ("-lsillage",), compiler: str | None = None,
                peer: bool = False, name: str | None = None) -> Path:
        """Builds a program from files, named from tests/programs. Equal builds are made once."""
        paths = [ROOT / "tests/programs" / source for source in sources]
        compiler = compiler or ("g++" if paths[0].suffix == ".cpp" else "gcc")
        sanitize = SANITIZER_FLAGS if not peer and compiler in ("gcc", "g++") else []
        command = [compiler, "-O2", "-g", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror",
                   "-pthread", f"-I{paths[0].parent}", *sanitize, *flags, *paths, *libraries]
        key = hashlib.sha256(repr((command, peer)).encode()).hexdigest()[:16]
        program = self.program_cache / key / (name or paths[0].stem)
        with locked(program.parent):
            if not program.exists():
                program.parent.mkdir(exist_ok=True)
                self.run(*command, "-o", program, peer=peer)
        return program

    @staticmethod
    def segments() -> list[str]:
        """The System V segments that exist in this sandbox."""
        return Path("/proc/sysvipc/shm").read_text().splitlines()[1:]
