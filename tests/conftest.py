import os
import shutil
import signal
import tempfile
import threading
from pathlib import Path

import pytest

from harness import Sandbox
from harness.cross import DEBIAN_PROGRAMS, PROCESSORS, cross_root
from harness.debian import NEWER_SERIES, stock_kernel


def pytest_configure(config):
    """The workers, which start later, share one folder of compiled programs."""
    if not hasattr(config, "workerinput"):
        folder = os.environ["SILLAGE_TEST_PROGRAMS"] = tempfile.mkdtemp(prefix="sillage-programs-")
        os.chmod(folder, 0o755)
        config.add_cleanup(lambda: shutil.rmtree(folder))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """A group is one worker's long job, so it starts early and leaves no CPU idle at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))


def pytest_collection_finish(session):
    """Fetches what guests need now, as a process has no network after its first sandbox."""
    guests = [item for item in session.items if item.get_closest_marker("guest")]
    if guests:
        stock_kernel("amd64")
    if any("guest-newer" in item.name for item in guests):
        stock_kernel("amd64", NEWER_SERIES)
    if any(item.get_closest_marker("cross") for item in guests):
        stock_kernel("arm64")
        cross_root("arm64")
    if any("programs_on_arm64" in item.nodeid for item in guests):
        cross_root("arm64", DEBIAN_PROGRAMS)
    if any("third_architecture" in item.name for item in guests):
        for architecture in PROCESSORS:
            cross_root(architecture)


@pytest.fixture(autouse=True)
def end_a_hang(request):
    """A test that waits for a line which never comes fails, and the run goes on."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGALRM, lambda *_: pytest.fail("The test hangs"))
        signal.alarm(3600 if request.node.get_closest_marker("manual") else 600)
    yield
    signal.alarm(0)


@pytest.fixture(scope="session")
def program_cache():
    return Path(os.environ["SILLAGE_TEST_PROGRAMS"])


@pytest.fixture
def box(program_cache):
    """A machine of the test's own: see harness.Sandbox."""
    with Sandbox(program_cache) as sandbox:
        yield sandbox
