"""What `view` and `export` do with a trace that they can read."""
import csv
import io
import json
import os
import pty
import re

import pytest
from harness.small_trace import METADATA, append, counting, event, packet, save

from harness import wait_until


@pytest.fixture
def trace(box):
    return save(box.path / "t", counting(0, 2) + counting(3, 5, sequence=1),
                packet(event(2.5, b"apple"), event(3.5, b"pear"), cpu=1))


def shown(box, *arguments, **options):
    output = box.sillage("view", *arguments, **options).stdout
    return " ".join(re.findall(r'(?:n|text) = "?(\w+)', output))


def test_selection(box, trace):
    for options, expected in [
        ([], "0 1 2 apple 3 pear 4 5"),
        (["--event", "*:say"], "apple pear"),
        (["--event", "app:count, app:say", "--end", "+1"], "0 1"),
        (["--begin", "+2500ms", "--end", "+3.5"], "apple 3 pear"),
        (["--begin", "00:00:02"], "4 5"),
        (["--begin", "[23:59:59.000000001]", "--end", "00:00"], "2"),
        (["--begin", "2024-03-02 00:00:01.5"], "pear 4 5"),
        (["--end", "1709337599.0"], "0 1"),
        (["--filter", "n >= 4 || n == 1"], "1 4 5"),
        (["--filter", 'text == "p*" && $ctx.cpu_id == 1'], "pear"),
    ]:
        assert shown(box, trace, *options) == expected, options
    assert shown(box, trace, "--begin=09:00:02", env={"TZ": "JST-9"}) == "4 5"
    assert shown(box, trace, "--begin=00:00:02", "--clock-gmt", env={"TZ": "JST-9"}) == "4 5"


def test_filter_reaches_into_compounds(box):
    metadata = """typealias integer { size = 8; } := u8; trace { byte_order = le; };
        event { name = e; fields := struct {
            u8 n; u8 list[n]; enum : u8 { a, b } t; variant <t> { u8 a; struct { u8 x; } b; } v;
        }; };"""
    folder = save(box.path / "t", bytes([0, 0, 7, 1, 7, 1, 7, 2, 1, 7, 0, 9]), metadata=metadata)
    for expression, expected in [("list[1] == 7", "2"), ("v.a > 0", "0 2"), ("v.b.x == 7", "1"),
                                 ("t == 1", "1"), ("list == 7", "")]:
        assert shown(box, folder, "--filter", expression) == expected


def test_mistakes_are_explained(box, trace):
    for arguments, status, message in [
        (["view", trace, "--event", "app:cuont"], 0, "Did you mean `app:count`?"),
        (["view", trace, "--filter", "cpu_id == 1"], 0, "Did you mean `$ctx.cpu_id`?"),
        (["view", trace, "--filter", "n = 1"], 1, "=="),
        (["view", trace, "--begin", "noon"], 1, '"noon" is not a time'),
        (["view", trace, "--begin=+2", "--end=+1"], 1, "comes after"),
        (["view", trace, "--color=red"], 1, "auto, always or never"),
        (["view", trace, "-e", "cat", "--no-delta"], 1, "--no-delta cannot be used"),
        (["view", trace / "metadata"], 1, "a trace is a folder"),
        (["view", box.home], 1, "There is no trace in"),
        (["view", "./missing"], 1, "No such file"),
        (["export", trace], 1, "jsonl, csv"),
        (["export", "--format=csv", "--follow", trace], 1, "only with --to"),
        (["export", "--format=csv", "-o", "/dev/full", trace], 1, "No space left"),
    ]:
        assert message in box.sillage(*arguments, status=status).stderr, arguments


def test_destroyed_session_is_found_by_name(box):
    save(box.home / "lttng-traces/web-20240301-235958/ust", counting(1, 2))
    assert shown(box, "web") == "1 2"


def test_another_viewer(box, trace):
    assert box.sillage("view", "-e", "echo  hello", "-t", trace).stdout == f"hello {trace}\n"


def on_terminal(box, *arguments, **env):
    ours, theirs = pty.openpty()
    box.sillage(*arguments, stdout=theirs, env={"TERM": "xterm", **env})
    os.write(theirs, b"END")
    text = b""
    while not text.endswith(b"END"):
        text += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    return text.decode()


def test_terminal_gets_colour_a_pager_and_no_traced_controls(box):
    folder = save(box.path / "t", packet(event(0, "\x1b[2J\x9b".encode())),
                  metadata=METADATA.replace("app:say", r"app:\033]say"))
    paged = on_terminal(box, "view", folder, PAGER="sed s/^/paged:/")
    assert paged.startswith("paged:") and "\x1b[1;35m" in paged
    plain = on_terminal(box, "view", "--no-pager", folder, NO_COLOR="1", PAGER="false")
    assert r'app:\x1b]say: { cpu_id = 0 }, { text = "\e[2J\x9b" }' in plain
    for name in ("csv", "jsonl"):
        assert not re.search("[\x1b\x9b]", on_terminal(box, "export", "--format", name, folder))


def test_follow_sees_growth_new_events_and_rotation(box):
    (box.path / "session").mkdir()
    with open(box.path / "seen", "w") as seen:
        box.start("sillage", "view", "--follow", "session", stdout=seen, stderr=seen)

    def expect(*values):
        def lines():
            return (box.path / "seen").read_text().splitlines()
        wait_until(lambda: len(lines()) >= len(values))
        assert [line.split(" = ")[-1] for line in lines()] == [f"{value} }}" for value in values]

    split = METADATA.rindex("event {") + 12
    first = counting(0, 1)
    folder = save(box.path / "session/now", first[:-3], metadata=METADATA[:split])
    expect(0)
    append(folder / "metadata", METADATA[split:].encode())
    append(folder / "stream_0", first[-3:] + packet(event(2, b"new"), sequence=1))
    expect(0, 1, '"new"')
    folder.rename(box.path / "session/archived")
    save(folder, counting(3, 3, sequence=2))
    expect(0, 1, '"new"', 3)


TEXTS = [b"=cmd|'/C calc'!A0", b" +1", b"'", b'a,"b"\r\nc', b"\xff\xed\xa0\x80", "é😀".encode(), b""]


def test_jsonl_keeps_text_and_integers_exact(box):
    folder = save(box.path / "t", packet(event(0, 2 ** 64 - 1), *(event(1, t) for t in TEXTS)))
    box.sillage("export", "--format", "jsonl", "-o", "out", folder)
    first, *rest = map(json.loads, (box.path / "out").read_bytes().splitlines())
    assert first == {"time": 1709337598000000000, "host": "web1", "event": "app:count",
                     "context": {"cpu_id": 0}, "fields": {"n": 2 ** 64 - 1}}
    assert [one["fields"]["text"] for one in rest] == [t.decode(errors="replace") for t in TEXTS]


def test_csv_is_safe_in_a_spreadsheet(box):
    folder = save(box.path / "t", packet(event(0, 2 ** 64 - 1), *(event(1, t) for t in TEXTS)),
                  metadata=METADATA.replace("u64 n;", "u64 time;"))
    box.sillage("export", "--format", "csv", "-o", "out", folder)
    text = (box.path / "out").read_bytes().decode("latin-1")
    header, first, *rest = csv.reader(io.StringIO(text, newline=""))
    assert header == ["time", "host", "event", "context.cpu_id", "fields.time", "text"]
    assert first == ["1709337598000000000", "web1", "app:count", "0", str(2 ** 64 - 1), ""]
    assert [row[5].encode("latin-1") for row in rest] == [b"'" + t for t in TEXTS[:3]] + TEXTS[3:]
    narrow = box.sillage("export", "--format=csv", "--event=app:count", folder).stdout
    assert narrow.splitlines()[0].endswith("fields.time")
