"""Every event that a program emits under `record` is in the trace once, or counted as lost."""
import os
import re
import signal

import pytest

from harness import count_events, read_trace, wait_until
from harness.numbered import NO_RSEQ, numbers_by_writer

both_ways = pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "lanes"])


def record(box, *words, **options):
    result = box.sillage("record", "-o", "trace", *words, **options)
    assert box.segments() == []
    return result, read_trace(box.path / "trace")


def test_short_threaded_programs_that_end_in__exit(box):
    writers = box.compile("record/writers.c")
    script = f"for n in $(seq 0 8 792); do {writers} $n 8 25 _exit & done; wait"
    result, trace = record(box, "--", "sh", "-c", script)
    assert numbers_by_writer(trace) == {writer: list(range(25)) for writer in range(800)}
    assert len({(event["vpid"], event["vtid"]) for event in trace.events}) == 800
    assert "Recorded 20,000 events" in result.stderr and "none lost" in result.stderr


@both_ways
def test_signal_handlers_may_trace(box, env):
    result, trace = record(box, "--", box.compile("record/interrupted.c"), env=env)
    in_loop, in_handler = map(int, result.stdout.split())
    assert numbers_by_writer(trace) == {0: list(range(in_loop)), 1: list(range(in_handler))}


def test_every_kind_of_child_has_its_own_ids(box):
    _, trace = record(box, "--", box.compile("record/family.c"))
    assert sorted(event["role"] for event in trace.events) == [
        "cloned", "executed", "forked", "orphan", "parent", "parent again", "vforked"]
    for event in trace.events:
        assert event["vpid"] == event["vtid"] == event["pid"], event


def test_providers_come_and_go(box):
    plugins = [box.compile("record/plugin.c", flags=["-shared", "-fPIC", f"-DCOPY={copy}"])
               for copy in range(2)]
    _, trace = record(box, "--", box.compile("record/loader.c", libraries=()), *plugins)
    assert numbers_by_writer(trace) == {0: list(range(200)), 1: list(range(200))}
    metadata = next(box.path.glob("trace/**/metadata")).read_text()
    assert metadata.count('"test:numbered"') <= 2, "one for each thread that raced to declare it"


@both_ways
def test_killed_and_frozen_writers_affect_nobody(box, env):
    result, trace = record(box, "--buffer-size=64k", "--", box.compile("record/slaughter.c"), 40,
                           env=env)
    numbers = numbers_by_writer(trace)
    assert numbers.pop(41) == list(range(1000)) and trace.lost == 0
    for line in result.stdout.splitlines():
        writer, returned = map(int, line.split())
        assert numbers[writer] in (list(range(returned)), list(range(returned + 1)))


def test_writers_with_and_without_rseq_share_a_trace(box):
    writers = box.compile("record/writers.c")
    script = f"{writers} 0 4 3000 & GLIBC_TUNABLES=glibc.pthread.rseq=0 {writers} 4 4 3000; wait"
    _, trace = record(box, "--buffer-size=32k", "--", "sh", "-c", script)
    assert numbers_by_writer(trace) == {writer: list(range(3000)) for writer in range(8)}
    streams = [int(path.name.split("_")[1]) for path in box.path.glob("trace/**/channel0_*")]
    assert min(streams) < os.sysconf("SC_NPROCESSORS_CONF") <= max(streams)


@both_ways
def test_sixteen_blocked_threads_lose_nothing(box, env):
    result = box.sillage("record", "-o", "trace", "--buffer-size=16k", "--",
                         box.compile("record/writers.c"), 0, 16, 10000, env=env)
    assert count_events(box.path / "trace") == 160000 and "none lost" in result.stderr


def start_stepping(box, *options, count, env=None):
    recorder = box.start("sillage", "record", "-o", "trace", *options, "--",
                         box.compile("record/writers.c"), 0, 4, count, "step", env=env)
    assert recorder.stdout.readline() == "ready\n"
    return recorder


@both_ways
def test_recorded_and_lost_add_up_under_overflow(box, env):
    recorder = start_stepping(box, "--discard", "--buffer-size=16k", count=20000, env=env)
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    assert recorder.stdout.readline() == "done\n"
    recorder.send_signal(signal.SIGCONT)
    summary = recorder.communicate()[1]
    trace = read_trace(box.path / "trace")
    numbers_by_writer(trace)
    assert trace.lost > 0 and len(trace.events) + trace.lost == 80000
    assert f"{trace.lost:,} lost" in summary and re.search(r"--buffer-size=\d+k", summary)


@pytest.mark.unsanitized
def test_nobody_waits_for_a_dead_recorder(box):
    recorder = start_stepping(box, "--buffer-size=16k", count=20000)
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    recorder.kill()
    assert recorder.stdout.readline() == "done\n"
    wait_until(lambda: box.segments() == [])


@both_ways
def test_the_flight_recorder_keeps_the_newest(box, env):
    cpu = str(min(os.sched_getaffinity(0)))
    result, trace = record(box, "--flight-recorder", "--buffer-size=64k", "--", "taskset", "-c",
                           cpu, box.compile("record/writers.c"), 0, 1, 100000, env=env)
    kept = numbers_by_writer(trace)[0]
    assert 1000 < len(kept) < 3000 and kept == list(range(100000 - len(kept), 100000))
    assert f"{100000 - len(kept):,} older ones overwritten" in result.stderr


def test_an_event_larger_than_a_block_is_counted_and_named(box):
    result, trace = record(box, "--buffer-size=64k", "--", box.compile("record/awkward.c"), "sizes")
    assert [(event["size"], len(event["text"])) for event in trace.events] == [
        (2**bits - 1, 2**bits - 1) for bits in range(1, 13)]
    assert trace.lost == 4
    assert "test:sized" in result.stderr and "--buffer-size=128k" in result.stderr


@pytest.mark.unsanitized
@both_ways
def test_a_string_that_changes_spoils_no_other_field(box, env):
    _, trace = record(box, "--", box.compile("record/awkward.c"), "shifting", env=env)
    assert [event["number"] for event in trace.events] == list(range(20000))


@pytest.mark.parametrize("options, error", [((), 20000), (("--ordered-clock",), 0)])
def test_timestamps_follow_the_monotonic_clock(box, options, error):
    _, trace = record(box, *options, "--", box.compile("record/awkward.c"), "times")
    metadata = next(box.path.glob("trace/**/metadata")).read_text()
    offset = int(re.search(r"offset = (\d+)", metadata)[1])
    for event, later in zip(trace.events, trace.events[1:]):
        assert event["before"] - error <= event.time - offset <= later["before"] + error


def test_no_name_can_break_the_metadata(box):
    result, trace = record(box, "--no-ids", "--", box.compile("record/awkward.c"), "names")
    [event] = trace.events
    assert event.name == 'odd:"};\\'
    assert "{ struct = 4, two_words = 3, two_words_ = 2, Bool_ = ( " in event.text
    assert 'The event "odd:bad" cannot be recorded' in result.stderr


def test_a_full_disk_leaves_a_readable_trace_and_a_count(box):
    box.mount_tmpfs(box.path / "trace", "size=256k")
    result, trace = record(box, "--buffer-size=256k", "--", box.compile("record/writers.c"),
                           0, 2, 20000)
    numbers_by_writer(trace)
    lost = int(re.search(r"([\d,]+) lost", result.stderr)[1].replace(",", ""))
    assert trace.events and len(trace.events) + lost == 40000
    assert "No space left on device" in result.stderr
