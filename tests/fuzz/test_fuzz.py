"""Gives each fuzz target its seeds, and seeded damage to them. `./dev fuzz` searches further."""
import pytest

from harness import BUILD, ROOT

SEEDS = ROOT / "tests/fuzz/seeds"
TARGETS = {path.stem for path in SEEDS.parent.glob("*.c")} - {"replay"}


@pytest.mark.parametrize("target", sorted(TARGETS))
def test_target_survives_its_seeds(box, target):
    seeds = sorted((SEEDS / target).iterdir())
    assert seeds
    assert f"replayed {len(seeds)}" in box.run(BUILD / "tests/fuzz" / target, *seeds).stdout
