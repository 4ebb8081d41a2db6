"""A QEMU guest with Debian's stock kernel and no network device.

It sees this machine's files read-only and the sandbox's folder read-write, both under their own
paths. So scripts run there, and their traces are judged here, where that is quick.
"""
import os
import select
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from .cross import CrossBuild
from .debian import stock_kernel
from .sandbox import Result, Sandbox, read_of_threads

BOOT_ATTEMPTS = 3
MODULES = ("virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci "
           "netfs fscache 9pnet 9pnet_virtio 9p overlay").split()

# The emulator, what its second serial port needs, and the names of both ports.
HARDWARE = {
    "amd64": ("qemu-system-x86_64 -cpu qemu64,+rdtscp", "isa-serial", "ttyS0", "ttyS1"),
    "arm64": ("qemu-system-aarch64 -machine virt -cpu cortex-a72", "pci-serial", "ttyAMA0",
              "ttyS0"),
}
CLOCK_ARGUMENTS = {"tsc": "tsc=reliable", "hpet": "clocksource=hpet", "arch_sys_counter": ""}
# With programs at the same addresses each time, the emulator need not translate them again.
QUICK_ARGUMENTS = ("mitigations=off cryptomgr.notests no_timer_check rcupdate.rcu_expedited=1 "
                   "norandmaps init_on_alloc=0 transparent_hugepage=never apparmor=0 audit=0")

INIT = """#!/busybox sh
/busybox mkdir /bin
/busybox --install -s /bin
set -e
for module in {modules}; do insmod /$module.ko; done
options=trans=virtio,version=9p2000.L,msize=512000
mkdir /host /new
mount -t 9p -o $options,ro,cache=loose host /host
{make_root}
mount -t 9p -o $options,cache=mmap folder /new{folder}
{serve}
"""
# Each line on the second serial port names a script, and is answered with its exit status.
SERVE_JOBS = """exec 3<>{root}/dev/{port}
stty raw -echo <&3
echo ready >&3
while read -r job <&3; do
    chroot {root}/ /bin/sh $job </dev/null >{root}$job.out 2>{root}$job.err 3>&-
    echo $? >&3
done
"""
MOUNT_SYSTEM = """mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t tracefs tracefs /new/sys/kernel/tracing
mount -t devtmpfs devtmpfs /new/dev
mkdir /new/dev/shm
mount -t tmpfs tmpfs /new/dev/shm
mount -t tmpfs -o mode=755 tmpfs /new/run
mount -t devtmpfs devtmpfs /dev
set +e
"""


class NoResult(Exception):
    """The guest hung or died, which says nothing of what the test asserts."""


class Guest:
    """Boots when it is first used, and again after it gave no result."""

    def __init__(self, box: Sandbox, clock: str = "tsc", cpus: int = 2,
                 cross: CrossBuild | None = None, series: str = "") -> None:
        self.box, self.clock, self.cpus, self.cross = box, clock, cpus, cross
        self.series = series
        self.console = box.path / "console.log"
        self.qemu: subprocess.Popen[str] | None = None
        self.jobs = 0

    def root_commands(self) -> str:
        if not self.cross:
            return "mount --bind /host /new"
        binds = {Path("/", name): self.cross.root / name for name in ("bin", "etc", "lib", "usr")}
        binds |= {path: path for path in (self.cross.prefix, self.box.program_cache)}
        return "\n".join([
            f"mkdir -p /new/proc /new/sys /new/dev /new/run /new{self.box.path}",
            *(f"mkdir -p /new{at}; mount --bind /host{path} /new{at}" for at, path in binds.items())
        ])

    def serving_commands(self, port: str) -> str:
        return MOUNT_SYSTEM + SERVE_JOBS.format(root="/new", port=port)

    def environment(self) -> dict[str, str]:
        environment = self.cross.environment(self.box) if self.cross else self.box.env
        # Sockets and shared mappings need one of the guest's own file systems. Its clock runs on
        # while a busy host keeps it waiting.
        return {**environment, "HOME": "/run", "LTTNG_HOME": "/run", "SILLAGE_TIMEOUT": "300s"}

    def command(self) -> list[str]:
        architecture = self.cross.architecture if self.cross else "amd64"
        emulator, serial_device, console, port = HARDWARE[architecture]
        kernel, files = stock_kernel(architecture, self.series), self.box.path / "initramfs"
        modules = [module for module in MODULES if (kernel / f"{module}.ko").exists()]
        files.mkdir(exist_ok=True)
        for name in ["busybox", *(f"{module}.ko" for module in modules)]:
            shutil.copy(kernel / name, files)
        (files / "init").write_text(INIT.format(
            modules=" ".join(modules), folder=self.box.path, make_root=self.root_commands(),
            serve=self.serving_commands(port)))
        (files / "init").chmod(0o755)
        self.box.run("sh", "-c", "find . | cpio --quiet -o -H newc >../initramfs.cpio", cwd=files)
        share = "local,security_model=none,multidevs=remap"
        # With a host thread for each CPU, QEMU 7.2 may miss a change to the kernel's own code,
        # which every tracepoint makes. One thread still switches between the CPUs as they run.
        return [*emulator.split(), "-accel", "tcg,thread=single", "-smp", str(self.cpus),
                "-m", "2G", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
                "-kernel", str(kernel / "vmlinuz"), "-initrd", f"{files}.cpio",
                "-append", f"console={console} quiet panic=-1 {QUICK_ARGUMENTS} "
                           f"{CLOCK_ARGUMENTS[self.clock]}",
                "-serial", f"file:{self.console}", "-chardev", "stdio,id=jobs,signal=off",
                "-device", f"{serial_device},chardev=jobs",
                "-virtfs", f"{share},mount_tag=host,path=/,readonly=on",
                "-virtfs", f"{share},mount_tag=folder,path={self.box.path}"]

    def own_time(self) -> float:
        """In seconds. It stands still while the emulator waits for one of this machine's CPUs."""
        assert self.qemu
        waits = [int(text.split()[1])
                 for text in read_of_threads(self.qemu.pid, "schedstat").values()]
        return time.monotonic() - max(waits, default=0) / 1e9

    def answer(self, timeout: float) -> str:
        assert self.qemu and self.qemu.stdout
        deadline, line = self.own_time() + timeout, b""
        while not line.endswith(b"\n"):
            left = deadline - self.own_time()
            ready = select.select([self.qemu.stdout], [], [], max(0, left))[0]
            if not ready and left > 0:
                continue
            if not ready or not (more := os.read(self.qemu.stdout.fileno(), 100)):
                self.qemu.kill()
                complaint, self.qemu = self.qemu.communicate()[1], None
                console = self.console.read_text(errors="replace") if self.console.exists() else ""
                raise NoResult(f"the guest gave no answer\n{complaint}{console[-4000:]}")
            line += more
        return line.decode().strip()

    def boot(self) -> None:
        for attempts_left in reversed(range(BOOT_ATTEMPTS)):
            self.qemu = self.box.start(*self.command(), peer=True)
            try:
                self.answer(timeout=90 + 10 * self.cpus)
                return
            except NoResult:
                if not attempts_left:
                    raise

    def compile(self, source: str) -> Path:
        return self.cross.compile(self.box, source) if self.cross else self.box.compile(source)

    def shell(self, script: str, folder: Path, timeout: float = 300) -> Result:
        if not self.qemu:
            self.boot()
        assert self.qemu and self.qemu.stdin
        self.jobs += 1
        job = self.box.path / f"job{self.jobs}"
        exports = shlex.join(f"{name}={value}" for name, value in self.environment().items())
        job.write_text(f"export {exports}\ncd {folder}\n{script}\n")
        print(job, file=self.qemu.stdin, flush=True)
        status = int(self.answer(timeout))
        out, err = (Path(f"{job}.{end}").read_text(errors="replace") for end in ("out", "err"))
        return subprocess.CompletedProcess(script, status, out, err)


class SteadyGuest(Guest):
    """Its clock counts instructions, so its timers are on time however busy this machine is."""

    def command(self) -> list[str]:
        return [*super().command(), "-icount", "shift=2"]
