import shutil
import tempfile
from pathlib import Path

import pytest

from harness import Sandbox


@pytest.fixture(scope="session")
def program_cache():
    folder = Path(tempfile.mkdtemp(prefix="sillage-programs-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def box(program_cache):
    """A machine of the test's own: see harness.Sandbox."""
    with Sandbox(program_cache) as sandbox:
        yield sandbox
