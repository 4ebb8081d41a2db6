import re
import shlex
from pathlib import Path

import pytest

from harness import Sandbox
from harness.cross import DEBIAN_PROGRAMS, CrossBuild, cross_root
from harness.guest import Guest
from harness.reporting import Report

ARM64_MARKS = [pytest.mark.guest, pytest.mark.cross, pytest.mark.xdist_group("patched-arm64")]
# What every change runs in the arm64 guest. `./dev test --cross` runs the rest too.
QUICK_ON_ARM64 = ("test_odd_starts_", "test_backtraces_", "test_a_chosen_library_",
                  "test_a_signature_stands_in_")


class Processor:
    """Builds programs that know nothing of Sillage, and runs them here or in the arm64 guest."""

    def __init__(self, box, guest=None):
        self.box, self.guest = box, guest

    def build(self, source, *flags, compiler="gcc", name=None, libraries=()):
        if source.endswith(".cpp"):
            compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
        if self.guest:
            cross = self.guest.cross
            flags = (*cross.flags, *flags)
            if compiler.startswith("clang"):
                flags = (f"--target={cross.triplet}", "-Qunused-arguments", *flags)
            else:
                compiler = f"{cross.triplet}-{compiler}"
        return self.box.compile(Path("patched", source), flags=flags, libraries=libraries,
                                compiler=compiler, peer=True, name=name)

    def run(self, *command):
        if not self.guest:
            return self.box.run(*command)
        result = self.guest.shell(shlex.join(map(str, command)), self.box.path, 1200)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def record(self, *command, options=()):
        result = self.run("sillage", "record", "--force", "-o", "trace", "--functions", *options,
                          "--", *command)
        assert not re.search("Warning: (?!The trace is still)", result.stderr), result.stderr
        assert "none lost" in result.stderr, result.stderr
        return result

    def calls(self, has_halves=False):
        """Of each name, in all modules. Children and idle threads have halves of calls."""
        harmless = "waited for room|call tree holds|self time includes"
        harmless += "|no recorded (beginning|end)" if has_halves else ""
        report, calls = Report(self.box, "trace"), {}
        assert not [line for line in report.caveats.splitlines() if not re.search(harmless, line)]
        for row in report.data["functions"]:
            calls[row["name"]] = calls.get(row["name"], 0) + row["calls"]
        return calls

    def paths(self):
        lines = self.box.sillage("export", "--format=folded", "trace").stdout.splitlines()
        return {line.rsplit(" ", 1)[0] for line in lines}


def pytest_generate_tests(metafunc):
    if "processor_guest" in metafunc.fixturenames:
        is_quick = metafunc.function.__name__.startswith(QUICK_ON_ARM64)
        arm64 = pytest.param("arm64", marks=ARM64_MARKS + [pytest.mark.manual] * (not is_quick))
        metafunc.parametrize("processor_guest", ["here", arm64], indirect=True, scope="session")


@pytest.fixture(scope="session")
def processor_guest(request, program_cache):
    if request.param == "here":
        yield None
        return
    cross = CrossBuild(request.param)
    with Sandbox(program_cache) as box:
        yield Guest(box, "arch_sys_counter", cross=cross)


@pytest.fixture
def here(box):
    return Processor(box)


@pytest.fixture
def processor(request, processor_guest):
    if processor_guest:
        return Processor(processor_guest.box, processor_guest)
    return request.getfixturevalue("here")


@pytest.fixture(scope="module")
def there(program_cache):
    """An arm64 guest that has Debian's own programs."""
    cross = CrossBuild("arm64")
    cross.root = cross_root("arm64", DEBIAN_PROGRAMS)
    # Packages are only unpacked, so no script has made these.
    (cross.root / "etc/passwd").write_text("root:x:0:0::/run:/bin/sh\n")
    (cross.root / "etc/group").write_text("root:x:0:\n")
    with Sandbox(program_cache) as box:
        box.env |= {"PYTHONPYCACHEPREFIX": "/run/python", "PATH": box.env["PATH"] + ":/usr/sbin"}
        yield Processor(box, Guest(box, "arch_sys_counter", cpus=1, cross=cross))
