"""The whole product, built for another architecture against Debian's libraries for it."""
import re
from pathlib import Path
from typing import Sequence

from .debian import locked, output, system_root
from .paths import PREFIX, ROOT
from .sandbox import Sandbox

# Debian's name, then the processor's and its byte order.
PROCESSORS = {"arm64": ("aarch64", "little"), "s390x": ("s390x", "big")}
TOOLS = ["dash", "coreutils", "diffutils", "grep", "sed", "tar", "util-linux", "strace",
         "linux-libc-dev"]
DEBIAN_PROGRAMS = "python3 perl git bash sqlite3 gdb nginx redis-server".split()
MACHINE_FILE = """
[binaries]
c = '{triplet}-gcc'
ar = '{triplet}-ar'
strip = '{triplet}-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-{processor}', '-L', '{root}']
[properties]
sys_root = '{root}'
pkg_config_libdir = '{root}/usr/lib/{triplet}/pkgconfig:{root}/usr/share/pkgconfig'
[built-in options]
c_args = {flags}
c_link_args = {flags}
[host_machine]
system = 'linux'
cpu_family = '{processor}'
cpu = '{processor}'
endian = '{order}'
"""


def cross_root(architecture: str, programs: Sequence[str] = ()) -> Path:
    lines = re.findall(r"^build .*", (ROOT / "tools/packages.txt").read_text(), re.M)
    libraries = re.findall(r"\S+-dev\b", " ".join(lines))
    if architecture == "s390x":
        libraries.remove("libzydis-dev")  # Debian has none, and only x86-64 needs it.
    return system_root(architecture, [*libraries, "libstdc++-12-dev", *TOOLS, *programs])


class CrossBuild:
    """Builds when it is made."""

    def __init__(self, architecture: str) -> None:
        self.architecture = architecture
        self.processor, order = PROCESSORS[architecture]
        self.triplet = f"{self.processor}-linux-gnu"
        self.root = cross_root(architecture)
        self.flags = [f"--sysroot={self.root}", f"-L{self.root}/usr/lib/gcc/{self.triplet}/12", *(
            f"-Wl,-rpath-link,{self.root}/{lib}/{self.triplet}" for lib in ("lib", "usr/lib"))]

        build = Path(f"{self.root}-build")
        self.prefix = build / "prefix"
        with locked(build):
            if not (build / "build.ninja").exists():
                machine = build.with_suffix(".ini")
                machine.write_text(MACHINE_FILE.format(**vars(self), order=order))
                output("meson", "setup", build, "--prefix=/", "--cross-file", machine,
                       "-Dwerror=true", "-Ddebug=false", cwd=ROOT)
            output("meson", "install", "-C", build, "--only-changed", "--destdir", self.prefix,
                   cwd=ROOT)

    def environment(self, box: Sandbox) -> dict[str, str]:
        environment = {name: value.replace(str(PREFIX), str(self.prefix))
                       for name, value in box.env.items()}
        return {**environment, "PATH": environment["PATH"] + ":/bin"}

    def compile(self, box: Sandbox, source: str) -> Path:
        # The architecture's own headers come first, and this machine's supply <sys/sdt.h>.
        headers = [path.parents[1] for path in Path("/usr/include").glob("*/sys/sdt.h")]
        flags = [*self.flags, f"-I{self.prefix}/include", f"-L{self.prefix}/lib",
                 *(f"-idirafter{folder}" for folder in headers)]
        return box.compile(source, flags=flags, compiler=f"{self.triplet}-gcc", peer=True)
