"""Runs the same scripts under Sillage's `lttng` and the installed one, and compares what they do.

A line is the arguments of `lttng`, or `>` and an order for the traced program, or `=` and a folder
whose trace is read at that point. The deliberate differences are in docs/differences.md.
"""
import re
import shlex
from xml.etree import ElementTree

import pytest

from harness import Sandbox, read_trace
from harness.sessions import Writer

pytestmark = pytest.mark.unsanitized

SCENARIOS = {
    "rules": """
        create s -o @/out
        enable-event -u test:tick -f 'seq < 5 || seq == 12'
        enable-event -u test:* --loglevel=WARNING
        enable-event -u test:alarm,other:*x --loglevel-only=TRACE_DEBUG_LINE
        add-context -u -t procname -t vuid
        > tick 2
        start
        > tick 12
        > alarm 3
        enable-event -u test:tick
        > tick 2
        disable-event -u test:tick
        > tick 2
        enable-event -u test:tick
        > tick 1
        disable-event -u -a
        > alarm 4
        status
        list s -d
        stop
        = out
        destroy
    """,
    "channels": """
        create s -o @/out
        enable-channel -u a,b --subbuf-size=5000 --num-subbuf=3 --switch-timer=1s --read-timer=200
        enable-channel -u c --overwrite --tracefile-size=1M --tracefile-count=2 --monitor-timer=0
        enable-channel -u d --blocking-timeout=inf
        enable-event -u -a -c a --loglevel=ERR
        enable-event -u test:tick -c a
        enable-event -u test:tick -c b
        enable-event -u test:alarm -c made
        add-context -u -c b -t procname
        start
        > tick 3
        disable-channel -u b
        > tick 3
        > alarm 1
        enable-channel -u b
        > tick 1
        stop
        > tick 1
        start
        > tick 1
        list s
        list s -c c
        destroy
        = out
    """,
    "exclusions": """
        create s -o @/out
        enable-channel -u c --buffers-pid
        enable-event -u -c c test:* -x test:t*,test:none
        start
        > tick 2
        > alarm 2
        destroy s
        = out
    """,
    "trackers": """
        create s -o @/out
        enable-event -u test:tick
        track -u --vpid=1
        track -u --vpid=1
        start
        > tick 1
        track -u -p PID
        > tick 1
        untrack -u --vpid PID,7
        > tick 1
        track -u --vpid --all
        track -u --vuid=root
        > tick 1
        untrack -u --vgid --all
        > tick 1
        status
        destroy
        = out
    """,
    "snapshots": """
        create s --snapshot -o @/first
        enable-event -u test:tick
        snapshot list-output
        snapshot record
        start
        > tick 3
        snapshot record
        = first
        snapshot add-output @/second
        snapshot del-output 1
        snapshot del-output 1
        snapshot add-output -n two -m 100M @/second
        > tick 2
        stop
        snapshot record
        = second
        snapshot record -n three @/third
        = third
        snapshot del-output two
        snapshot record
        rotate
        list
        destroy
    """,
    "rotation": """
        create s -o @/out
        enable-event -u test:tick
        rotate
        enable-rotation --timer=1h --size=1G
        enable-rotation --timer=2h
        list s -d
        disable-rotation --timer --size
        disable-rotation --size
        start
        > tick 2
        rotate
        = out/archives
        > tick 2
        clear
        > tick 1
        regenerate metadata
        regenerate statedump
        stop
        rotate
        rotate
        = out/archives
        destroy
    """,
    "saving": """
        create s1 -o @/out
        enable-channel -u c --subbuf-size=8k
        enable-event -u -c c test:tick -f 'seq > 0'
        add-context -u -t procname
        start
        save s1 -o @/saved
        save s1 -o @/saved
        save -f -o @/saved
        destroy
        load -i @/saved missing
        load -i @/saved s1 --override-name=t --override-url=file://@/moved
        > tick 3
        list t
        set-session t
        destroy
        = moved
        load -i @/saved/s1.lttng --override-url=file://@/again
        load -f -i @/saved/s1.lttng --override-url=file://@/forced
        destroy -a
    """,
    "mistakes": """
        list
        status
        start
        create s --no-output
        create s
        create a/b
        create auto
        create a b
        start
        stop
        start --bogus
        bogus
        enable-event a:b
        enable-event -u
        enable-event -u a:b,a:c
        enable-event -u a:b
        enable-event -u a:d -x a:e
        enable-event -u a:d -f 'a +'
        disable-event -u missing
        disable-event -u -a -c missing
        enable-channel -u c
        enable-channel -u c
        enable-channel -u d --buffers-pid
        disable-channel -u missing
        add-context -u -t vpid
        add-context -u -t vpid
        add-context -u -t bogus
        track -u
        track -u --uid=1
        track -u --vuid=no-such-user
        regenerate metadata
        regenerate bogus
        snapshot record
        snapshot bogus
        set-session missing
        list missing
        load
        clear missing
        destroy missing
        start
        start
        destroy -a
        destroy -a
    """,
}

# What LTTng prints in these places is left over from its parser, and is not the session's state.
NOT_COMPARED = {
    "enable-channel": {"attributes"},
    "enable-event": {"filter_expression"},
    "disable-rotation": {"time_us", "bytes"},
}
# LTTng spends a chunk's number on `clear`.
CHUNK_NAME = re.compile(r"(\d{8}T\d{6}\+0000-){2}\d+")
# Sillage has no progress to show, and words its advice itself.
FREE_LINES = re.compile(r"Waiting for|Destroying session|Every channel enabled|Did you create|"
                        r"Snapshot written at|lttng: bogus|$")


def canonical(element, skipped):
    """The element without its namespace, and without the order of its children."""
    tag = element.tag.partition("}")[2]
    children = [canonical(child, skipped) for child in element]
    kept = sorted(child for child in children
                  if child[0] not in skipped and child != ("exclusions", "", []))
    return tag, element.text or "", kept


def play(script, peer, machine, program_cache):
    record = []
    with Sandbox(program_cache) as box:
        lttng = box.real_lttng if peer else lambda *words, **more: box.run("lttng", *words, **more)
        lttng("list")
        program = box.compile("sessions/writer.c", flags=["-DWITH_TRACEPOINTS"], peer=peer,
                              libraries=["-llttng-ust", "-ldl"])
        writer, here = Writer(box, program=program, peer=peer), str(box.path)
        for line in map(str.strip, script.strip().splitlines()):
            if line.startswith(">"):
                writer.ask(line[2:])
            elif line.startswith("="):
                events = read_trace(box.path / line[2:]).events
                texts = sorted((event.name, re.sub(r"{ cpu_id = \d+ }, ", "", event.text))
                               for event in events)
                assert texts, line
                record.append((line, texts))
            else:
                words = shlex.split(line.replace("@", here).replace("PID", str(writer.pid)))
                result = lttng(*(["--mi", "xml"] if machine else []), *words, status=None)
                text = re.sub(rf"\b{writer.pid}\b", "PID", result.stdout.replace(here, "@"))
                text = re.sub(r"(@/(moved|again|forced))/", r"\1", text)
                record.append((line, (result.returncode, CHUNK_NAME.sub("CHUNK", text))))
    return record


def compare(name, machine, program_cache):
    theirs = play(SCENARIOS[name], True, machine, program_cache)
    ours = play(SCENARIOS[name], False, machine, program_cache)
    for (line, expected), (_, actual) in zip(theirs, ours, strict=True):
        if line.startswith("="):
            assert actual == expected, line
            continue
        # With --mi, some of LTTng's failures exit with 0. The run without it has their status.
        hidden_failure = expected[0] == 0 and expected[1].endswith("false</success></command>\n")
        assert actual[0] == expected[0] or (hidden_failure and actual[0]), (line, expected)
        if actual[0] == 0:
            yield line, expected[1], actual[1]


@pytest.mark.parametrize("name", SCENARIOS)
def test_same_statuses_traces_and_xml(name, program_cache):
    for line, *texts in compare(name, True, program_cache):
        skipped = NOT_COMPARED.get(line.split()[0], set())
        expected, actual = (ElementTree.fromstring(text) for text in texts)
        assert actual.attrib == expected.attrib
        assert canonical(actual, skipped) == canonical(expected, skipped), line


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_line_that_lttng_prints_is_printed(name, program_cache):
    for line, expected, actual in compare(name, False, program_cache):
        wanted = {text for text in expected.splitlines() if not FREE_LINES.match(text)}
        assert wanted - set(actual.splitlines()) == set(), line
