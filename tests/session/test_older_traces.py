"""Whatever is in a session's folder already stays as it is, and both traces can be read."""
import pytest

from harness import count_events
from harness.accounts import tick_numbers
from harness.relay import Relay
from harness.sessions import Writer, commands, kill_daemon, query, start_session


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def own_folder(box, name="s", **options):
    return box.path / query(box, f"list {name}", **options)["output"]["sessions"][0]["path"]


@pytest.mark.parametrize("channel, ending", [("", "stop"), ("--buffers-pid", "stop"),
                                             ("", "rotate")])
def test_nothing_that_a_session_does_touches_an_older_trace(box, channel, ending):
    writer, folder = Writer(box), start_session(box, channel=channel)
    writer.tick(10)
    commands(box, ending, "destroy")
    older = contents(folder)

    commands(box, "create s -o s", f"enable-channel -u c {channel}", "enable-event -u -c c test:*")
    assert f"holds another trace, so this one goes to {folder}/s-" in commands(box, "start").stdout
    writer.tick(10)
    commands(box, "clear")
    writer.tick(10)
    kill_daemon(box)
    commands(box, "rotate", "stop", "clear", "start")
    writer.tick(10)
    own = own_folder(box)
    assert f"The trace is in {own}\n" in commands(box, "destroy").stdout
    assert older.items() <= contents(folder).items()
    assert tick_numbers(own) == list(range(20, 40))
    assert tick_numbers(folder) == [*range(10), *range(20, 40)]
    assert commands(box, "view s", cwd=box.home).stdout.count("test:tick") == 20


def test_a_folder_that_only_looks_like_a_trace_is_left_alone(box):
    sources = [box.path / "s" / name for name in ("kernel/fork.c", "archives/old.tar")]
    for source in sources:
        source.parent.mkdir(parents=True)
        source.touch()
    start_session(box)
    commands(box, "clear", "rotate", "destroy")
    assert all(source.exists() for source in sources) and not (box.path / "s/ust").exists()


def test_sessions_of_two_daemons_may_be_given_one_folder(box):
    """The first has written nothing when the second starts, as it has met no program yet."""
    other = {"env": {"LTTNG_HOME": str(box.path)}}
    start_session(box, channel="--buffers-pid")
    commands(box, "clear")
    start_session(box, **other)
    Writer(box).tick(3)
    Writer(box, **other).tick(5)
    second = own_folder(box, **other)
    commands(box, "destroy", **other)
    commands(box, "stop")
    assert count_events(box.path / "s") == 8
    commands(box, "clear", "destroy")
    assert count_events(second) == 5


def test_a_folder_is_used_as_it_is_once_it_is_free(box):
    start_session(box)
    commands(box, "destroy", "create s -o s", "enable-event -u test:*")
    (box.path / "s").rename(box.path / "kept")
    assert "another trace" not in commands(box, "start").stdout
    assert (box.path / "s/ust/uid").is_dir()


def test_a_loaded_session_keeps_the_trace_of_the_one_that_was_saved(box):
    writer, folder = Writer(box), start_session(box)
    commands(box, "save s -o saved")
    for _ in range(3):
        writer.tick(2)
        assert "holds another trace" in commands(box, "load -f -i saved s").stdout
    commands(box, "destroy")
    assert tick_numbers(folder) == list(range(6))


@pytest.mark.parametrize("place", ["shots", "net://localhost/shots"])
def test_snapshots_of_one_name_and_second_get_a_folder_each(box, place):
    Relay(box, output=box.path)
    for number in range(6):
        commands(box, f"create s{number} --snapshot --no-output", "enable-event -u test:*", "start")
    Writer(box).tick(3)
    records = [box.start("sillage", "snapshot", "record", f"--session=s{number}", place)
               for number in range(6)]
    assert [record.wait() for record in records] == [0] * 6
    assert [count_events(shot) for shot in box.path.glob("**/shots/snapshot-*")] == [3] * 6


def test_recovering_buffers_twice_keeps_both_traces(box):
    start_session(box, create="--snapshot --shm-path=rings")
    writer = Writer(box)
    for _ in range(2):
        writer.tick(3)
        commands(box, "crash --extract=found rings")
    assert sorted(count_events(trace) for trace in (box.path / "found").iterdir()) == [3, 6]


def test_a_relay_keeps_the_older_trace_through_clear(box):
    relay, writer = Relay(box), Writer(box)
    for _ in range(2):
        commands(box, "create s --set-url=net://localhost/place", "enable-event -u test:*", "start")
        writer.tick(5)
        commands(box, "clear")
        writer.tick(5)
        commands(box, "destroy")
    assert tick_numbers(relay.output) == [*range(5, 10), *range(15, 20)]
