"""The manual's examples run, and its tutorial finds the cause."""
import json
import re
import shutil

import pytest

from harness.paths import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def type_in(box, block):
    """Runs the commands of a transcript, and returns what they printed."""
    script = "\n".join(re.findall(r"^\$ (.*)", block, re.M))
    assert script
    result = box.run("bash", "-ec", script)
    return result.stdout + result.stderr


@pytest.mark.unsanitized
def test_the_tutorial_finds_the_cause_and_mends_it(box):
    shutil.copytree(ROOT / "examples", box.path / "examples")
    record, report, check = blocks("docs/tutorial.md", "console")
    source = (ROOT / "examples/checkout.c").read_text().splitlines()
    held_at = source.index("static void refresh_rate(void)") + 3

    assert "none lost" in type_in(box, record)
    for text in type_in(box, report), report:
        assert re.search(r"Function +Source\n.* 2,000 .* convert ", text)
        assert re.search(rf"Held by\n.* rate_lock .* refresh_rate \(checkout.c:{held_at}\)", text)

    patch, = blocks("docs/tutorial.md", "diff")
    before, after = ("".join(line[1:] for line in patch.splitlines(True) if line[0] != other)
                     for other in "+-")
    program = box.path / "checkout.c"
    assert before in program.read_text()
    program.write_text(program.read_text().replace(before, after))
    assert re.search(r" 2,000 .* convert ", type_in(box, check))

    def downloads_under_the_lock(trace):
        """By the order of the refresher's events, which no load on the machine can change."""
        events = map(json.loads, box.sillage("export", trace, "--format=jsonl").stdout.splitlines())
        threads = {}
        for event in events:
            threads.setdefault(event["context"]["vtid"], []).append(event["event"].split(":")[1])
        return any("write_acq func_entry" in " ".join(names) for names in threads.values())

    assert downloads_under_the_lock("slow") and not downloads_under_the_lock("mended")


@pytest.mark.unsanitized
@pytest.mark.parametrize("page, program, printed", [
    ("README.md", "app.c", 'name = "./app", arguments = 1'),
    ("docs/compression.md", None, "Trace: plain"),
    ("docs/explaining.md", None, "waiting for the rwlock rate_lock at convert (checkout.c:52)"),
    ("docs/filters.md", None, 'procname = "shop" }, { path = "/pay", status = 503 }'),
    ("docs/functions.md", None, "} download_rate = 1.25"),
    ("docs/instrumenting.md", None, '{ path = "/", status = 200 }'),
    ("docs/lttng-ctl.md", "robot.c", "Created\nSession name already exists"),
    ("docs/patching.md", None, "functions in sqlite3, and the calls of"),
    ("docs/reading.md", None, '"fields":{"path":"/pay","status":503}'),
    ("docs/recording.md", None, "Recorded 15 events"),
    ("docs/reports.md", None, "15 events in"),
    ("docs/sessions.md", None, "Events: 1 recorded, 0 lost"),
    ("docs/stacks.md", None, "Called from: answer (leaky.c:21) ← main (leaky.c:33)"),
    ("docs/streaming.md", None, "Events: 15 recorded, 0 lost"),
    ("docs/switching.md", None, "ust event shop:* created in channel channel0"),
    ("docs/triggers.md", None, "Saved trace/saves/1: shop:request took"),
])
def test_a_pages_example_prints_what_it_shows(box, page, program, printed):
    shutil.copytree(ROOT / "examples", box.path / "examples")
    shutil.copy(box.compile(ROOT / "examples/shop.c"), box.path)
    if program:
        (box.path / program).write_text(blocks(page, "c")[0])
    transcript = "".join(blocks(page, "console"))
    assert printed in type_in(box, transcript)
    assert printed in re.sub(r"(?m)^\$ .*\n", "", transcript)


def test_the_page_on_instrumenting_shows_the_example_as_it_is():
    assert (ROOT / "examples/shop.c").read_text().endswith(blocks("docs/instrumenting.md", "c")[0])
