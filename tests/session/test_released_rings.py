"""`crash` reads the files of --shm-path that release 1.0 left.

rings-1.0.tar.xz has two of its sessions, of record/writers.c on two CPUs. In `flight`, which
overwrites, writers 0 and 1 had a CPU each and writer 2 a lane. In `disk`, the first block of
writer 3 had been stored when the daemon froze, and writer 4 then filled the ring.
"""
import json
import struct
import sys
import tarfile
from pathlib import Path

import pytest

from harness import count_events, read_trace
from harness.numbered import numbers_by_writer
from harness.sessions import Writer, commands, kill_daemon, start_session

pytestmark = pytest.mark.skipif(sys.byteorder != "little", reason="the files are little-endian")

FLIGHT = {0: [*range(654, 1000)], 1: [*range(50)], 2: [*range(200)]}
RINGS_AT, RING_COUNT, NOTE_SIZE, POSITIONS = 68 * 65536 + 64, 18, 40, 1 << 40


@pytest.fixture
def rings(box):
    with tarfile.open(Path(__file__).parent / "rings-1.0.tar.xz") as archive:
        archive.extractall(box.path / "rings")
    return box.path / "rings"


def extract(box, name):
    commands(box, "crash --extract=found rings")
    return read_trace(*(box.path / "found").glob(f"{name}-*"))


def test_a_flight_recorder_has_its_newest_events_and_their_contexts(box, rings):
    trace = extract(box, "flight")
    assert numbers_by_writer(trace) == FLIGHT
    assert all(event["procname"] == "writers" for event in trace.events)


def test_a_drained_ring_has_what_was_not_stored_and_its_losses(box, rings):
    trace = extract(box, "disk")
    assert numbers_by_writer(trace) == {3: [*range(146, 200)], 4: [*range(240)]}
    assert trace.lost == 160


def test_a_ring_whose_positions_had_just_wrapped_is_whole(box, rings):
    path, = rings.glob("flight-*/*.ring")
    data = bytearray(path.read_bytes())
    notes = RINGS_AT + 512 * RING_COUNT
    head, = struct.unpack_from("<Q", data, RINGS_AT)
    shift = head % POSITIONS & -16384
    assert head % 16384 < 3 * 4096, "some blocks must lie before the wrap"
    for at in RINGS_AT, *(notes + NOTE_SIZE * note + word for note in range(4) for word in (0, 8)):
        word, = struct.unpack_from("<Q", data, at)
        struct.pack_into("<Q", data, at, word & -POSITIONS | (word - shift) % POSITIONS)
    path.write_bytes(data)
    assert numbers_by_writer(extract(box, "flight")) == FLIGHT


def test_a_file_that_was_cut_is_refused(box, rings):
    path, = rings.glob("flight-*/*.ring")
    path.write_bytes(path.read_bytes()[:-4096])
    assert "does not have the size" in commands(box, "crash --extract=found rings", status=1).stderr


def test_a_daemon_sets_another_releases_files_aside(box):
    start_session(box, create="--snapshot --shm-path=rings")
    Writer(box).tick(3)
    kill_daemon(box)
    path, = (box.home / ".sillage/sessions").glob("*.json")
    saved = json.loads(path.read_text())
    saved["state"]["channels"][0]["file_layout"] += 1
    path.write_text(json.dumps(saved))
    result = commands(box, "stop", status=None)
    assert "another release" in result.stdout + result.stderr
    commands(box, "destroy", "crash --extract=found rings")
    assert count_events(box.path / "found") == 3
