"""Kills and freezes a writer, and kills the drain, at each instruction of their sequences."""
import platform
import re
from pathlib import Path

import pytest

from harness import BUILD, PREFIX, count_events
from harness.numbered import NO_RSEQ, audit

pytestmark = [pytest.mark.unsanitized,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="sets x86 breakpoints")]


def instructions(box, path, functions):
    listing = box.run("objdump", "-d", "--no-show-raw-insn", path).stdout
    bodies = re.findall(rf"^\w+ <(?:{functions})(?:\.\w+)*>:\n((?:.+\n)+)", listing, re.M)
    return "".join(f"{offset}\n" for offset in re.findall(r"^ *(\w+):", "".join(bodies), re.M))


@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "lanes"])
def test_a_writer_at_each_instruction(box, env):
    box.mount_tmpfs(box.path / "trace")
    offsets = instructions(box, PREFIX / "lib/libsillage.so.1",
                           "sillage_site_emit|ring_append|ring_write|ring_wake_drain|try_lane|"
                           "lane_search_and_append|write_or_lose|wait_for_room")
    result = box.sillage("record", "-o", "trace", "--no-ids", "--buffer-size=32k",
                         box.compile(Path(__file__).parent / "writer_steps.c"), input=offsets,
                         env=env)
    reached, *lines = result.stdout.splitlines()
    assert int(reached) > 200
    found = audit(box, box.path / "trace")
    assert found.lost == 0 and found.events == count_events(box.path / "trace")
    for writer, returned, killed in (map(int, line.split()) for line in lines):
        count, following = found.writers.get(writer, (0, 0))
        assert count == following and returned <= count <= returned + killed, writer


def test_the_drain_at_each_instruction(box):
    box.mount_tmpfs(box.path / "out")
    program = BUILD / "tests/shared/steps/drain_steps"
    offsets = instructions(box, program, "stream_write|stream_recover|put_packet|put_run|advance|"
                           "make_room|enter_epoch|take_run|drain_open|ring_release|folder_append|"
                           "stream_end|stream_list_file|drain_store_all|flush_stream")
    assert int(box.run(program, input=offsets).stdout) > 300
