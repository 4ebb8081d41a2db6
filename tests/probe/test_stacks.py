"""The context callstack-user, against the paths that programs note for themselves."""
import re
import shutil

import pytest

from harness import Sandbox, read_trace
from harness.cross import CrossBuild
from harness.guest import Guest
from harness.stacks import check_holders, check_lock_paths, functions, stacks_in

RECORD = ["record", "--context=callstack-user", "-o", "trace", "--"]
PLUGINS = {"in_first": 1000, "in_twice": 1000, "in_other": 3000}
WAYS = {"plain", "alloca", "realigned", "large", "library", "thread", "signal", "signal_stack",
        "fault", "timer", "fiber", "generated", "deep", "stale", "child"}


def check_ways(box, trace="trace"):
    events = stacks_in(box, trace)
    assert {event["way"] for event, _ in events} == WAYS
    for event, frames in events:
        if event["way"] == "deep":
            assert functions(frames) == ["in_leaf"] + ["in_recursion"] * 255 and frames[-1] == "..."
            continue
        assert functions(frames) == event["path"].split(), (event["way"], frames)
        assert frames[0].startswith("in_leaf (path.h:") and frames[-1] != "...", frames
        assert ("(generated code)" in frames) == (event["way"] == "generated"), frames
    interrupted = {frames[2] for event, frames in events if event["way"] == "timer"}
    assert len(interrupted) > 3


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-O0", "-no-pie"]), ("clang", ["-fuse-ld=lld"]), ("gcc", ["-static"])])
@pytest.mark.unsanitized
def test_every_kind_of_frame(box, compiler, flags):
    box.sillage(*RECORD, box.compile("stacks/ways.c", flags=flags, compiler=compiler))
    check_ways(box)


def check_damage(box, trace="trace"):
    events = stacks_in(box, trace)
    assert len(events) == 5000
    assert all(functions(frames)[:2] == ["in_leaf", "in_damage"] for _, frames in events)
    assert max(len(frames) for _, frames in events) > 4


@pytest.mark.parametrize("real_time", ["", "1"])
@pytest.mark.unsanitized
def test_a_damaged_stack_harms_nothing(box, real_time):
    box.sillage(*RECORD, box.compile("stacks/ways.c"), "damage",
                env={"SILLAGE_REAL_TIME": "1"} if real_time else {})
    if real_time:
        assert len(stacks_in(box, "trace")) == 5000
    else:
        check_damage(box)


def plugin_flags(name):
    return ["-shared", "-fPIC", f"-DNAME={name}", f"-DSIZE={PLUGINS[name]}"]


def check_plugins(box, trace, places):
    assert len(set(places.split())) < 3
    paths = [[frame.split()[0] for frame in frames[:2]] for _, frames in stacks_in(box, trace)]
    assert paths[1:] == [[name, "main"] for name in PLUGINS for _ in range(20)] * 3


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
@pytest.mark.unsanitized
def test_a_plugin_in_anothers_place_has_its_own_frames(box, flags):
    plugins = [box.compile("stacks/plugin.c", flags=[*flags, *plugin_flags(name)])
               for name in PLUGINS]
    check_plugins(box, "trace",
                  box.sillage(*RECORD, box.compile("stacks/plugins.c"), *plugins * 3).stdout)


def test_each_stack_is_listed_once_for_all_processes(box):
    program = box.compile("stacks/branches.c")
    box.sillage(*RECORD, "sh", "-c", f"for run in 1 2 3; do echo tick 64 | {program} 5; done")
    [listing] = (box.path / "trace").rglob(".stacks")
    listed = re.findall(r"^([0-9a-f]+) ", listing.read_text(), re.M)
    used = {event["callstack_user"] for event in read_trace(box.path / "trace").events}
    assert len(listed) == len(set(listed)) < 110
    assert len(used) == 32 and used <= {int(number, 16) for number in listed}


def test_the_names_outlive_the_program_and_a_damaged_list_misleads_nobody(box):
    program = shutil.copy(box.compile("stacks/branches.c"), box.path)
    box.sillage(*RECORD, program, 3, input="tick 8\n")
    (box.path / "branches").unlink()
    whole = stacks_in(box, "trace")
    assert all(len(functions(frames)) == 5 for _, frames in whole)
    [listing] = (box.path / "trace").rglob(".stacks")
    listing.write_text(listing.read_text()[:-2] + "\n")
    assert [frames for _, frames in stacks_in(box, "trace")] == [
        *(frames for _, frames in whole[:-1]), []]


@pytest.mark.guest
@pytest.mark.cross
def test_on_arm64(program_cache):
    cross = CrossBuild("arm64")
    cross.flags.append("-mbranch-protection=standard")
    with Sandbox(program_cache) as box:
        guest = Guest(box, "arch_sys_counter", cross=cross)
        ways, holders = guest.compile("stacks/ways.c"), guest.compile("stacks/holders.c")
        host, usual, plugins = guest.compile("stacks/plugins.c"), cross.flags, ""
        for name in PLUGINS:
            cross.flags = [*usual, *plugin_flags(name)]
            plugins += f" {guest.compile('stacks/plugin.c')}"
        result = guest.shell(f"""set -e
            sillage record --context=callstack-user -o plugins {host}{plugins * 3}
            sillage record --context=callstack-user -o ways {ways}
            sillage record --context=callstack-user -o damage {ways} damage
            sillage record --malloc -o heap {holders}
            sillage record --locks -o locks {holders} locks""", box.path)
        assert result.returncode == 0, result.stderr
        check_plugins(box, "plugins", result.stdout)
        check_ways(box, "ways")
        check_damage(box, "damage")
        check_holders(box, "heap")
        check_lock_paths(box, "locks")
