"""Compressed traces: their format, their readers, damage to them, and conversion."""
import json
import os
import re
import shutil
import struct

import pytest

from harness import ROOT, count_events, read_trace
from harness.compressed import (BIG_ENDIAN, HAS_HEAD, IN_COLUMNS, MAGIC, STARTS, contents, frame_of,
                                is_compressed, piece, pieces, plain_bytes, streams)
from harness.numbered import audit, numbers_by_writer
from harness.peer_trace import record_requests
from harness.relay import METADATA, declaration, packet
from harness.ui import Ui

EVENTS = 30000
ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


def record(box, *options, count=EVENTS, folder="trace"):
    box.sillage("record", "--compress", "-o", folder, *options, "--", *ONE_CPU,
                box.compile("record/writers.c"), 0, 1, count)
    return box.path / folder


def fullest(trace):
    return max(streams(trace), key=lambda path: path.stat().st_size)


def numbers(box, trace):
    result = box.sillage("view", trace)
    return [int(found) for found in re.findall(r"number = (\d+)", result.stdout)], result.stderr


def made_trace(box, files, folder="made"):
    (box.path / folder).mkdir()
    (box.path / folder / "metadata").write_bytes(
        METADATA.replace("\n", "\n\n", 1).encode() + declaration(0))
    for name, data in files.items():
        (box.path / folder / name).write_bytes(data)
    return box.path / folder


@pytest.mark.parametrize("options", [[], ["--flight-recorder"], ["-t", "procname", "--no-ids"]])
def test_a_recording_is_what_the_manual_says_and_converts_both_ways(box, options):
    trace = record(box, *options, count=12000)
    recorded = contents(trace)
    expected = {path: plain_bytes(path.read_bytes()) for path in streams(trace)}
    assert all(each.flags & IN_COLUMNS for each in pieces(fullest(trace).read_bytes())
               if each.plain_size > 1000)
    assert 3 * fullest(trace).stat().st_size < len(expected[fullest(trace)])
    assert audit(box, trace).writers == {0: (12000, 12000)}

    box.sillage("decompress", "trace")
    assert {path: path.read_bytes() for path in streams(trace)} == expected
    assert count_events(trace) == 12000 and not box.run("babeltrace2", "-odummy", trace).stderr
    assert "No stream needed" in box.sillage("decompress").stdout
    box.sillage("compress", "trace")
    assert contents(trace) == recorded
    assert audit(box, record(box, "--force", count=5)).events == 5


def test_babeltrace_prints_nothing_and_names_the_remedy(box):
    record(box, count=10, folder="both/small")
    box.sillage("decompress", "both/small", "-o", "both/plain")
    for path in "both/small", "both":
        result = box.run("babeltrace2", path, status=1)
        assert not result.stdout and "Run_sillage_decompress" in result.stderr.split("\n")[0]


@pytest.mark.parametrize("size", [1, 3000, 300000])
def test_events_of_any_shape_and_size_come_back(box, size):
    box.sillage("record", "--compress", "-o", "trace", box.compile("record/noise.c"), 4, size)
    expected = [plain_bytes(path.read_bytes()) for path in streams(box.path / "trace")]
    box.sillage("decompress", "trace", "-o", "plain")
    assert [path.read_bytes() for path in streams(box.path / "plain")] == expected
    assert count_events(box.path / "plain") == 12
    assert box.sillage("view", "trace").stdout == box.sillage("view", "plain").stdout


def test_every_reader_says_of_calls_what_it_says_of_their_plain_form(box):
    program = box.compile(ROOT / "bench/programs/functions.c", libraries=[], peer=True,
                          flags=["-finstrument-functions"])
    summary = box.sillage("record", "--compress", "--functions", "-o", "a/trace", program, 100000)
    assert "compressed), none lost" in summary.stderr
    assert sum(path.stat().st_size for path in streams(box.path / "a")) < 5 * 100000
    box.sillage("decompress", "a/trace", "-o", "b/trace")

    def both(*command):
        first, second = (box.sillage(*command, "./trace", cwd=box.path / side) for side in "ab")
        assert first.stdout == second.stdout.replace("/b/", "/a/") and first.stderr == second.stderr
        return first.stdout

    assert sum(row["calls"] for row in json.loads(both("report", "--json"))["functions"]) == 100000
    times = [line[1:21] for line in both("view", "--clock-seconds").splitlines()]
    assert both("view", "--begin", times[-100], "--event", "*func*").count("\n") >= 90
    assert "99999" in both("query", "select count(*) from calls where name != 'main'")
    assert both("explain") and both("export", "--format=folded")
    viewers = [Ui(box, f"{side}/trace") for side in "ab"]
    late = viewers[0].overview["duration"]
    blocks = [list(ui.view(0, late, late // 50)) for ui in viewers]
    assert blocks[0] and blocks[0] == blocks[1]
    closest = max(blocks[0], key=lambda block: (block.level, block.begin)).begin
    assert list(viewers[0].view(closest, closest + 5000)) == list(
        viewers[1].view(closest, closest + 5000))


def test_earlier_packets_are_skipped_without_being_decompressed(box):
    seconds = [second * 10**9 for second in range(1, 6)]
    trace = made_trace(box, {"c_0": b"".join(
        packet(range(time, time + 10000), time, time + 10000, sequence=index)
        for index, time in enumerate(seconds))})
    box.sillage("compress", trace)
    data = bytearray((trace / "c_0").read_bytes())
    for each in list(pieces(bytes(data)))[:4]:
        data[each.end - 1] ^= 1
    (trace / "c_0").write_bytes(data)
    late = box.sillage("view", "--begin", "1005", trace)
    assert late.stdout.count("\n") == 10000 and not late.stderr
    whole = box.sillage("view", trace)
    assert whole.stdout.count("\n") == 10000 and whole.stderr.count("is damaged") == 4


def test_damage_anywhere_is_named_and_costs_only_its_packet(box):
    trace = record(box)
    stream = fullest(trace)
    data = stream.read_bytes()
    found = list(pieces(data))
    last = max(index for index, each in enumerate(found) if each.plain_size)
    places = [place for each in (found[0], found[1], found[last])
              for place in (each.offset + 9, each.end - 1)]
    for damaged in ([data[:at] + bytes([data[at] ^ 4]) + data[at + 1:] for at in places]
                    + [bytes(512) + data[512:], data[:found[1].offset] + data[found[1].end:],
                       data[:found[1].offset], data[:-1], data[:found[1].offset + 3], data[:2]]):
        stream.write_bytes(damaged)
        seen, said = numbers(box, trace)
        assert seen == sorted(set(seen)) and len(seen) < EVENTS + (found[-1] != found[last])
        assert re.search("is damaged|cut off|is missing|discarded", said), said


def test_reading_goes_on_after_damage_and_a_copy_has_the_whole_packets(box):
    trace = record(box, "--buffer-size=256k")
    stream = fullest(trace)
    data = bytearray(stream.read_bytes())
    ends = [each.end for each in pieces(bytes(data))]
    data[:100] = bytes(100)
    data[ends[len(ends) // 2] - 1] ^= 1
    stream.write_bytes(data[:-1])
    seen, said = numbers(box, trace)
    assert said.count("is damaged") >= 2 and "cut off" in said and len(seen) > EVENTS // 2

    before = contents(trace)
    assert "--output" in box.sillage("decompress", trace, status=1).stderr
    assert stream.read_bytes() == data[:-1] and contents(trace).keys() == before.keys()
    assert "only the whole packets" in box.sillage("decompress", trace, "-o", "plain").stderr
    assert numbers_by_writer(read_trace(box.path / "plain")) == {0: seen}
    assert "is missing" in numbers(box, "plain")[1]


def test_a_duplicate_in_the_other_form_is_read_once(box):
    trace = record(box, count=100)
    box.sillage("decompress", trace, "-o", "plain")
    shutil.copy(fullest(box.path / "plain"), f"{fullest(trace)} (1)")
    assert numbers(box, trace) == (list(range(100)), "")


def test_a_later_version_is_refused_by_name(box):
    trace = made_trace(box, {"c_0.1": piece(STARTS, frame_of(b"new"), 3, version=2)})
    for command in "view", "decompress":
        assert "format 2" in box.sillage(command, trace, status=1).stderr


def test_columns_of_the_other_byte_order(box):
    columns = bytes([2, 2, 1, 4, 0, 1, 0x81, 5, 2, 0x82, 2, 2, 0]) + b"ab"
    head = bytes(range(80))
    trace = made_trace(box, {"c_0": piece(STARTS | HAS_HEAD | BIG_ENDIAN | IN_COLUMNS,
                                          frame_of(columns), 16, head=head)})
    box.sillage("decompress", trace)
    assert (trace / "c_0").read_bytes() == struct.pack(">I80sHI2sHI2s", 0xc1fc1fc1, head, 258, 257,
                                                       b"ab", 258, 262, b"ab")


@pytest.mark.parametrize("data", [
    piece(STARTS, frame_of(bytes(5 << 20)), 1000), piece(STARTS, frame_of(b"x"), 1 << 30),
    MAGIC * 100000, piece(STARTS, frame_of(b"x"), 1, rest=2**47) * 1000,
    piece(STARTS | IN_COLUMNS, frame_of(b"\1\1\0\0\7\0"), 20),
], ids=["bomb", "size", "magic", "rest", "pick"])
def test_false_claims_are_refused_at_once(box, data):
    trace = made_trace(box, {"c_0": data})
    result = box.sillage("view", trace, status=None, timeout=60)
    assert result.returncode in (0, 1) and not result.stdout and "c_0" in result.stderr
    box.sillage("decompress", trace, status=1)
    assert (trace / "c_0").read_bytes() == data


@pytest.mark.unsanitized
def test_many_streams_are_read_in_bounded_memory(box):
    """One decompressed piece of each would take 170 MiB."""
    plain = packet([5] * 13000, 5, 5)
    body = frame_of(plain[84:])
    trace = made_trace(box, {f"c_{cpu}": piece(
        STARTS | HAS_HEAD, body, len(plain) - 84,
        head=plain[4:24] + struct.pack("<Q", cpu) + plain[32:84]) for cpu in range(700)})
    result = box.run("time", "-f", "%M", "sillage", "view", "--end", "1000", trace)
    assert int(result.stderr) < 140 << 10


def test_lttngs_trace_comes_back_byte_for_byte(box):
    trace = record_requests(box, 2000)
    before, text = contents(trace), box.sillage("view", trace).stdout
    box.sillage("compress", trace)
    assert fullest(trace).read_bytes().startswith(MAGIC)
    result = box.sillage("view", trace)
    assert (result.stdout, result.stderr) == (text, "")
    assert "Run_sillage_decompress" in box.run("babeltrace2", trace, status=1).stderr
    box.sillage("decompress", trace)
    assert contents(trace) == before


def test_what_is_no_packet_comes_back_too(box):
    whole = packet(range(5, 500), 5, 500)
    trace = made_trace(box, {"c_0": whole + whole[:777], "c_1": b"", "c_2": whole[:5],
                             "notes.txt": b"mine"})
    (trace / "c_0").chmod(0o640)
    os.utime(trace / "c_0", (1000, 1000))
    before = contents(trace)
    box.sillage("compress", trace)
    assert contents(trace)["notes.txt"] == b"mine" and contents(trace)["c_0"].startswith(MAGIC)
    box.sillage("decompress", trace)
    status = (trace / "c_0").stat()
    assert contents(trace) == before and (status.st_mode & 0o777, status.st_mtime) == (0o640, 1000)


@pytest.mark.unsanitized
@pytest.mark.parametrize("command, other", [("compress", "decompress"), ("decompress", "compress")])
def test_a_conversion_that_is_killed_loses_nothing(box, command, other):
    trace = made_trace(box, {f"c_{cpu}": packet(range(5, 900), 5, 900, cpu) for cpu in range(2)})
    plain, text = contents(trace), box.sillage("view", trace).stdout
    for call in "write", "fsync", "rename":
        for turn in 1, 2, 3:
            box.sillage(other, trace)
            box.run("strace", "-qo/dev/null", f"-etrace=/^{call}",
                    f"-einject=/^{call}:signal=KILL:when={turn}", "sillage", command, trace,
                    status=-9)
            result = box.sillage("view", trace)
            assert (result.stdout, result.stderr) == (text, "")
            box.sillage(command, trace)
    box.sillage("decompress", trace)
    assert contents(trace) == plain


def test_a_full_disk_loses_nothing(box):
    disk = box.mount_tmpfs(box.path / "disk")
    trace = record(box, folder="disk/trace")
    size = fullest(trace).stat().st_size
    assert box.resize_tmpfs(disk, 2 * size + 65536)
    for options in [], ["-o", "disk/copy"]:
        assert "No space left" in box.sillage("decompress", trace, *options, status=1).stderr
        assert numbers(box, trace) == (list(range(EVENTS)), "")
        assert not list(disk.rglob("*.new")) and os.listdir(disk) == ["trace"]


def test_mistakes_are_named(box):
    trace = record(box, count=1)
    for arguments, words in [(["./home"], "no trace"), ([fullest(trace)], "is a file"),
                             ([trace, "-o", trace], "exists already"),
                             ([trace, trace, "-o", "x"], "one trace")]:
        assert words in box.sillage("decompress", *arguments, status=1).stderr
    assert is_compressed(trace)


def test_a_trace_that_other_viewers_would_misread_stays_plain(box):
    trace = made_trace(box, {"c_0": packet([5], 5, 5)})
    (trace / "metadata").write_text((trace / "metadata").read_text().replace("magic", "first"))
    before = contents(trace)
    assert "no magic number" in box.sillage("compress", trace).stderr and contents(trace) == before


def test_what_a_link_leads_to_is_left_alone(box):
    trace = made_trace(box, {"c_0": packet([5], 5, 5)})
    linked = made_trace(box, {}, "linked")
    (linked / "other").symlink_to(trace)
    assert "other is left as it is" in box.sillage("compress", linked).stderr
    (linked / "c_0").symlink_to(trace / "c_0")
    assert "c_0: It is a link" in box.sillage("compress", linked, status=1).stderr
    box.sillage("compress", linked, "-o", "copy")
    assert not is_compressed(trace) and is_compressed(box.path / "copy")
