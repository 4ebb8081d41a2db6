"""`record --sample` on programs that know where their time went."""
import errno
import json
import shutil
from pathlib import Path

import pytest

from harness import ROOT, read_trace
from harness.kernel import mount_tracefs

MS = 1_000_000
WAIT_FOR = 'until {}; do sleep 0.05; done'
# A guest cannot read a deleted file of the folder that it shares.
GONE = "/dev/shm/gone"
SLEEPERS = {"reads_pipe": "read", "polls_with_alloca": "poll", "wants_lock": "futex",
            "awaits_condition": "futex"}
BUILDS = {"plain": [], "static": ["-static"], "frame-pointers": ["-fno-omit-frame-pointer"],
          "unoptimised": ["-O0", "-fstack-clash-protection"]}


def time_in(paths, part):
    return sum(time for path, time in paths.items() if part in f";{path};")


def check_shares(report, truth, points):
    totals = report.columns("samples", "total")
    measured = sum(totals[name] for name in truth)
    # Those that a starved recorder has lost may all be one function's.
    margin = points / 100 + report.data["lost_events"] * MS / measured
    for name, time in truth.items():
        assert abs(totals[name] / measured - time / sum(truth.values())) < margin, totals
    return measured


@pytest.mark.parametrize("build", ["plain", "static"])
def test_shares_are_those_that_the_program_measured(anywhere, build):
    program = anywhere.compile("shares.c", *BUILDS[build])
    truth = json.loads(anywhere.shell(f"sillage record --sample -o t -- {program} 40").stdout)
    report, paths = anywhere.report(), anywhere.folded("cpu")
    measured = check_shares(report, truth, 3)
    assert 0.7 < (measured + report.data["lost_events"] * MS) / sum(truth.values()) < 1.3

    rows = report["samples"]
    assert rows["recurse"]["self"] < rows["recurse"]["total"] / 20
    assert 0.95 < (rows["recurse"]["total"] + rows["small"]["total"]) / rows["both"]["total"] < 1.05
    assert rows["large"]["source"].startswith("work.h:")
    whole = time_in(paths, ";shares;main;both;" + "recurse;" * 41 + "medium;")
    assert whole > 0.9 * rows["medium"]["total"]
    flame = report.data["samples_flame"]
    assert (sum(paths.values()) == sum(row["self"] for row in rows.values())
            == sum(row["self"] for row in flame)
            == sum(row["total"] for row in flame if row["parent"] is None))


def test_a_stripped_function_is_one_row_under_its_address(here):
    program = here.compile("shares.c")
    symbols = here.box.run("nm", program).stdout
    names = {line.split()[2]: f"bare+{int(line.split()[0], 16):#x}"
             for line in symbols.splitlines() if " t " in line}
    truth = json.loads(here.shell(f"strip -o bare {program}\n"
                                  "sillage record --sample -o t -- ./bare 30; rm bare").stdout)
    report = here.report()
    check_shares(report, {names[name]: time for name, time in truth.items()}, 3)
    assert "names were stripped" in report.caveats and "/bare" in report.caveats


def test_threads_handlers_plugins_children_and_exec_are_followed(anywhere):
    plugin = anywhere.compile("plugin.c", "-shared", "-fPIC")
    anywhere.shell(f"""cp {plugin} {GONE}
        sillage record --sample -o t -- {anywhere.compile('family.c')} {GONE}""")
    paths, report = anywhere.folded("cpu"), anywhere.report()
    for path in "in_thread", "main;in_plugin", "main;in_child", "main;after_exec":
        assert time_in(paths, f";family;{path};") > 20 * MS, paths
    handler = {path: time for path, time in paths.items() if "in_handler" in path}
    assert time_in(handler, ";family;main;interrupted;") > 20 * MS, paths
    assert any(name.startswith("helper ") for name in report["threads"])


def check_sleepers(place):
    paths, report = place.folded("blocked"), place.report()
    # A shell beside it may wait in two calls from one function, which makes two rows of one name.
    rows = {row["name"]: row for row in report.data["blocked"]}
    for function in SLEEPERS:
        assert time_in(paths, f";sleepers;starts_{function};{function};"), paths
        assert rows[function]["source"].startswith("sleepers.c:")
    assert not time_in(paths, ";litter;"), paths
    assert time_in(paths, ";sleepers;main;awaits_signal;")
    assert rows["awaits_condition"]["stack"].count("←") == 1
    return report


@pytest.mark.parametrize("build", BUILDS)
def test_waits_have_their_true_stacks(anywhere, build):
    result = anywhere.shell(f"""
        sillage record --sample -o t -- {anywhere.compile('sleepers.c', *BUILDS[build])} &
        {WAIT_FOR.format('sillage view t 2>/dev/null | grep -q rt_sigtimedwait')}
        kill -USR1 $!; wait $!""")
    rows = check_sleepers(anywhere)["blocked"]
    assert 0.5 < rows["awaits_signal"]["total"] / int(result.stdout) <= 1
    assert rows["wants_lock"]["total"] >= rows["awaits_signal"]["total"]
    assert (rows["reads_pipe"]["waits"], rows["reads_pipe"]["call"]) == (1, "read")
    waits = read_trace(anywhere.folder / "t").named("sillage_sample:wait")
    assert {event["call"] for event in waits} >= {"read", "futex", "rt_sigtimedwait"}


def test_a_running_process_is_sampled_and_left_as_it_was(anywhere):
    if (scope := Path("/proc/sys/kernel/yama/ptrace_scope")).exists() and int(scope.read_text()):
        pytest.skip("kernel.yama.ptrace_scope hides the waits of a process that is no child")
    result = anywhere.shell(f"""
        {anywhere.compile('sleepers.c', '-static')} & sleeper=$!
        {WAIT_FOR.format('[ -e asleep ] && grep -q ") S" /proc/$sleeper/stat')}
        sillage record --sample --pid $sleeper --duration 200ms -o t
        kill -USR1 $sleeper; wait $sleeper
        cp {anywhere.compile('shares.c')} {GONE}; {GONE} 100000 & busy=$!
        {WAIT_FOR.format('grep -q libc /proc/$busy/maps && grep -q gone /proc/$busy/comm')}
        rm {GONE}
        sillage record --sample --pid $busy -o u & recorder=$!
        {WAIT_FOR.format('[ $(sillage view u 2>/dev/null | grep -c :tick) -gt 300 ]')}
        kill $recorder; wait $recorder; kill $busy""")
    rows = check_sleepers(anywhere)["blocked"]
    assert 150 * MS < rows["reads_pipe"]["total"] < int(result.stdout)
    check_shares(anywhere.report(trace="u"), {"large": 10, "medium": 6, "small": 4}, 8)


def test_threads_that_start_during_an_attach_are_sampled_once(here):
    """A thread may inherit a timer, be given one, or both, and hands on what it has."""
    here.shell(f"""
        {here.compile('relay.c')} & runner=$!
        {WAIT_FOR.format('[ $(ls /proc/$runner/task | wc -l) -gt 200 ]')}
        sillage record --sample --pid $runner -o t & recorder=$!
        {WAIT_FOR.format('[ $(sillage view t 2>/dev/null | grep -c :tick) -gt 300 ]')}
        kill $recorder; wait $recorder; kill $runner""")
    report = here.report()
    running = sum(row["running"] for row in report.data["threads"])
    assert 0.5 < report["samples"]["run_leg"]["total"] / running < 1.1
    # The idle ones never leave or take a CPU, and have their rows all the same.
    assert sum(row["blocked"] > 0 and not row["switches"] for row in report.data["threads"]) > 150


def test_generated_code_is_passed_through_and_named_by_its_list(anywhere):
    program = anywhere.compile("generated.c", "-fno-omit-frame-pointer")
    anywhere.shell(f"""
        sillage record --sample -o bare -- {program}
        rm $(sillage record --sample -o t -- {program} 'JS:*outer a.js:1')""")
    assert time_in(anywhere.folded("cpu"), ";main;JS:*outer a.js:1;called_back;") > 20 * MS
    assert time_in(anywhere.folded("cpu", "bare"), ";main;(generated code);called_back;") > 20 * MS


@pytest.mark.skipif(not shutil.which("go"), reason="there is no Go compiler")
def test_a_stripped_go_program_has_names_and_stacks(anywhere):
    architecture = "arm64" if anywhere.guest else ""
    anywhere.box.run(shutil.which("go"), "build", "-ldflags=-s -w", "-o", anywhere.folder / "go",
                     ROOT / "tests/programs/sample/routines.go", peer=True,
                     env={"GOARCH": architecture, "CGO_ENABLED": "0"})
    anywhere.shell("sillage record --sample -o t -- ./go")
    start = ";go;runtime.goexit;runtime.main;main.main;"
    paths = anywhere.folded("cpu")
    whole = time_in(paths, start + "main.compute;main.leaf;")
    assert whole > 0.9 * time_in(paths, ";main.leaf;") > 0
    assert time_in(anywhere.folded("blocked"), start + "main.rest;syscall.Nanosleep;") > 100 * MS
    assert "main.rest" in [row["name"] for row in anywhere.report().data["blocked"]]


DD = "sillage record --sample -o t -- dd if=/dev/urandom of=/dev/null bs=1M count=100"


def test_time_in_the_kernel_is_shown_though_a_plain_user_cannot_sample_it(here):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("any user may sample this kernel")
    here.shell(DD)
    report = here.report()
    (thread,) = report["threads"].values()
    assert 0.8 < report["samples"]["(kernel)"]["self"] / thread["running"] <= 1
    assert "perf_event_paranoid=1" in report.caveats


def test_root_sees_who_called_the_kernel(root):
    root.shell(DD)
    assert root.report()["samples"]["(kernel) read"]["percent"] > 80


def test_the_kernels_events_and_samples_count_a_threads_time_once(root):
    if not mount_tracefs(root.box):
        pytest.skip("tracing this kernel takes root, outside any PID namespace")
    truth = json.loads(root.shell(
        f"sillage record --sample --kernel -o t -- {root.compile('shares.c')} 30").stdout)
    report = root.report()
    check_shares(report, truth, 3)
    (running,) = [row["running"] for name, row in report["threads"].items() if "shares" in name]
    assert 0.9 < running / sum(truth.values()) < 1.5


def test_brief_waits_are_shared_out(here):
    truth = json.loads(here.shell(
        f"sillage record --sample -o t -- {here.compile('naps.c')} 300").stdout)
    report = here.report()
    rows, (thread,) = report["blocked"], report["threads"].values()
    assert sum(row["total"] for row in report.data["blocked"]) == thread["blocked"]
    assert 0.5 < thread["blocked"] / sum(truth.values()) < 1.1
    assert rows["nap"]["call"] == rows["doze"]["call"] == "usleep"


def test_a_process_that_may_not_be_looked_at_is_said_to_be_so(here):
    if not here.changes_user:
        pytest.skip("it takes a user without CAP_SYS_PTRACE")
    undumpable = "import ctypes, time; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); time.sleep(0.5)"
    result = here.shell(f"sillage record --sample -o t -- python3 -c '{undumpable}'")
    assert "Some waits have no stacks" in result.stderr
    assert here.report()["blocked"]["(unseen waits)"]["total"] > 400 * MS


def test_samples_that_a_frozen_recorder_misses_are_counted(here):
    result = here.shell(f"""sillage record --sample=5000 -o t -- sh -c '
        kill -STOP $PPID; {here.compile('shares.c')} 40; kill -CONT $PPID'""")
    report, expected = here.report(), sum(json.loads(result.stdout).values()) / 200_000
    assert report.data["lost_events"] > 0 and "LOST" in report.caveats
    assert f"{report.data['lost_events']:,} lost" in result.stderr
    sampled = sum(row["self"] for row in report.data["samples"]) / 200_000
    assert sampled < expected and sampled + report.data["lost_events"] > 0.8 * expected


def test_a_flight_recorder_keeps_the_names_and_waits_from_before_its_start(here):
    here.shell(f"""sillage record --sample=10000 --flight-recorder --buffer-size=32k -o t -- sh -c '
        {here.compile('sleepers.c')} &
        {WAIT_FOR.format('[ -e asleep ]')}
        {here.compile('shares.c')} 40; kill -USR1 $!; wait'""")
    assert "overwritten" in check_sleepers(here).caveats
    paths = here.folded("cpu")
    assert 20 * MS < time_in(paths, ";shares;main;") < 500 * MS and not time_in(paths, "(unknown)")


def test_a_killed_recorder_leaves_its_samples(here):
    here.shell(f"""sillage record --sample -o t -- sh -c '
        {here.compile('shares.c')} 10; kill -KILL $PPID' || true
        {WAIT_FOR.format('[ -e t/.killed ]')}""")
    assert here.report()["samples"]["large"]["total"] > 20 * MS


@pytest.mark.unsanitized
@pytest.mark.parametrize("flags", [[], ["-finstrument-functions"]], ids=["patched", "hooked"])
def test_samples_share_a_time_line_with_calls(here, flags):
    program = here.compile("shares.c", *flags)
    truth = json.loads(
        here.shell(f"sillage record --sample --functions --malloc -o t -- {program} 30").stdout)
    report = here.report()
    check_shares(report, truth, 3)
    assert report["functions"]["medium"]["calls"] == 30 and len(report["threads"]) == 1
    assert time_in(here.folded("cpu"), ";main;both;" + "recurse;" * 41 + "medium;") > 100 * MS


def test_a_program_that_gains_privileges_is_said_to_be_missed(here):
    if not here.changes_user:
        pytest.skip("it takes two users")
    shutil.copy("/bin/sleep", hidden := here.folder / "hidden")
    hidden.chmod(0o711)
    result = here.shell("sillage record --sample -o t -- sh -c './hidden 1; true'")
    assert "hidden and its children were not sampled" in result.stderr
    assert "hidden and its children were not sampled" in here.report().caveats


def test_a_filter_that_forbids_sampling_is_named(here):
    result = here.shell(f"{here.compile('refuse.c')} {errno.EPERM} "
                        "sillage record --sample -o t -- touch ran", status=1)
    assert "seccomp" in result.stderr and "--cap-add=PERFMON" in result.stderr
    assert not (here.folder / "ran").exists() and not (here.folder / "t").exists()


def test_debians_setting_is_named_and_its_remedy_works(guest):
    result = guest.shell("sillage record --sample -o t -- true", status=1, paranoia=3)
    assert "perf_event_paranoid is 3" in result.stderr and "paranoid=2" in result.stderr
    guest.shell(f"sillage record --sample -o t -- {guest.compile('shares.c')} 5", paranoia=2)
    assert time_in(guest.folded("cpu"), ";main;both;" + "recurse;" * 41 + "medium;")


@pytest.mark.parametrize("rate", ["0", "fast", "1000000", "-5"])
def test_a_bad_rate_is_refused(box, rate):
    assert "from 1 to" in box.sillage("record", f"--sample={rate}", "true", status=1).stderr


def test_a_recording_of_nothing_suggests_sampling(here):
    assert "sillage record --sample" in here.shell("sillage record -o t -- true").stderr
    text = here.shell(f"sillage record --sample --force -o t -- {here.compile('shares.c')} 5\n"
                      "sillage record --sample --force -o t -- sleep 0.3\n"
                      "sillage report t; sillage report --tree t").stdout
    assert "Where threads waited" in text and "Tree of the time blocked" in text
    assert "large" not in text.split("}")[1]


def test_traces_that_kept_different_parts_of_one_files_symbols_are_read_together(here):
    plugin = here.compile("plugin.c", "-shared", "-fPIC")
    here.shell(f"""cp {here.compile('family.c')} family; cp {plugin} gone.so
        sillage record --sample -o t -- ./family
        sillage record --sample -o u -- ./family ./gone.so; rm family""")
    kept = "".join(path.read_text() for path in here.folder.glob("t/symbols/*"))
    assert "after_exec" in kept and "in_thread" not in kept
    rows = here.report(here.folder / "t", trace="u")["samples"]
    assert rows["after_exec"]["total"] > 1.5 * rows["in_thread"]["total"] > 0
    assert rows["in_thread"]["source"].startswith("work.h:")
