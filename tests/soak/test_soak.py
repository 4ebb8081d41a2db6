import pytest

from soak import soak


@pytest.mark.unsanitized
def test_a_short_soak(box):
    recorded, lost = soak(box, seed=1, events=1500000, faults=200)
    assert recorded > 0 and recorded + lost >= 1500000
