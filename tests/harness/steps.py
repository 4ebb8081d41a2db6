"""Finds the instructions at which tests/shared/steps stops a writer, and checks what it left."""
import json
import re
import string
from collections import Counter
from pathlib import Path

from .babeltrace import count_events
from .numbered import audit
from .paths import ROOT
from .sandbox import Sandbox

STEPS = ROOT / "tests/shared/steps"
WRITER_FUNCTIONS = (r"sillage_site_emit(?:_from)?|body_none_488|body_any|commit_event|"
                    "write_by_route|ring_append|ring_write|ring_wake_drain|try_lane|"
                    "lane_search_and_append|write_or_lose|wait_for_room")
# The options of `record` that lead to each family of bodies.
CONTEXTS = {"none": ["--no-ids"], "ids": [], "thread": ["--no-ids", "--context=vtid"]}
CALL_LAYOUTS = {"bare": "_", "address": "_8", "packed": "_888"}
TEXT = string.ascii_letters + string.ascii_lowercase


def instructions(box: Sandbox, path: Path, functions: str,
                 objdump: str = "objdump") -> dict[str, list[tuple[str, str]]]:
    """Each function's offsets and mnemonics, without padding."""
    listing = box.run(objdump, "-d", "--no-show-raw-insn", path).stdout
    return {name: [found for found in re.findall(r"^ *(\w+):\s+(.*)", body, re.M)
                   if not re.search(r"\bnop|xchg +%ax,%ax", found[1])]
            for name, body in re.findall(rf"^\w+ <((?:{functions})(?:\.\w+)*)>:\n((?:.+\n)+)",
                                         listing, re.M)}


def offsets(box: Sandbox, path: Path, functions: str, objdump: str = "objdump") -> str:
    return "".join(f"{offset}\n" for body in instructions(box, path, functions, objdump).values()
                   for offset, _ in body)


def layout_plan(box: Sandbox, library: Path, contexts: str, objdump: str = "objdump") -> str:
    """The input of layout_steps.c, for every instruction on the way to a commit."""
    functions = rf"body_{contexts}_\w*" + {
        "none": "", "ids": "|body_any", "thread": r"|sillage_private_write_\w+"}[contexts]
    lines = []
    for name, body in instructions(box, library, functions, objdump).items():
        kind = name.split("_")[-1]
        letters = "_1s28s" if kind == "any" else CALL_LAYOUTS.get(kind, f"_{kind}")
        for offset, text in body:
            lines.append(f"{offset} {kind if kind in CALL_LAYOUTS else 'emit'} {letters}\n")
            if text.startswith("ret"):
                break
    return "".join(lines)


def expected_fields(letters: str, serial: int) -> tuple[int | str, ...]:
    return tuple(TEXT[(serial * 7 + index) % len(TEXT):] if letter == "s"
                 else (serial * 16 + index) * 0x9e3779b97f4a7c15 % 256**int(letter)
                 for index, letter in enumerate(letters[1:]))


def check_layouts(box: Sandbox, trace: Path, output: str) -> None:
    """Each event whose call returned is there once and whole, and any other at most once."""
    calls: list[Counter[tuple[str, tuple[int | str, ...]]]] = [Counter(), Counter()]
    for letters, serial, returned in map(str.split, output.splitlines()):
        calls[int(returned)][letters, expected_fields(letters, int(serial))] += 1
    events = map(json.loads, box.sillage("export", "--format=jsonl", trace).stdout.splitlines())
    found = Counter((event["event"][2:], tuple(event["fields"].values())) for event in events)
    assert not calls[True] - found
    assert not found - calls[True] - calls[False]


def check_writers(box: Sandbox, trace: Path, output: str, least_reached: int) -> None:
    """The same for writer_steps.c."""
    reached, *lines = output.splitlines()
    assert int(reached) > least_reached
    found = audit(box, trace)
    assert found.lost == 0 and found.events == count_events(trace)
    for writer, returned, killed in (map(int, line.split()) for line in lines):
        count, following = found.writers.get(writer, (0, 0))
        assert count == following and returned <= count <= returned + killed, writer
