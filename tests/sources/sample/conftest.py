import os
import shutil
from pathlib import Path

import pytest

from harness import PREFIX, Sandbox
from harness.cross import CrossBuild
from harness.debian import locked
from harness.guest import SteadyGuest
from harness.reporting import Report
from harness.users import ANN, HAS_SEVERAL_USERS

PARANOIA = Path("/proc/sys/kernel/perf_event_paranoid")
IN_GUEST = [pytest.mark.guest, pytest.mark.cross, pytest.mark.xdist_group("sample-arm64")]


class Place:
    """A folder in which a plain user, or else root, runs scripts here or in an arm64 guest."""

    def __init__(self, box, guest=None, is_root=False):
        self.box, self.guest = box, guest
        self.folder = box.path / f"work{len(list(box.path.glob('work*')))}"
        self.folder.mkdir()
        self.folder.chmod(0o777)
        self.prefix = guest.cross.prefix if guest else PREFIX
        self.changes_user = HAS_SEVERAL_USERS and not is_root

    def compile(self, source, *flags, name=None):
        cross = self.guest and self.guest.cross
        return self.box.compile(f"sample/{source}", flags=[*(cross.flags if cross else []), *flags],
                                libraries=[], peer=True, name=name,
                                compiler=f"{cross.triplet}-gcc" if cross else None)

    def users_command(self):
        # The build may lie in a folder that other users cannot enter.
        copy = self.box.program_cache / f"prefix-{bool(self.guest)}"
        with locked(copy):
            if not copy.exists():
                shutil.copytree(self.prefix, copy, symlinks=True)
        return (f"setpriv --reuid={ANN} --regid={ANN} --clear-groups env HOME={self.folder} "
                f"LTTNG_HOME={self.folder} PATH={copy}/bin:/usr/bin:/bin")

    def shell(self, script, status=0, paranoia=2):
        (self.folder / "script").write_text(f"set -e\n{script}\n")
        command = f"{self.users_command() if self.changes_user else ''} sh script"
        if self.guest:
            result = self.guest.shell(f"chmod 1777 /tmp; echo {paranoia} >{PARANOIA}; {command}",
                                      self.folder)
        else:
            result = self.box.run("sh", "-c", command, cwd=self.folder, status=None)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def report(self, *options, trace="t"):
        return Report(self.box, *options, self.folder / trace)

    def folded(self, kind, trace="t"):
        """Nanoseconds by path."""
        text = self.box.sillage("export", f"--format=folded-{kind}", self.folder / trace).stdout
        pairs = (line.rsplit(" ", 1) for line in text.splitlines())
        return {path: int(time) for path, time in pairs}


def pytest_generate_tests(metafunc):
    """`anywhere` is this machine and, for the long run, the guest. `guest` is that alone."""
    if "machine" in metafunc.fixturenames:
        places = ([pytest.param("arm64", marks=IN_GUEST)] if "guest" in metafunc.fixturenames else
                  [pytest.param("arm64", marks=[*IN_GUEST, pytest.mark.manual]), "here"])
        metafunc.parametrize("machine", places, indirect=True, scope="session")


@pytest.fixture(scope="session")
def machine(request, program_cache):
    if request.param == "here":
        yield None
        return
    cross = CrossBuild("arm64")
    with Sandbox(program_cache) as box:
        yield SteadyGuest(box, "arch_sys_counter", cpus=1, cross=cross)


@pytest.fixture
def here(box):
    if int(PARANOIA.read_text()) > 2:
        pytest.skip("kernel.perf_event_paranoid forbids sampling")
    return Place(box)


@pytest.fixture
def root(box):
    if not HAS_SEVERAL_USERS or os.geteuid():
        pytest.skip("sampling the kernel takes root")
    return Place(box, is_root=True)


@pytest.fixture
def anywhere(request, machine):
    return Place(machine.box, machine) if machine else request.getfixturevalue("here")


@pytest.fixture
def guest(machine):
    return Place(machine.box, machine)
