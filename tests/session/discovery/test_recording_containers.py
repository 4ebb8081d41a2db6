"""`record` traces its descendants wherever they go, or names them."""
import os
import shutil
import signal

import pytest

from harness import count_events, read_trace, wait_until
from harness.containers import USER, as_user

# The sanitizers' own system calls would break these filters.
pytestmark = pytest.mark.unsanitized


def record(host, *command, user=(), options=(), ticks=1000):
    return host.run(*user, "sillage", "record", "-o", "trace", *options, "--", *command,
                    input=f"tick {ticks}\n", env={"HOME": str(host.path / "nowhere")})


def check_whole(host, result, ticks=1000):
    trace = read_trace(host.path / "trace")
    assert [event["seq"] for event in trace.events] == list(range(ticks))
    assert "none lost" in result.stderr and "Warning" not in result.stderr


WAYS = {
    "ipc": lambda host: ["unshare", "--user", "--map-current-user", "--ipc"],
    "all": lambda host: ["unshare", "--user", "--map-root-user", "--ipc", "--pid", "--fork",
                         "--mount-proc", "--net", "--uts"],
    "nested": lambda host: ["unshare", "-Uri", "unshare", "-Uri"],
    "bubblewrap": lambda host: host.bubblewrap(),
    "bubblewrap-no-environment": lambda host: host.bubblewrap(
        "--clearenv", "--setenv", "LD_LIBRARY_PATH", host.prefix / "lib"),
    "no-environment": lambda host: ["env", "-i", f"LD_LIBRARY_PATH={host.prefix}/lib"],
    "no-limit": lambda host: ["prlimit", "--locks=unlimited"],
    "no-proc": lambda host: ["unshare", "-Urmi", "sh", "-c",
                             'mount -t tmpfs x /proc; exec "$@"', ""],
}


@pytest.mark.parametrize("user", [[], as_user()], ids=["root", "user"])
@pytest.mark.parametrize("way", WAYS)
def test_a_descendant_is_traced_from_its_first_event(host, way, user):
    check_whole(host, record(host, *WAYS[way](host), host.compile("sessions/writer.c"), user=user))
    assert host.box.segments() == []


@pytest.mark.parametrize("remapped", [False, True])
def test_so_is_one_in_a_container_with_dockers_defaults(host, remapped):
    writer = host.compile("sessions/writer.c")
    check_whole(host, record(host, *host.crun(writer, remapped=remapped)))


def test_so_is_another_users_when_root_records(host):
    check_whole(host, record(host, *as_user(), host.compile("sessions/writer.c")))
    assert (host.path / f"trace/ust/uid/{USER}").is_dir() and host.box.segments() == []


@pytest.mark.parametrize("command", [
    lambda host, program: [*host.bubblewrap(), program, 400000],
    lambda host, program: [program, "new_container", 400000],
], ids=["from-its-start", "entered-later"])
def test_a_contained_program_waits_for_room(host, command):
    result = record(host, *command(host, host.compile("hard_places.c")), user=as_user(),
                    options=["--buffer-size=64k"])
    assert count_events(host.path / "trace") == 400000 and "none lost" in result.stderr


def test_many_short_containers_are_told_apart_and_let_go(host):
    writer = host.compile("sessions/writer.c")
    script = f"""
        for n in $(seq 20); do echo "tick $n" | "$@" {writer} $n >/dev/null; done
        until [ "$(ls -l /proc/$PPID/fd | grep -c ipc:)" = 0 ]; do sleep 0.05; done"""
    record(host, "sh", "-c", script, "", *host.bubblewrap())
    traces = [read_trace(folder) for folder in host.path.glob("trace/ust/container/*")]
    assert sorted([event["writer"] for event in trace.events] for trace in traces) == [
        [number] * number for number in range(1, 21)]
    assert len({trace.events[0]["vpid"] for trace in traces}) == 1
    assert all('container = "' in metadata.read_text()
               for metadata in host.path.glob("trace/ust/container/*/metadata"))


def test_a_containers_events_outlive_a_killed_recorder(host):
    running = host.start("sh", "-c", 'echo $$; exec "$@"', "", "sillage", "record", "-q", "-o",
                         "trace", "--flight-recorder", "--", *host.bubblewrap(),
                         host.compile("sessions/writer.c"))
    recorder = running.stdout.readline().strip()
    print("tick 500", file=running.stdin, flush=True)
    assert running.stdout.readline() == "500\n"
    attached = "grep -c SYSV.*[1-9a-f].*deleted /proc/$(pgrep record-standby | tail -1)/maps"
    wait_until(lambda: int(host.run("sh", "-c", attached, status=None).stdout or 0) == 2)
    host.run("kill", f"-{signal.SIGKILL.value}", recorder)
    wait_until(lambda: host.run("pgrep", "-r", "RSD", "record-standby", status=None).returncode)
    assert count_events(host.path / "trace") == 500


@pytest.mark.parametrize("user", [[], as_user()], ids=["root", "user"])
def test_functions_have_their_names_though_the_path_exists_only_in_the_container(host, user):
    program = host.compile("sessions/writer.c", flags=["-finstrument-functions"])
    result = record(host, *host.bubblewrap("--ro-bind", program, "/app/server"), "/app/server",
                    user=user, options=["--functions"])
    assert "Warning" not in result.stderr
    assert " tick " in host.sillage("report", "--top=all", "trace").stdout


def check_named(result, *words):
    assert all(word in result.stderr for word in words), result.stderr
    assert "none lost" not in result.stderr and "not all programs" in result.stderr


def test_a_child_that_starts_after_the_recording_is_named(host):
    result = record(host, "sh", "-c", "sleep 600 </dev/null >/dev/null 2>&1 &")
    check_named(result, "sleep (process", "still running")


def test_so_is_one_that_has_lost_every_sign_of_the_recording(host):
    result = record(host, "sh", "-c", '(echo tick 1; sleep 1.5) | "$@"', "", "prlimit",
                    "--locks=unlimited", "env", "-u", "SILLAGE_RECORDING",
                    host.compile("sessions/writer.c"))
    check_named(result, "writer (process", "SILLAGE_RECORDING")


def test_so_is_one_with_more_privileges(host):
    privileged = host.box.mount_tmpfs(host.path / "bin", "mode=755") / "writer"
    shutil.copy(host.compile("sessions/writer.c", flags=["-static"]), privileged)
    os.chmod(privileged, 0o4755)
    result = host.box.run(host.prefix / "bin/sillage", "record", "-o", "trace", privileged,
                          input="tick 1\n", user=USER, group=USER)
    check_named(result, "writer (process", "privileges")
    assert result.stdout == "1\n"
