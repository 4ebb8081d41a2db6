"""Installing Sillage as its users do."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import PREFIX, ROOT

pytestmark = pytest.mark.unsanitized
needs_root = pytest.mark.skipif("4294967295" not in Path("/proc/self/uid_map").read_text(),
                                reason="a user namespace has no second user")

PROGRAM = """#include <sillage.h>
static void serve(int order) { sillage_span(shop, serve, sillage_int(order, order)); }
int main(void) { for (int order = 0; order < 1234; order++) serve(order); }
"""
FIRST_STEPS = """
cc -g -finstrument-functions app.c -o app $(pkg-config --cflags --libs sillage)
sillage record --functions -- ./app
sillage report --html report.html
sillage report
"""


class PlainUser:
    def __init__(self, box):
        self.box = box
        self.home = box.path / "user"
        self.home.mkdir()
        (self.home / "app.c").write_text(PROGRAM)
        os.chown(self.home, 4242, 4242)

    def run(self, script):
        return self.box.run("setpriv", "--reuid=4242", "--regid=4242", "--clear-groups", "env",
                            "-i", "PATH=/usr/bin", f"HOME={self.home}", "sh", "-ec", script,
                            peer=True, cwd=self.home, timeout=1800).stdout

    def gets_a_report(self, preparation=""):
        # Nothing may lean on the checkout.
        checkout = self.box.mount_tmpfs(ROOT)
        try:
            report = self.run(preparation + FIRST_STEPS)
        finally:
            self.box.run("umount", "-l", checkout)
        assert "none lost" in report
        assert re.search(r" 1,234 .* serve +app\.c:2\n", report)
        assert re.search(r" 1,234 .* shop:serve\n", report)
        assert "<canvas" in (self.home / "report.html").read_text()


@pytest.fixture
def spare_system(box):
    """What is written to the system's folders is gone when the test ends."""
    changes = box.mount_tmpfs(box.path / "changes")
    for name in "usr", "etc", "var":
        for part in "upper", "work":
            (changes / name / part).mkdir(parents=True)
        box.run("mount", "-t", "overlay", "overlay", f"/{name}", "-o",
                f"lowerdir=/{name},upperdir={changes}/{name}/upper,workdir={changes}/{name}/work")
        box.mounts.append(Path("/", name))


def clone(box, user):
    """Of what is committed, into the user's home."""
    box.run("git", "clone", "-q", "--bare", "--no-local", ROOT, "sillage.git")
    box.run("chown", "-R", "4242:4242", "sillage.git")
    user.run(f"git clone -q file://{box.path}/sillage.git checkout")


@needs_root
@pytest.mark.parametrize("made", ["from this build",
                                  pytest.param("by ./dev package", marks=pytest.mark.manual)])
def test_the_package_installs_beside_lttng(box, spare_system, made):
    user = PlainUser(box)
    if made == "from this build":
        package = box.run(ROOT / "packaging/debian.sh", PREFIX, ".", peer=True,
                          env={"DPKG_DEB_COMPRESSOR_TYPE": "none"}).stdout.strip()
    else:
        clone(box, user)
        package = shutil.copy(user.run("checkout/dev package").strip(), box.path)
        shutil.rmtree(user.home / "checkout")
    lttng = box.run("lttng", "--version", peer=True).stdout

    box.run("dpkg", "--no-triggers", "--install", package, peer=True)
    user.gets_a_report()
    assert user.run("lttng --version") == lttng
    assert user.run('eval "$(sillage env)"; command -v lttng').startswith("/usr/lib/sillage/")
    assert re.search(r"libc6 .*libdw1 ", box.run("dpkg-deb", "-f", package, "Depends").stdout)
    units = [*Path("/lib/systemd/system").glob("sillage*"), "/usr/lib/systemd/user/sillage.service"]
    assert len(units) == 3
    for unit in units:
        command = re.search(r"^ExecStart=([^$\n]*)", Path(unit).read_text(), re.M)[1]
        assert "usage:" in user.run(f"{command} --help")

    box.run("dpkg", "--no-triggers", "--purge", "sillage", peer=True)
    assert not Path("/usr/lib/sillage").exists()


@needs_root
@pytest.mark.manual
def test_a_plain_user_installs_from_a_clone(box):
    user = PlainUser(box)
    clone(box, user)
    user.run("checkout/dev install ~/.local; rm -rf checkout")
    user.gets_a_report('eval "$(~/.local/bin/sillage env)"')
