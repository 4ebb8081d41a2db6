"""What is particular to binaries that were built with LTTng-UST: the layouts, and the thread."""
import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from harness import PREFIX, ROOT, read_trace, wait_until
from harness.payloads import under_lttng, under_sillage
from harness.sandbox import checked, libc
from harness.sessions import channel_status, commands

EVERY = "lttng_ust/every.c", "lttng_ust/every_provider.c"
INCLUDE_OURS = [f"-I{ROOT}/compat"]


class Puppet:
    def __init__(self, box, prebuilt=True):
        self.box = box
        self.process = box.start(
            box.compile("lttng_ust/puppet.c", "lttng_ust/tick_definitions.c",
                        "lttng_ust/tick_provider.c", peer=prebuilt, libraries=["-llttng-ust"]))
        self.evaluated = 0
        self.ask("t")

    def ask(self, letter):
        print(letter, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def emit(self):
        """Gives the number of arguments that were evaluated."""
        before, self.evaluated = self.evaluated, self.ask("e")
        return self.evaluated - before

    def is_traced_by_a_new_session(self, name="late"):
        assert self.emit() == 0
        self.box.sillage("create", name, "-o", name)
        self.box.sillage("enable-event", "-u", "tick:step,lttng_ust_tracef:event")
        self.box.sillage("start")
        assert self.emit() == 2
        self.box.sillage("destroy")
        wait_until(lambda: self.emit() == 0)
        return [event.name for event in read_trace(self.box.path / name).events] == [
            "tick:step", "lttng_ust_tracef:event"]


def test_an_idle_program_dumps_its_state_when_asked(box):
    Puppet(box)
    commands(box, "create s -o s", "enable-event -u lttng_ust_statedump:end", "start")
    for dumps in 1, 2:
        wait_until(lambda: channel_status(box)["recorded_events"] == dumps)
        box.sillage("regenerate", "statedump")


@pytest.mark.unsanitized
def test_layouts_match_the_installed_headers(box):
    box.run(box.compile("lttng_ust/layout.c", flags=INCLUDE_OURS, libraries=["-llttng-ust"],
                        peer=True), peer=True)


def test_a_rebuilt_program_has_no_thread(box):
    puppet = Puppet(box, prebuilt=False)
    assert puppet.is_traced_by_a_new_session()
    assert puppet.ask("t") == 1


def test_sessions_come_and_go_while_the_program_runs(box):
    puppet = Puppet(box)
    for number in range(3):
        assert puppet.is_traced_by_a_new_session(f"late{number}")
    assert puppet.ask("t") == 2


class HeldWatcher:
    """Stops the stand-in's thread alone, as a busy machine might."""
    SEIZE, INTERRUPT, DETACH, ANY_THREAD = 0x4206, 0x4207, 17, 0x40000000

    def __init__(self, puppet):
        tasks = Path(f"/proc/{puppet.process.pid}/task")
        [self.thread] = wait_until(lambda: [int(file.parent.name) for file in tasks.glob("*/stat")
                                            if "(sillage-watch) S" in file.read_text()])
        checked(libc.ptrace(self.SEIZE, self.thread, 0, 0))
        checked(libc.ptrace(self.INTERRUPT, self.thread, 0, 0))
        os.waitpid(self.thread, self.ANY_THREAD)

    def release(self):
        checked(libc.ptrace(self.DETACH, self.thread, 0, 0))


def status(box):
    return box.sillage("status", status=None, stderr=subprocess.STDOUT).stdout


def prepare_session(box):
    box.sillage("create", "s", "-o", "s")
    box.sillage("enable-event", "-u", "tick:step")


@pytest.mark.unsanitized
def test_start_waits_for_a_thread_that_is_not_asleep(box):
    puppet = Puppet(box)
    prepare_session(box)
    watcher = HeldWatcher(puppet)
    start = box.start("sillage", "start")
    with contextlib.suppress(subprocess.TimeoutExpired):
        start.wait(0.2)
    is_waiting = start.returncode is None
    if is_waiting:
        watcher.release()
    assert start.wait(60) == 0
    evaluated = puppet.emit()
    if not is_waiting:
        watcher.release()
    # On a loaded machine the release may come after the command's patience, which is then told.
    assert evaluated == 1 or wait_until(lambda: "may be missing" in status(box), timeout=20)


@pytest.mark.unsanitized
def test_a_program_that_was_too_late_to_follow_is_named(box):
    puppet, bystander, killed = Puppet(box), Puppet(box), Puppet(box)
    prepare_session(box)
    watcher = HeldWatcher(puppet)
    killed.process.kill()
    box.sillage("start")
    watcher.release()
    wait_until(bystander.emit)
    wait_until(puppet.emit)
    wait_until(lambda: f"puppet (process {puppet.process.pid}) was stopped" in status(box))


@pytest.mark.parametrize("prebuilt", [True, False])
def test_a_daemonized_child_is_seen_by_a_later_session(box, prebuilt):
    puppet = Puppet(box, prebuilt)
    assert puppet.ask("d") != puppet.process.pid
    assert puppet.is_traced_by_a_new_session()


@pytest.mark.unsanitized
def test_the_thread_does_not_prevent_a_user_namespace(box):
    puppet = Puppet(box)
    assert puppet.ask("u") == 0
    assert puppet.ask("t") == 2


@pytest.mark.unsanitized
def test_the_thread_does_not_outlive_the_program(box):
    puppet = Puppet(box)
    puppet.ask("x")
    assert puppet.is_traced_by_a_new_session()
    puppet.process.stdin.close()
    assert puppet.process.wait(60) == 0


def test_a_signal_handlers_event_does_not_disturb_the_one_it_interrupts(box):
    program = box.compile("lttng_ust/interrupted.c", "lttng_ust/tick_definitions.c",
                          "lttng_ust/tick_provider.c", peer=True, libraries=["-llttng-ust"])
    counts = box.sillage("record", "-o", "trace", "--", program).stdout.split()
    recorded = {"main": [], "handler": []}
    for event in read_trace(box.path / "trace").named("tick:step"):
        recorded[event["phase"]].append(event["n"])
    assert [sorted(numbers) for numbers in recorded.values()] == [
        list(range(int(count))) for count in counts]


@pytest.mark.unsanitized
def test_a_threads_first_event_may_be_inside_the_allocator_of_a_program_with_many_keys(box):
    keys = box.compile("preload/many_keys.c", libraries=[], name="libkeys.so",
                       flags=["-shared", "-fPIC", "-DLIBRARY"])
    program = box.compile("preload/many_keys.c", "lttng_ust/tick_definitions.c",
                          "lttng_ust/tick_provider.c", peer=True,
                          flags=["-fno-builtin", "-DTICKS", f"-I{ROOT}/tests/programs/lttng_ust"],
                          libraries=["-llttng-ust", "-Wl,--no-as-needed", keys])
    growth = box.sillage("record", "-o", "trace", "--", program).stdout
    assert len(read_trace(box.path / "trace").named("tick:step")) == 200
    assert int(growth) == 0


@pytest.mark.unsanitized
def test_lttngs_own_programs_work_where_ours_hide_their_libraries(box):
    for name in "lttng", "lttng-sessiond", "lttng-relayd":
        command = f"/usr/bin/{name}", "--version"
        assert box.run(*command).stdout == box.run(*command, peer=True).stdout
    box.run("/usr/bin/lttng-sessiond", "--daemonize", "--no-kernel", "--group=root",
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    for folders in "{}", "/first:{}", "{}:/last":
        ours = f"{PREFIX}/lib/sillage/compat/lib"
        box.run("/usr/bin/lttng", "create", env={"LD_LIBRARY_PATH": folders.format(ours)})
        assert "auto-" in box.real_lttng("destroy").stdout


@pytest.mark.manual
def test_the_interface_with_blobs(box):
    if "SILLAGE_TEST_LTTNG_UST_2_16" not in os.environ:
        pytest.skip("set SILLAGE_TEST_LTTNG_UST_2_16 to the folder `include` of that release")
    flags = ["-isystem", os.environ["SILLAGE_TEST_LTTNG_UST_2_16"], "-w"]
    options = {"peer": True, "libraries": ["-llttng-ust"]}
    box.run(box.compile("lttng_ust/layout.c", flags=[*flags, *INCLUDE_OURS], **options), peer=True)
    assert under_sillage(box, box.compile(*EVERY, flags=flags, **options)) == under_lttng(
        box, box.compile(*EVERY, **options))
    program = box.compile("lttng_ust/blobs.c", flags=flags, **options)
    box.sillage("record", "-o", "blobs", "--", program)
    assert read_trace(box.path / "blobs").named("blobs:both")[0].text.endswith(
        "{ fixed = [ [0] = 0x1, [1] = 0x2 ], _some_length = 3, "
        "some = [ [0] = 0x1, [1] = 0x2, [2] = 0xFF ], after = 7 }")


def record_counted(box, provider_source, *options):
    provider = box.path / "provider.c"
    provider.write_text(provider_source)
    program = box.compile("lttng_ust/counted.c", "lttng_ust/tick_definitions.c", provider,
                          peer=True, libraries=["-llttng-ust"])
    return box.sillage("record", *options, "--", program, 3, status=None).stderr


def with_major(major):
    return ("#include <lttng/ust-events.h>\n#undef LTTNG_UST_PROVIDER_MAJOR\n"
            f"#define LTTNG_UST_PROVIDER_MAJOR {major}\n"
            '#define TRACEPOINT_CREATE_PROBES\n#include "tick.h"\n')


def test_a_provider_of_lttng_2_16_is_taken(box):
    record_counted(box, with_major(4), "-o", "trace")
    assert len(read_trace(box.path / "trace").named("tick:step")) == 3


def test_a_refused_provider_is_named_with_its_cause(box):
    named = 'counted does not record the provider "tick", which was built with a release'
    for rules in [], ["-e", "tick:step"], ["-e", "ti*", "-e", "tick:*"]:
        said = record_counted(box, with_major(5), *rules)
        assert said.count(named) == 1 and "No event matched" not in said
    assert named not in record_counted(box, with_major(5), "-e", "ticket:*")


def test_a_provider_from_another_header_is_named(box):
    header = (ROOT / "tests/programs/lttng_ust/tick.h").read_text()
    (box.path / "other.h").write_text(header.replace("int, n)", "long, n)", 1).replace(
        '"tick.h"', f'"{box.path}/other.h"').replace("TICK_H", "OTHER_H"))
    source = '#define TRACEPOINT_CREATE_PROBES\n#include "other.h"\n'
    assert '"tick:step", as its callers pass other parameters' in record_counted(box, source)


def conda_prefix(variable, package):
    if variable not in os.environ:
        pytest.skip(f"set {variable} to a folder where conda-forge's {package} is installed")
    return Path(os.environ[variable])


@pytest.mark.manual
def test_the_older_interface(box):
    old = conda_prefix("SILLAGE_TEST_LTTNG_UST_0", "lttng-ust=2.10")
    flags = ["-isystem", old / "include", "-DWITHOUT_MESSAGES", "-w"]
    box.run(box.compile("lttng_ust/layout.c", flags=[*flags, *INCLUDE_OURS], peer=True,
                        libraries=["-Wl,--unresolved-symbols=ignore-all"]), peer=True)
    program = box.compile(*EVERY, flags=flags, peer=True, libraries=[
        old / "lib/liblttng-ust.so.0", "-Wl,--allow-shlib-undefined"])
    present = box.compile(*EVERY, flags=["-DWITHOUT_MESSAGES"], peer=True,
                          libraries=["-llttng-ust"])
    assert under_sillage(box, program) == under_lttng(box, present)


@pytest.mark.manual
def test_the_dotnet_runtime(box):
    dotnet = conda_prefix("SILLAGE_TEST_DOTNET", "dotnet-sdk") / "lib/dotnet/dotnet"
    quiet = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    box.run(dotnet, "new", "console", "-o", "app", "--no-restore", env=quiet)
    (box.path / "app/Program.cs").write_text("for (int i = 0; i < 3; i++) GC.Collect();")
    box.run(dotnet, "build", "app", "-o", "out", "--disable-build-servers", "--source", box.path,
            "-p:UseAppHost=false", env=quiet)
    box.sillage("record", "-o", "trace", "--", dotnet, "out/app.dll",
                env={**quiet, "DOTNET_LTTng": "1", "DOTNET_EnableEventLog": "1"})
    shown = box.sillage("view", "trace").stdout
    assert shown.count("DotNETRuntime:GCStart_V2") == 3
    assert any("MethodJittingStarted" in line and "<Main>" in line for line in shown.split("\n"))
    assert len(read_trace(box.path / "trace").named("DotNETRuntime:GCStart_V2")) == 3
