"""Kills and freezes a writer, and kills the drain, at each instruction of their sequences."""
import platform
from pathlib import Path

import pytest

from harness import BUILD, PREFIX
from harness.numbered import NO_RSEQ
from harness.steps import (CONTEXTS, STEPS, WRITER_FUNCTIONS, check_layouts, check_writers,
                           layout_plan, offsets)

LIBRARY = PREFIX / "lib/libsillage.so.1"
CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
pytestmark = [pytest.mark.unsanitized,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="sets x86 breakpoints")]


@pytest.mark.skipif(CLOCK_SOURCE.read_text() != "tsc\n", reason="the sequences read the counter")
@pytest.mark.parametrize("contexts", CONTEXTS)
def test_each_layout_at_each_instruction(box, contexts):
    plan = layout_plan(box, LIBRARY, contexts)
    result = box.sillage("record", "-o", "trace", *CONTEXTS[contexts],
                         box.compile(STEPS / "layout_steps.c"), input=plan)
    assert plan.count("\n") > 1000
    check_layouts(box, box.path / "trace", result.stdout)


@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "lanes"])
def test_a_writer_at_each_instruction(box, env):
    box.mount_tmpfs(box.path / "trace")
    result = box.sillage("record", "-o", "trace", "--no-ids", "--buffer-size=32k",
                         box.compile(STEPS / "writer_steps.c"), env=env,
                         input=offsets(box, LIBRARY, WRITER_FUNCTIONS))
    check_writers(box, box.path / "trace", result.stdout, 200)


def test_the_drain_at_each_instruction(box):
    box.mount_tmpfs(box.path / "out")
    program = BUILD / "tests/shared/steps/drain_steps"
    places = offsets(box, program, "stream_write|stream_recover|put_packet|put_run|advance|"
                     "make_room|enter_epoch|take_run|drain_open|ring_release|folder_append|"
                     "stream_end|stream_list_file|drain_store_all|flush_stream")
    assert int(box.run(program, input=places).stdout) > 300
