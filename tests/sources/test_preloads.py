"""The state dump, and the preloads under `record` and in sessions."""
import re
import shutil
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from harness import read_trace
from harness.babeltrace import babeltrace
from harness.reporting import Report

# AddressSanitizer must come before any preload, and brings an allocator of its own.
pytestmark = pytest.mark.unsanitized

INSTRUMENT = "-finstrument-functions"


@cache
def symbols(path):
    listing = subprocess.check_output(["nm", "--defined-only", path], text=True)
    return {int(address, 16): name for address, _, name in map(str.split, listing.splitlines())}


def call_trees(events):
    """Each thread's calls as `outer(inner())`, named only from what the trace said before them."""
    objects, trees, processes = defaultdict(dict), defaultdict(str), {}
    for event in events:
        if "vpid" in event.text:
            processes[event["vtid"]] = event["vpid"]
        if event.name.endswith((":bin_info", "lib:load")):
            objects[event["vpid"]][event["baddr"]] = event
        elif event.name.endswith(":unload"):
            del objects[event["vpid"]][event["baddr"]]
        elif event.name.endswith(":func_exit"):
            trees[event["vtid"]] += ")"
        elif event.name.endswith(":func_entry"):
            home = [each for base, each in objects[processes[event["vtid"]]].items()
                    if 0 <= event["addr"] - base < each["memsz"]][-1]
            trees[event["vtid"]] += symbols(home["path"])[event["addr"] - home["baddr"]] + "("
    return list(trees.values())


def record(box, option, *command):
    result = box.sillage("record", option, "-o", box.path / "trace", "--", *command)
    trace = read_trace(box.path / "trace")
    assert trace.lost == 0
    return trace, result


def plugin(box, name):
    return box.compile("preload/plugin.c", libraries=[], name=f"lib{name}.so",
                       flags=["-shared", "-fPIC", INSTRUMENT, f"-DNAME={name}"])


def calls(box, compiler="gcc"):
    return box.compile("preload/calls.c", libraries=[], flags=[INSTRUMENT], compiler=compiler)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("words, expected", [
    ("jump", ["main(jump(" + "thrower(thrower(inlined()))" * 2 + "leaf())leaf())"]),
    ("recursive-jump", ["main(recursive_jump(recursive_jump(recursive_jump()))leaf())"]),
    ("signal", ["main(leaf())", "worker(signalled(handler(leaf())leaf()))"]),
    ("fork", ["main()", "leaf())"]),
    ("exec", ["main(main(leaf())"]),
])
def test_function_calls_nest_however_they_end(box, compiler, words, expected):
    trace, _ = record(box, "--functions", calls(box, compiler), words)
    assert call_trees(trace.events) == expected


@pytest.mark.parametrize("flags", [[INSTRUMENT], pytest.param([], marks=pytest.mark.unsanitized)])
def test_a_handler_on_another_stack_may_interrupt_any_step_of_a_call(box, flags):
    program = box.compile("preload/interrupted.c", libraries=[], flags=flags)
    count = box.sillage("record", "--functions", "-o", "trace", "--", program).stdout.strip()
    nestings = box.sillage(
        "query", "--format=csv", "select a.name, b.name, count(*) from calls a join calls b on "
        "a.id = b.parent_id where b.name in ('branch', 'leaf') group by 1, 2", "trace")
    assert nestings.stdout.split()[1:] == [f'"branch","leaf",{count}', f'"main","branch",{count}']


@pytest.mark.parametrize("flags", [[INSTRUMENT], []], ids=["hooks", "patches"])
def test_a_call_after_a_fibers_end_has_its_true_caller(box, flags):
    program = box.compile("preload/fiber_ends.c", libraries=[], flags=flags)
    box.sillage("record", "--function=schedule,in_*", "-o", "trace", "--", program)
    callers = box.sillage(
        "query", "--format=csv", "select a.name || '>' || b.name from calls a join calls b on "
        "a.id = b.parent_id order by 1", "trace")
    assert callers.stdout.splitlines()[1:] == ['"schedule>in_large_frame"',
                                               '"schedule>in_small_frame"']


@pytest.mark.parametrize("flags, words, options", [
    ([INSTRUMENT], "fibers", []), ([], "fibers", []), ([], "fibers aside", []),
    ([INSTRUMENT], "calls", ["--min-duration=1ns"]), ([], "calls aside", ["--min-duration=1ns"])])
def test_no_call_of_a_handler_is_left_out(box, flags, words, options):
    """Of its many signals, some come during a switch of stacks, or as held entries are written."""
    program = box.compile("preload/signalled.c", libraries=[], flags=flags)
    counts = box.sillage("record", "--function=tick,tock,work,branch", *options, "-o", "trace",
                         "--", program, *words.split()).stdout.split()
    report = Report(box, "trace")
    assert [str(report["functions"][name]["calls"])
            for name in ("tick", "tock", "branch", "work")] == counts
    assert not re.search("LOST|no recorded", report.caveats)


@pytest.mark.parametrize("flags", [[INSTRUMENT], []])
def test_a_thread_may_begin_inside_the_allocator_of_a_program_with_many_keys(box, flags):
    keys = box.compile("preload/many_keys.c", libraries=[], name="libkeys.so",
                       flags=["-shared", "-fPIC", "-DLIBRARY"])
    program = box.compile("preload/many_keys.c", libraries=["-Wl,--no-as-needed", keys],
                          flags=["-fno-builtin", *flags])
    growth = box.sillage("record", "--function=carve,quit", "-o", "trace", "--", program).stdout
    report = Report(box, "trace")
    assert report["functions"]["carve"]["calls"] == 200
    assert report["functions"]["quit"]["calls"] == 50 and "no recorded" not in report.caveats
    # Each thread maps a megabyte for its calls.
    assert int(growth) < 20 << 20


def test_calls_deeper_than_the_checked_stack_still_balance(box):
    trace, _ = record(box, "--functions", calls(box), "deep")
    assert call_trees(trace.events) == ["main(" + "deep(" * 20000 + ")" * 20000 + "leaf())"]


def test_libraries_that_share_an_address_are_each_known_before_their_constructors(box):
    trace, _ = record(box, "--functions", calls(box), plugin(box, "a"), plugin(box, "b"))
    uses = [f"use_plugin({name}_start()plugin_run({name}_work()))" for name in "ab"]
    assert call_trees(trace.events) == [f"main({''.join(uses)}leaf())"]


@pytest.mark.parametrize("linking, launcher", [
    ("-static", []), ("-static-pie", ["env"]), ("-static", ["sh", "-c", '"$0"; true'])])
def test_a_static_program_is_told_why_it_has_no_calls(box, linking, launcher):
    program = box.compile("patched/calls.c", flags=[linking], libraries=[], peer=True)
    result = box.sillage("record", "--functions", "--", *launcher, program.name,
                         env={"PATH": f"{box.env['PATH']}:{program.parent}"})
    assert result.stdout == box.run(program).stdout
    assert re.findall(r"(\S+) is not patched, because it is linked statically",
                      result.stderr) == [program.name]


def wrapped(box):
    return box.compile("preload/wrapped.c", libraries=[f"-Wl,-rpath,{box.program_cache}/plugins"])


def test_record_follows_allocations_to_their_callers(box):
    trace, _ = record(box, "--malloc", wrapped(box))
    home = trace.named("lttng_ust_statedump:bin_info")[0]
    own = [event for event in trace.events if event.name.startswith("lttng_ust_libc:")
           and 0 <= event["ip"] - home["baddr"] < home["memsz"]]
    assert [event.name.split(":")[1] for event in own] == [
        "malloc", "realloc", "calloc", "memalign", "posix_memalign", *["free"] * 4]
    assert [event["size"] for event in own[:5]] == [1001, 1002, 1003, 1004, 1005]
    assert own[1]["in_ptr"] == own[0]["ptr"]
    assert [event["ptr"] for event in own[5:]] == [
        *(event["ptr"] for event in own[1:4]), own[4]["out_ptr"]]


def test_record_follows_a_mutex(box):
    trace, result = record(box, "--locks", wrapped(box))
    own = [event for event in trace.events
           if "pthread_mutex" in event.name and event["mutex"] == int(result.stdout, 16)]
    assert [event.name.split("mutex_")[1] for event in own] == [
        "lock_req", "lock_acq", "trylock", "unlock", "unlock"]
    assert [event["status"] for event in own[1:]] == [0, 16, 0, 1]


def in_session(box, peer, preloads, *command):
    lttng = box.real_lttng if peer else box.sillage
    output = box.path / f"trace-{peer}"
    lttng("create", "preloads", "--output", output)
    lttng("enable-event", "-u", "lttng_ust_*")
    lttng("add-context", "-u", "-t", "vpid", "-t", "vtid", "-t", "ip")
    lttng("start")
    for names in preloads:
        libraries = " ".join(f"liblttng-ust-{name}.so" for name in names.split())
        box.run(*command, env={"LD_PRELOAD": libraries}, peer=peer)
    lttng("destroy")
    return output


def test_every_preload_and_the_state_dump_have_the_events_and_fields_of_lttng(box):
    program = box.compile("preload/wrapped.c", libraries=[], flags=[INSTRUMENT])
    preloads = ["cyg-profile", "cyg-profile-fast", "libc-wrapper", "pthread-wrapper", "dl fork fd"]

    def described(peer):
        events = read_trace(in_session(box, peer, preloads, program, "libm.so.6")).events
        shapes = {(event.name, re.sub(r'.*ip = \w+|"[^"]*"|\[ .* \]|(?<=0x)\w+|(?<== )-?\d+(?!x)',
                                      "", event.text)) for event in events}
        math = {(event.name, event["memsz"], event["path"], event["has_debug_link"])
                for event in events if "/libm.so" in event.text or "/libc.so" in event.text}
        links = {event.text.split("crc")[1] for event in events
                 if event.name == "lttng_ust_dl:debug_link"}
        return shapes, math, links

    ours = described(False)
    for mine, theirs in zip(ours, described(True)):
        assert not mine ^ theirs, sorted(mine ^ theirs)
    assert len({name for name, _ in ours[0]}) >= 27


def test_babeltrace_names_functions_from_the_state_dump(box):
    output = in_session(box, False, ["cyg-profile"], calls(box))
    assert re.search(r'func_entry:.*func = "leaf\+0", src = "calls.c:\d+"',
                     babeltrace("--debug-info", output).stdout)


def test_lttngs_variables_leave_parts_of_the_state_dump_out(box):
    box.sillage("record", "-o", "trace", "-e", "lttng_ust_statedump:*", "--",
                box.compile("sessions/writer.c"), 0,
                env={f"LTTNG_UST_WITHOUT_{part}_STATEDUMP": "1" for part in ("BADDR", "PROCNAME")})
    trace = read_trace(box.path / "trace")
    assert len(trace.events) == 2 and trace.named("lttng_ust_statedump:end")


def test_every_preload_runs_in_a_bare_container(box):
    box.mount_tmpfs(Path("/dev/shm"), "ro")
    names = "cyg-profile", "libc-wrapper", "pthread-wrapper", "dl", "fork", "fd"
    preloads = " ".join(f"liblttng-ust-{name}.so" for name in names)
    result = box.run("env", "-u", "HOME", "-u", "LTTNG_HOME", f"LD_PRELOAD={preloads}",
                     "sh", "-c", "/bin/echo ran")
    assert (result.stdout, result.stderr, box.segments()) == ("ran\n", "", [])


def test_the_dl_preload_finds_libraries_where_the_caller_would(box):
    program = wrapped(box)
    (box.program_cache / "plugins").mkdir(exist_ok=True)
    library = shutil.copy(plugin(box, "a"), box.program_cache / "plugins")
    output = in_session(box, False, ["dl"], program, "liba.so", "$ORIGIN/../plugins/liba.so")
    trace = read_trace(output)
    assert [event["path"] for event in trace.named("lttng_ust_dl:dlopen")] == [library] * 2
    assert len(trace.named("lttng_ust_lib:load")) == len(trace.named("lttng_ust_lib:unload")) == 2


def test_a_running_program_dumps_its_state_from_a_handler_while_the_loader_is_busy(box):
    library = plugin(box, "a")
    running = box.start(box.compile("preload/loader.c"), library)
    assert running.stdout.readline() == "ready\n"
    box.sillage("create", "late", "--output", box.path / "trace")
    box.sillage("enable-event", "-u", "lttng_ust_statedump:*")
    for command in ["start"] + ["regenerate statedump"] * 19:
        box.sillage(*command.split())
        running.stdin.write(".")
        running.stdin.flush()
        assert running.stdout.readline() == "fired\n"
    running.stdin.close()
    assert running.wait() == 0
    box.sillage("destroy")

    trace = read_trace(box.path / "trace")
    paths = [event["path"] for event in trace.named("lttng_ust_statedump:bin_info")]
    assert len(trace.named("lttng_ust_statedump:end")) == 20
    assert paths.count(running.args[0]) == sum("/libc.so" in path for path in paths) == 20


@pytest.mark.parametrize("option", ["--malloc", "--locks"])
def test_a_constructor_may_wait_for_a_thread_that_makes_a_wrappers_first_call(box, option):
    library = box.compile("preload/impatient.c", libraries=[], flags=["-shared", "-fPIC"])
    trace, _ = record(box, option, wrapped(box), library)
    assert trace.named("lttng_ust_pthread:cond_broadcast" if option == "--locks" else
                       "lttng_ust_libc:memalign")[-1]["vtid"] != trace.events[0]["vtid"]
