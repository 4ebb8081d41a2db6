"""Choosing among functions, with hooks and with patches."""
import re
import shlex

import pytest

from harness import read_trace, wait_until
from harness.reporting import Report, Script, call_lines

pytestmark = pytest.mark.unsanitized

HOOKS = ["-finstrument-functions"]
either_way = pytest.mark.parametrize("flags", [HOOKS, []], ids=["hooks", "patches"])


def build(box, source, flags, **options):
    return box.compile(f"choice/{source}", libraries=[], flags=flags, **options)


def record(box, *arguments, **options):
    return box.sillage("record", "--force", "-o", "trace", *arguments, **options).stderr


def shape(box):
    """The calls as `outer(inner())`."""
    return "".join(re.sub(r"\} .*", ")", line.strip()).replace("() {", "(")
                   for line in call_lines(box))


SERVE = "serve(parse_head(tiny())parse_body(tiny()tiny()))"


@either_way
@pytest.mark.parametrize("options, expected, caveat", [
    (["--function=serve", "--function=parse_*"], "serve(parse_head()parse_body())" * 2,
     "self time"),
    (["--function=layers:parse_head, descend"],
     "parse_head()descend(descend(descend()))parse_head()", "self time"),
    (["--function=main,serve,parse_*,tiny", "--exclude-function=parse_body"],
     "main(serve(parse_head(tiny())tiny()tiny())tiny()serve(parse_head(tiny())tiny()tiny()))",
     "self time"),
    (["--function=main,serve,descend,tiny", "--depth=2"], "main(serve()descend()tiny()serve())",
     "more than 2 deep"),
    (["--below=serve"], SERVE * 2, "--below"),
    (["--below=parse_body,descend", "--depth=2", "--exclude-function=*longjmp*"],
     "parse_body(tiny()tiny())descend(descend())parse_body(tiny()tiny())", "--below"),
    (["--below=serve", "--function=tiny"], "serve(tiny()tiny()tiny())" * 2, "--below"),
], ids=["names", "module", "exclusion", "depth", "below", "below-depth", "below-names"])
def test_only_what_is_chosen_is_recorded(box, flags, options, expected, caveat):
    summary = record(box, *options, build(box, "layers.c", flags))

    assert shape(box) == expected
    assert "matched no" not in summary.replace("'*longjmp*' matched no", "")
    report = Report(box, "trace")
    assert caveat in report.caveats and "no recorded" not in report.caveats
    halves = [event for event in read_trace(box.path / "trace").events if ":func_" in event.name]
    assert len(halves) == 2 * expected.count("(")


@either_way
@pytest.mark.parametrize("pattern, expected", [
    ("extension:*", "extend(extension_step())"), ("extension_step", "extension_step()"),
    ("libextension.so:extend", "extend()")])
def test_functions_are_chosen_in_a_library_that_is_loaded_later(box, flags, pattern, expected):
    plugin = build(box, "extension.c", [*flags, "-shared", "-fPIC"], name="libextension.so")
    record(box, "--function", pattern, build(box, "layers.c", flags), env={"PLUGIN": str(plugin)})

    assert expected in shape(box) and shape(box).count("extension_step") <= 1
    assert "serve" not in shape(box) and "tiny" not in shape(box)


@either_way
def test_cxx_functions_are_chosen_by_any_spelling(box, flags):
    program = build(box, "names.cpp", flags)

    def chosen(pattern):
        record(box, "--function", pattern, program)
        return sorted(Report(box, "trace")["functions"])

    adds = ["shop::Cart::add(char const*, int)", "shop::Cart::add(int)"]
    assert chosen("shop::Cart::add") == adds
    assert chosen("names:shop::Cart::add(char const*, int),_ZN4shop4Cart3addEi") == adds
    assert chosen("shop::twice,shop::Cart::label") == [
        "double shop::twice<double>(double)", "int shop::twice<int>(int)",
        "shop::Cart::label[abi:cxx11](int)"]
    assert "Did you mean 'shop::Cart::add'?" in record(box, "--function=add", program)


@either_way
def test_a_pattern_that_matches_nothing_is_named(box, flags):
    summary = record(box, "--quiet", "--function=serve,sreve,libnone:*", "--below=nothing*,main",
                     "--exclude-function=audit", "--arguments=tiny(int)",
                     build(box, "layers.c", flags))

    assert re.findall(r"Warning: (.*)", summary) == [
        "--function 'sreve' matched no function",
        "--function 'libnone:*' matched nothing: no module called libnone was loaded",
        "--exclude-function 'audit' matched no function that is traced",
        "--below 'nothing*' matched no function",
        "--arguments 'tiny(int)' matched no function that is traced"]
    assert "Did you mean 'serve'?" in summary


@pytest.mark.parametrize("options, message", [
    (["--function="], "names no function"), (["--below=:main"], "names no module"),
    (["--depth=0"], "--depth must be"), (["--min-duration=5"], "has no unit"),
    (["--arguments=f(widget)"], '"widget" is no type'), (["--arguments=f(int"], "do not pair"),
    (["--arguments=f(long double)"], "can't be recorded"), (["--arguments=f() int"], "follows"),
    (["--arguments", "f(int)"], "joined to --arguments by ="),
    (["--depth=2", "--no-ids"], "--no-ids")])
def test_a_bad_choice_is_refused(box, options, message):
    assert message in record(box, *options, "true", status=1)
    assert not (box.path / "trace").exists()


@either_way
def test_the_summary_names_a_flood_and_the_flag_that_ends_it(box, flags):
    program = build(box, "layers.c", flags)
    summary = record(box, "--functions", program, 300000)

    assert re.search(r"\b(99|100)% +tiny\b", summary), summary
    flag = shlex.split(re.search(r"--exclude-function.*", summary)[0])
    assert "--exclude-function" not in record(box, *flag, program, 300000)
    assert "flood" in (functions := Report(box, "trace")["functions"]) and "tiny" not in functions


@either_way
@pytest.mark.parametrize("more", [[], ["--arguments=doze"], ["--flight-recorder"]],
                         ids=["plain", "arguments", "flight-recorder"])
def test_short_calls_are_left_out_and_long_ones_keep_their_times(box, flags, more):
    least = 10_000_000
    result = box.sillage("record", "-o", "trace", "--min-duration=10ms", *more,
                         "--function=main,work,doze,brief", build(box, "durations.c", flags))
    truth = sorted(tuple(map(int, line.split())) for line in result.stdout.splitlines())
    names = re.findall(r"func_entry.*<(\w+)>", box.sillage("view", "trace").stdout)

    # babeltrace2 refuses a stream whose times go back, and knows nothing of held entries.
    trace, stacks, dozes = read_trace(box.path / "trace"), {}, []
    for event in trace.events:
        if event.name.endswith(":func_entry"):
            stacks.setdefault(event["vtid"], []).append((names.pop(0), event))
        elif event.name.endswith(":func_exit"):
            name, entry = stacks[event["vtid"]].pop()
            assert event.time - entry.time >= least - 10_000
            if name == "doze":
                assert stacks[event["vtid"]][-1][0] == "work"
                dozes.append((entry, event))
    assert not trace.warnings and not any(stacks.values()) and len(trace.events) < 2000

    dozes.sort(key=lambda doze: doze[0]["vtid"])
    assert len(dozes) == len(truth) == 8
    for (entry, end), (thread, turn, inside, outside) in zip(dozes, truth):
        assert entry["vtid"] == thread
        assert inside - 10_000 <= end.time - entry.time <= outside + 10_000
        if "--arguments=doze" in more:
            assert (entry["turn"], entry["label"], end["retval"]) == (turn, f"turn {turn}", inside)
    report = Report(box, "trace")
    total = sum(end.time - entry.time for entry, end in dozes)
    assert report["functions"]["doze"]["total"] == total
    assert "shorter than 10.00 ms were left out" in report.caveats


@either_way
def test_a_killed_recorder_still_leaves_entries_at_their_times(box, flags):
    program = build(box, "durations.c", flags)
    recorder = box.start("sillage", "record", "-o", "trace", "--min-duration=10ms",
                         "--function=durations:doze", "sh", "-c", f"{program} | wc -l; read _")
    assert recorder.stdout.readline() == "8\n"
    recorder.kill()
    recorder.stdin.close()
    # The standby has this pipe too, until it has finished the trace.
    recorder.stderr.read()

    report = Report(box, "trace")
    assert "WRONG" not in report.caveats
    assert report["functions"]["doze"]["calls"] == 8
    assert report["functions"]["doze"]["total"] >= 8 * 30_000_000


def test_entries_that_were_not_moved_are_not_believed(box):
    Script().at(900, "lttng_ust_cyg_profile_fast:func_entry", addr=16, sillage_began=100).leave(
        1000).write(box.path / "trace")
    assert "WRONG: the times of functions are too short" in Report(box, "trace").caveats


def test_view_names_functions(box):
    record(box, "--functions", build(box, "layers.c", HOOKS))
    shown = re.findall(r":func_(entry|exit): .* \} <(\w+)>\n", box.sillage("view", "trace").stdout)

    assert shown[:5] == [("entry", "main"), ("entry", "serve"), ("entry", "parse_head"),
                         ("entry", "tiny"), ("exit", "tiny")]
    assert shown[-2:] == [("exit", "serve"), ("exit", "main")]
    assert call_lines(box)[:4] == ["main() {", "  serve() {", "    parse_head() {", "      tiny()"]


def test_the_call_tree_has_the_durations_of_each_thread(box):
    script = Script().enter(1000, 0x10).enter(2000, 0x20).enter(2100, 0x30, thread=2)
    script.at(2200, "shop:note", id=7).leave(4500).enter(5000, 0x20).leave(5040)
    script.leave(3_002_100, thread=2).at(3_002_200, "shop:note", id=8).write(box.path / "trace")

    assert box.sillage("view", "--calls", "trace").stdout.splitlines()[1:] == [
        "                 1  0x10() {",
        "                 1    0x20() {",
        "                 1      // shop:note id=7",
        "   2.50 us       1    } 0x20",
        "     40 ns       1    0x20()",
        "   3.00 ms       2  0x30()",
        "                 1    // shop:note id=8",
        "   3.00 ms       1  } 0x10  // at least: its end is not known"]
    Script().at(1, "shop:note").write(box.path / "other")
    assert "--functions" in box.sillage("view", "--calls", "other", status=1).stderr


@either_way
def test_each_attach_has_its_own_choice(box, flags):
    server = box.start(build(box, "server.c", flags))
    assert server.stdout.readline() == "ready\n"

    def whole_calls(*options):
        record(box, "--pid", server.pid, "--duration=200ms", *options)
        if "functions" not in Report(box, "trace").data:
            return None
        return {line for line in call_lines(box) if "//" not in line}

    for options, expected in [
            (["--function=slow", "--min-duration=1ms", "--arguments"],
             "slow(microseconds=2000) = 2001"),
            (["--function=tiny"], "tiny()"),
            (["--function=slow", "--depth=1"], "slow()")]:
        assert wait_until(lambda: whole_calls(*options)) == {expected}
        caveats = Report(box, "trace").caveats
        assert "WRONG" not in caveats and ("shorter than" in caveats) == (len(options) == 3)
