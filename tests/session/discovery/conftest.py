import pytest

from harness.containers import Host
from harness.users import HAS_SEVERAL_USERS


@pytest.fixture
def host(box):
    if not HAS_SEVERAL_USERS:
        pytest.skip("needs root and several users")
    return Host(box)
