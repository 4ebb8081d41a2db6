"""The whole product on other processors. Each test cross-builds it first."""
import string

import pytest

from harness import Sandbox, read_trace
from harness.cross import CrossBuild
from harness.guest import Guest
from harness.steps import CONTEXTS, STEPS, check_layouts, check_writers, layout_plan, offsets

pytestmark = [pytest.mark.guest, pytest.mark.cross]
WRITERS, VFORKS = 4, 20


def check_whole(trace, count, handled):
    """Every event of preempted.c is there once, with its values."""
    assert trace.lost == 0
    serials = [[] for _ in range(WRITERS)]
    for event in trace.named("preempted:words") + trace.named("preempted:text"):
        serial = event["serial"]
        serials[event["writer"]].append(serial)
        if serial % 2:
            assert (event["check"] + serial * 7) % 65536 == 0
        else:
            assert event["text"] == string.ascii_letters[serial // 2 % 52:]
    assert all(sorted(found) == [*range(count)] for found in serials)
    for name, many in ("handler", handled), ("child", VFORKS):
        assert sorted(event["serial"] for event in trace.named(f"preempted:{name}")) == [
            *range(many)]


def test_arm64_sequences_restart_under_preemption(program_cache):
    count, cross = 50_000, CrossBuild("arm64")
    with Sandbox(program_cache) as box:
        guest = Guest(box, "arch_sys_counter", cross=cross)
        result = guest.shell(f"sillage record --output t -- {guest.compile('preempted.c')} {count}",
                             box.path)
        assert result.returncode == 0, result.stderr
        handled, restarts, in_both_sequences = map(int, result.stdout.split())
        check_whole(read_trace(box.path / "t"), count, handled)
        print(f"{restarts} of {handled} signals cut a sequence short")
        assert restarts and in_both_sequences


@pytest.mark.manual
def test_a_third_architecture_runs_on_lanes(program_cache):
    count, cross = 20_000, CrossBuild("s390x")
    with Sandbox(program_cache) as box:
        emulate = ["qemu-s390x", "-L", cross.root]
        result = box.run(*emulate, cross.prefix / "bin/sillage", "record", "--output", "t", "--",
                         *emulate, cross.compile(box, "preempted.c"), count,
                         env=cross.environment(box))
        assert "Warning" not in result.stderr
        check_whole(read_trace(box.path / "t"), count, int(result.stdout.split()[0]))

        # What one byte order has compressed, the other reads.
        result = box.run(*emulate, cross.prefix / "bin/sillage", "record", "--compress", "-o", "z",
                         "--", *emulate, cross.compile(box, "preempted.c"), count,
                         env=cross.environment(box))
        box.sillage("decompress", "z", "--output", "plain")
        check_whole(read_trace(box.path / "plain"), count, int(result.stdout.split()[0]))
        box.sillage("compress", "plain")
        box.run(*emulate, cross.prefix / "bin/sillage", "decompress", "plain")
        check_whole(read_trace(box.path / "plain"), count, int(result.stdout.split()[0]))


@pytest.mark.manual
def test_arm64_writers_at_each_instruction(program_cache):
    cross, objdump = CrossBuild("arm64"), "aarch64-linux-gnu-objdump"
    library = cross.prefix / "lib/libsillage.so.1"
    with Sandbox(program_cache) as box:
        guest = Guest(box, "arch_sys_counter", cross=cross)

        def record(name, options, plan):
            (box.path / "plan").write_text(plan)
            result = guest.shell(f"sillage record --force -o trace {' '.join(options)} -- "
                                 f"{guest.compile(STEPS / name)} < plan", box.path, 1200)
            assert result.returncode == 0, result.stderr
            return result.stdout

        for contexts, options in CONTEXTS.items():
            plan = layout_plan(box, library, contexts, objdump)
            check_layouts(box, box.path / "trace", record("layout_steps.c", options, plan))
        plan = offsets(box, library, "sillage_site_emit(?:_from)?|commit_event", objdump)
        check_writers(box, box.path / "trace",
                      record("writer_steps.c", ["--no-ids", "--buffer-size=32k"], plan), 40)
