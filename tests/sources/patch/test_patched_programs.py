"""`record --functions` on programs that have no hooks, and that count their own calls."""
import random
import re

import pytest

from harness import PREFIX

# A sanitized preload needs its run-time library first in a program that has none.
pytestmark = pytest.mark.unsanitized


def check_counts(processor, result, has_halves=False):
    truth = {name: int(count) for name, count in re.findall(r"calls (\S+) (\d+)", result.stdout)}
    calls = processor.calls(has_halves)
    assert truth and {name: calls.get(name, 0) for name in truth} == truth
    return calls


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ""), ("gcc", "-O0"), ("gcc", "-no-pie -fno-pie -fno-plt"), ("clang", "-Os"),
    ("gcc", "-fpatchable-function-entry=5"), ("clang", "-fpatchable-function-entry=7,2"),
    ("gcc", "-fno-asynchronous-unwind-tables -fno-unwind-tables"), ("gcc", "protected")])
def test_every_call_is_recorded_once(processor, compiler, flags):
    if flags == "protected":
        flags = ("-mbranch-protection=standard" if processor.guest
                 else "-fcf-protection -Wl,-z,ibtplt")
    if processor.guest:
        flags = flags.replace("-fno-plt", "")
    result = processor.record(processor.build("calls.c", *flags.split(), compiler=compiler))
    assert check_counts(processor, result)["main"] == 1
    assert re.search(r"Patched \d+ of \d+ functions in calls, and the calls of \d+ in libraries",
                     result.stderr)


def test_tail_calls_and_callbacks_nest_as_in_the_source(processor):
    processor.record(processor.build("calls.c"), options=["--exclude-function", "descend"])
    assert {"main;outer;inner;getppid", "main;qsort;compare", "work;fibonacci;fibonacci",
            "main;is_even;is_odd;is_even"} <= processor.paths()


def test_a_stripped_program_is_named_by_offsets_or_by_its_debug_file(here):
    box, program = here.box, here.build("calls.c")
    offset = int(re.search(r"(\w+) T many", box.run("nm", program).stdout)[1], 16)
    box.run("strip", "-o", "bare", program)
    here.record("./bare")
    calls = here.calls()
    assert calls[f"bare+{offset:#x}"] == calls["getppid"] == 3

    box.run("objcopy", "--only-keep-debug", program, "bare.debug")
    box.run("objcopy", "--add-gnu-debuglink=bare.debug", "bare")
    check_counts(here, here.record("./bare"))


def test_patchable_entries_are_found_with_neither_symbols_nor_unwind_rules(here):
    program = here.build("calls.c", "-s", "-fpatchable-function-entry=5",
                         "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    truth = re.findall(r"calls \S+ (\d+)", here.record(program).stdout)
    assert set(map(int, truth)) <= set(here.calls().values())


def test_odd_starts_are_moved_or_left_alone_and_no_register_changes(processor):
    program = processor.build("odd_code.c")
    untraced = processor.run(program).stdout
    # A context takes each call the long way, which saves the registers differently.
    for options in [], ["--context", "procname"]:
        result = processor.record(program, options=options)
        assert result.stdout == untraced
        check_counts(processor, result)
        assert re.search(r"Left alone: .*1 with a jump into .*1 using the return address",
                         result.stderr)


@pytest.mark.parametrize("way", ["longjmp", "fibers", "signals", "exec", "cancel"])
def test_calls_that_do_not_simply_return(processor, way):
    program = processor.build("transfers.c")
    calls = check_counts(processor, processor.record(program, way), has_halves=way == "exec")
    paths = processor.paths()
    assert "main;leaf" in paths
    if way == "longjmp":
        assert not any("dive" in path for path in paths if path.endswith("leaf"))
    if way == "exec":
        assert calls["become_true"] == 4 and calls["main"] == 1
        assert any(name.startswith("true+0x") for name in calls)


def test_backtraces_and_return_addresses_are_as_untraced(processor):
    program = processor.build("transfers.c")
    result = processor.record(program, "backtrace")
    assert result.stdout == processor.run(program, "backtrace").stdout
    check_counts(processor, result)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ""), ("gcc", "-O0"), ("gcc", "-static-libgcc -static-libstdc++"),
    ("clang", "-stdlib=libc++")])
def test_exceptions(processor, compiler, flags):
    if processor.guest:
        flags = flags.replace("-stdlib=libc++", "")
    program = processor.build("exceptions.cpp", *flags.split(), compiler=compiler)
    check_counts(processor, processor.record(program))
    assert {path for path in processor.paths() if path.endswith("leaf")} == {
        f"main;rethrow;{'guard;' * depth}leaf" for depth in range(5)}


def test_libunwind_may_list_frames_but_its_exceptions_are_spared(here):
    libunwind = ["-Wl,--no-as-needed", "-l:libunwind.so.8"]
    program = here.build("transfers.c", *libunwind)
    assert here.record(program, "backtrace").stdout == here.run(program, "backtrace").stdout

    result = here.box.sillage("record", "--functions", here.build("exceptions.cpp", *libunwind))
    assert "since C++ with libunwind can't" in result.stderr


def build_host(processor, *flags, library_flags=()):
    library = processor.build("plugin.c", "-shared", "-fPIC", *library_flags, name="libplugin.so")
    linked = [f"-L{library.parent}", "-lplugin"] if "-DLINKED" in flags else []
    return processor.build("host.c", *flags, f"-Wl,--enable-new-dtags,-rpath,{library.parent}",
                           libraries=linked)


def plugin_calls(processor):
    return {name: count for name, count in processor.calls().items() if name.startswith("plugin")}


def test_a_chosen_library_is_patched_each_time_it_is_loaded(processor):
    processor.record(build_host(processor), options=["--function", "libplugin.so:*"])
    assert plugin_calls(processor) == {"plugin_start": 3, "plugin_run": 3, "plugin_step": 33}


def test_a_call_into_a_patched_library_is_recorded_once(processor):
    host = build_host(processor, "-DLINKED")
    processor.record(host)
    assert plugin_calls(processor) == {"plugin_run": 3}
    processor.record(host, options=["--function", "*", "--function", "libplugin.so:*"])
    assert plugin_calls(processor) == {"plugin_start": 1, "plugin_run": 3, "plugin_step": 31}


def test_hooks_and_patches_record_no_call_twice(processor):
    hooks = ["-finstrument-functions"]
    processor.record(build_host(processor, "-DLINKED", library_flags=hooks))
    assert plugin_calls(processor) == {"plugin_start": 1, "plugin_run": 3, "plugin_step": 31}
    assert "main;plugin_run;plugin_step" in processor.paths()

    result = processor.record(build_host(processor, "-DLINKED", *hooks))
    assert processor.calls() == {"main": 1} and "Patched" not in result.stderr


def test_a_program_in_other_namespaces_is_patched_and_nothing_is_left(here):
    result = here.record("bwrap", "--unshare-all", "--dev-bind", "/", "/", here.build("calls.c"),
                         options=["--exclude-function", "bwrap:*"])
    check_counts(here, result, has_halves=True)
    assert not here.box.run("ls", "/dev/shm").stdout


def test_a_program_that_cannot_ask_runs_unpatched_and_is_named(here):
    result = here.box.sillage("record", "--functions", "--", "bwrap", "--unshare-net", "--dev-bind",
                              "/", "/", "--tmpfs", "/dev/shm", here.build("calls.c"))
    assert "calls many 3" in result.stdout
    assert re.search(r"calls \(process \d+\) is not patched", result.stderr)


def test_a_library_that_starts_before_libc(here):
    shared, needed = ["-shared", "-fPIC"], "-Wl,--no-as-needed"
    early = here.build("plugin.c", *shared, "-nodefaultlibs", name="libearly.so")
    library = here.build("plugin.c", *shared, needed, libraries=[early], name="libplugin.so")
    check_counts(here, here.record(here.build("calls.c", needed, libraries=[library])))


def test_a_runtime_is_left_alone_with_all_that_it_loads(here):
    library = here.build("plugin.c", "-shared", "-fPIC", name="libjvm.so")
    program = here.build("calls.c", "-Wl,--no-as-needed", libraries=[library])
    result = here.box.sillage("record", "--functions", "--function", "*:*", "--", program)
    assert "all of calls, since Java can't" in result.stderr and "Patched" not in result.stderr


def test_generated_code_keeps_its_return_addresses(processor):
    result = processor.run("sillage", "record", "--functions", "--force", "-o", "trace", "--",
                           processor.build("odd_code.c"), "generated")
    assert "from code that it has generated" in result.stderr


def test_plans_are_cached_and_a_damaged_one_is_made_again(here):
    program, cache = here.build("calls.c"), here.box.home / ".cache/sillage/plans"
    here.record(program)
    [plan] = cache.iterdir()
    whole = plan.read_bytes()

    def planner_runs():
        trace = here.run("strace", "-fe", "execve", "sillage", "record", "--functions", program)
        assert "calls many 3" in trace.stdout and "Patched" in trace.stderr
        return "sillage-plan" in trace.stderr

    assert not planner_runs()
    for damaged in whole[:len(whole) // 2], whole[:200] + bytes(len(whole) - 200):
        plan.write_bytes(damaged)
        assert planner_runs() and plan.read_bytes() == whole
    plan.unlink()
    cache.chmod(0o777)
    assert planner_runs() and not any(cache.iterdir())


def test_the_planner_survives_damaged_files(here):
    whole, chance = here.build("exceptions.cpp").read_bytes(), random.Random(1)
    for turn in range(150):
        damaged = bytearray(whole[:chance.choice([len(whole)] * 9 + [turn * 100])])
        for _ in range(20 if damaged else 0):
            place = chance.choice([chance.randrange(0x3000), -chance.randrange(1, 3000)])
            damaged[place % len(damaged)] = chance.randrange(256)
        (here.box.path / "damaged").write_bytes(damaged)
        with open(here.box.path / "damaged") as file:
            result = here.box.run(PREFIX / "lib/sillage/sillage-plan", stdin=file, status=None)
        assert result.returncode == 0 or result.stdout.startswith("It "), turn
