"""LTTng's plug-ins for the clock and the CPU, with which simulators stamp their events."""
import re
import struct
import time

import pytest

from harness import read_trace
from harness.babeltrace import babeltrace
from harness.relay import LiveViewer, Relay, await_viewers
from harness.sessions import commands, kill_daemon

CLOCK, CPU = "LTTNG_UST_CLOCK_PLUGIN", "LTTNG_UST_GETCPU_PLUGIN"
FREQUENCY, START = 1000, 5000
SESSION = "create s -o s", "enable-event -u tick:*", "start"


class Simulation:
    def __init__(self, box, prebuilt=False):
        self.box, self.file = box, box.path / "simulation"
        self.file.write_bytes(bytes(24))
        self.set(START)
        box.env["SIMULATION"] = str(self.file)
        options = {"peer": prebuilt, "libraries": ["-llttng-ust", "-llttng-ust-common"]}
        self.program = box.compile("lttng_ust/simulated.c", "lttng_ust/tick_provider.c", **options)
        self.plug_in = str(
            box.compile("lttng_ust/simulator.c", flags=["-shared", "-fPIC"], **options))
        self.clock = {"env": {CLOCK: self.plug_in}}

    def set(self, now, frequency=FREQUENCY):
        with self.file.open("r+b") as file:
            file.write(struct.pack("QQ", frequency, now))

    def run(self, *times):
        self.box.run(self.program, *times, **self.clock)


def ticks(trace):
    lines = babeltrace("--clock-cycles", trace).stdout
    return [int(count) for count in re.findall(r"^\[(\d+)\].* tick:step:", lines, re.M)]


@pytest.mark.parametrize("prebuilt", [False, pytest.param(True, marks=pytest.mark.unsanitized)])
def test_a_session_has_the_simulated_times_and_cpus(box, prebuilt):
    simulation, before = Simulation(box, prebuilt), time.time_ns()
    # The daemon leaves the folder that this path is relative to.
    (box.path / "toy.so").symlink_to(simulation.plug_in)
    commands(box, "create s -o s", "enable-event -u tick:* -f '$ctx.cpu_id != 6'", "start",
             env={CLOCK: "./toy.so"})
    after = time.time_ns()
    times = [START, START + 1, START + 250, START + 2**33, START + 2**33 + 7]
    box.run(simulation.program, *times, START + 2**34,
            env={CLOCK: simulation.plug_in, CPU: simulation.plug_in})
    assert not commands(box, "destroy").stderr
    assert ticks(box.path / "s") == times
    events = read_trace(box.path / "s").events
    assert [event["cpu_id"] for event in events] == [1, 2, 3, 4, 5]
    assert before - 10**6 <= events[0].time <= after
    assert events[2].time - events[0].time == 250 * 10**6
    assert "(+0.249000000)" in commands(box, "view s").stdout


def test_streams_go_on_while_the_clock_stands_still_and_without_the_plug_in(box):
    simulation = Simulation(box)
    commands(box, *SESSION, **simulation.clock)
    simulation.run(6000, 6000)
    commands(box, "stop", "start")
    simulation.run(6000, 7000)
    commands(box, "rotate", "regenerate metadata")
    simulation.run(7000)
    kill_daemon(box)
    commands(box, "stop", "start")
    simulation.run(8000)
    commands(box, "destroy")
    assert ticks(box.path / "s") == [6000, 6000, 6000, 7000, 7000, 8000]


def test_a_snapshot_in_ctf_2_has_the_clock_and_ages_are_in_its_time(box):
    simulation = Simulation(box)
    commands(box, "create s -o s --snapshot --trace-format=ctf-2", *SESSION[1:], **simulation.clock)
    simulation.run(6000, 6500)
    commands(box, "reclaim-memory -u --all --older-than=1s", "snapshot record")
    assert "(+0.500000000)" in commands(box, "view s").stdout
    metadata, = box.path.glob("s/**/metadata")
    assert '"name":"toy_clock"' in metadata.read_text()
    simulation.set(60000)
    commands(box, "reclaim-memory -u --all --older-than=1s", "snapshot record late")
    assert not commands(box, "view late").stdout


def test_a_live_viewer_follows_the_simulated_clock(box):
    simulation = Simulation(box)
    Relay(box)
    commands(box, "create s --live=20ms -U net://localhost", *SESSION[1:], **simulation.clock)
    viewer = LiveViewer(box, "sillage", "net://localhost")
    await_viewers(1)
    simulation.run(6000, 6500)
    simulation.set(9000)
    assert "(+0.500000000)" in viewer.await_lines(2)[1]
    commands(box, "destroy")
    viewer.finish()


@pytest.mark.parametrize("options", [[], pytest.param(["--malloc"], marks=pytest.mark.unsanitized)])
def test_record_loads_the_clock_which_may_itself_be_traced(box, options):
    simulation = Simulation(box)
    box.sillage("record", "-o", "trace", "-e", "tick:*", *options, "--", simulation.program, 6000,
                6001, **simulation.clock)
    assert ticks(box.path / "trace") == [6000, 6001]


@pytest.mark.unsanitized
def test_a_call_that_never_returns_lasts_to_the_last_simulated_time(box):
    simulation = Simulation(box)
    simulation.set(START, frequency=10**12)
    box.sillage("record", "-o", "trace", "--function=main", "-e", "tick:*", "--",
                simulation.program, START + 7000, "quit", **simulation.clock)
    longest = box.sillage("query", "select max(duration) from calls", "trace")
    assert longest.stdout.split()[-1] == "7"


def test_a_program_may_name_its_cpu_at_any_moment(box):
    simulation = Simulation(box)
    box.sillage("record", "-o", "trace", "--", simulation.program, 0, 0, "own", 0, 0)
    events = read_trace(box.path / "trace").named("tick:step")
    assert [event["cpu_id"] == 700 for event in events] == [False, False, True, True]


def test_a_clock_that_only_one_side_has_is_named(box):
    simulation = Simulation(box)
    commands(box, *SESSION, **simulation.clock)
    box.run(simulation.program, 6000)
    simulation.run(7000)
    assert "lacks the session's clock plug-in" in commands(box, "destroy").stderr
    assert ticks(box.path / "s") == [START, 7000]

    commands(box, "daemon --stop", "create t -o t", *SESSION[1:])
    before = time.monotonic_ns()
    simulation.run(8000)
    assert "a clock plug-in that the session lacks" in commands(box, "destroy").stderr
    assert before - 10**6 < ticks(box.path / "t")[0] < time.monotonic_ns() + 10**6


def test_what_cannot_work_is_refused_with_its_cause(box):
    simulation = Simulation(box)

    def record(*options, **more):
        return box.sillage("record", "-o", "trace", "--force", *options, "--", simulation.program,
                           0, status=None, **more)

    assert "load a plug-in: ./none.so" in record(env={CPU: "./none.so"}).stderr
    refusals = [(record(env={CLOCK: "./none.so"}), "No such file"),
                (record(env={CLOCK: "libm.so.6"}), "lttng_ust_clock_plugin_init"),
                (commands(box, "create s", env={CLOCK: "./none.so"}, status=None), "No such file"),
                (record("--functions", "--min-duration=1ms", **simulation.clock), "--min-duration"),
                (record("--sample", **simulation.clock), "cannot stamp")]
    simulation.set(START, frequency=0)
    refusals.append((record(**simulation.clock), "frequency"))
    for result, cause in refusals:
        assert result.returncode and cause in result.stderr
