"""Debian's packages for any architecture, unpacked under build/ and never installed."""
import fcntl
import lzma
import os
import re
import shutil
import subprocess
import zlib
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from .paths import ROOT

CACHE = ROOT / "build/guest"
NEWER_SERIES = os.environ.get("SILLAGE_TEST_KERNEL", "6.12") + "-"


def output(*command: str | Path, cwd: Path) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}: {result.stdout[-4000:]}{result.stderr[-4000:]}"
    return result.stdout


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps the other test workers out of the folder."""
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Fills a folder once. That takes the network, so conftest.py asks before any test runs."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / "complete").touch()
    return folder


def apt_options(architecture: str) -> list[str]:
    """Another architecture gets package lists of its own, so this machine's stay as they are."""
    if output("dpkg", "--print-architecture", cwd=ROOT).strip() == architecture:
        return []
    name = f"{architecture}-lists"
    options = [f"-oAPT::Architecture={architecture}", f"-oAPT::Architectures={architecture}",
               f"-oDir::State::lists={CACHE / name}", "-oDir::State::status=/dev/null",
               f"-oDir::Cache={CACHE / name}/cache"]

    def update(folder: Path) -> None:
        (folder / "partial").mkdir()
        output("apt-get", *options, "update", cwd=folder)
        (folder / "cache").mkdir(exist_ok=True)

    cached(name, update)
    return options


def unpack(architecture: str, packages: list[str], folder: Path, *tar_options: str) -> None:
    output("apt-get", *apt_options(architecture), "-oAPT::Sandbox::User=root", "download",
           *packages, cwd=folder)
    for archive in list(folder.glob("*.deb")):
        output("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x "$@"', archive, *tar_options,
               cwd=folder)
        archive.unlink()


def stock_kernel(architecture: str, series: str = "") -> Path:
    """A flat folder with vmlinuz, the modules for virtio and 9p, and busybox.

    A series, such as NEWER_SERIES, is one that Debian offers beside its default.
    """
    modules = [f"*/{name}.ko*" for name in ("virtio*", "9p*", "netfs", "overlay")]
    modules += ["*/fscache.ko"] if series[:4] in ("", "6.1.") else []

    def fill(folder: Path) -> None:
        flat = ["--transform", "s,.*/,,", "--wildcards"]
        package = f"linux-image-{series}{architecture}"
        depends = output("apt-cache", *apt_options(architecture), "depends", package, cwd=folder)
        unpack(architecture, re.findall(r"Depends: (linux-image-\S+)", depends) or [package],
               folder, *flat, "*/vmlinuz-*", *modules)
        for packed in folder.glob("*.ko.xz"):
            packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
        unpack(architecture, ["busybox-static"], folder, *flat, "*bin/busybox")
        next(folder.glob("vmlinuz-*")).rename(folder / "vmlinuz")

    return cached(f"{series}{architecture}-kernel-{zlib.crc32(repr(modules).encode()):08x}", fill)


def system_root(architecture: str, packages: list[str]) -> Path:
    """The packages with all that they depend on, to link against and to run in."""
    def fill(folder: Path) -> None:
        plan = output("apt-get", *apt_options(architecture), "install", "--simulate",
                      "--no-install-recommends", *packages, cwd=folder)
        unpack(architecture, re.findall(r"^Inst (\S+)", plan, re.M), folder)
        for link in [path for path in folder.rglob("*") if path.is_symlink()]:
            if (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(folder / target.relative_to("/"), link.parent))

    return cached(f"{architecture}-{zlib.crc32(repr(packages).encode()):08x}", fill)
