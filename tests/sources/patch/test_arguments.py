"""`record --arguments`, which patches a function to see its registers, even if it has hooks."""
import json
import re
import shutil

import pytest

from harness import ROOT
from harness.babeltrace import babeltrace
from harness.reporting import Report, call_lines

pytestmark = pytest.mark.unsanitized


def build(processor, source, flags, compiler="gcc"):
    return processor.build(f"../choice/{source}", *flags, compiler=compiler)


def record(processor, *arguments):
    return processor.run("sillage", "record", "--force", "-o", "trace", *arguments).stderr


def lines(processor, *options):
    return call_lines(processor.box, *options)


ARGUMENTS = [
    "integers(small=-8, medium=65535, plain=-32, big=18446744073709551615, flag=true,"
    " colour=7) = -5000000000",
    "reals(single=1.5, between=2, twice=-2.25) = 3",
    "spilled(a=1, b=2, c=3, d=4, e=5, f=6, g=7, h=8, i=-9, j=10) = 1",
    "structures(first=11, second=12.5, third=13)",
    "answer() = 42.5",
    "factorial(n=3) {", "  factorial(n=2) {", "    factorial(n=1) = 1", "  } factorial = 2",
    "} factorial = 6",
    r'text(string="a \"b\"\n", arg2=0x10) = "a \"b\"\n"',
    'text(string="(null)", arg2=0x0) = "(null)"',
    'text(string="(unreadable 0xbad)", arg2=0x0) = "(unreadable 0xbad)"',
    f'text(string="{"x" * 124}...", arg2=0x0) = "{"x" * 124}..."',
    'text(string="xxx...", arg2=0x0) = "xxx..."',
    'text(string="xx", arg2=0x0) = "xx"',
]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-O0", "-no-pie"]), ("gcc", ["-finstrument-functions"]),
    ("clang", ["-gdwarf-4"])])
def test_arguments_and_results_come_from_dwarf(processor, compiler, flags):
    record(processor, "--arguments", "--function=integers,reals,spilled,structures,answer",
           "--function=factorial,text,reduced,is_called_by",
           build(processor, "arguments.c", flags, compiler))
    calls = [line for line in lines(processor) if "is_called_by" not in line]
    # For arm64, clang does not say where a short on the stack is.
    unplaced = "i=-9, " if processor.guest and compiler == "clang" else ""

    assert [line.replace(unplaced, "") for line in calls if "reduced" not in line] == [
        line.replace(unplaced, "") for line in ARGUMENTS]
    # What the optimiser has moved is found where it is, or else is left out. It is never wrong.
    for line, turn in zip([line for line in calls if "reduced" in line], range(2), strict=True):
        assert set(re.findall(r"\w+=[-\d]+", line)) <= {f"unused={101 + turn}", f"kept={21 + turn}"}
    shown = processor.box.sillage("view", "--no-names", "trace").stdout
    assert shown == babeltrace(processor.box.path / "trace").stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_arguments_are_found_past_those_that_cxx_hides(processor, compiler):
    record(processor, "--arguments", "--function=shop::Cart::*,shop::twice",
           build(processor, "names.cpp", [], compiler=compiler))

    assert [re.sub(r"this=0x\w+, ", "", line) for line in lines(processor)] == [
        "shop::Cart::add(count=1) = 1", 'shop::Cart::add(name="tea", count=2) = 2',
        "shop::Cart::label[abi:cxx11](width=3)", "shop::Cart::swap(after=4)",
        "int shop::twice<int>(number=5) = 10", "double shop::twice<double>(number=0.25) = 0.5"]


def test_values_are_the_same_once_their_events_take_the_quick_way(processor):
    record(processor, "--arguments", "--function=main,integers,factorial",
           build(processor, "arguments.c", []), "again")

    assert [line.strip() for line in lines(processor)[1:-1]][:200] == 50 * [
        ARGUMENTS[0], "factorial(n=2) {", "factorial(n=1) = 1", "} factorial = 2"]


def test_a_signature_stands_in_for_dwarf(processor):
    program = build(processor, "arguments.c", ["-g0"])
    summary = record(processor, "--function=reals,integers,answer,access", "--arguments",
                     "--arguments=reals(f32 x, int, double y) -> float",
                     "--arguments=integers(string wrong, unsigned short)",
                     "--arguments=int access(const char *path, int mode);", program)

    assert lines(processor) == [
        lines(processor)[0], "reals(x=1.5, arg2=2, y=-2.25) = 3", "answer()",
        'access(path="/no/such/file", mode=4) = -1']
    assert re.fullmatch(r'integers\(wrong="\(unreadable 0x\w+\)", arg2=65535\)',
                        lines(processor)[0])
    assert "no DWARF" in summary


QUERY = "SELECT fields ->> 'n', fields ->> 'retval' FROM calls WHERE name = 'factorial' ORDER BY 1"


def test_arguments_reach_filters_reports_and_exports(processor):
    box, program = processor.box, build(processor, "arguments.c", [])
    record(processor, "--arguments=factorial,answer", "--function=factorial,answer,main", program)

    split = Report(processor.box, "trace", "--by=n").data["functions"]
    assert sorted(row["by"] for row in split if row["name"] == "factorial") == ["1", "2", "3"]
    items = json.loads(box.sillage("export", "--format=perfetto", "trace").stdout)["traceEvents"]
    assert {"n": 2, "retval": 2} in (given := [item.get("args") for item in items])
    assert {"retval": 42.5} in given
    rows = box.sillage("query", "--format=csv", QUERY, "trace").stdout.split()
    assert rows[-3:] == ["1,1", "2,2", "3,6"]
    assert [line.strip() for line in lines(processor, "--filter=n == 1")] == ["factorial(n=1) = 1"]

    record(processor, "--arguments", "--filter=n == 2", program)
    assert lines(processor) == ["factorial(n=2) = 2"]


@pytest.mark.manual
@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_functions_are_chosen_by_their_paths(here, mangling):
    here.box.run(shutil.which("rustc"), "-g", *mangling, ROOT / "tests/programs/choice/cart.rs",
                 env={"HOME": str(ROOT.home())}, peer=True)
    record(here, "--arguments", "--function=cart::Cart::add,cart::total", "./cart")

    assert [re.sub(r".*\((self=\w+, )?", "(", line) for line in lines(here)] == [
        "(count=2) = 6", "(first=41, second=-1) = 40"]


@pytest.mark.parametrize("flags", [[], ["-finstrument-functions"]], ids=["patches", "hooks"])
@pytest.mark.parametrize("way", ["longjmp", "fibers", "signals", "cancel", "exceptions"])
def test_calls_that_do_not_simply_return_are_still_counted(here, flags, way):
    program = here.build("exceptions.cpp" if way == "exceptions" else "transfers.c", *flags)
    # Each entry is held and written late, and a signal handler's is left out if it comes just then.
    for options in [[]] if way == "signals" else [[], ["--min-duration=1ns"]]:
        output = here.record(program, way, options=["--arguments", *options]).stdout
        truth = {name: int(count) for name, count in re.findall(r"calls (\S+) (\d+)", output)}
        report = Report(here.box, "trace")
        calls = {row["name"]: row["calls"] for row in report.data["functions"]}

        assert truth and {name: calls.get(name, 0) for name in truth} == truth
        assert "no recorded" not in report.caveats
