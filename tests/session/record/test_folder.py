"""`sillage record` deletes nothing but a trace that it was asked to replace."""
import shutil

import pytest

from harness import count_events


@pytest.fixture
def writers(box):
    return box.compile("record/writers.c", flags=["-finstrument-functions"])


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes()
            for path in folder.rglob("*")}


def plant(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)


def test_a_trace_is_replaced_only_on_request(box, writers):
    box.sillage("record", "-o", "trace", writers, 0, 1, 10)
    before = contents(box.path / "trace")
    assert "--force" in box.sillage("record", "-o", "trace", writers, 0, 1, 3, status=1).stderr
    assert contents(box.path / "trace") == before
    box.sillage("record", "-o", "trace", "--force", writers, 0, 1, 3)
    assert count_events(box.path / "trace") == 3
    assert [path.name for path in (box.path / "trace").iterdir()] == ["ust"]


@pytest.mark.parametrize("words, status", [
    (["./typo"], 127), (["/etc/passwd"], 126),
    (["--kernel", "true"], 1), (["--save-on-crash", "./typo"], 127),
])
def test_a_command_that_never_starts_costs_no_trace(box, writers, words, status):
    box.sillage("record", "-o", "trace", "--functions", writers, 0, 1, 10)
    before = contents(box.path / "trace")
    assert any(name.startswith("symbols/") for name in before)
    box.sillage("record", "-o", "trace", "--force", *words, status=status)
    assert contents(box.path / "trace") == before


@pytest.mark.parametrize("old", [[], ["--functions"], ["--flight-recorder", "--save-on-crash"]])
@pytest.mark.parametrize("command, status", [("true", 0), ("./typo", 127)])
def test_the_users_files_stay(box, writers, old, command, status):
    folder = box.path / "trace"
    box.sillage("record", "-o", folder, *old, writers, 0, 1, 10)
    streams = next(folder.glob("**/metadata")).parent
    stream = next(streams.glob("channel0_*"))
    shutil.copytree(streams, folder / "saves/best/ust")
    mine = {**{f"saves/best/ust/{name}": text for name, text in contents(streams).items()},
            "notes.txt": b"mine", "metadata": b"mine", "symbols/main.c": b"int x;",
            "symbols/abc123": b"mine", "saves/1/game.sav": b"", "ust/README": b"mine",
            str(streams.relative_to(folder) / "results_1"): b"1,2,3",
            str(stream.relative_to(folder)) + ".bak": stream.read_bytes()}
    plant(folder, mine)
    before = contents(folder)
    box.sillage("record", "-o", folder, "--force", "--save-on-crash", command, status=status)
    after = contents(folder)
    assert {name: text for name, text in after.items() if text is not False} == mine or status
    assert after == before or not status


def test_a_source_tree_is_no_trace(box, writers):
    mine = {"kernel/main.c": b"int x;", "ust/uid/notes": b"mine", "symbols/table": b"mine"}
    plant(box.path / "trace", mine)
    for options in [], ["--force"]:
        box.sillage("record", "-o", "trace", *options, writers, 0, 1, 10)
        assert mine.items() <= contents(box.path / "trace").items()


@pytest.mark.parametrize("name", ["kernel/metadata", "ust", "symbols"])
def test_a_file_of_the_users_is_never_written_over(box, name):
    plant(box.path / "trace", {name: b"mine"})
    before = contents(box.path / "trace")
    result = box.sillage("record", "-o", "trace", "--force", "true", status=1)
    assert f"trace/{name} is in the way" in result.stderr and contents(box.path / "trace") == before


def test_no_link_is_followed(box, writers):
    box.sillage("record", "-o", "kept", writers, 0, 1, 10)
    (box.path / "trace").mkdir()
    (box.path / "trace/ust").symlink_to("../kept/ust")
    result = box.sillage("record", "-o", "trace", "--force", writers, 0, 1, 3, status=1)
    assert "in the way" in result.stderr and count_events(box.path / "kept") == 10


def test_a_running_recording_is_not_replaced(box, writers):
    recorder = box.start("sillage", "record", "-o", "trace", writers, 0, 1, 10, "step")
    assert recorder.stdout.readline() == "ready\n"
    result = box.sillage("record", "-o", "trace", "--force", writers, 0, 1, 3, status=1)
    assert "Another recording is writing to trace" in result.stderr
    recorder.communicate("\n")
    assert count_events(box.path / "trace") == 10


def test_a_damaged_trace_is_replaced_too(box, writers):
    box.sillage("record", "-o", "trace", "taskset", "-c", "0", writers, 0, 1, 10)
    stream = next(box.path.glob("trace/**/channel0_0"))
    stream.write_bytes(bytes(stream.stat().st_size))
    box.sillage("record", "-o", "trace", "--force", "taskset", "-c", "0", writers, 0, 1, 3)
    assert count_events(box.path / "trace") == 3


def test_a_trace_of_lttngs_is_replaced_whole(box, writers):
    for line in "create -o trace", "enable-event -u -a", "start":
        box.real_lttng(*line.split())
    box.run("sh", "-c", "LD_PRELOAD=liblttng-ust.so.1 /bin/true", peer=True)
    box.real_lttng("destroy")
    assert list(box.path.glob("trace/**/*.idx"))
    box.sillage("record", "-o", "trace", "--force", writers, 0, 1, 3)
    assert count_events(box.path / "trace") == 3 and not list(box.path.glob("trace/**/index"))
