"""A host whose daemon sees only the test's own processes, and real containers to run on it."""
import json
import os
import shutil
from pathlib import Path
from typing import Any

from .paths import PREFIX
from .sandbox import Result, Sandbox, Word, wait_until

USER = 61001
# The profile that Podman and Docker have in common, in their own format.
DEFAULT_PROFILE = Path("/usr/share/containers/seccomp.json")
DOCKER_CAPABILITIES = [f"CAP_{name}" for name in """
    AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID
    SETPCAP SETUID SYS_CHROOT""".split()]


def as_user(uid: int = USER) -> list[Word]:
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def default_filter() -> dict[str, Any]:
    """As a container engine hands the profile to its runtime, for Docker's capabilities."""
    profile = json.loads(DEFAULT_PROFILE.read_text())

    def applies(rule: dict[str, Any]) -> bool:
        needs, unless = rule.get("includes", {}), rule.get("excludes", {})
        return ("amd64" in needs.get("arches", ["amd64"])
                and set(needs.get("caps", [])) <= set(DOCKER_CAPABILITIES)
                and not set(unless.get("caps", [])) & set(DOCKER_CAPABILITIES))

    return {"defaultAction": profile["defaultAction"],
            "syscalls": [{key: rule[key] for key in ("names", "action", "args")}
                         for rule in profile["syscalls"] if applies(rule)]}


class Host:
    """Has a sandbox's methods, and runs each command as root in a PID namespace of its own."""

    def __init__(self, box: Sandbox) -> None:
        self.box, self.path, self.compile = box, box.path, box.compile
        # The build may lie in a folder that other users and containers cannot enter.
        self.prefix = box.path / "prefix"
        shutil.copytree(PREFIX, self.prefix, symlinks=True, copy_function=shutil.copy)
        box.path.chmod(0o777)
        self.env = {"LTTNG_HOME": "", "PATH": f"{self.prefix}/bin:/usr/bin:/usr/sbin",
                    "LD_LIBRARY_PATH": str(self.prefix / "lib")}
        # crun refuses a mix of both versions of cgroups, even when it is told to use none.
        outer = box.start("unshare", "--pid", "--fork", "--mount-proc", "--cgroup", "bash", "-c",
                          "mount -t cgroup2 -o ro none /sys/fs/cgroup; echo; read")
        assert outer.stdout and outer.stdout.readline()
        self.first_process = outer
        first = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
        self.enter = ["nsenter", "--target", first, "--pid", "--mount", f"--wd={box.path}"]
        self.bundles = 0

    def run(self, *command: Word, env: dict[str, str] | None = None, **options: Any) -> Result:
        return self.box.run(*self.enter, *command, env={**self.env, **(env or {})}, **options)

    def start(self, *command: Word, env: dict[str, str] | None = None, **options: Any) -> Any:
        return self.box.start(*self.enter, *command, env={**self.env, **(env or {})}, **options)

    def sillage(self, *arguments: Word, **options: Any) -> Result:
        return self.run("sillage", *arguments, **options)

    def daemon(self) -> int:
        """By its id outside."""
        inner = Path("/run/sillage/daemon.pid").read_text().strip()
        namespace = os.readlink(f"/proc/{self.enter[2]}/ns/pid")

        def is_daemon(process: Path) -> bool:
            try:
                return (os.readlink(process / "ns/pid") == namespace
                        and f"\t{inner}\nNSpgid" in (process / "status").read_text())
            except OSError:
                return False

        return int(wait_until(lambda: next(filter(is_daemon, Path("/proc").glob("[0-9]*")),
                                           None)).name)

    def visible(self) -> list[Path]:
        return [Path("/usr"), Path("/etc"), self.path, self.box.program_cache]

    def bubblewrap(self, *options: Word) -> list[Word]:
        """Shares no namespace, and sees neither /run nor a home."""
        binds = [word for path in self.visible() for word in ("--bind", path, path)]
        links = [word for name in ("bin", "lib", "lib64") for word in
                 ("--symlink", f"usr/{name}", f"/{name}")]
        return ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev",
                *binds, *links, *options]

    def crun(self, *command: Word, sees_daemon: bool = False, remapped: bool = False) -> list[Word]:
        """A container with Docker's defaults, whose environment is its own."""
        self.bundles += 1
        bundle = self.path / f"bundle{self.bundles}"
        root = bundle / "root"
        shared = [*self.visible(), *[Path("/run/sillage")] * sees_daemon]
        for path in [*shared, Path("/proc"), Path("/dev"), Path("/run")]:
            (root / path.relative_to("/")).mkdir(parents=True, exist_ok=True)
        for name in "bin", "lib", "lib64":
            (root / name).symlink_to(f"usr/{name}")
        ids = [{"containerID": 0, "hostID": 100000, "size": 65536}]
        kinds = ["pid", "ipc", "mount", "network", "uts", *["user"] * remapped]
        (bundle / "config.json").write_text(json.dumps({
            "ociVersion": "1.0.0",
            "root": {"path": "root"},
            "process": {
                "args": list(map(str, command)), "cwd": str(self.path),
                "user": {"uid": 0, "gid": 0},
                "env": [f"{name}={value}" for name, value in self.env.items()],
                "capabilities": dict.fromkeys(("bounding", "effective", "permitted"),
                                              DOCKER_CAPABILITIES)},
            "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                       {"destination": "/dev", "type": "tmpfs", "source": "tmpfs",
                        "options": ["mode=755"]},
                       *({"destination": str(path), "source": str(path), "type": "bind",
                          "options": ["rbind", "rw" if path == self.path else "ro"]}
                         for path in shared)],
            "linux": {"namespaces": [{"type": kind} for kind in kinds], "seccomp": default_filter(),
                      **({"uidMappings": ids, "gidMappings": ids} if remapped else {})}}))
        return ["crun", "--cgroup-manager=disabled", "run", "--bundle", bundle, bundle.name]


class Contained:
    """Starts programs through a command that contains them, for harness.sessions.Writer."""

    def __init__(self, host: Host, contain: Any) -> None:
        self.host, self.contain, self.compile = host, contain, host.compile

    def start(self, *command: Word, **options: Any) -> Any:
        return self.host.start(*self.contain(*command), **options)
