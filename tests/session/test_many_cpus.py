"""Writers on different CPUs share no cache line, and their buffers are drained side by side."""
import os
import platform
import re
import select
import signal
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

from harness import ROOT, Sandbox, count_events, wait_until
from harness.guest import Guest
from harness.numbered import NO_RSEQ, audit
from harness.sessions import (channel_status, commands, daemon_pid, freeze, kill_daemon,
                              start_session)

CPUS = sorted(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
steps_on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the trap flag")

# They fill a ring of 8 KiB, and the last tenth or so are discarded.
STEPPED_EVENTS = 330
STEPPED_CPUS = CPUS[:4]
TINY = "--subbuf-size=4k --num-subbuf=2"
NEVER_WOKEN = "--read-timer=1000s"
BELL = "rings+0"
# A batch fills more than half of a ring, and not all of it.
BATCH, ROOMY = 30_000, "--subbuf-size=128k --num-subbuf=8 --blocking-timeout=inf"


def stepper(box):
    return box.compile(ROOT / "tests/shared/steps/cache_lines.c",
                       flags=[f"-I{ROOT}/src", "-Wl,-z,now"])


def step_here(box, env=None):
    return box.run("taskset", "-c", ",".join(map(str, STEPPED_CPUS)), stepper(box), STEPPED_EVENTS,
                   env=env).stdout


def line_uses(output):
    """For each line that was written, how often each CPU touched it."""
    uses, written = defaultdict(dict), set()
    for cpu, line, reads, writes in map(str.split, output.splitlines()):
        uses[line][int(cpu)] = int(reads) + int(writes)
        if int(writes):
            written.add(line)
    return {line: uses[line] for line in written}


def shared_lines(output, cpus):
    uses = line_uses(output)
    # Each CPU was seen to fill its ring.
    own = Counter(cpu for users in uses.values() for cpu in users)
    assert len(own) == cpus and min(own.values()) > 120, own
    return {line: users for line, users in uses.items() if len(users) > 1}


def check_all_paths_were_taken(box, trace, cpus):
    found = audit(box, trace)
    assert found.events + found.lost == cpus * STEPPED_EVENTS and len(found.writers) == cpus
    assert all(200 < count < STEPPED_EVENTS - 10 for count, _ in found.writers.values())


@steps_on_x86
@pytest.mark.unsanitized
@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "lanes"])
def test_writers_share_no_cache_line(box, env):
    start_session(box, channel=f"{TINY} {NEVER_WOKEN}")
    freeze(daemon_pid(box))
    assert shared_lines(step_here(box, env), len(STEPPED_CPUS)) == {}


@steps_on_x86
@pytest.mark.unsanitized
def test_writers_meet_only_at_the_bell_of_a_drain_that_sleeps(box):
    trace = start_session(box, channel=TINY)
    freeze(daemon_pid(box))
    output = step_here(box)
    os.kill(daemon_pid(box), signal.SIGCONT)
    commands(box, "destroy", status=None)
    check_all_paths_were_taken(box, trace, len(STEPPED_CPUS))
    shared = shared_lines(output, len(STEPPED_CPUS))
    assert set(shared) <= {BELL}
    # For the block that it opens and for its first loss, not for each event.
    assert all(count < 10 for count in shared.get(BELL, {}).values())


def bytes_by_helper(pid):
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            if (task / "comm").read_text() == "drain-helper\n":
                found[task.name] = int(re.search(r"wchar: (\d+)", (task / "io").read_text())[1])
    return found


class Load:
    """Drives record/everywhere.c, which the process runs."""

    def __init__(self, process):
        self.process, self.count = process, 0
        process.stdout.readline()

    def begin(self, count):
        print(count, file=self.process.stdin, flush=True)
        self.count += count

    def finish(self):
        self.process.stdout.readline()

    def until_a_helper_has_written(self, tracer):
        """A frozen tracer wakes to find every ring behind."""
        def try_once():
            freeze(tracer)
            self.begin(BATCH)
            self.await_full_rings()
            os.kill(tracer, signal.SIGCONT)
            self.finish()
            return any(bytes_by_helper(tracer).values())

        wait_until(try_once)

    def await_full_rings(self):
        """The batch may not fit beside the last, so this is only an attempt."""
        select.select([self.process.stdout], [], [], 0.2)

    def check(self, box, trace):
        found = audit(box, trace)
        assert found.lost == 0 and found.writers == {cpu: (self.count, self.count) for cpu in CPUS}


def session_under_load(box):
    trace = start_session(box, channel=ROOMY)
    return trace, Load(box.start(box.compile("record/everywhere.c")))


def test_threads_come_with_the_load_and_go_with_it(box):
    trace, load = session_under_load(box)
    assert not bytes_by_helper(daemon_pid(box))
    load.until_a_helper_has_written(daemon_pid(box))
    wait_until(lambda: not bytes_by_helper(daemon_pid(box)))
    commands(box, "destroy")
    load.check(box, trace)
    assert count_events(trace) == load.count * len(CPUS)


def test_rotations_among_several_threads_lose_nothing(box):
    trace, load = session_under_load(box)
    for _ in range(3):
        load.until_a_helper_has_written(daemon_pid(box))
        load.begin(4 * BATCH)
        commands(box, "rotate")
        load.finish()
    commands(box, "destroy")
    load.check(box, trace)


def test_a_successor_goes_on_from_each_thread_of_a_killed_daemon(box):
    trace, load = session_under_load(box)
    for _ in range(3):
        load.until_a_helper_has_written(daemon_pid(box))
        load.begin(4 * BATCH)
        kill_daemon(box)
        load.finish()
        channel_status(box)
    load.begin(1)
    load.finish()
    commands(box, "destroy", status=None)
    found = audit(box, trace)
    assert found.events + found.lost == load.count * len(CPUS)


def test_the_standby_goes_on_from_each_thread_of_a_killed_recorder(box):
    load = Load(box.start("sillage", "record", "-o", "trace", "--no-ids", "--wait-forever",
                          "--buffer-size=1M", box.compile("record/everywhere.c")))
    load.until_a_helper_has_written(load.process.pid)
    before = load.count
    load.begin(4 * BATCH)
    load.process.kill()
    wait_until((box.path / "trace/.killed").exists)
    writers = audit(box, box.path / "trace").writers
    assert all(writers[cpu][0] >= before for cpu in CPUS)


@pytest.mark.guest
@pytest.mark.cross
@pytest.mark.manual
def test_32_cpus_share_no_line_and_are_drained_side_by_side(program_cache):
    cpus, count = 32, 20_000
    with Sandbox(program_cache) as box:
        guest = Guest(box, cpus=cpus)
        logger = box.compile("record/write_log.c", flags=["-shared", "-fPIC"], libraries=[])

        def in_session(name, channel, script):
            result = guest.shell(f"""
                set -e
                WRITE_LOG=/run/log LD_PRELOAD={logger} sillage create {name} -o /run/{name} >&2
                sillage enable-channel -u c {channel} >&2
                sillage enable-event -u -c c 'test:*' >&2
                sillage start >&2
                {script}
                sillage destroy >&2 || true
                cp -r /run/{name} .
            """, box.path, timeout=1500)
            assert result.returncode == 0, result.stderr
            return result.stdout

        log = in_session("spread", "--subbuf-size=32k --num-subbuf=8 --blocking-timeout=inf", f"""
            echo {count} | {box.compile("record/everywhere.c")} >&2
            cat /run/log
            while grep -qs drain-helper /proc/[0-9]*/task/*/comm; do sleep 1; done
        """)
        found = audit(box, box.path / "spread")
        assert found.lost == 0 and found.writers == {cpu: (count, count) for cpu in range(cpus)}
        packets = [[int(word) for word in line.split()] for line in log.splitlines()]
        threads, used_cpus = (Counter(packet[at] for packet in packets) for at in (0, 1))
        print(f"{len(packets)} packets, by {len(threads)} threads on {len(used_cpus)} CPUs, up to "
              f"{max(packet[3] for packet in packets) + 1} at once; the busiest thread stored "
              f"{max(threads.values())}")
        assert len(threads) >= 8 and len(used_cpus) >= 8
        assert max(threads.values()) < len(packets) / 2

        output = in_session("lines", f"{TINY} {NEVER_WOKEN}", f"{stepper(box)} {STEPPED_EVENTS}")
        check_all_paths_were_taken(box, box.path / "lines", cpus)
        uses = line_uses(output)
        print(f"{sum(sum(users.values()) for users in uses.values())} accesses to {len(uses)} "
              "lines that were written")
        assert shared_lines(output, cpus) == {}
