"""Wherever a program goes, it behaves as it does untraced, and is traced or the user is told."""
import json
import os
import signal
from pathlib import Path

import pytest

from harness import BUILD, ROOT, read_trace, wait_until
from harness.babeltrace import count_events

# The sanitizers make system calls, threads and mappings of their own. Two tests here bring them.
pytestmark = pytest.mark.unsanitized

CONTEXTS = ["vpid", "vtid", "procname", "vuid"]
needs_users = pytest.mark.skipif(Path("/proc/self/uid_map").read_text().split()[2] == "1",
                                 reason="there is only one user in this namespace")


def step_cases(cases):
    return [pytest.param(steps, *rest, id=steps.replace(" ", "-"),
                         marks=needs_users if "drop_privileges" in steps else ())
            for steps, *rest in cases]


def program(box, *flags, **options):
    return box.compile("hard_places.c", flags=flags, **options)


def untraced(box, steps):
    plain = program(box, "-DSILLAGE_DISABLE", libraries=[])
    return box.run(plain, *steps.split(), input="." * 10).stdout


def record(box, *command):
    result = box.sillage("record", "-q", "-o", "trace", "-t", "procname", "--", *command)
    return result, read_trace(box.path / "trace")


def numbers(trace):
    assert trace.lost == 0
    return sorted(event["n"] for event in trace.events)


class Session:
    """Runs the program with a session's commands at each of its `wait_for_test` steps."""

    def __init__(self, box, *create):
        self.box = box
        box.sillage("create", "hard", "--output", box.path / "trace", *create)
        box.sillage("enable-event", "-u", "hard:*")
        box.sillage("add-context", "-u", *(f"--type={name}" for name in CONTEXTS))

    def run(self, steps, *commands):
        running = self.box.start(program(self.box), *steps.split())
        output, commands = "", list(commands)
        for line in running.stdout:
            output += line
            if line.startswith("waiting"):
                for command in commands.pop(0).split(";"):
                    self.box.sillage(*command.split())
                running.stdin.write(".")
                running.stdin.flush()
        assert (running.wait(), output) == (0, untraced(self.box, steps))

    def stop(self):
        result = self.box.sillage("stop", "hard", status=None)
        return result.stdout + result.stderr


@pytest.mark.parametrize("steps, count", step_cases([
    ("100 allow_own_calls 100 pause_past_contexts with_fork 100", 400),
    ("fail_other_calls 100 pause_past_contexts with_fork 100", 300),
    ("forbid_identity threads with_fork with_vfork 100", 700),
    ("100 drop_privileges 100 with_fork threads", 700),
    ("enter_empty_root 100 with_fork threads", 600),
    ("100 lock_memory 100", 200),
    ("usual_lock_limit drop_privileges 100 lock_memory 100 with_fork", 300),
    ("tiny_lock_limit drop_privileges lock_memory 100", 100),
    ("with_vfork 100 with_vfork threads", 700),
    ("exhaust_all_but_memory 100", 100),
    ("exhaust_memory 100 with_fork", 200),
    ("100 close_and_open 100 with_fork bytes_in_files threads_and_descriptors", 300),
    ("100 new_user_namespace 100 with_fork", 300),
    ("new_container 100 with_fork", 200),
    ("100 leave_main", 200),
]))
def test_a_recorded_program_behaves_as_untraced_and_loses_nothing(box, steps, count):
    result, trace = record(box, program(box), *steps.split())
    assert (result.stdout, result.stderr) == (untraced(box, steps), "")
    assert numbers(trace) == list(range(count))
    assert {event["procname"] for event in trace.events} == {"hard_places"}


def test_threads_and_children_in_a_sandbox_have_their_own_ids(box):
    _, trace = record(box, program(box), "forbid_identity", 1, "threads", "with_fork")
    ids = {(event["vpid"], event["vtid"]) for event in trace.events}
    assert len(ids) == 6 and sum(process == thread for process, thread in ids) == 2


def test_libseccomp_may_sandbox_threads_that_are_in_the_middle_of_events(box):
    for _ in range(3):
        result = box.sillage("record", "-o", "trace", "--force", "--buffer-size=8k", "--",
                             program(box), "use_libseccomp", 100)
        assert result.stdout == "use_libseccomp 0\n"


def test_a_sandboxed_program_is_drained_without_waking_anybody(box):
    steps = ["allow_own_calls", *["2000", "wait_for_test"] * 20]
    running = box.start("sillage", "record", "-q", "-o", "trace", "--buffer-size=256k", "--",
                        program(box), *steps)
    waits = 0
    for line in running.stdout:
        if line.startswith("waiting"):
            waits += 1
            # All but each CPU's open block of 32 KiB must reach the trace while the program waits.
            wait_until(lambda: sum(path.stat().st_size for path in box.path.rglob("channel0_*"))
                       >= waits * 50000 - os.cpu_count() * 32768)
            running.stdin.write(".")
            running.stdin.flush()
    assert running.wait() == 0
    trace = read_trace(box.path / "trace")
    assert waits == 20 and len(trace.events) + trace.lost == 40000 and len(trace.events) > 20000


def test_a_program_that_gives_up_the_clock_runs_on_and_is_reported(box):
    result, trace = record(box, program(box), 100, "strict")
    assert result.stdout == untraced(box, "100 strict")
    assert numbers(trace) == list(range(100))
    assert "forbidden itself to read the clock" in result.stderr


@pytest.mark.parametrize("steps", step_cases([
    ["forbid_mount"], ["enter_empty_root"], ["exhaust_all_but_memory"],
    ["close_and_open"], ["new_user_namespace"],
]))
def test_a_session_can_start_on_a_program_that_is_already_there(box, steps):
    session = Session(box)
    session.run(f"100 {steps} wait_for_test 100", "start")
    assert "Warning" not in session.stop()
    assert numbers(read_trace(box.path / "trace")) == list(range(100, 200))


@pytest.mark.parametrize("steps, cause", step_cases([
    ("allow_own_calls", "is in a sandbox"),
    ("fail_other_calls", "is in a sandbox"),
    ("real_time", "real-time mode"),
    ("exhaust_memory", "ulimit -v"),
    ("drop_privileges", "changed its user"),
    ("usual_lock_limit new_user_namespace lock_memory", "ulimit -l"),
    ("new_container", "IPC namespace"),
]))
def test_a_session_that_comes_too_late_is_told_why(box, steps, cause):
    session = Session(box)
    session.run(f"100 {steps} wait_for_test 100", "start")
    said = session.stop()
    assert cause in said and ("hard_places" in said or "A program" in said)


@pytest.mark.parametrize("steps", step_cases([
    ["allow_own_calls"], ["real_time"], ["drop_privileges"], ["enter_empty_root"],
    ["new_container"], ["exhaust_memory"], ["usual_lock_limit drop_privileges lock_memory"],
]))
def test_another_session_takes_nothing_from_the_one_that_was_there_first(box, steps):
    session = Session(box)
    box.sillage("start")
    session.run(f"100 {steps} 100 wait_for_test 100",
                "create other --no-output;enable-event -u other:*;start other")
    said = session.stop()
    assert numbers(read_trace(box.path / "trace")) == list(range(300))
    assert "Warning" not in said


def test_a_sealed_program_obeys_stop_and_start_in_a_flight_recorder(box):
    session = Session(box, "--snapshot")
    box.sillage("start")
    session.run("real_time 100 wait_for_test 100 wait_for_test 100", "stop", "start")
    box.sillage("snapshot", "record")
    assert numbers(read_trace(box.path / "trace")) == [*range(100), *range(200, 300)]


@pytest.mark.parametrize("rseq", ["1", "0"])
@pytest.mark.parametrize("how", ["call", "variable"])
def test_real_time_makes_no_system_call_and_takes_no_page_fault(box, how, rseq):
    settings = [f"GLIBC_TUNABLES=glibc.pthread.rseq={rseq}", "LD_BIND_NOW=1",
                f"SILLAGE_REAL_TIME={int(how == 'variable')}"]
    steps = ["real_time"] * (how == "call") + ["touch_stack", "lock_memory", "forbid_calls_unseen",
                                               "faults_while_emitting"]
    result = box.sillage("record", "-o", "trace", "-t", "procname", "-f", "$ctx.vuid == 0",
                         "--buffer-size=2M", "--", "env", *settings, program(box), *steps)
    assert result.stdout.endswith("forbid_calls_unseen 0\nfaults_while_emitting 0\n")
    assert count_events(box.path / "trace") == 20000


def test_outside_real_time_the_same_measurement_does_find_calls_and_faults(box):
    result = box.sillage("record", "-q", "-o", "one", "--", program(box), "lock_memory",
                         "faults_while_emitting")
    assert int(result.stdout.split()[-1]) > 10
    result = box.sillage("record", "-q", "-o", "two", "-t", "procname", "--", program(box),
                         "forbid_calls_unseen", "1", "faults_while_emitting", status=None)
    assert result.returncode == -signal.SIGSYS


def test_the_library_can_be_switched_off(box):
    result = box.sillage("record", "-o", "trace", "--", "env", "SILLAGE_OFF=1", program(box),
                         "forbid_calls_unseen", 100, "pause_past_contexts", 100)
    assert "Recorded 0 events" in result.stderr


BUSY = "100 threads with_fork with_vfork 100"


def check_busy(box, *command, steps=BUSY, count=800):
    result, trace = record(box, *command, *steps.split())
    assert untraced(box, steps) in result.stdout
    assert numbers(trace) == list(range(count))
    return result


@pytest.mark.parametrize("kind", ["-static", "-static-pie"])
def test_a_static_program_is_traced(box, kind):
    static = program(box, kind, "-DSTATIC")
    check_busy(box, static, steps=f"{BUSY} lock_memory forbid_identity 100", count=900)
    box.sillage("record", "-o", "dump", "-e", "lttng_ust_statedump:*", "--", static)
    dumped = read_trace(box.path / "dump").named("lttng_ust_statedump:bin_info")[0]
    assert (dumped["path"], dumped["is_pic"]) == (str(static), kind == "-static-pie")


def test_a_program_is_traced_while_gdb_steps_through_its_tracepoints(box):
    commands = ["set breakpoint pending on", "break sillage_site_emit", "ignore 1 10", "run",
                "delete", "stepi 3000", "continue"]
    result, trace = record(box, "gdb", "-q", "-batch", "-nx", *(f"-ex={each}" for each in commands),
                           "--args", program(box), *BUSY.split())
    assert "Breakpoint 1," in result.stdout and "exited normally" in result.stdout
    assert numbers(trace) == list(range(800))


def test_a_program_under_valgrind_is_traced_and_clean(box):
    result = check_busy(box, "valgrind", "-q", "--error-exitcode=9", program(box),
                        steps="100 threads with_fork 100", count=700)
    assert result.stderr == ""


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_program_is_traced_and_clean(box, sanitizer):
    # Older sanitizers can't place their shadow memory under a newer kernel's randomisation.
    result = check_busy(box, "setarch", "-R", program(box, f"-fsanitize={sanitizer}"),
                        steps="100 threads with_fork 100", count=700)
    assert result.stderr == ""


def test_a_program_on_musl_is_traced(box):
    """The library's own sources, and those of the archives in it, are built as on Alpine."""
    parts = ("libsillage.so", "libshared.a")
    sources = [BUILD / unit["file"]
               for unit in json.loads((BUILD / "compile_commands.json").read_text())
               if any(part in unit["output"] for part in parts)]
    kernel_headers = box.path / "include"
    kernel_headers.mkdir()
    for folder in ("/usr/include/linux", "/usr/include/asm-generic",
                   f"/usr/include/{os.uname().machine}-linux-gnu/asm"):
        (kernel_headers / Path(folder).name).symlink_to(folder)
    includes = [f"-I{ROOT / folder}" for folder in ("src", "include", "compat",
                                                    "compat/tracepoint/include")]
    flags = ["-O0", "-D_GNU_SOURCE", "-Wall", "-Werror", *includes, f"-I{kernel_headers}"]
    library, musl_program = box.path / "libsillage-musl.so", box.path / "hard_places"
    box.run("musl-gcc", *flags, "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-z,defs", *sources,
            "-o", library, peer=True)
    box.run("musl-gcc", *flags, ROOT / "tests/programs/hard_places.c", library, "-o", musl_program,
            peer=True)
    check_busy(box, musl_program)
    box.sillage("record", "-o", "dump", "-e", "lttng_ust_statedump:*", "--", musl_program)
    dumped = read_trace(box.path / "dump").named("lttng_ust_statedump:bin_info")
    assert {str(musl_program), str(library)} < {event["path"] for event in dumped}


def test_a_program_in_a_container_that_shares_ipc_is_traced_under_its_own_ids(box):
    _, trace = record(box, "unshare", "--pid", "--fork", "--mount-proc", "--net", "--uts", "--user",
                      "--map-root-user", program(box), 100, "with_fork")
    assert numbers(trace) == list(range(200))
    assert {event["vpid"] for event in trace.events} == {1, 2}
