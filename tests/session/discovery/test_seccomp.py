"""A filter from before the program never gets it killed, and stops no more than it must."""
import os
import struct
from pathlib import Path

import pytest

from harness import count_events, read_trace, wait_until
from harness.containers import Contained, as_user
from harness.sessions import Writer, commands, start_session

# The sanitizers' own system calls would break these filters.
pytestmark = pytest.mark.unsanitized

BUILDS = {
    "sillage.h": {},
    "static": {"flags": ["-static"]},
    "tracepoint.h": {"flags": ["-DWITH_TRACEPOINTS"], "libraries": ["-llttng-ust"]},
}


def confine(host, kind):
    return [host.compile("containers/confine.c", libraries=[]), kind]


def confined(host, kind):
    return Contained(host, lambda *command: [*confine(host, kind), *command])


def record(host, *command, user=(), options=()):
    result = host.run(*user, "sillage", "record", "-o", "trace", *options, "--", *command,
                      input="tick 10\n", env={"HOME": str(host.path / "nowhere")})
    assert result.stdout == "10\n"
    return result


@pytest.mark.parametrize("build", BUILDS)
def test_a_program_makes_only_the_loaders_calls_whoever_is_tracing(host, build):
    command = [*confine(host, "least"), host.compile("sessions/writer.c", **BUILDS[build])]
    assert host.run(*command, input="tick 10\n").stdout == "10\n"
    assert "writer (process" in record(host, *command).stderr
    start_session(host)
    assert host.run(*command, input="tick 10\n").stdout == "10\n"
    assert "filter forbids shmget()" in commands(host, "stop").stderr


@pytest.mark.parametrize("option", ["--functions", "--malloc", "--locks"])
def test_so_do_the_preloads(host, option):
    program = host.compile("sessions/writer.c", flags=["-finstrument-functions"])
    record(host, *confine(host, "least"), program, options=[option])


@pytest.mark.parametrize("kind", ["kill-ipc", "refuse-ipc"])
def test_a_filter_that_forbids_tracing_is_named_as_the_cause(host, kind):
    said = record(host, *confine(host, kind), host.compile("sessions/writer.c"),
                  options=["-e", "test:tick"]).stderr
    assert "filter forbids shmget()" in said
    assert "none lost" not in said and "No event matched" not in said


@pytest.mark.parametrize("build", BUILDS)
def test_root_reads_the_filter_and_traces_from_the_first_event(host, build):
    program = host.compile("sessions/writer.c", **BUILDS[build])
    assert "none lost" in record(host, *confine(host, "usual"), *confine(host, "usual"),
                                 program).stderr
    early = Writer(confined(host, "usual"), 1, program)
    early.tick(100)
    trace = start_session(host)
    early.ask("threads 5")
    Writer(confined(host, "usual"), 2, program).tick(3)
    assert commands(host, "destroy").stderr == ""
    assert (count_events(host.path / "trace"), count_events(trace)) == (10, 16 * 5 + 3)


def test_a_users_recorder_vouches_for_the_filter_that_it_is_under_itself(host):
    writer = host.compile("sessions/writer.c")
    record(host, writer, user=[*as_user(), *confine(host, "usual")])
    assert count_events(host.path / "trace") == 10
    said = record(host, "env", *confine(host, "kill-ipc"), writer, options=["--force"],
                  user=[*as_user(), *confine(host, "usual")]).stderr
    assert "writer (process" in said and "seccomp filter" in said


def test_a_users_recorder_reads_a_filter_as_its_command_installs_it(host):
    writer = host.compile("sessions/writer.c")
    script = 'test -z "${LD_PRELOAD+set}" && exec "$0"'
    said = record(host, *confine(host, "usual"), "sh", "-c", script, writer, user=as_user()).stderr
    assert "none lost" in said and count_events(host.path / "trace") == 10
    said = record(host, *confine(host, "kill-ipc"), writer, user=as_user(), options=["--force"])
    assert "writer (process" in said.stderr


def test_so_it_does_in_bubblewrap(host):
    allow_all = host.path / "filter"
    allow_all.write_bytes(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
    record(host, *host.bubblewrap("--seccomp", 9), host.compile("sessions/writer.c"),
           user=[*as_user(), "sh", "-c", f'exec "$@" 9<{allow_all}', ""])
    assert count_events(host.path / "trace") == 10


def test_a_filter_that_nobody_can_read_is_named_with_a_remedy_that_works(host):
    command = ["env", *confine(host, "usual"), host.compile("sessions/writer.c")]
    assert "SILLAGE_TRUST_FILTER=1" in record(host, *command, user=as_user()).stderr
    record(host, "env", "SILLAGE_TRUST_FILTER=1", *command, user=as_user(), options=["--force"])
    assert count_events(host.path / "trace") == 10


def test_doctor_names_a_program_under_such_a_filter(host):
    options = {"env": {"HOME": str(host.path / "own")}}
    (host.path / "own/.sillage").mkdir(parents=True)
    host.run("chown", "-R", "61001", "own")
    Writer(Contained(host, lambda *command: [*as_user(), *confine(host, "usual"), *command]),
           **options)
    assert "writer (process" in host.run(*as_user(), "sillage", "doctor", **options).stdout


def test_a_counter_that_the_filter_would_kill_for_is_left_out(host):
    said = record(host, *confine(host, "usual"), host.compile("sessions/writer.c"),
                  options=["-t", "perf:thread:task-clock"]).stderr
    assert "perf counter" in said and count_events(host.path / "trace") == 10


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only there can a stop be hidden")
def test_reading_a_filter_interrupts_no_system_call(host):
    poller = host.start(*confine(host, "usual"), host.compile("containers/poller.c"))
    assert poller.stdout.readline() == "waiting\n"
    pid = Path(f"/proc/{poller.pid}/task/{poller.pid}/children").read_text().strip()
    wait_until(lambda: Path(f"/proc/{pid}/syscall").read_text().startswith("232 "))
    trace = start_session(host)
    assert poller.communicate("\n")[0] == "1\n"
    commands(host, "destroy")
    assert len(read_trace(trace).events) == 1


def test_a_filter_that_is_installed_unseen_harms_no_untraced_program(host):
    program = host.compile("hard_places.c")
    assert host.run(program, "forbid_calls_unseen", 100).stdout == "forbid_calls_unseen 0\n"
    result = host.run(program, "allow_own_calls", 100, env={"SILLAGE_OFF": "1"})
    assert result.stdout == "allow_own_calls 0\n"
