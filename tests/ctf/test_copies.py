"""Traces as people copy them: with litter, with parts of zeros, with parts missing, or packed."""
import gzip
import json
import os
import re
import shutil

import pytest
from harness.small_trace import HEAD_SIZE, METADATA, counting, event, packet, save

COUNT = 30000
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X        " + bytes(4000)
LITTER = {
    "README.txt": b"taken on the test rig\n" * 20, "notes": b"hi\n", "x": b"x", "empty": b"",
    "Thumbs.db": bytes.fromhex("d0cf11e0a1b11ae1") + bytes(9000), "desktop.ini": b"\xff\xfe[\0",
    "._metadata": APPLE_DOUBLE, ".DS_Store": b"\0\0\0\1Bud1", "Icon\r": b"",
    "metadata:Zone.Identifier": b"[ZoneTransfer]\r\n", "IMG_0001.png": b"\x89PNG" * 99,
    "disk.img": bytes(70000), "logs.tar.gz": gzip.compress(b"logs"), "core": b"\x7fELF" * 99,
}
DUPLICATES = ["{} (1)", "{} copy", "{} - Copy", "Copy of {}", "{}~", "{}.bak", "#{}#", "{}.1"]


def read(box, folder, status=0):
    result = box.sillage("export", "--format", "jsonl", folder, status=status)
    return result.stdout.splitlines(), result.stderr


def zero(path, begin, end):
    with open(path, "r+b") as file:
        file.seek(begin)
        file.write(bytes(min(end, path.stat().st_size) - begin))


def recorded(box, tracer):
    """Gives the folder of a trace, and its one stream file with events, which has many packets."""
    control = box.real_lttng if tracer == "lttng" else box.sillage
    program = box.compile("lttng_ust/counted.c", "lttng_ust/tick_definitions.c",
                          "lttng_ust/tick_provider.c", peer=True, libraries=["-llttng-ust"])
    control("create", "s", "-o", box.path / "t")
    control("enable-channel", "-u", "c", "--subbuf-size=32k", "--num-subbuf=64")
    control("enable-event", "-u", "-c", "c", "tick:step")
    control("start")
    box.run("taskset", "-c", min(os.sched_getaffinity(0)), program, COUNT, peer=tracer == "lttng")
    control("destroy")
    return box.path / "t", max((box.path / "t").rglob("c_*[0-9]"), key=os.path.getsize)


@pytest.mark.parametrize("tracer", ["sillage", "lttng"])
def test_litter_and_duplicates_change_nothing(box, tracer):
    folder, stream = recorded(box, tracer)
    whole, data = read(box, folder), stream.read_bytes()
    assert len(whole[0]) == COUNT and not whole[1]
    for name, content in LITTER.items():
        (stream.parent / name).write_bytes(content)
    for index, form in enumerate(DUPLICATES):
        (stream.parent / form.format(stream.name)).write_bytes(data[:None if index % 2 else 50001])
        shutil.copy(stream.parent / "metadata", stream.parent / form.format("metadata"))
    (stream.parent / f"{stream.name}.gz").write_bytes(gzip.compress(data, 1))
    (folder / "__MACOSX").mkdir()
    (folder / "__MACOSX/._metadata").write_bytes(APPLE_DOUBLE)
    assert read(box, folder) == whole
    assert not box.sillage("report", folder).stderr

    # The first try broke off, and the second got another name.
    stream.write_bytes(data[:70001])
    assert read(box, folder)[0] == whole[0]


def test_litter_beside_streams_with_no_magic_number(box):
    metadata = ("typealias integer { size = 8; } := u8; trace { byte_order = le; };"
                "event { name = e; fields := struct { u8 n; }; };")
    folder = save(box.path / "t", b"\1\0\0\2", metadata=metadata)
    whole = read(box, folder)
    for name in "README.txt", "Thumbs.db", "metadata~", "._metadata":
        (folder / name).write_bytes(b"litter")
    shutil.copy(folder / "stream_0", folder / "stream_0 (1)")
    assert read(box, folder) == whole and len(whole[0]) == 4


@pytest.mark.parametrize("tracer", ["sillage", "lttng"])
def test_zeros_are_reported_and_never_shown(box, tracer):
    folder, stream = recorded(box, tracer)
    whole, data = read(box, folder)[0], stream.read_bytes()
    size, known = len(data), set(whole)
    second = data.index(data[:20], 1)
    last = len(data.rstrip(b"\0"))
    for begin, end in [(0, size), (0, 4096), (200000, size), (last - 100, size), (40960, 41472),
                       (131000, 300000), (second, second + 512), (second + 30, second + 4096),
                       (second + 60, size), (second - 600, second + 600),
                       *((131072 - shift, 140000) for shift in range(0, 40, 7))]:
        stream.write_bytes(data)
        zero(stream, begin, end)
        events, warnings = read(box, folder)
        assert set(events) <= known and len(set(events)) == len(events), (begin, end)
        assert warnings.count("zero-filled") == 1 and "discarded" not in warnings, (begin, end)
        # No more is given up than the packets that the zeros touch.
        assert 0 < COUNT - len(events) <= (end - begin + 2 * 32768) * COUNT / size * 1.1
    assert "zero-filled" in "".join(box.sillage("report", folder).stdout.splitlines())


def test_zeros_from_every_byte_on(box):
    first = counting(1, 3)
    data = first + counting(4, 6, sequence=1) + counting(7, 30, sequence=2)
    whole = read(box, save(box.path / "whole", data))[0]
    for begin in range(HEAD_SIZE, 2 * len(first) + 10, 3):
        damaged = data[:begin].ljust(len(data), b"\0")
        events, warnings = read(box, save(box.path / str(begin), damaged))
        intact = sum(start + HEAD_SIZE + 20 * n < begin for start in (0, len(first))
                     for n in (1, 2, 3))
        assert events == whole[:len(events)] and len(events) >= intact - 1, begin
        assert "zero-filled" in warnings, begin


def test_zeros_that_were_recorded_are_shown(box):
    metadata = METADATA.replace("u64 n;", "u64 n; u64 blank[SIZE];")
    for size in 1, 40, 20000:
        events = [event(second, 0) + bytes(8 * size) for second in range(1, 40)]
        folder = save(box.path / str(size), packet(*events[:20]) + packet(*events[20:], sequence=1),
                      metadata=metadata.replace("SIZE", str(size)))
        shown, warnings = read(box, folder)
        assert not warnings
        assert [json.loads(line)["fields"] for line in shown] == 39 * [
            {"n": 0, "blank": size * [0]}]


@pytest.mark.parametrize("tracer", ["sillage", "lttng"])
def test_zero_filled_metadata_is_named(box, tracer):
    folder, stream = recorded(box, tracer)
    for begin in 1500, 0:
        zero(stream.parent / "metadata", begin, 1 << 20)
        assert re.search("metadata: .*zero-filled", read(box, folder, status=1)[1])


def test_parts_missing_from_lttngs_trace_are_reported(box):
    folder, stream = recorded(box, "lttng")
    size = stream.stat().st_size
    os.truncate(stream, 65536)
    assert f"{stream} is missing {size - 65536} of the {size} bytes" in read(box, folder)[1]
    stream.unlink()
    assert f"{stream} is missing {size} of the {size} bytes" in read(box, folder)[1]


def test_streams_that_cannot_be_read_as_they_lie_are_named(box):
    save(box.path / "t/whole", counting(1, 2))
    (save(box.path / "t/bare", counting(3, 4), counting(3, 4, cpu=1)) / "metadata").unlink()
    box.run("gzip", save(box.path / "t/packed", counting(5, 6, cpu=2)) / "stream_0")
    events, warnings = read(box, "t")
    assert len(events) == 2
    assert warnings.count("t/bare has streams but no file `metadata`") == 1
    assert re.search(r"stream_0.gz is an archive.*\n.*gunzip", warnings)

    (box.path / "t/whole/stream_1").write_text("version of a pointer to a large file\n" * 3)
    assert "stream_1 at offset 0" in read(box, "t", status=1)[1]


def test_an_archive_is_to_be_unpacked(box):
    save(box.path / "t", counting(1, 2))
    for name in "t.tar", "t.tar.gz", "t.tgz", "t.tar.xz":
        box.run("tar", "-caf", name, "t")
        for command in "view", "report":
            assert "Unpack it first, with `tar -xf`" in box.sillage(command, name, status=1).stderr
    (box.path / "download").mkdir()
    shutil.make_archive(box.path / "download/t", "zip", box.path / "t")
    os.rename(box.path / "download/t.zip", box.path / "download/attachment")
    assert "`unzip`" in box.sillage("view", "download", status=1).stderr
    box.run("gzip", "-r", "t")
    assert "`gunzip`" in box.sillage("view", "./t", status=1).stderr
