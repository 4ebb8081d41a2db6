"""Sessions that stream to a relay, through every way in which either side or the link can fail."""
import os
import re
import shutil
import signal
import socket
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import PREFIX, ROOT, count_events, read_trace, wait_until
from harness.numbered import NO_RSEQ
from harness.relay import LiveViewer, Relay, await_viewers
from harness.sandbox import read_of_threads
from harness.sessions import Writer, channel_status, commands, daemon_pid, freeze, kill_daemon

SMALL = "--subbuf-size=4k --num-subbuf=4"
BLOCKING = f"{SMALL} --blocking-timeout=inf"
ALLOW_BLOCKING = {"LTTNG_UST_ALLOW_BLOCKING": "1"}


def stream(box, url="net://localhost", channel="", create="", **options):
    return commands(box, f"create s --set-url='{url}' {create}", f"enable-channel -u c {channel}",
                    "enable-event -u -c c test:*", "start", **options)


def ticks(trace):
    """Each writer's numbers, which must all differ and be in order."""
    numbers = defaultdict(list)
    for event in trace.named("test:tick"):
        numbers[event["writer"]].append(event["seq"])
    assert all(sequence == sorted(set(sequence)) for sequence in numbers.values())
    return dict(numbers)


def spools(box):
    return list(box.home.glob(".sillage/spool/*"))


def stored_bytes(relay):
    return sum(path.stat().st_size for path in relay.output.glob("*/*/ust/**/c_*"))


def status(box):
    return commands(box, "status", stderr=subprocess.STDOUT).stdout


def await_growth(relay):
    before = stored_bytes(relay)
    wait_until(lambda: stored_bytes(relay) > before + 10_000)


def await_delivery(box, relay):
    wait_until(lambda: not spools(box) and not list(relay.output.glob(".sessions/*")))


def test_a_session_arrives_whole_by_the_end_of_stop(box):
    relay = Relay(box)
    stream(box)
    Writer(box).tick(5000)
    assert commands(box, "stop").stderr == ""
    folder, = relay.output.glob(f"{socket.gethostname()}/s-????????-??????")
    assert ticks(read_trace(folder)) == {0: list(range(5000))}
    commands(box, "destroy")
    assert not spools(box) and not list(relay.output.glob(".sessions/*"))
    assert "relay's output folder" in box.sillage("view", "s", status=1).stderr
    assert "libssl" not in box.run("ldd", PREFIX / "bin/sillage").stdout


def test_rotations_snapshots_and_clearing_happen_on_the_relay(box):
    relay = Relay(box)
    stream(box, "net://localhost:5342:5343/my/place")
    commands(box, "create snap --snapshot --set-url=net://localhost", "enable-event -u test:*",
             "start")
    writer = Writer(box)
    writer.tick(10)
    commands(box, "rotate s")
    first, = relay.output.glob("*/my/place/archives/*-0")
    assert ticks(read_trace(first)) == {0: list(range(10))}
    writer.tick(10)
    commands(box, "stop s", "clear s", "start s")
    writer.tick(10)
    commands(box, "snapshot record", "destroy --all")
    second, = relay.output.glob("*/my/place/archives/*-1")
    assert ticks(read_trace(second)) == {0: list(range(20, 30))}
    snapshot, = relay.output.glob("*/snap-*/snapshot-*-0")
    assert ticks(read_trace(snapshot)) == {0: list(range(30))}
    assert not spools(box)


def test_a_relay_may_forbid_clearing(box):
    Relay(box, "--disallow-clear")
    stream(box)
    assert "does not allow clearing" in box.sillage("clear", status=None).stderr


class FarRelay(Relay):
    """A relay in another network namespace, at the end of a cable."""
    URL = "net://192.0.2.2"
    INSIDE = ("ip", "netns", "exec", "far")

    def __init__(self, box):
        box.run("sh", "-ec", """
            ip netns add far
            ip link add near type veth peer name far netns far
            ip address add 192.0.2.1/24 dev near
            ip link set near up
            ip -n far address add 192.0.2.2/24 dev far
            ip -n far link set far up
            ip -n far link set lo up""")
        super().__init__(box, "--control-port=tcp://192.0.2.2:5342", prefix=self.INSIDE)

    def partition(self, is_cut):
        """Its answers vanish, with no reset or error to tell the sender."""
        self.box.run("ip", "-n", "far", "route", "add" if is_cut else "delete", "blackhole",
                     "192.0.2.1/32")


@pytest.mark.parametrize("rounds", [2, pytest.param(40, marks=pytest.mark.manual)])
def test_each_event_arrives_once_whoever_is_killed(box, rounds):
    relay = FarRelay(box)
    stream(box, relay.URL, BLOCKING)
    writer = Writer(box, env=ALLOW_BLOCKING)
    writer.ask("flood 20")
    for _ in range(rounds):
        await_growth(relay)
        relay.kill()
        relay.start()
        await_growth(relay)
        kill_daemon(box)
        commands(box, "status")
        await_growth(relay)
        relay.kill()
        kill_daemon(box)
        commands(box, "status")
        relay.start()
    emitted = writer.tick(0)
    commands(box, "destroy")
    await_delivery(box, relay)
    trace = read_trace(relay.output)
    # Only while no daemon runs may a blocking channel discard.
    assert len(ticks(trace)[0]) + trace.lost == emitted


def test_a_partition_loses_only_what_the_spool_cannot_hold_and_counts_that(box):
    relay = FarRelay(box)
    stream(box, f"{relay.URL}?spool=64k", BLOCKING)
    writer = Writer(box, env=ALLOW_BLOCKING)
    writer.tick(2000)
    commands(box, "stop", "start")
    relay.partition(True)
    writer.tick(20_000)
    assert channel_status(box)["attributes"]["discarded_events"] > 0
    assert "Cannot send to the relay at 192.0.2.2:5342" in status(box)
    assert "reached its limit of 64" in status(box)
    assert sum(path.stat().st_size for path in spools(box)[0].glob("[0-9]*")) < 200_000
    relay.partition(False)
    wait_until(lambda: "Cannot send" not in status(box))
    emitted = writer.tick(2000)
    commands(box, "destroy")
    trace = read_trace(relay.output)
    numbers = ticks(trace)[0]
    assert len(numbers) + trace.lost == emitted and trace.lost
    assert numbers[:2000] == list(range(2000)) and numbers[-2000:] == list(range(22_000, 24_000))


def test_a_slow_relay_makes_a_blocking_channel_wait(box):
    relay = FarRelay(box)
    box.run(*"tc qdisc add dev near root tbf rate 4mbit burst 16k latency 200ms".split())
    stream(box, f"{relay.URL}?spool=16k", BLOCKING)
    Writer(box, env=ALLOW_BLOCKING).tick(20_000)
    assert commands(box, "destroy").stderr == ""
    assert count_events(relay.output) == 20_000


@pytest.mark.parametrize("restart", [False, True])
def test_a_destroyed_session_is_delivered_when_the_relay_comes(box, restart):
    created = box.sillage("create", "s", "--set-url=net://localhost")
    assert "Cannot send to the relay at localhost:5342" in created.stderr
    commands(box, "enable-event -u test:*", "start")
    Writer(box).tick(1000)
    assert "The trace waits in" in commands(box, "destroy", status=1).stderr
    if restart:
        commands(box, "daemon --stop", "daemon --daemonize")
    relay = Relay(box)
    await_delivery(box, relay)
    assert ticks(read_trace(relay.output)) == {0: list(range(1000))}


def test_a_frozen_relay_is_named_and_catches_up(box):
    relay = Relay(box)
    freeze(relay.pid)
    assert "No answer came" in box.sillage("create", "s", "--set-url=net://localhost").stderr
    commands(box, "enable-event -u test:*", "start")
    Writer(box).tick(1000)
    os.kill(relay.pid, signal.SIGCONT)
    wait_until(lambda: "Cannot send" not in status(box))
    commands(box, "destroy")
    await_delivery(box, relay)
    assert ticks(read_trace(relay.output)) == {0: list(range(1000))}


def test_roots_daemon_spools_to_disk_and_not_to_its_run_directory(box):
    disk = box.mount_tmpfs(Path("/var/spool"))
    del box.env["LTTNG_HOME"]
    commands(box, "create s --set-url=net://localhost")
    assert len(list(disk.glob("sillage/*/state"))) == 1


def test_a_relay_with_a_full_disk_is_named_and_the_trace_waits(box):
    disk = box.mount_tmpfs(box.path / "small", "size=64k")
    relay = Relay(box, "--quota=unlimited", output=disk)
    stream(box, channel=BLOCKING)
    Writer(box, env=ALLOW_BLOCKING).tick(10_000)
    assert "No space left on device" in commands(box, "destroy", status=1).stderr
    assert box.resize_tmpfs(disk, 16 << 20)
    await_delivery(box, relay)
    assert ticks(read_trace(disk)) == {0: list(range(10_000))}


def test_a_relay_that_has_lost_the_trace_is_named_and_what_follows_can_be_read(box):
    relay = Relay(box)
    stream(box)
    writer = Writer(box)
    writer.tick(10)
    commands(box, "stop")
    relay.kill()
    relay = Relay(box, output=box.path / "replacement")
    commands(box, "start")
    writer.tick(10)
    assert "no longer has" in commands(box, "stop").stderr
    commands(box, "destroy", status=1)
    await_delivery(box, relay)
    assert ticks(read_trace(relay.output)) == {0: list(range(10, 20))}


def empty(folder, pattern):
    for path in list(folder.glob(pattern)):
        shutil.rmtree(path)


# The whole output, all that is in it, all but its notes, and only what is in the session's folder.
EMPTIED = ["relay", "relay/*", "relay/[!.]*", "relay/[!.]*/*/*"]


@pytest.mark.parametrize("pattern", EMPTIED)
@pytest.mark.parametrize("buffers", ["--buffers-uid", "--buffers-pid"])
def test_a_relay_goes_on_when_its_folder_is_emptied(box, pattern, buffers):
    """Once between two sessions, and once when the second has sent no event yet."""
    relay, writer = Relay(box), Writer(box)
    stream(box, channel=buffers)
    writer.tick(10)
    commands(box, "destroy")
    empty(box.path, pattern)
    stream(box, channel=buffers)
    commands(box, "stop", "start")
    empty(box.path, pattern)
    writer.tick(10)
    assert commands(box, "destroy").stderr == ""
    assert ticks(read_trace(relay.output)) == {0: list(range(10, 20))}


@pytest.mark.parametrize("pattern, more", [*((pattern, 10) for pattern in EMPTIED), ("relay", 0)])
def test_destroy_fails_if_events_were_deleted_on_the_relay(box, pattern, more):
    relay = Relay(box)
    stream(box)
    writer = Writer(box, preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    writer.tick(10)
    commands(box, "stop", "start")
    empty(box.path, pattern)
    writer.tick(more)
    result = commands(box, "destroy", status=1)
    assert result.stderr.count("Part of the trace was deleted on the relay") == 1
    assert "The trace is in" not in result.stdout
    assert "No session" in commands(box, "destroy -a").stdout
    assert count_events(relay.output) == more


def test_a_trace_that_has_arrived_may_be_taken_away_before_destroy(box):
    relay = Relay(box)
    stream(box)
    writer = Writer(box)
    for _ in range(2):
        writer.tick(10)
        commands(box, "rotate")
        empty(relay.output, "*/*/archives")
    assert commands(box, "destroy").stderr == ""
    stream(box)
    writer.tick(10)
    commands(box, "stop")
    empty(box.path, "relay")
    assert commands(box, "destroy").stderr == ""


def test_a_sender_at_its_quota_is_told_and_goes_on_once_there_is_room(box):
    relay = Relay(box, "--quota=200k")
    older = relay.output / socket.gethostname() / "older"
    older.mkdir(parents=True)
    (older / "stream").write_bytes(bytes(180_000))
    stream(box, channel=BLOCKING)
    Writer(box).tick(5000)
    assert "a larger --quota" in commands(box, "destroy", status=1).stderr
    shutil.rmtree(older)
    await_delivery(box, relay)
    assert ticks(read_trace(relay.output)) == {0: list(range(5000))}


def test_an_idle_sender_never_wakes(box):
    relay = Relay(box)
    stream(box)
    commands(box, "stop")
    uploader, = [Path(f"/proc/{thread}")
                 for thread, name in read_of_threads(daemon_pid(box), "comm").items()
                 if name == "uploader\n"]
    # It sleeps in poll() with no timeout, and without a link on a futex with none.
    wait_until(lambda: (uploader / "syscall").read_text().split()[3:4] in (["0xffffffff"], ["0x0"],
                                                                           ["0x" + "f" * 16]))
    relay.kill()
    wait_until(lambda: "futex" in (uploader / "wchan").read_text())
    assert (uploader / "syscall").read_text().split()[4] == "0x0"


@pytest.mark.parametrize("url, message", [
    ("net://", "names no host"),
    ("net://localhost:http", "a port is a number"),
    ("net://localhost/../x", "does not take the name"),
    ("net://localhost?spol=1M", 'not "spol"'),
    ("net://localhost?tls=/missing", "/missing/ca.pem"),
])
def test_a_bad_url_is_refused(box, url, message):
    assert message in box.sillage("create", "s", f"--set-url={url}", status=1).stderr
    assert not spools(box)


def test_tls_takes_only_peers_that_the_authority_signed(box):
    recipe = re.search(r'new="openssl.*?done', (ROOT / "docs/streaming.md").read_text(), re.S)[0]
    recipe = recipe.replace("central", "localhost")
    box.run("sh", "-ec", f"{recipe}\nmkdir other && cd other\n{recipe}\ncp ../ca.pem web1")
    relay = Relay(box, "--tls=localhost")
    for url, message in [
        ("net://localhost", "The relay requires TLS"),
        (f"net://localhost?tls={box.path}/other/web1", "TLS failed"),
        (f"net://localhost?tls={box.path}/other/localhost", "certificate is not valid"),
        (f"net://127.0.0.1?tls={box.path}/web1", "IP address mismatch"),
    ]:
        assert message in box.sillage("create", "s", f"--set-url={url}", status=1).stderr
    assert not list(relay.output.iterdir())

    stream(box, f"net://localhost?tls={box.path}/web1", "--blocking-timeout=inf")
    writer = Writer(box, env=ALLOW_BLOCKING)
    writer.tick(300_000)
    relay.kill()
    relay.start()
    writer.tick(300_000)
    commands(box, "destroy")
    assert count_events(relay.output) == 600_000
    relay.kill(signal.SIGTERM)


@pytest.mark.unsanitized
@pytest.mark.parametrize("daemons, events", [(1, 5000),
                                             pytest.param(100, 100_000, marks=pytest.mark.manual)])
def test_a_hundred_senders_fit_in_200_mb(box, daemons, events):
    """Each session is a sender with a connection of its own."""
    relay = Relay(box)
    homes = [{"LTTNG_HOME": str(box.path / f"home{number}"), **ALLOW_BLOCKING}
             for number in range(daemons)]
    for home in homes:
        os.mkdir(home["LTTNG_HOME"])
        for number in range(100 // daemons):
            commands(box, f"create s-{number} --set-url=net://localhost",
                     "enable-channel -u c --subbuf-size=64k --blocking-timeout=inf",
                     "enable-event -u -c c test:*", "start", env=home)
    program = box.compile("sessions/writer.c")
    writers = [box.start(program, env=home) for home in homes]
    # With the relay frozen, every sender has data waiting when it wakes.
    freeze(relay.pid)
    for writer in writers:
        writer.stdin.write(f"tick {events}\n")
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * daemons
    os.kill(relay.pid, signal.SIGCONT)
    for home in homes:
        commands(box, "destroy --all", env=home)
    wait_until(lambda: not list(box.path.glob("home*/.sillage/spool/*")))
    assert len(list(relay.output.glob("*/s-*"))) == 100
    assert count_events(relay.output) == 100 * events
    print(f"The relay's peak memory was {relay.peak_memory() / 1e6:.1f} MB")
    assert relay.peak_memory() < 200e6


def live_numbers(lines):
    return [tuple(map(int, re.search(r"writer = (\d+), seq = (\d+)", line).groups()))
            for line in lines]


@pytest.mark.parametrize("buffers", ["--buffers-uid", "--buffers-pid"])
def test_viewers_follow_a_live_session_through_its_changes(box, buffers):
    Relay(box)
    commands(box, "create s --live=10000", f"enable-channel -u c {buffers} --subbuf-size=64k",
             "enable-event -u -c c test:tick", "start")
    viewers = [LiveViewer(box, "babeltrace2", f"net://localhost/host/{socket.gethostname()}/s"),
               LiveViewer(box, "sillage", "s")]
    await_viewers(2)
    expected = []

    def show(writer, number, count=3):
        total = writer.tick(count)
        expected.extend((number, seq) for seq in range(total - count, total))
        for viewer in viewers:
            assert live_numbers(viewer.await_lines(len(expected))) == expected

    first = Writer(box, 1)
    show(first, 1)
    for number in (2, 3):
        later = Writer(box, number)
        os.sched_setaffinity(later.pid, [sorted(os.sched_getaffinity(0))[number % 2 - 1]])
        show(later, number)
        later.finish()
    show(first, 1, 3000)
    for change in (["stop", "start"], ["rotate"], ["clear"], ["regenerate metadata"]):
        commands(box, *change)
        show(first, 1)
    kill_daemon(box)
    commands(box, "status")
    show(first, 1)
    commands(box, f"enable-channel -u d {buffers}", "enable-event -u -c d test:alarm")
    first.ask("alarm 5")
    commands(box, "destroy")
    for viewer in viewers:
        assert "discarded" not in viewer.finish()
        assert "test:alarm" in viewer.lines()[-1] and len(viewer.lines()) == len(expected) + 1


def test_a_live_session_with_no_url_starts_the_relay(box):
    assert "Cannot start a relay" in commands(box, "--relayd-path=/bin/false create s --live",
                                              status=1).stderr
    commands(box, "create elsewhere --live --set-url=net://127.0.0.1")
    assert not box.run("ss", "-Hltn", "sport >= :5342 and sport <= :5344").stdout
    first, second = commands(box, "create first --live"), commands(box, "create s --live")
    assert "Started a relay" in first.stdout and "Started" not in second.stdout
    assert first.stderr == second.stderr == ""
    commands(box, "enable-event -u test:tick", "start")
    Writer(box).tick(3)
    commands(box, "destroy")
    [trace] = box.home.glob("lttng-traces/*/s-*")
    assert len(read_trace(trace).events) == 3


@pytest.mark.unsanitized
@pytest.mark.manual
def test_view_follows_lttngs_own_relay(box):
    """It depends on the order in which LTTng's daemons happen to deliver, so CI leaves it out."""
    box.start("lttng-relayd", "--group=root", "-C", "tcp://127.0.0.1:5342", "-D",
              "tcp://127.0.0.1:5343", peer=True)
    wait_until(lambda: ":5344" in box.run("ss", "-Hltn").stdout)
    assert "LTTng's own relay" in box.sillage("create", "ours", "--live", status=None).stderr
    for line in ["create s --live=10000", "enable-event -u test:*", "start"]:
        box.real_lttng(*line.split())
    program = box.compile("sessions/writer.c", flags=["-DWITH_TRACEPOINTS"],
                          libraries=["-llttng-ust"], peer=True)
    writer = Writer(box, program=program, peer=True)
    # LTTng may serve a new trace's first packet before all of its metadata. `stop` waits for that.
    box.real_lttng("stop")
    box.real_lttng("start")
    viewer = LiveViewer(box, "sillage", "net://localhost")
    await_viewers(1)
    writer.tick(100)
    assert live_numbers(viewer.await_lines(100)) == [(0, seq) for seq in range(100)]
    box.real_lttng("destroy")
    viewer.finish()


@pytest.mark.parametrize("channel", ["--buffers-pid", "--tracefile-size=8k"])
@pytest.mark.parametrize("rounds", [3, pytest.param(100, marks=pytest.mark.manual)])
def test_viewers_see_what_is_stored_while_programs_come_and_overflow(box, channel, rounds):
    relay = Relay(box)
    stream(box, channel=f"{SMALL} {channel}", create="--live=2000")
    url = f"net://localhost/host/{socket.gethostname()}/s"
    viewers = [LiveViewer(box, program, url) for program in ("babeltrace2", "sillage")]
    await_viewers(2)
    warnings = [ThreadPoolExecutor().submit(viewer.finish) for viewer in viewers]
    steady = Writer(box, 0)
    steady.ask("flood 2")
    for number in range(rounds):
        writer = Writer(box, 100 * (number + 1), env=NO_RSEQ if number % 2 else {})
        writer.ask("threads 100")
        writer.finish()
    emitted = steady.tick(0) + rounds * 1600
    commands(box, "destroy")
    stored = read_trace(relay.output)
    assert len(stored.events) + stored.lost == emitted
    for viewer, text in zip(viewers, warnings):
        lost = sum(map(int, re.findall(r"discarded (\d+) event", text.result())))
        assert (len(viewer.lines()), lost) == (len(stored.events), stored.lost)


def test_a_writer_that_is_paused_in_mid_event_does_not_fall_behind_the_viewer(box):
    """Without restartable sequences, it finishes that event with the time that it had read."""
    Relay(box)
    stream(box, channel="--subbuf-size=64k", create="--live=1000")
    viewer = box.start("babeltrace2", "-i", "lttng-live",
                       f"net://localhost/host/{socket.gethostname()}/s", "-c", "sink.utils.dummy")
    await_viewers(1)
    witness, writer = Writer(box, 1), Writer(box, 2, env=NO_RSEQ)
    writer.process.stdin.write("tick 1000000000\n")
    writer.process.stdin.flush()
    for _ in range(40):
        freeze(writer.pid)
        commands(box, "status", "status")
        os.kill(writer.pid, signal.SIGCONT)
        witness.tick(1)
    writer.process.kill()
    commands(box, "destroy")
    assert viewer.wait() == 0, viewer.stderr.read()
