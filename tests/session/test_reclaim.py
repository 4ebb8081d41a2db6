"""Memory that is given back, and buffers that all CPUs share. The kernel's table is the judge."""
import os
from collections import defaultdict
from pathlib import Path

import pytest

from harness import read_trace, wait_until
from harness.numbered import NO_RSEQ
from harness.sessions import Writer, channel_status, commands, kill_daemon, query, start_session

MIB = 1 << 20
BLOCK = 64 << 10
RING = "--subbuf-size=64k --num-subbuf=32"
BLOCKING = f"{RING} --blocking-timeout=inf"
FILLING = 150_000  # ticks of 22 bytes, which is more than such a ring holds
OVERHEAD = 256 << 10  # a buffer's catalog and notes


def resident():
    """Of the largest segment in this test's IPC namespace that is a channel's buffer."""
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return max(int(row[14]) for row in rows if int(row[3]) % 65536 == 0x5b1d)


def sequences(trace):
    numbers = defaultdict(list)
    for event in trace.events:
        numbers[event["writer"]].append(event["seq"])
    return numbers


def shown(box):
    return channel_status(box)["data_stream_info_sets"]["total_memory_usage_bytes"]


@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "lanes"])
def test_reclaiming_frees_pages_and_loses_nothing(box, env):
    start_session(box, channel=BLOCKING)
    writer = Writer(box, env=env).pin()
    writer.tick(FILLING)
    assert 2 * MIB <= shown(box) <= resident() <= shown(box) + OVERHEAD
    kept = query(box, "reclaim-memory -u c --older-than=1h")["output"]["reclaim_channels"]
    assert kept[0]["reclaimed_bytes"] == 0

    before = resident()
    freed = query(box, "reclaim-memory -u --all")["output"]["reclaim_channels"][0]
    assert freed["reclaimed_bytes"] == before - resident() >= 2 * MIB - BLOCK
    assert shown(box) <= BLOCK
    writer.tick(1000)
    assert f"{FILLING + 1000:,} recorded, 0 lost" in commands(box, "stop").stdout
    assert [event["seq"] for event in read_trace(box.path / "s").events[-2000:]] == list(
        range(FILLING - 1000, FILLING + 1000))


@pytest.mark.parametrize("policy", ["consumed --blocking-timeout=inf", "consumed --overwrite",
                                    "older-than:200ms --blocking-timeout=inf"])
def test_automatic_reclaim_goes_on_under_the_next_daemon(box, policy):
    start_session(box, channel=f"{RING} --auto-reclaim-memory={policy}")
    writer = Writer(box).pin()
    for _ in range(2):
        writer.tick(FILLING)
        wait_until(lambda: resident() <= BLOCK + OVERHEAD)
        kill_daemon(box)
        commands(box, "status")
    counts = query(box, "stop")["output"]["sessions"][0]
    assert counts["recorded_events"] + counts["overwritten_events"] == 2 * FILLING


def test_a_flight_recorder_gives_up_old_events_and_says_so(box):
    start_session(box, create="--snapshot", channel=RING)
    writer = Writer(box).pin()
    writer.tick(50_000)
    assert "count as" not in commands(box, "reclaim-memory -u c --older-than=1h").stdout
    assert "50,000 events were in them" in commands(box, "reclaim-memory -u c").stdout
    assert resident() <= BLOCK + OVERHEAD
    writer.tick(10)
    commands(box, "snapshot record")
    assert sequences(read_trace(box.path / "s")) == {0: list(range(50_000, 50_010))}
    assert channel_status(box)["overwritten_events"] == 50_000


def test_a_flight_recorder_that_discards_keeps_its_events(box):
    start_session(box, create="--snapshot", channel=f"{RING} --discard "
                                                    "--buffer-preallocation=preallocate")
    assert resident() >= 2 * MIB * os.cpu_count()
    Writer(box).pin().tick(5000)
    commands(box, "reclaim-memory -u c", "snapshot record")
    assert shown(box) <= (1 + os.cpu_count()) * BLOCK
    assert sequences(read_trace(box.path / "s")) == {0: list(range(5000))}


@pytest.mark.parametrize("allocation, rings", [("per-cpu", 64), ("per-channel", 1)])
def test_one_buffer_serves_many_cpus(box, allocation, rings):
    (box.mount_tmpfs(Path("/sys/devices/system/cpu")) / "possible").write_text("0-63\n")
    start_session(box, channel=f"--subbuf-size=64k --buffer-allocation={allocation} "
                               "--buffer-preallocation=preallocate")
    assert shown(box) == rings * 4 * BLOCK <= resident() <= shown(box) + OVERHEAD


def test_threads_share_a_buffer_and_no_packet_names_a_cpu(box):
    start_session(box, channel=f"{BLOCKING} --buffer-allocation=per-channel")
    commands(box, "add-context -u -t cpu_id")
    writer = Writer(box).pin()
    writer.tick(1)
    os.sched_setaffinity(writer.pid, os.sched_getaffinity(0))
    writer.ask("threads 2000")
    commands(box, "stop")
    trace = read_trace(box.path / "s")
    assert sequences(trace) == {0: [0], **{id: list(range(2000)) for id in range(1, 17)}}
    assert trace.events[0].text.count("cpu_id") == 1
    assert trace.events[0]["cpu_id"] == min(os.sched_getaffinity(0))


def test_a_program_may_ask_for_its_pages_at_once(box):
    start_session(box, channel=RING)
    Writer(box, env={"LTTNG_UST_MAP_POPULATE_POLICY": "cpu_possible"}).tick(1)
    assert shown(box) >= 2 * MIB * os.cpu_count()


@pytest.mark.parametrize("create, line, words", [
    ("--snapshot", "enable-channel -u c --auto-reclaim-memory=consumed", "never consumed"),
    ("", "enable-channel -u c --auto-reclaim-memory=older-than:0", "above 0"),
    ("", "enable-channel -u c --auto-reclaim-memory=soon", "older-than:AGE"),
    ("", "enable-channel -u c --buffer-allocation=one", "per-cpu or per-channel"),
    ("", "enable-channel -u c --buffer-ownership=system", "global buffers"),
    ("", "enable-channel -k c --buffer-allocation=per-channel", "a buffer for each CPU"),
    ("--shm-path=shm", "enable-channel -u c --auto-reclaim-memory=consumed", "are files"),
    ("--shm-path=shm", "reclaim-memory -u --all", "are files"),
    ("", "reclaim-memory -u nope", "Channel nope not found"),
    ("", "reclaim-memory -u", "channels or --all"),
])
def test_refusals(box, create, line, words):
    commands(box, f"create s {create}")
    result = commands(box, line, status=None)
    assert result.returncode and words in result.stderr
