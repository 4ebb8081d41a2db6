"""Each test that takes `machine` runs here, and with --cross in the arm64 guest too."""
import itertools
import re
from pathlib import Path

import pytest

from harness import Sandbox
from harness.cross import CrossBuild
from harness.guest import Guest

TOOLS = (Path(__file__).parent / "tools.sh").read_text()
FOLDERS = itertools.count()


class Machine:
    def __init__(self, box, guest=None):
        self.box, self.guest = box, guest
        self.path = box.path / f"test{next(FOLDERS)}"
        self.path.mkdir()
        self.path.chmod(0o777)

    def compile(self, source, *flags, libraries=()):
        cross, source = self.guest and self.guest.cross, f"attach/{source}"
        if not cross:
            return self.box.compile(source, flags=flags, libraries=[*libraries, "-lm"])
        flags = [*flags, *cross.flags, f"-I{cross.prefix}/include", f"-L{cross.prefix}/lib"]
        return self.box.compile(source, flags=flags, libraries=[*libraries, "-lm"], peer=True,
                                compiler=f"{cross.triplet}-gcc")

    def shell(self, script, timeout=300):
        """Gives what the script printed."""
        (self.path / "script").write_text(TOOLS + script)
        if self.guest:
            # There, a busy program or frequent looks would take most of the processor.
            result = self.guest.shell("NICENESS=19 PAUSE=0.1 PATIENCE=600 sh -x script",
                                      self.path, 10 * timeout)
        else:
            # Into files, as a program that a failed script leaves would hold a pipe open.
            result = self.box.run("sh", "-c", "sh -x script >out 2>err", cwd=self.path, status=None,
                                  timeout=timeout)
            result.stdout, result.stderr = self.read("out"), self.read("err")
        logs = [log.read_text() for log in self.path.glob("*log")]
        assert not result.returncode, "".join([*logs, result.stdout[-500:], result.stderr[-1200:]])
        return result.stdout

    def warnings(self, trace):
        """But for that of a slow finish, which a busy machine earns."""
        return re.findall(r"Warning: (?!The trace is still being).*", self.read(f"{trace}.log"))

    def read(self, name):
        return (self.path / name).read_text()


@pytest.fixture(scope="module")
def arm64(program_cache):
    cross = CrossBuild("arm64")
    with Sandbox(program_cache) as box:
        # The emulator gives each CPU 100 ms in turn. Beside a busy thread on a second one, every
        # stop and every wake-up would wait that long, and an attach would take most of a minute.
        yield Guest(box, "arch_sys_counter", cpus=1, cross=cross)


@pytest.fixture(params=["here", pytest.param("arm64", marks=[
    pytest.mark.guest, pytest.mark.cross, pytest.mark.manual])])
def machine(request):
    if request.param == "here":
        return Machine(request.getfixturevalue("box"))
    guest = request.getfixturevalue("arm64")
    # The end of another test's sandbox ends every child of this process.
    if guest.qemu and guest.qemu.poll() is not None:
        guest.qemu = None
    return Machine(guest.box, guest)


@pytest.fixture
def here(box):
    return Machine(box)
