"""Reports on real programs, recorded by Sillage and by the installed LTTng."""
import shutil

import pytest

from harness import PREFIX, ROOT
from harness.reporting import Report
from harness.sessions import commands

INSTRUMENT = "-finstrument-functions"


def build(box, source, *flags, **options):
    return box.compile(f"report/{source}", flags=flags, libraries=[], peer=True, **options)


def line_of(source, text):
    lines = (ROOT / "tests/programs/report" / source).read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if text in line)


def with_sillage(box, *command, what=("functions",)):
    box.sillage("record", "-o", "trace", *(f"--{each}" for each in what), "--", *command)
    return box.path / "trace"


def with_lttng(box, *command, what=("functions",), contexts=("vpid", "vtid", "ip")):
    preloads = {"functions": "cyg-profile", "malloc": "libc-wrapper", "locks": "pthread-wrapper"}
    box.real_lttng("create", "-o", box.path / "trace")
    box.real_lttng("enable-event", "-u", "-a")
    box.real_lttng("add-context", "-u", *(f"--type={context}" for context in contexts))
    box.real_lttng("start")
    libraries = [f"liblttng-ust-{name}.so" for name in ("dl", "fork", *map(preloads.get, what))]
    box.run(*command, peer=True, env={"LD_PRELOAD": ":".join(libraries)})
    box.real_lttng("destroy")
    return box.path / "trace"


@pytest.fixture(params=[with_sillage, pytest.param(with_lttng, marks=pytest.mark.unsanitized)])
def record(request, box):
    return lambda *command, **options: Report(box, request.param(box, *command, **options))


def paths(box):
    folded = box.sillage("export", "--format=folded", "trace").stdout
    return {line.rsplit(" ", 1)[0] for line in folded.splitlines()}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-pie"]), ("gcc", ["-no-pie", "-Wl,--build-id=none"]), ("clang", ["-O0"])])
def test_names_lines_and_counts(box, record, compiler, flags):
    report = record(build(box, "calls.c", INSTRUMENT, *flags, compiler=compiler), 15)
    functions = report["functions"]
    assert functions["fibonacci"]["calls"] == 1973
    assert functions["fibonacci"]["source"] == f"calls.c:{line_of('calls.c', 'int fibo') + 1}"
    assert functions["fibonacci"]["self"] == functions["fibonacci"]["total"]
    assert sum(row["self"] for row in functions.values()) == functions["main"]["total"]
    assert not report.caveats


def test_threads(box, record):
    report = record(build(box, "calls.c", INSTRUMENT), "threads")
    assert report.columns("functions", "calls") == {"main": 1, "worker": 3, "leaf": 300}
    assert paths(box) == {"main", "worker", "worker;leaf"}


def test_longjmp(box, record):
    report = record(build(box, "calls.c", INSTRUMENT), "jump")
    assert report.columns("functions", "calls") == {"main": 1, "catcher": 5, "dive": 20, "leaf": 1}
    assert paths(box) == {"main", "main;leaf", *("main;catcher" + ";dive" * n for n in range(5))}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_exceptions_and_demangling(box, record, compiler):
    names = ["main", "shop::attempt(int)", "shop::fill(int)", "shop::Basket<int>::add(int)"]
    report = record(build(box, "throws.cpp", INSTRUMENT, compiler=compiler))
    assert report.columns("functions", "calls") == dict(zip(names, [1, 10, 10, 10]))
    assert paths(box) == {";".join(names[:n + 1]) for n in range(4)}


def test_plugins_that_take_turns_at_one_address(box, record):
    one, two = (build(box, "plugin.c", INSTRUMENT, "-shared", "-fPIC", f"-DNAME={name}")
                for name in ("one", "two"))
    report = record(build(box, "calls.c", INSTRUMENT), "plugins", one, "one", two, "two", one,
                    "one")
    assert sorted((row["name"], row["calls"]) for row in report.data["functions"]) == [
        ("main", 1), ("one", 2), ("plugin_start", 1), ("plugin_start", 2), ("two", 1),
        ("use_plugin", 3)]


def test_fork(box, record):
    report = record(build(box, "calls.c", INSTRUMENT), "fork")
    assert report.columns("functions", "calls") == {"main": 1, "in_child": 1, "leaf": 1}


def test_exec_of_a_program_at_the_same_address(box, record):
    record(build(box, "calls.c", INSTRUMENT, "-no-pie"), "exec",
           build(box, "throws.cpp", INSTRUMENT, "-no-pie"))
    assert {"main", "main;shop::attempt(int)"} < paths(box)
    assert not any(path.startswith("main;main") for path in paths(box))


def test_a_separate_debug_file(box, record):
    shutil.copy(build(box, "calls.c", INSTRUMENT), box.path / "app")
    box.run("objcopy", "--only-keep-debug", "app", "app.debug")
    box.run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    assert record(box.path / "app", 3)["functions"]["fibonacci"]["source"].startswith("calls.c:")


def test_the_readers_of_debug_files_load_no_download_client(box):
    program = build(box, "calls.c", "-g0")
    for reader, *words in (["sillage-symbols", "all", program, ""],
                           ["sillage-functions", "signatures", program]):
        with open(program) as file:
            result = box.run(PREFIX / "lib/sillage" / reader, *words, stdin=file,
                             env={"LD_DEBUG": "files"})
        assert "fibonacci" in result.stdout
        assert "libdw" in result.stderr and "debuginfod" not in result.stderr


@pytest.mark.unsanitized
def test_allocation_sites_and_locks(box, record):
    report = record(build(box, "resources.c"), what=("malloc", "locks"))
    sites = {row["name"]: (row["calls"], row["bytes"], row["unfreed"], row["source"])
             for row in report.data["allocations"]}
    assert sites["leak"] == (7, 7000, 7000, f"resources.c:{line_of('resources.c', 'malloc(')}")
    assert sites["borrow"] == (7, 2100, 0, f"resources.c:{line_of('resources.c', 'calloc(')}")
    line = line_of("resources.c", "pthread_mutex_lock(")
    assert report.columns("locks", "calls", "waits", "source")["ledger"] == (
        2, 1, f"latecomer (resources.c:{line})")


def test_record_keeps_symbols_through_a_rebuild_and_a_move(box):
    shutil.copy(build(box, "calls.c", INSTRUMENT), box.path / "app")
    before = Report(box, with_sillage(box, "./app", 5))
    assert "fibonacci" in before["functions"]
    shutil.copy(build(box, "throws.cpp", INSTRUMENT), box.path / "app")
    moved = (box.path / "trace").rename(box.path / "moved")
    assert Report(box, moved).data == before.data == Report(box, moved / "ust").data

    table = next(path for path in (moved / "symbols").iterdir() if "fibonacci" in path.read_text())
    text = table.read_text()
    assert text.startswith("sillage-symbols 1\n")
    table.write_text(text.replace("\n", "\r\n"))
    assert Report(box, moved).data == before.data
    for damaged, cause in [(text[:-20], "cut short"), ("", "not a table"),
                           (text.replace("1", "2", 1), "later release"),
                           (text.replace("\nl ", "\nl x"), "is damaged")]:
        table.write_text(damaged)
        assert cause in Report(box, moved).caveats

    table.unlink()
    after = Report(box, moved)
    assert "rebuilt or replaced" in after.caveats
    assert all(name.startswith("app+0x") for name in after["functions"])


@pytest.mark.unsanitized
def test_a_program_that_has_no_hooks_and_cannot_be_patched(box):
    program = build(box, "calls.c", "-Wl,--defsym=caml_start_program=main")
    summary = box.sillage("record", "--functions", "--", program, 5).stderr
    assert "since OCaml can't be patched" in summary
    assert INSTRUMENT in box.sillage("report").stdout


@pytest.mark.unsanitized
def test_a_session_without_thread_ids_is_told_the_remedy(box):
    report = Report(box, with_lttng(box, build(box, "calls.c", INSTRUMENT), 5, contexts=["ip"]))
    assert "add-context -u -t vpid -t vtid" in report.caveats
    assert report["functions"]["fibonacci"]["calls"] == 15


@pytest.mark.parametrize("mode", ["--discard", "--flight-recorder"])
def test_totals_stay_sound_when_buffers_overflow(box, mode):
    program = build(box, "calls.c", INSTRUMENT)
    box.sillage("record", "--functions", mode, "--buffer-size=64k", "--", "sh", "-c",
                f"SILLAGE_OFF=0; kill -STOP $PPID; {program} 22; kill -CONT $PPID; {program} 22",
                env={"SILLAGE_OFF": "1"})
    report = Report(box)
    fibonacci = report["functions"]["fibonacci"]
    assert 0 < fibonacci["calls"] < 2 * 57313
    assert fibonacci["self"] == fibonacci["total"] <= report.data["duration"]
    if mode == "--discard":
        calls = sum(row["count"] for row in report.data["events"] if ":func_" in row["name"])
        assert calls + report.data["lost_events"] == 4 * 57314
        assert report.caveats.startswith("LOST")
    else:
        assert "no recorded beginning" in report.caveats and "overwritten" in report.caveats


def test_a_snapshot_is_named_by_a_later_state_dump(box):
    commands(box, "create --snapshot --output=trace", "enable-channel -u --subbuf-size=16k small",
             "enable-event -u -a -c small", "add-context -u -t vpid -t vtid", "start")
    program = box.start(build(box, "calls.c", INSTRUMENT), "steps",
                        env={"LD_PRELOAD": "liblttng-ust-cyg-profile-fast.so"})

    def step(number):
        print(number, file=program.stdin, flush=True)
        program.stdout.readline()

    step(22)
    commands(box, "regenerate statedump")
    step(2)
    commands(box, "snapshot record")
    report = Report(box, "trace")
    assert "fibonacci" in report["functions"] and "mid-run" in report.caveats
    assert not [name for name in report["functions"] if name.startswith("0x")]
