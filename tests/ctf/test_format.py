"""Any valid trace is read right, and a damaged one is explained."""
import json
import os
import re
import struct
from pathlib import Path

import pytest
from harness.random_trace import RandomTrace
from harness.small_trace import HEAD_SIZE, METADATA, counting, event, packet, save

from harness import SANITIZED
from harness.peer_trace import serve_requests, start_peer_session

SEEDS = range(15 if SANITIZED else 60)


def assert_same_as_babeltrace(box, *arguments):
    ours = box.sillage("view", *arguments).stdout
    assert ours.split("\n") == box.run("babeltrace2", *arguments, peer=True).stdout.split("\n")
    return ours


def numbers(result):
    return [int(n) for n in re.findall(r"\bn = (\d+)", result.stdout)]


def test_random_traces_print_as_in_babeltrace(box):
    flags = [[], ["--clock-seconds"], ["--clock-date", "--clock-gmt"], ["--no-delta"]]
    for seed in SEEDS:
        trace = RandomTrace(seed, tame=True)
        text = assert_same_as_babeltrace(box, trace.save(box.path / str(seed)), *flags[seed % 4])
        assert text.count("\n") == len(trace.events)


def test_random_traces_export_what_was_written(box):
    for seed in SEEDS:
        trace = RandomTrace(seed, stream_count=1)
        output = box.sillage("export", "--format=jsonl", trace.save(box.path / str(seed))).stdout
        found = [json.loads(line) for line in output.splitlines()]
        assert [{key: one[key] for key in ("event", "context", "fields")}
                for one in found] == trace.events


def test_other_tracers_samples(box):
    if "SILLAGE_CTF_SAMPLES" not in os.environ:
        pytest.skip("SILLAGE_CTF_SAMPLES names no folder of traces")
    traces = list(Path(os.environ["SILLAGE_CTF_SAMPLES"]).rglob("metadata"))
    assert traces
    for metadata in traces:
        # Debian's babeltrace2 can't read CTF 2.
        if metadata.read_bytes().startswith(b"\x1e"):
            assert box.sillage("view", metadata.parent).stdout
            continue
        assert_same_as_babeltrace(box, metadata.parent)


@pytest.mark.parametrize("buffers", ["--buffers-uid", "--buffers-pid"])
def test_rotated_trace_of_lttng(box, buffers):
    folder = start_peer_session(box, "web", buffers, "--subbuf-size=4k", "--num-subbuf=128",
                                "--tracefile-size=64k")
    serve_requests(box, 5000)
    box.real_lttng("rotate")
    serve_requests(box, 5000)
    box.real_lttng("destroy")
    assert assert_same_as_babeltrace(box, folder).count("app:request") == 10000


def test_own_recording(box):
    box.sillage("record", "-o", "t", "--", box.compile("requests.c"), 10000)
    assert assert_same_as_babeltrace(box, "t").count("app:request") == 20000


def test_loss_is_counted_across_chunks(box):
    save(box.path / "t/b", counting(1, 2, discarded=3))
    save(box.path / "t/a", counting(3, 4, sequence=1, discarded=3)
         + counting(8, 9, sequence=4, discarded=10))
    result = box.sillage("view", "t")
    assert numbers(result) == [1, 2, 3, 4, 8, 9]
    assert re.findall(r"discarded (\d+ \w+) between \[(.{8})", result.stderr) == [
        ("3 events", "23:59:59"), ("7 events", "00:00:02"), ("2 packets", "00:00:02")]


def test_packets_that_snapshots_share_are_read_once(box):
    packets = [counting(2 * n, 2 * n + 1, sequence=n) for n in range(3)]
    save(box.path / "t/1", packets[0] + packets[1])
    save(box.path / "t/2", packets[1] + packets[2])
    assert numbers(box.sillage("view", "t", "t/1")) == list(range(6))


def test_every_cut_gives_the_events_before_it(box):
    first = counting(0, 1)
    data = first + counting(2, 3, sequence=1)
    ends = [start + HEAD_SIZE + 20 * n for start in (0, len(first)) for n in (1, 2)]
    for size in sorted({*range(0, len(data), 13), *ends, *(end - 1 for end in ends)}):
        result = box.sillage("view", save(box.path / str(size), data[:size]))
        assert numbers(result) == [n for n, end in enumerate(ends) if end <= size]
        assert ("stream_0 is cut off" in result.stderr) == (size not in (0, len(first), len(data)))


def test_cut_off_metadata_still_describes_earlier_events(box):
    result = box.sillage("view", save(box.path / "t", counting(1, 2), metadata=METADATA[:-20]))
    assert numbers(result) == [1, 2] and "metadata is cut off" in result.stderr


def test_corruption_is_named_with_file_and_offset(box):
    good, second = counting(1, 1), counting(2, 2, sequence=1)
    for index, (damaged, offset, cause) in enumerate([
        (bytes(4) + second[4:], 0, "magic number"),
        (second[:24] + struct.pack("<Q", 1 << 40) + second[32:], 0, "cannot hold"),
        (second[:24] + bytes(16) + second[40:], 0, "cannot hold"),
        (packet(event(2, 2, number=9)), HEAD_SIZE, "declares no event 9"),
        (packet(event(2, b"text")[:-1]), HEAD_SIZE, "past the end of its packet"),
    ]):
        result = box.sillage("view", save(box.path / str(index), good + damaged), status=1)
        assert numbers(result) == [1]
        assert f"stream_0 at offset {len(good) + offset}: " in result.stderr
        assert cause in result.stderr


def bare(fields, before=""):
    return ("typealias integer { size = 8; } := u8; trace { byte_order = le; };\n"
            f"{before} event {{ name = e; fields := struct {{ {fields} }}; }};\n")


def test_bad_metadata_and_limits_are_named(box):
    doubling = "struct s0 { u8 a; };" + "".join(
        f"struct s{n + 1} {{ struct s{n} a, b; }};" for n in range(40))
    chain = "typedef u8 t0;" + "".join(f"typedef t{n} t{n + 1}[1];" for n in range(99))
    for index, (metadata, cause) in enumerate([
        (bare("u9 a;"), "line 2: the type `u9` is not declared"),
        (bare("u8 a[n]; u8 n;"), "event `e`: `n` is not an integer that comes before"),
        (bare("integer { size = 65; } a;"), "from 1 to 64 bits"),
        (bare("struct {" * 9999 + "} a;" * 9999), "nested more than 63 deep"),
        (bare("t99 a;", chain), "nested more than 63 deep"),
        (bare("struct s40 a;", doubling), "more than 2097152 fields"),
        (bare("u8 a; struct { } b[4000][1000];"), "more than 4194304 values"),
        (bare(""), "takes no room"),
        (bare("enum : u8 { a } t; variant <t> { u8 a; } v;"), "selects none of its options"),
        (b'\x1e{"type": "preamble"}', "`version` is missing"),
        ("", "declares no trace"),
        ("Dear diary,\n", "expected a CTF declaration"),
    ]):
        folder = save(box.path / str(index), b"\1\2\3", metadata=metadata)
        assert cause in box.sillage("view", folder, status=1).stderr
    os.truncate(folder / "metadata", (64 << 20) + 1)
    assert "larger than 64 MiB" in box.sillage("view", folder, status=1).stderr


def test_corners_of_the_language(box):
    clock = ("clock { name = c; freq = 1000; offset_s = 100; offset = 2500; };"
             "typealias integer { size = 8; map = clock.c.value; } := stamp;"
             "stream { event.header := struct { stamp timestamp; }; };")
    for index, (fields, before) in enumerate([
        ("stamp hidden; u8 a;", clock),
        ("u8 a;", "stream { packet.context := struct { }; event.context := struct { }; };"),
        ("u8 a;", "stream { packet.context := struct { u8 timestamp_begin, timestamp_end; }; };"),
        ("u8 __a, b[2];", 'env { procname = "p"; vpid = 3; };'),
        ("integer { size = 8; align = 1; encoding = UTF8; } a[4];", ""),
        ("integer { size = 8; encoding = ASCII; } a[2][3];", ""),
        ("pair a[2]; char *p; u8 q;", "typealias u8 := char *; typedef u8 pair[2];"),
        ("struct { u8 n; } s; u8 a[s.n]; u8 rest[22];", ""),
        ("enum kind t; variant v <t> x[23];", "typealias u8 := int; enum kind { A, B };"
                                              "variant v { string A; u8 B; };"),
    ]):
        metadata = "/* CTF 1.8 */" + bare(fields, before).replace(
            "trace {", "trace { major = 1; minor = 8;")
        folder = save(box.path / str(index), bytes(range(1, 25)), metadata=metadata)
        assert assert_same_as_babeltrace(box, folder)


def test_metadata_as_an_editor_saves_it(box):
    saved = "\ufeff" + METADATA.replace("\n", "\r\n").rstrip()
    result = box.sillage("view", save(box.path / "t", counting(1, 2), metadata=saved))
    assert numbers(result) == [1, 2] and not result.stderr


def test_event_larger_than_the_window(box):
    folder = save(box.path / "t", packet(event(0, 1), event(1, b"x" * 3_000_000), event(2, 2)))
    result = box.sillage("view", folder)
    assert numbers(result) == [1, 2] and result.stdout.count("x") == 3_000_000 + 1  # in `text`


def test_more_streams_than_descriptors(box):
    folder = save(box.path / "t", *(counting(300 - n, 300 - n, cpu=n) for n in range(300)))
    result = box.run("sh", "-c", 'ulimit -n 16 && exec sillage view "$0"', folder)
    assert numbers(result) == list(range(1, 301))
