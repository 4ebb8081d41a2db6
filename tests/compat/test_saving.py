"""Session files: between Sillage and LTTng, and as people edit them."""
import json
import re
import shlex

import pytest

from harness import PREFIX, ROOT
from harness.sessions import commands, query

SCHEMA = "/usr/share/xml/lttng/session.xsd"
SETUP = [
    "create café -o out",
    "enable-channel -u c --subbuf-size=8k --blocking-timeout=inf --tracefile-size=1M",
    "enable-event -u -c c a:* --loglevel=INFO -f 'size < 3 && name == \"x\"'",
    "enable-event -u -c c a:off",
    "disable-event -u -c c a:off",
    "add-context -u -t vpid",
    "track -u --vuid=root,5",
    "untrack -u --vgid --all",
    "enable-rotation --timer=1h --size=1G",
]


def settings(box):
    """Without the order of rules and tracked values, which LTTng does not keep."""
    def unordered(value):
        if isinstance(value, list):
            return sorted(map(unordered, value), key=repr)
        return {k: unordered(v) for k, v in value.items()} if isinstance(value, dict) else value
    return unordered(query(box, "list café")["output"])


def test_lttng_loads_our_file_and_we_load_its_file(box):
    commands(box, *SETUP, "enable-event -u -c c b:* -x b:c,b:d", "save -o ours")
    expected = settings(box)
    box.run("xmllint", "--noout", "--schema", SCHEMA, "ours/café.lttng")
    box.real_lttng("load", "-i", "ours")
    box.real_lttng("save", "-o", box.path / "theirs")
    commands(box, "destroy", "load -i theirs")
    assert settings(box) == expected


def test_contexts_that_lttng_saved_are_loaded(box):
    for line in "create café", "add-context -u -t pid_ns -t vtid -t perf:thread:cpu-migrations":
        box.real_lttng(*shlex.split(line))
    box.real_lttng("save", "-o", box.path / "theirs")
    result = commands(box, "load -i theirs", status=None)
    if result.returncode:
        assert "perf:thread:cpu-migrations" in result.stderr
    else:
        assert settings(box)["sessions"][0]["domains"][0]["channels"][0]["contexts"] == [
            "perf:thread:cpu-migrations", "pid_ns", "vtid"]


def test_every_kind_of_session_is_saved_whole(box):
    commands(box, "create ' spaced ' --no-output", "enable-channel -u c --buffers-pid --prefault "
             "--ordered-clock --overwrite", "create snap --snapshot --shm-path=buffers",
             "snapshot del-output 1", "snapshot add-output -n x -m 1M net://127.0.0.1:1:2/sub",
             "save -o first", "destroy -a", "load -i first", "save -o second")
    first, second = ({file.name: file.read_text() for file in (box.path / folder).iterdir()}
                     for folder in ("first", "second"))
    assert first == second and len(first) == 2
    assert "<ordered_clock>true" in first[" spaced .lttng"]
    assert "<data_uri>tcp4://127.0.0.1:2/" in first["snap.lttng"]


def test_kernel_rules_are_read(box):
    sessions = json.loads(box.run(PREFIX / "lib/sillage/sillage-read-sessions",
                                  ROOT / "tests/fuzz/seeds/session_file/kernel.lttng").stdout)
    rules = sessions[0]["config"]["channels"][0]["rules"]
    assert [(rule["kind"], rule["name"], rule["location"]) for rule in rules] == [
        ("tracepoint", "*", None), ("syscall", "*", None), ("probe", "a", "do_exit+0x10"),
        ("function", "b", "0x1000"), ("userspace-probe", "c", "sdt:/bin/app:shop:order")]


EDITS = {
    "Windows line ends": lambda text: text.replace("\n", "\r\n").encode(),
    "old Mac line ends": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
    "Latin-1": lambda text: text.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "blank lines": lambda text: f"\n \n{text}\n\n".encode(),
    "no declaration": lambda text: text.partition("\n")[2].encode(),
    "one line": lambda text: re.sub(r"\n *", "", text).encode(),
    "comments": lambda text: text.replace("</", "<!-- a note --></").encode(),
    "spread values": lambda text: re.sub(r">([^<\n]+)<", r">\n\t\1 \n<", text).encode(),
    "CDATA": lambda text: text.replace(">a:*<", "><![CDATA[a:*]]><").encode(),
    "other booleans": lambda text: text.replace(">true<", ">1<").replace("false", "False").encode(),
}


def test_an_edited_file_gives_the_same_session(box):
    commands(box, *SETUP, "save -o .")
    expected, text = settings(box), (box.path / "café.lttng").read_text()
    for name, edit in EDITS.items():
        (box.path / "edited").write_bytes(edit(text))
        commands(box, "destroy café", "load -i edited")
        assert settings(box) == expected, name


MISTAKES = [
    ("<subbuffer_size>8192", "<subbuffer_size>8,192", r"Line \d+: <subbuffer_size> cannot be"),
    ("<subbuffer_size>8192", "<subbuffer_size>8000", "power of two"),
    ("subbuffer_count", "subbuffer_cuont", r"Line \d+: <subbuffer_cuont> is not expected"),
    ("<name>c</name>", "<name>c</name><name>d</name>", "<name> is not expected"),
    ("<name>c</name>", "<name>../c</name>", "cannot be \"../c\""),
    ("<events>", "<events>a:b", "<events> cannot hold text"),
    ("</events>", "", r"Line \d+: .*mismatch"),
    ("&lt;", "<", r"Line \d+"),
    ("size &lt;", "size &lt; &lt;", r"\^"),
    ("UTF-8", "EUC-KR\"?><!-- \u20ac --><?x \"", "conversion failed"),
    ("DISCARD", "DROP", "DISCARD OVERWRITE"),
    ("VPID", "VIPD", "vipd"),
    (">UST<", ">JVM<", "UST KERNEL JUL"),
    ("<sessions>", "<!DOCTYPE sessions [<!ENTITY e SYSTEM 'other'>]><sessions>", "DOCTYPE"),
    ("<events>", "<events>" + "<a>" * 100000, r"Line \d+"),
    ("<events>", "<events>" + " " * (16 << 20), "the limit"),
]


def test_a_wrong_file_is_refused_by_line_and_replaces_nothing(box):
    commands(box, *SETUP, "save -o .")
    expected, text = settings(box), (box.path / "café.lttng").read_text()
    for old, new, cause in MISTAKES:
        (box.path / "edited").write_text(text.replace(old, new))
        assert re.search(cause, commands(box, "load -f -i edited", status=1).stderr), old
    assert settings(box) == expected


def test_a_load_that_fails_midway_leaves_no_session(box):
    commands(box, "create a -o out-a", "create b -o out-b", "save -o saved", "destroy -a")
    file = box.path / "saved/b.lttng"
    file.write_text(file.read_text().replace(str(box.path), "/proc/none"))
    commands(box, "load -i saved", status=1)
    assert query(box, "list")["output"]["sessions"] == []


@pytest.mark.parametrize("folder, option", [("home/.lttng/sessions/auto", ""), ("x", "--load=x")])
def test_a_new_daemon_loads_sessions(box, folder, option):
    commands(box, "create s", "enable-event -u -a", "start", f"save -o {folder}", "daemon --stop",
             f"daemon --daemonize {option}")
    assert "s [active]" in commands(box, "list").stdout
