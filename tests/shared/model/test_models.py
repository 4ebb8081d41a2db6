"""Spin checks every interleaving of each model, and finds the fault in each broken one."""
import re
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.unsanitized

SOUND = ["ring", "ring OVERWRITE", "ring LANE", "ring LANE OVERWRITE", "wake", "gate",
         "gate TWO_OWNERS", "stall", "reclaim", "crew", "shortcuts", "shortcuts TWO_OWNERS"]
BROKEN = [
    "ring BREAK_RESTART", "ring BREAK_COMMIT_ORDER", "ring BREAK_EARLY_TAIL", "ring BREAK_RECOVERY",
    "ring OVERWRITE BREAK_VALIDATION", "ring OVERWRITE BREAK_NOTE_ORDER", "ring LANE BREAK_THEFT",
    "wake BREAK_HEAD_RECHECK", "wake BREAK_ROOM_RECHECK", "wake BREAK_LIFE_CHECK",
    "gate BREAK_PUBLICATION_ORDER", "gate BREAK_FRESH_TOKEN", "gate BREAK_SWAP",
    "shortcuts BREAK_SWAP", "shortcuts BREAK_SPOILING", "shortcuts BREAK_GATE_CHECK",
    "shortcuts TWO_OWNERS BREAK_SLOT_ORDER", "shortcuts TWO_OWNERS BREAK_SETTLING",
    "stall BREAK_OWN_TIME", "stall BREAK_SLEEP_CAP", "stall BREAK_MARK", "stall BREAK_RECOVERY",
    "reclaim BREAK_BAR", "reclaim BREAK_OPENERS", "reclaim BREAK_HEAD_ORDER",
    "crew BREAK_TURNS", "crew BREAK_HANDOVER", "crew BREAK_PAUSE", "stall BREAK_OLDEST_TURN",
]


def count_errors(box, variant, optimization):
    name, *switches = variant.split()
    shutil.copy(Path(__file__).parent / f"{name}.pml", box.path)
    box.run("spin", *(f"-D{switch}" for switch in switches), "-a", f"{name}.pml")
    box.run("gcc", optimization, "-w", "-DSAFETY", "-o", "pan", "pan.c")
    output = box.run("./pan", "-w22", timeout=120).stdout
    errors = int(re.search(r"errors: (\d+)", output)[1])
    assert "too small" not in output and (errors or "Search not completed" not in output)
    return errors


@pytest.mark.parametrize("variant", SOUND)
def test_the_protocol_holds(box, variant):
    assert count_errors(box, variant, "-O1") == 0


@pytest.mark.parametrize("variant", BROKEN)
def test_each_safeguard_is_needed(box, variant):
    assert count_errors(box, variant, "-O0") == 1
