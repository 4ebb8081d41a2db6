"""Filters in sessions, beside the installed LTTng."""
from collections import defaultdict

import pytest

from harness import read_trace

ALL = "01234567"

# Each filter, and the values of `n` that it lets through in both tracers.
SHARED = {
    "n": "1234567", "!n": "0", "+n == 2": "2", "- - n == 2": "2", "0": "", "-1 == ~0": ALL,
    "n == 010 >> 1": "4", "n == 3u": "3", "n & 1 == 1": "1357", "1 < n < 3": ALL,
    "n ^ 1 | 2 & 3 == 2": "13", "n == 1 /* or */ || n > 5 && n != 7 // end": "16",
    "-real > 0": "0123", "~real": "", "single == 1.5f": "3", "single == .5": "1",
    "big > 0": "012", "big > 1.0": "012", "big == 0x8000000000000000": "3",
    "small >> 60 == 15": "1234567", "(1 << small) != 0": "0", "byte > 253": "45",
    "port == 82": "2", "hidden == 30": "3", "colour == 1": "1357", 'colour == "blue"': "",
    "n == 1 || nothing == 2": "", "n == 1 || $ctx.nothing == 2": "", "n == 1 || word == 2": "",
    "n == 1 || array[3] == 2": "", "n == 1 || sequence[3] == 0": "1", "n == 1 || n.x == 0": "",
    "array[1] == -4": "0246", "array == 3": "", "_sequence_length == 3": "",
    'fixed == "abc"': "0246", 'fixed == "ab"': "", 'fixed == "abcd"': "", 'fixed == "*c"': "0246",
    'text == "ab"': "2", 'text == ""': "0", 'text == "bcd*"': "357", "text == fixed": "3",
    "text[0] == 97": "", "!word": "", '"ab" == "*b"': ALL, '"a*" == "ab*"': ALL,
    'word < "b"': "012346", 'word <= "ap*"': "012346", 'word > "ap*"': "57",
    "word == other": "1", "word > other": "257", r'word == "a\*"': "3", r'word == "a\\b"': "4",
    'word == "(null)"': "6", 'word == "a**"': "1234", 'word != "*a*"': "06",
    'word == L"apple"': "1", '$ctx.procname == "fie*"': ALL, "$ctx.vpid == $ctx.vtid": ALL,
    "$ctx.cpu_id >= 0": ALL, "$ctx.vuid == 0": ALL, "$ctx.mnt_ns > 0": ALL, "$ctx.pid > 0": "",
    "n == 1 || $app.a:b == 2": "1",
}

# The rows of docs/differences.md: LTTng's selection, then Sillage's.
DIFFERENT = {
    "sequence[3] == 1": ("1357", "57"),
    "(0 || n) == 1": ("1", "1234567"),
    "real && 1": ("0", "0123567"),
    'word > "cafe"': ("", "7"),
    "$ctx.ip != 0": ("", ALL),
}

REFUSED = ["array[n] == 3", "array[-1] == 3", '"a"', '"*a" == "*b"', 'word < "*b"', '"a" == 3',
           r'word == "a\b"', "$foo.a == 1", "$ctx == 1", "n + 1 == 2", "n = 1", "(n", "n n"]

TRACERS = [pytest.param(False, id="sillage"),
           pytest.param(True, id="lttng", marks=pytest.mark.unsanitized)]


@pytest.mark.parametrize("peer", TRACERS)
def test_filters_select_the_same_events_as_in_lttng(box, peer):
    expected = {**SHARED, **{text: pair[not peer] for text, pair in DIFFERENT.items()}}
    lttng = box.real_lttng if peer else box.sillage
    program = box.compile("filter/fields.c", libraries=["-llttng-ust", "-ldl"], peer=peer)
    lttng("create", "filters", "--output", box.path / "trace")
    for number, text in enumerate(expected):
        lttng("enable-event", "-u", "fields:all", "--filter", f"round == {number} && ({text}\n)")
    for text in REFUSED:
        assert lttng("enable-event", "-u", "fields:all", "-f", text, status=None).returncode, text
    lttng("start")
    box.run(program, len(expected), peer=peer)
    lttng("destroy")

    selected = defaultdict(str)
    for event in read_trace(box.path / "trace").events:
        selected[event["round"]] += str(event["n"])
    assert {text: selected[number] for number, text in enumerate(expected)} == expected


def test_a_bad_filter_is_refused_with_a_caret_and_adds_no_rule(box):
    box.sillage("create", "filters", "--no-output")
    result = box.sillage("enable-event", "-u", "app:x", "--filter", "status = 500", status=None)
    assert result.returncode
    assert "    status = 500\n           ^\nCompare with ==." in result.stderr
    assert "app:x" not in box.sillage("list", "filters").stdout
