"""Programs that define functions of libc themselves."""
import re
import subprocess
import time

import pytest

from harness import read_trace
from harness.paths import PREFIX

# A sanitizer's functions are left in place on purpose.
pytestmark = pytest.mark.unsanitized

LIBRARIES = sorted({path.resolve() for pattern in ("libsillage.so", "sillage/compat/lib/*ust*.so.1")
                    for path in (PREFIX / "lib").glob(pattern)})
ALLOCATOR = {"malloc", "calloc", "realloc", "free"}
# One only marks where libc is, and the other is for LTTng's own programs.
NEVER_CALLED = {"gnu_get_libc_version", "execve"}
LINKS = {"shared": ["-lsillage"], "static": ["-l:libsillage.a"],
         "static-fixed": ["-l:libsillage.a", "-no-pie", "-fno-pie"],
         "shared-fixed": ["-lsillage", "-no-pie", "-fno-pie"]}


def libc_imports(*files):
    """The functions that the files take from libc, and that C lets a program define."""
    listing = subprocess.check_output(["readelf", "-W", "--dyn-syms", *files], text=True)
    return set(re.findall(r" FUNC .* UND ([a-z]\w*)@GLIBC", listing)) - ALLOCATOR - NEVER_CALLED


def with_traps(box, *sources, flags=(), own_imports=(), **options):
    """The program, with a trap in place of each function that only Sillage has a use for."""
    names = libc_imports(*LIBRARIES) - set(own_imports)
    assert {"memcpy", "strlen", "clock_gettime", "pthread_create", "snprintf"} & names
    listed = " ".join(f"OWN({name})" for name in sorted(names))
    return box.compile(*sources, "own_libc/traps.c", **options,
                       flags=[*flags, "-rdynamic", "-fno-builtin", f"-DFUNCTIONS={listed}"])


@pytest.mark.parametrize("library", LIBRARIES, ids=lambda path: path.name)
def test_no_call_of_libc_goes_by_name(library):
    listing = subprocess.check_output(["readelf", "-W", "--relocs", library], text=True)
    by_name = set(re.findall(r"(?:JUMP_SLOT|JMP_SLOT|GLOB_DAT) +\w+ +(\w+)", listing))
    assert "__cxa_finalize" in by_name
    assert not by_name & libc_imports(library), "add these to src/probe/libc/meson.build"


@pytest.mark.parametrize("link", LINKS)
def test_the_library_calls_none_of_them(box, link):
    sources = "own_libc/ordinary.c",
    program = with_traps(box, *sources, libraries=LINKS[link],
                         own_imports=libc_imports(box.compile(*sources)))
    box.run(program)
    box.sillage("record", "-o", "trace", "--", program)
    said = [event["text"] for event in read_trace(box.path / "trace").named("app:say")]
    assert sorted(said) == ["child", "parent", "parent", "x" * 3000]


@pytest.mark.parametrize("option", ["--functions", "--malloc", "--locks"])
def test_the_preloads_call_none_of_them(box, option):
    options = {"libraries": [], "flags": ["-finstrument-functions", "-DWITHOUT_EVENTS"]}
    plain = box.compile("own_libc/ordinary.c", **options)
    program = with_traps(box, "own_libc/ordinary.c", own_imports=libc_imports(plain), **options)
    counts = []
    for name, each in ("plain", plain), ("trapped", program):
        box.sillage("record", option, "-o", name, "--", each)
        counts.append(sum("statedump" not in event.name
                          for event in read_trace(box.path / name).events))
    assert counts[0] == counts[1] > 0


def test_the_stand_in_calls_none_of_them(box):
    sources = "lttng_ust/every.c", "lttng_ust/every_provider.c"
    options = {"libraries": ["-llttng-ust"], "peer": True}
    plain = box.compile(*sources, flags=["-fno-builtin"], **options)
    program = with_traps(box, *sources, own_imports=libc_imports(plain), **options)
    names = []
    for name, each in ("plain", plain), ("trapped", program):
        box.sillage("record", "-o", name, "--", each)
        names.append([event.name for event in read_trace(box.path / name).events])
    assert names[0] == names[1] and len(names[0]) > 10


@pytest.mark.parametrize("link", LINKS)
def test_their_events_are_the_programs_calls_alone(box, link):
    program = box.compile("own_libc/traced.c", flags=["-fno-builtin"], libraries=LINKS[link])
    began = time.time_ns()
    box.sillage("record", "-o", "trace", "--", program)
    events = read_trace(box.path / "trace").events
    names = [event.name for event in events]
    assert names[names.index("own:begin") + 1:names.index("own:end")] == 100 * [
        "own:measure", "own:copy", "own:tell_time", "heap:malloc", "heap:free"]
    assert began - 10 ** 9 < events[0].time < events[-1].time < time.time_ns() + 10 ** 9


def test_instrumented_ones_are_traced_like_any_function(box):
    program = box.compile("own_libc/traced.c", flags=["-fno-builtin", "-finstrument-functions"])
    box.sillage("record", "--functions", "--malloc", "--locks", "-o", "trace", "--", program)
    report = box.sillage("report", "trace", "--top", "all").stdout
    for name in "work", "memcpy", "strlen", "clock_gettime":
        assert re.search(rf"^(?=.* {name}\b)(?=.* 10[01] )", report, re.M), report
