"""Runs each cmocka program of tests/unit."""
import pytest

from harness import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/unit").glob("*.c")))
def test_unit(box, name):
    result = box.run(BUILD / "tests/unit" / name)
    assert "[  PASSED  ]" in result.stdout + result.stderr
