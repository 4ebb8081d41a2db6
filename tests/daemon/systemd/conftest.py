import tempfile
from pathlib import Path

import pytest

from harness import Sandbox
from harness.systemd import SystemdGuest

# `soon COMMAND` repeats the command until it succeeds. A script that fails shows units' output.
PRELUDE = """
set -e
soon() {
    for _ in $(seq 300); do "$@" && return; sleep 0.3; done
    return 1
}
trap '[ $? = 0 ] || tail /run/*.out >&2' EXIT
"""


class Host:
    """Runs scripts as root in the guest, in a folder of their own that the test can read."""

    def __init__(self, guest):
        self.guest = guest
        self.path = Path(tempfile.mkdtemp(dir=guest.box.path))
        self.path.chmod(0o755)

    def shell(self, script):
        result = self.guest.shell(PRELUDE + script, self.path)
        assert result.returncode == 0, result.stdout + result.stderr
        return result


@pytest.fixture(scope="session")
def systemd_guest(program_cache):
    with Sandbox(program_cache) as box:
        yield SystemdGuest(box)


@pytest.fixture
def host(systemd_guest):
    return Host(systemd_guest)
