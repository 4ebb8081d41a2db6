"""Source written for LTTng-UST, built with Sillage's headers or with LTTng's own."""
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, read_trace
from harness.payloads import under_lttng, under_sillage

PROGRAMS = ROOT / "tests/programs/lttng_ust"
EXAMPLES = Path("/usr/share/doc/liblttng-ust-dev/examples")
EVERY = "every.c", "every_provider.c"
EVERY_COUNT = 23

unsanitized = pytest.mark.unsanitized
both_builds = pytest.mark.parametrize("prebuilt", [False, True], ids=["source", "prebuilt"])


def build(box, *sources, prebuilt, libraries=("-llttng-ust",), **options):
    return box.compile(*(PROGRAMS / source for source in sources), peer=prebuilt,
                       libraries=libraries, **options)


def needed_libraries(box, program):
    return re.findall(r"NEEDED +(\S+)", box.run("objdump", "-p", program).stdout)


def in_new_spelling(text):
    for old, new in [
        (r"INSTANCE\(every, ten,", "INSTANCE(every, ten, every,"),
        (r"\b(TRACEPOINT_|TP_)", r"LTTNG_UST_\1"),
        (r"\bTRACE_", "LTTNG_UST_TRACEPOINT_LOGLEVEL_"),
        (r"\bctf_", "lttng_ust_field_"),
        (r"\b((?:do_)?tracepoint(?:_enabled)?|tracef|tracelog)\(", r"lttng_ust_\1("),
    ]:
        text = re.sub(old, new, text)
    return text


def test_every_field_kind_reads_as_under_lttng(box):
    prebuilt = build(box, *EVERY, prebuilt=True)
    expected = under_lttng(box, prebuilt)
    assert len(expected) == EVERY_COUNT
    assert under_sillage(box, prebuilt) == expected
    assert under_sillage(box, build(box, *EVERY, prebuilt=False)) == expected
    # Such binaries have LTTng's locking inlined.
    inlined = build(box, *EVERY, prebuilt=True, flags=["-D_LGPL_SOURCE"],
                    libraries=["-llttng-ust", "-llttng-ust-common"])
    assert under_sillage(box, inlined) == expected


@unsanitized
def test_both_spellings_and_languages_agree(box):
    for name in *EVERY, "every.h":
        (box.path / name).write_text(in_new_spelling((PROGRAMS / name).read_text()))

    def events(folder, compiler, *flags):
        program = box.compile(*(folder / name for name in EVERY), compiler=compiler,
                              libraries=["-llttng-ust"], flags=[*flags, "-Wpedantic", "-Wshadow"])
        assert not [name for name in needed_libraries(box, program) if "lttng" in name]
        return [event.replace(str(folder), "") for event in under_sillage(box, program)]

    old, new = PROGRAMS, box.path
    only_new = "-DLTTNG_UST_COMPAT_API_VERSION=1"
    expected = events(old, "gcc", "-std=c99")
    assert len(expected) == EVERY_COUNT
    assert events(new, "clang", "-std=c11", only_new) == expected
    assert events(new, "g++", "-xc++", "-std=c++11", only_new) == expected
    assert events(old, "clang++", "-xc++", "-std=c++20") == expected


@pytest.mark.parametrize("options", [
    {"prebuilt": False}, {"prebuilt": True},
    {"prebuilt": True, "flags": ["-D_LGPL_SOURCE"],
     "libraries": ["-llttng-ust", "-llttng-ust-common"]}], ids=["source", "prebuilt", "inlined"])
def test_filters_see_fields_that_are_not_written(box, options):
    program = build(box, *EVERY, **options)
    for name, condition, field, value in [
        ("numbers", "hidden_state == 15 && network == 0xFFFE0304", "i8", 15),
        ("strings", 'hidden == "caf*" && hidden_number == -1 && port == 8080', "n", -1),
        ("strings", 'hidden == "xx*" && hidden_number == 2', "n", 2),
        ("sequences", 'hidden_text == "abc" && hidden[1] == -2', "text", "abc"),
    ]:
        box.sillage("record", "--force", "-o", "trace", "-e", f"every:{name}", "-f", condition,
                    "--", program)
        events = read_trace(box.path / "trace").named(f"every:{name}")
        assert [event[field] for event in events] == [value]


@both_builds
def test_the_ip_context_is_in_the_caller(box, prebuilt):
    program = build(box, "puppet.c", "tick_definitions.c", "tick_provider.c", prebuilt=prebuilt,
                    flags=["-no-pie"])
    box.sillage("record", "-o", "trace", "-t", "ip", "--", program, input="e\n")
    trace = read_trace(box.path / "trace")
    addresses = [hex(event["ip"] - 1)
                 for event in trace.named("tick:step") + trace.named("lttng_ust_tracef:event")]
    places = box.run("addr2line", "-fie", program, *addresses).stdout.split("\n")
    assert places.count("obey") == 2


@both_builds
@pytest.mark.parametrize("selection", [[], ["-f", "offset <= 0 && inverse > 0"]])
def test_strings_at_the_end_of_a_page_or_a_block(box, prebuilt, selection):
    program = build(box, "page_end.c", prebuilt=prebuilt)
    box.sillage("record", "-o", "trace", "--buffer-size=16k", *selection, "--", program)
    trace = read_trace(box.path / "trace")
    assert [(event["offset"], event["text"], event["inverse"], event["again"])
            for event in trace.named("page:text")] == [
        (-gap, "x" * length, 2**32 - 1 - gap, "x" * length)
        for gap in range(40) for length in range(1, 70)]
    if not selection:
        assert [(event["text"], event["after"]) for event in trace.named("page:fickle")] == [
            ("short" if prebuilt else "a good deal longer at first", 7)]


@both_builds
def test_strings_of_cxx_temporaries(box, prebuilt):
    program = build(box, "temporaries.cpp", prebuilt=prebuilt, flags=["-O0"])
    assert under_sillage(box, program) == [
        'TRACE_DEBUG_LINE (13) cxx:names: { first = "Ada", last = "Byron", '
        '_by_value_length = 4, by_value = "text" }',
        *(f"TRACE_DEBUG_LINE (13) cxx:{text}" for text in (
            'copied: { first = "Ada", last = "Byron" }',
            'lent: { n = 0, first = "Ada", last = "(null)", part = 0.5 }',
            'copied: { first = "Ada", last = "Byron" }',
            'lent: { n = -1, first = "Ada", last = "Byron", part = 0.5 }')),
        'TRACE_INFO (6) tick:step: { phase = "second", n = 2 }']


@unsanitized
def test_a_prebuilt_binary_maps_nothing_for_its_strings_in_real_time(box):
    program = build(box, "temporaries.cpp", prebuilt=True, flags=["-O0"])
    assert under_sillage(box, "strace", "-o", "calls", "-e", "trace=mmap", program,
                         env={"SILLAGE_REAL_TIME": "1"}) == under_sillage(box, program)
    assert "mmap(NULL, 65536," not in (box.path / "calls").read_text()


def test_tracepoints_work_outside_their_providers_lifetime(box):
    assert under_sillage(box, build(box, "early.c", "tick_provider.c", prebuilt=False)) == [
        'TRACE_INFO (6) tick:step: { phase = "constructor", n = 1 }',
        'TRACE_INFO (6) tick:step: { phase = "destructor", n = 2 }']


@both_builds
def test_a_provider_that_is_built_by_hand_may_write_in_any_pieces(box, prebuilt):
    payloads = under_sillage(box, build(box, "by_hand.c", prebuilt=prebuilt,
                                        libraries=["-llttng-ust", "-llttng-ust-tracepoint"]))
    assert [payload.split("hand:made: ")[1] for payload in payloads] == 32 * [
        '{ small = -2, large = -5000000000, name = "piece", _some_length = 3, '
        "some = [ [0] = 1, [1] = -2, [2] = 3 ], _none_length = 0, none = [ ], ratio = 0.5, "
        "last = 7 }"]


def test_blobs_are_recorded_as_bytes(box):
    payload, = under_sillage(box, build(box, "blobs.c", prebuilt=False))
    assert payload.endswith("{ fixed = [ [0] = 0x1, [1] = 0x2 ], _some_length = 3, "
                            "some = [ [0] = 0x1, [1] = 0x2, [2] = 0xFF ], after = 7 }")


@both_builds
def test_a_provider_is_loaded_late_twice_and_unloaded_in_use(box, prebuilt):
    provider = build(box, "tick_provider.c", prebuilt=prebuilt, flags=["-shared", "-fPIC"])
    copy = shutil.copy(provider, box.path / "copy.so")
    loader = build(box, "loader.c", prebuilt=prebuilt, libraries=[])
    assert box.run(loader, provider, copy).stdout == "0\n"
    assert box.sillage("record", "-o", "trace", "--", loader, provider, copy).stdout == "33\n"
    phases = [event["phase"] for event in read_trace(box.path / "trace").named("tick:step")]
    assert [phase for phase in phases if phase != "spin"] == [
        "loaded", "twice", "twice", "copy", *["again"] * 30]
    assert "spin" in phases


@unsanitized
@pytest.mark.parametrize("prebuilt", [True, False])
def test_unloading_waits_for_a_thread_in_a_tracepoint_and_for_no_other(box, prebuilt):
    provider = build(box, "tick_provider.c", prebuilt=prebuilt, flags=["-shared", "-fPIC"])
    program = build(box, "stalled.c", prebuilt=prebuilt, libraries=[])
    runs = {how: box.start("sillage", "record", "-o", how, "--", program, provider, how)
            for how in ("resume", "jump", "exit")}
    for how, run in runs.items():
        assert (run.communicate(timeout=120)[0], run.returncode) == ("done\n", 0), how


@unsanitized
def test_dynamic_linkage_needs_no_library_to_run(box):
    source = box.path / "alone.c"
    source.write_text((PROGRAMS / "early.c").read_text().replace("return 0", "return !!dlerror()"))
    box.run(box.compile(source, libraries=[],
                        flags=["-DTRACEPOINT_PROBE_DYNAMIC_LINKAGE", f"-I{PROGRAMS}"]), peer=True)


# The folder, how to build it, and the programs to run.
MAKE = ["make", "PYTHON="]
CMAKE = ["sh", "-c", "cmake -Wno-deprecated -GNinja . && ninja tester"]
DEBIAN_EXAMPLES = [
    ("easy-ust", MAKE, ["./sample"]),
    ("gen-tp", MAKE, ["./sample"]),
    ("demo", MAKE, ["sh demo-trace"]),
    ("demo-tracef", MAKE, ["./demo-tracef", "./demo-vtracef"]),
    ("demo-tracelog", MAKE, ["./demo-tracelog", "./demo-vtracelog"]),
    ("hello-static-lib", MAKE, ["./hello"]),
    ("cmake-multiple-shared-libraries", CMAKE, ["./tester"]),
]


@unsanitized
@pytest.mark.parametrize("name, builder, programs", DEBIAN_EXAMPLES,
                         ids=[example[0] for example in DEBIAN_EXAMPLES])
def test_debians_examples_read_as_under_lttng(box, name, builder, programs):
    # Two of them sleep between 100,000 events.
    (box.path / "awake.c").write_text("int usleep(unsigned time) { return time & 0; }")
    awake = box.compile(box.path / "awake.c", libraries=[], flags=["-shared", "-fPIC"])
    command = ["sh", "-c", " && ".join(f"LD_PRELOAD={awake} {program}" for program in programs)]
    theirs, ours = (shutil.copytree(EXAMPLES / name, box.path / who) for who in ("theirs", "ours"))
    box.run(*builder, cwd=theirs, peer=True)
    box.run(*builder, cwd=ours)
    binaries = [path for path in ours.iterdir()
                if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    needed = {library for path in binaries for library in needed_libraries(box, path)}
    assert "libsillage.so.1" in needed

    def events(tracer, folder):
        return [event.replace(str(folder), "")
                for event in tracer(box, *command, cwd=folder, limit=500)]

    expected = events(under_lttng, theirs)
    assert expected
    assert events(under_sillage, ours) == expected
    assert events(under_sillage, theirs) == expected


@unsanitized
def test_pkg_config_names_sillage(box):
    flags = box.run("pkg-config", "--cflags", "--libs", "lttng-ust >= 2.13").stdout.split()
    program = box.compile(PROGRAMS / "early.c", PROGRAMS / "tick_provider.c", libraries=flags,
                          peer=True)
    assert needed_libraries(box, program) == ["libsillage.so.1", "libc.so.6"]


@unsanitized
def test_objects_built_with_lttngs_headers_still_link(box):
    objects = [build(box, source, prebuilt=True, flags=["-c", "-DWITHOUT_MESSAGES"], libraries=[],
                     name="object.o") for source in EVERY]
    box.run("cc", *objects, "-llttng-ust", "-o", "relinked")
    assert len(under_sillage(box, "./relinked")) == EVERY_COUNT - 4


TEMPLATE = """/* TRACEPOINT_EVENT(comment, ignored, ...) */
#include <stdint.h>
TRACEPOINT_EVENT(made , event, TP_ARGS(int, n), TP_FIELDS(ctf_integer(int, n, n)))
"""


@unsanitized
def test_gen_tp_takes_a_template_as_editors_save_it(box):
    (box.path / "in dir").mkdir()
    (box.path / "in dir/made.tp").write_bytes(
        b"\xef\xbb\xbf// caf\xe9\r\n" + TEMPLATE.replace("\n", "\r\n").rstrip().encode())
    (box.path / "main.c").write_text(
        '#include "in dir/made.h"\nint main(void) { tracepoint(made, event, 7); }')
    box.run("lttng-gen-tp", "in dir/made.tp", env={"CFLAGS": "-Wall -Werror"})
    box.run("cc", "main.c", "in dir/made.o", "-llttng-ust")
    assert under_sillage(box, "./a.out") == ["TRACE_DEBUG_LINE (13) made:event: { n = 7 }"]


@unsanitized
def test_gen_tp_names_its_problems(box):
    (box.path / "empty.tp").write_text("")
    (box.path / "two.tp").write_text(TEMPLATE + TEMPLATE.replace("made", "other"))
    (box.path / "wide.tp").write_text(TEMPLATE, encoding="utf-16")
    (box.path / "broken.tp").write_text(TEMPLATE + "nonsense")
    for arguments, message in [
        (["missing.tp"], "missing.tp: No such file"), (["empty.tp"], "defines no event"),
        (["two.tp"], "made, other"), (["wide.tp"], "Save it as UTF-8"),
        (["broken.tp"], "Cannot compile broken.c"), (["two.tp", "-o", "x.txt"], ".h, .c or .o"),
    ]:
        assert message in box.run("lttng-gen-tp", *arguments, status=1).stderr
