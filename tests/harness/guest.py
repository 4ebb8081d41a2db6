"""A QEMU guest with Debian's stock kernel and no network device.

It sees this machine's files read-only and the sandbox's folder read-write, both under their own
paths. So scripts run there, and their traces are judged here, where that is quick.
"""
import fcntl
import os
import re
import select
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .paths import ROOT
from .sandbox import Result, Sandbox

CACHE = ROOT / "build/guest"
BOOT_ATTEMPTS = 3
MODULES = ("virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci "
           "9pnet 9pnet_virtio netfs fscache 9p").split()

# Each line on the second serial port names a script, and is answered with its exit status.
INIT = """#!/busybox sh
/busybox mkdir /bin /host
/busybox --install -s /bin
set -e
for module in {modules}; do insmod /$module.ko; done
options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $options,ro,cache=loose root /host
mount -t 9p -o $options,cache=mmap folder /host{folder}
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t tracefs tracefs /host/sys/kernel/tracing
mount -t devtmpfs devtmpfs /host/dev
mkdir /host/dev/shm
mount -t tmpfs tmpfs /host/dev/shm
mount -t tmpfs -o mode=755 tmpfs /host/run
set +e
exec 3<>/host/dev/ttyS1
stty raw -echo <&3
echo ready >&3
while read -r job <&3; do
    chroot /host /bin/sh $job </host/dev/null >/host$job.out 2>/host$job.err 3>&-
    echo $? >&3
done
"""


class NoResult(Exception):
    """The guest hung or died, which says nothing of what the test asserts."""


@dataclass
class Architecture:
    debian: str
    qemu: list[str]
    console: str


X86_64 = Architecture("amd64", ["qemu-system-x86_64", "-cpu", "qemu64,+rdtscp"], "ttyS0")
ARM64 = Architecture("arm64", ["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72"],
                     "ttyAMA0")


def output(*command: str | Path, cwd: Path) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout


def unpack(architecture: Architecture, folder: Path) -> None:
    options = []
    if output("dpkg", "--print-architecture", cwd=folder).strip() != architecture.debian:
        # Package lists of its own, so that this machine's architectures stay as they are.
        (folder / "lists/partial").mkdir(parents=True)
        options = [f"-oAPT::Architecture={architecture.debian}", "-oDir::Cache=.",
                   f"-oAPT::Architectures={architecture.debian}",
                   f"-oDir::State::lists={folder}/lists", "-oDir::State::status=/dev/null"]
        output("apt-get", *options, "update", cwd=folder)
    depends = output("apt-cache", *options, "depends", f"linux-image-{architecture.debian}",
                     cwd=folder)
    image = re.findall(r"Depends: (linux-image-\S+)", depends)[0]
    output("apt-get", *options, "download", image, "busybox-static", cwd=folder)
    wanted = {image: ["*/vmlinuz-*", *(f"*/{module}.ko" for module in MODULES)],
              "busybox-static": ["*bin/busybox"]}
    for package, members in wanted.items():
        archive = next(folder.glob(f"{package}_*.deb"))
        output("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x --transform "s,.*/,," '
               '--wildcards "$@"', archive, *members, cwd=folder)
        archive.unlink()
    shutil.rmtree(folder / "lists", ignore_errors=True)
    next(folder.glob("vmlinuz-*")).rename(folder / "vmlinuz")


def stock_system(architecture: Architecture) -> Path:
    """A folder with the kernel, its modules and busybox. Call it outside any sandbox."""
    folder = CACHE / architecture.debian
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "vmlinuz").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            unpack(architecture, folder)
    return folder


def qemu_command(box: Sandbox, architecture: Architecture, init: str, files: list[Path],
                 cpus: int, arguments: str = "") -> list[str]:
    """Boots into the script `init`, with busybox and `files` beside it in the root folder."""
    system, root = CACHE / architecture.debian, box.path / "initramfs"
    root.mkdir(exist_ok=True)
    for file in [system / "busybox", *files]:
        shutil.copy(file, root)
    (root / "init").write_text(init)
    (root / "init").chmod(0o755)
    box.run("sh", "-c", "cd initramfs && find . | cpio --quiet -o -H newc >../initramfs.cpio")
    # With a host thread for each CPU, QEMU 7.2 may miss a change to the kernel's own code, which
    # every tracepoint makes. One thread still switches between the CPUs at any instruction.
    return [*architecture.qemu, "-accel", "tcg,thread=single", "-smp", str(cpus), "-m", "2G",
            "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
            "-kernel", str(system / "vmlinuz"), "-initrd", str(box.path / "initramfs.cpio"),
            "-append", f"console={architecture.console} quiet panic=-1 mitigations=off "
                       f"cryptomgr.notests {arguments}"]


class Guest:
    """Boots when it is first used, and again after it gave no result."""

    def __init__(self, box: Sandbox, clock: str = "tsc", cpus: int = 2) -> None:
        self.box, self.clock, self.cpus = box, clock, cpus
        self.console = box.path / "console.log"
        self.qemu: subprocess.Popen[str] | None = None
        self.jobs = 0

    def answer(self, timeout: float) -> str:
        assert self.qemu and self.qemu.stdout and self.qemu.stderr
        deadline, line = time.monotonic() + timeout, b""
        while not line.endswith(b"\n"):
            left = max(0, deadline - time.monotonic())
            ready = select.select([self.qemu.stdout], [], [], left)[0]
            if not ready or not (more := os.read(self.qemu.stdout.fileno(), 100)):
                self.qemu.kill()
                complaint, self.qemu = self.qemu.communicate()[1], None
                console = self.console.read_text(errors="replace") if self.console.exists() else ""
                raise NoResult(f"the guest gave no answer\n{complaint}{console[-4000:]}")
            line += more
        return line.decode().strip()

    def boot(self) -> None:
        init = INIT.format(modules=" ".join(MODULES), folder=self.box.path)
        modules = [CACHE / X86_64.debian / f"{module}.ko" for module in MODULES]
        clock = {"tsc": "tsc=reliable", "hpet": "clocksource=hpet"}[self.clock]
        share = "local,security_model=none,multidevs=remap"
        command = [*qemu_command(self.box, X86_64, init, modules, self.cpus, clock),
                   "-serial", f"file:{self.console}", "-serial", "stdio",
                   "-virtfs", f"{share},mount_tag=root,path=/,readonly=on",
                   "-virtfs", f"{share},mount_tag=folder,path={self.box.path}"]
        for attempts_left in reversed(range(BOOT_ATTEMPTS)):
            self.qemu = self.box.start(*command, peer=True)
            try:
                self.answer(timeout=90 + 10 * self.cpus)
                return
            except NoResult:
                if not attempts_left:
                    raise

    def shell(self, script: str, folder: Path, timeout: float = 300) -> Result:
        if not self.qemu:
            self.boot()
        assert self.qemu and self.qemu.stdin
        self.jobs += 1
        job = self.box.path / f"job{self.jobs}"
        # Sockets and shared mappings need one of the guest's own file systems.
        environment = {**self.box.env, "HOME": "/run", "LTTNG_HOME": "/run"}
        exports = shlex.join(f"{name}={value}" for name, value in environment.items())
        job.write_text(f"export {exports}\ncd {folder}\n{script}\n")
        print(job, file=self.qemu.stdin, flush=True)
        status = int(self.answer(timeout))
        out, err = (Path(f"{job}.{end}").read_text(errors="replace") for end in ("out", "err"))
        return subprocess.CompletedProcess(script, status, out, err)
