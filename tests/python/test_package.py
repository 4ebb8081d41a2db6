"""The Python package `sillage`, as babeltrace2 and reports see what it records."""
import shutil
import textwrap

import pytest

from harness import ROOT, read_trace
from harness.reporting import Report, exported_spans

# An interpreter that was not built with the sanitizers cannot load a library that was.
pytestmark = pytest.mark.unsanitized
IN_TREE = {"PYTHONPATH": str(ROOT / "python"), "PYTHONDONTWRITEBYTECODE": "1"}


def record(box, script, *options, env=IN_TREE):
    result = box.sillage("record", "--quiet", "-o", "trace", *options, "--", "/usr/bin/python3",
                         "-c", "import sillage\n" + textwrap.dedent(script), env=env)
    return [event for event in read_trace(box.path / "trace").events
            if not event.name.startswith("lttng_ust")], result


def test_pip_installs_it_with_its_types(box):
    shutil.copytree(ROOT / "python", box.path / "source")
    box.run("/usr/bin/python3", "-m", "pip", "install", "--no-index", "--no-build-isolation",
            "--target", "site", "./source")
    assert (box.path / "site/sillage/py.typed").exists()
    events, _ = record(box, "sillage.event('shop:open')", env={"PYTHONPATH": "site"})
    assert [event.name for event in events] == ["shop:open"]


def test_no_value_is_cut_off_or_fails(box):
    events, _ = record(box, r"""
        class Broken:
            def __str__(self): raise ValueError
        for value in -2**63, 2**64 - 1, 2**70, 1.5, "thé", None, "a\0b", "\udc80", Broken(), 7:
            sillage.event("a:b", name=value, after=1)
            sillage.event("a:b", name=value, after=1)
            sillage.event("a:b", after=1, name=value)
        sillage.event("a:c", data=b"\0\xff", flag=True)
        sillage.counter("a:depth", 3)
        """)
    values = [event["name"] for event in events[:30]]
    assert values[0::3] == values[1::3] == values[2::3] == [
        -2**63, 2**64 - 1, hex(2**70), 1.5, "thé", "None", r"a\\0b", r"\\udc80",
        "(unprintable Broken)", 7]
    assert {event["after"] for event in events[:30]} == {1}
    assert "[1] = 0xFF" in events[30].text and events[31]["value"] == 3


def test_levels_and_the_logging_handler(box):
    box.sillage("create", "-o", "trace")
    box.sillage("enable-event", "-u", "a:*,python:log", "--loglevel=WARNING")
    box.sillage("start")
    box.run("/usr/bin/python3", "-c", textwrap.dedent("""
        import logging, sillage
        logging.basicConfig(level=logging.DEBUG, handlers=[sillage.Handler()], format="%(message)s")
        logging.getLogger("db").info("fine")
        logging.getLogger("db").error("%d rows lost", 3)
        sillage.event_at(sillage.Level.ALERT, "a:fire")
        sillage.event("a:calm")
        """), env=IN_TREE)
    box.sillage("destroy")
    events = read_trace(box.path / "trace").events
    assert [event.name for event in events] == ["python:log", "a:fire"]
    assert (events[0]["msg"], events[0]["logger"], events[0]["line"]) == ("3 rows lost", "db", 5)


def test_spans_of_blocks_functions_and_generators(box):
    events, _ = record(box, """
        @sillage.span("a:walk")
        def walk(depth):
            return depth and walk(depth - 1)
        @sillage.span("a:count")
        def count():
            yield from range(2)
        walk(3)
        assert list(zip(count(), count(), strict=True)) == [(0, 0), (1, 1)]
        try:
            with sillage.span("a:fail", id="mine"):
                {}[0]
        except KeyError:
            pass
        """)
    assert (events[-2]["id_"], events[-1]["error"]) == ("mine", "KeyError")
    report = Report(box, "trace")
    assert {row["name"]: row["calls"] for row in report.data["spans"]} == {
        "a:walk": 4, "a:count": 2, "a:fail": 1}
    assert not report.caveats


def test_overlapping_tasks_have_their_own_durations(box):
    _, result = record(box, """
        import asyncio, time
        async def serve(number, before, after):
            outer = time.monotonic_ns()
            with sillage.span("web:request", number=number):
                inner = time.monotonic_ns()
                await before.wait()
                await asyncio.sleep(0.02)
                inner = time.monotonic_ns() - inner
            print(number, inner, time.monotonic_ns() - outer)
            after.set()
        async def main():
            turns = [asyncio.Event() for _ in range(4)]
            turns[0].set()
            await asyncio.gather(*(serve(n, turns[n], turns[n + 1]) for n in range(3)))
        asyncio.run(main())
        """)
    spans = {span["args"]["number"]: span["ns"] for span in exported_spans(box, "trace")}
    assert len(spans) == 3
    for number, least, most in (map(int, line.split()) for line in result.stdout.splitlines()):
        assert least * 0.999 <= spans[number] <= most * 1.001


def test_without_the_library_it_does_nothing_and_still_checks_names(box):
    script = "import sillage; sillage.event('a:b', x=1); print(sillage.available)\n" \
             "sillage.event('no colon')"
    result = box.run("/usr/bin/python3", "-c", script, env=IN_TREE, peer=True, status=1)
    assert result.stdout == "False\n" and "two identifiers around a colon" in result.stderr
