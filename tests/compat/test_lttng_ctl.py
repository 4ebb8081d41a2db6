"""liblttng-ctl, beside the installed one and under programs that were built against that."""
import re
from pathlib import Path

import pytest
from harness import PREFIX, ROOT, SANITIZED, read_trace
from harness.sessions import Writer

COMPAT = PREFIX / "lib/sillage/compat"


def headers():
    text = "".join(path.read_text() for path in (ROOT / "compat/ctl/include").rglob("*.h"))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


def prototypes():
    return re.findall(r"^[\w *\n]+?\b(?:lttng|sillage)_\w+\([^;]*\);", headers(), flags=re.M)


def function_name(prototype):
    return re.search(r"(\w+)\(", prototype)[1]


def build(box, source):
    """Against the real library, unless ours needs a sanitizer in the program."""
    return box.compile(f"ctl/{source}", libraries=["-llttng-ctl"], peer=not SANITIZED)


def start_daemon(box):
    box.run("lttng-sessiond", "--daemonize", "--no-kernel")


def member_paths(body):
    """Every member of a structure, those of its inner unions too."""
    levels = [[]]
    for token in re.findall(r"\{|\}\s*\w+;|[^{};]+;", body):
        if token == "{":
            levels.append([])
            continue
        name = re.search(r"(\w+)(\[\w+\])?;", token)[1]
        inner = levels.pop() if token.startswith("}") else []
        levels[-1] += [name, *(f"{name}.{member}" for member in inner)]
    return levels[0]


@pytest.mark.unsanitized
def test_layouts_constants_and_prototypes_are_the_installed_ones(box):
    installed = set(re.findall(r"\w+", box.run("cpp", "-dD", "-include", "lttng/lttng.h",
                                               "/dev/null", peer=True).stdout))
    names = set(re.findall(r"\bLTTNG_\w+", headers())) & installed - {"LTTNG_ERR_NR"}
    shared = [text for text in prototypes() if function_name(text) in installed]
    values = sorted(name for name in names if not name.endswith(("_H", "_STR")))
    for name, body in re.findall(r"^struct (\w+) \{(.*?)^\};", headers(), flags=re.M | re.S):
        values.append(f"sizeof(struct {name})")
        for member in member_paths(body):
            values += [f"offsetof(struct {name}, {member})",
                       f"sizeof((struct {name}){{0}}.{member})"]
    assert len(values) > 600 and len(shared) > 400
    source = box.path / "layout.c"
    source.write_text("#include <lttng/lttng.h>\n#include <stddef.h>\n#include <stdio.h>\n"
                      + "\n".join(shared) + "\nint main(void) {\n"
                      + "".join(f'printf("{value} %ld\\n", (long){value});\n' for value in values)
                      + "}\n")
    theirs, ours = (box.run(box.compile(source, libraries=[], peer=peer)).stdout
                    for peer in (True, False))
    assert ours == theirs


def test_the_library_exports_what_its_headers_declare_and_no_more(box):
    listing = box.run("nm", "-D", "--defined-only", COMPAT / "lib/liblttng-ctl.so.0").stdout
    exported = {line.split()[-1] for line in listing.splitlines() if " T " in line}
    assert exported == set(map(function_name, prototypes()))


def test_every_installed_header_and_function_is_ours_too(box):
    files = [path for path in box.run("dpkg", "-L", "liblttng-ctl-dev").stdout.split()
             if path.endswith(".h")]
    assert len(files) > 50
    assert [path for path in files if not (COMPAT / path.removeprefix("/usr/")).exists()] == []
    text = re.sub(r"/\*.*?\*/", "", "".join(Path(path).read_text() for path in files), flags=re.S)
    declared = set(re.findall(r"\b(lttng_\w+)\s*\(", text))
    assert len(declared) > 400 and declared - set(map(function_name, prototypes())) == set()


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_source_builds_with_pkg_config(box, compiler):
    flags = box.run("pkg-config", "--cflags", "--libs", "lttng-ctl").stdout.split()
    source = box.path / ("alive.c" if compiler == "gcc" else "alive.cpp")
    source.write_text("#include <lttng/lttng.h>\n"
                      "int main(void)\n"
                      "{ return LTTNG_CTL_IS_SILLAGE + lttng_session_daemon_alive(); }\n")
    program = box.compile(source, flags=["-Wpedantic"], libraries=flags)
    box.run(program, status=1)
    start_daemon(box)
    box.run(program, status=2)


@pytest.mark.parametrize("mode", ["stream", "snapshot"])
def test_a_built_program_runs_a_session_as_ros_2_does(box, mode):
    start_daemon(box)
    pid = (box.home / ".lttng/lttng-sessiond.pid").read_text().strip()
    assert Path(f"/proc/{pid}/comm").read_text() == "lttng-sessiond\n"
    writer = box.compile("sessions/writer.c")
    running = Writer(box)
    result = box.run(build(box, "robot.c"), box.path / "trace", mode, f"echo tick 500 | {writer}")
    assert "test:tick" in result.stdout.split() and result.stderr == ""
    events = read_trace(box.path / "trace").events
    assert [event["seq"] for event in events] == [*range(500)]
    assert events[0]["procname"] == "writer" and events[0]["vpid"] != running.pid
    assert box.sillage("view", "robot").stdout.count("test:tick") == 500


def test_every_answer_of_a_tour_is_lttngs(box):
    ours = build(box, "tour.c")
    theirs = box.compile("ctl/tour.c", libraries=["-llttng-ctl"], peer=True)
    assert box.run(ours).stdout == box.run(theirs, peer=True).stdout
    start_daemon(box)
    box.real_lttng("list")
    answers = box.run(ours, box.path / "ours")
    assert answers.stderr == ""
    assert (answers.stdout.splitlines()
            == box.run(theirs, box.path / "theirs", peer=True).stdout.splitlines())
    answers = box.run(ours, box.path / "again", env={"BEYOND_LTTNG": "1"})
    for ending in ("name_count(listed) = 2", "text = test:b", "pids[0] == 12 = 1", "13) = -115",
                   'pending("s") = -13', 'remove_rotation_schedule("s", schedule) = -3'):
        assert ending + "\n" in answers.stdout


def test_no_function_prints_or_crashes_on_null_and_zero(box):
    def nothing(parameter):
        return "" if parameter == "void" else "0"

    calls = [f"(void){function_name(prototype)}("
             + ", ".join(nothing(one) for one in prototype.split("(")[1][:-2].split(",")) + ");"
             for prototype in prototypes()]
    source = box.path / "nulls.c"
    source.write_text("#include <lttng/lttng.h>\nint main(void) {\n" + "\n".join(calls) + "}\n")
    start_daemon(box)
    # What the functions create is not freed.
    options = box.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    result = box.run(box.compile(source, libraries=["-llttng-ctl"]), env={"ASAN_OPTIONS": options})
    assert result.stdout + result.stderr == ""


def test_a_script_with_perfcollects_commands_works(box):
    result = box.run("bash", ROOT / "tests/programs/ctl/collect.sh",
                     box.compile("sessions/writer.c"), input="tick 100\n")
    events = read_trace(Path(result.stdout.strip())).events
    assert [(event["seq"], event["procname"]) for event in events] == [
        (number, "writer") for number in range(100)]
