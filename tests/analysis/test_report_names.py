"""The names of functions, processes and threads."""
import csv
import json
import shutil

import pytest

from harness import read_trace
from harness.reporting import Report, Script

INSTRUMENT = "-finstrument-functions"


def long_names(box):
    program = box.compile("resources/long_names.cpp", flags=["-O0", INSTRUMENT], libraries=[])
    box.sillage("record", "--functions", "--malloc", "-o", "trace", "--", program)


@pytest.mark.unsanitized
def test_names_are_demangled_and_fit_the_terminal(box):
    long_names(box)
    names = [row["name"] for row in Report(box).data["functions"]]
    assert {"shop::grow", "shop::Basket<T>::add"} < set(names) and max(map(len, names)) > 1000
    for columns, width in ("80", 80), ("", 120), ("200", 200):
        text = box.sillage("report", "trace", "--tree", "--top=all",
                           env={"COLUMNS": columns}).stdout
        assert width - 10 < max(map(len, text.splitlines())) <= width
        assert "fill_the_index(" in text and "operator<(" in text and "long_names.cpp:" in text


@pytest.mark.unsanitized
@pytest.mark.parametrize("fate", ["keep", "delete"])
def test_a_plugin_keeps_its_names_wherever_its_file_goes(box, fate):
    (box.path / "sub").mkdir()
    shutil.copy(box.compile("resources/allocations.cpp", libraries=[], flags=[
        "-O0", "-std=c++17", "-shared", "-fPIC", INSTRUMENT]), box.path / "sub/plugin.so")
    host = shutil.copy(box.compile("resources/host.c", libraries=[], flags=[INSTRUMENT]), box.path)
    result = box.sillage("record", "-q", "--functions", "--malloc", "-o", "trace", "--", host,
                         "sub", fate)
    assert (box.path / "sub/plugin.so").exists() == (fate == "keep") and not result.stderr
    report = Report(box)
    sources = {row["name"]: row["source"] for row in report.data["functions"]}
    assert sources["fails_as_it_should()"].startswith("allocations.cpp:")
    assert sources["main"].startswith("host.c:") and not report.caveats


@pytest.mark.parametrize("options, build", [
    ([], {}), pytest.param([], dict(libraries=["-l:libsillage.a", "-static"]),
                           marks=pytest.mark.unsanitized),
    pytest.param(["--malloc"], dict(flags=["-DWITHOUT_EVENTS"], libraries=[]),
                 marks=pytest.mark.unsanitized)])
def test_threads_have_their_names_in_every_output(box, options, build):
    result = box.sillage("record", *options, "-o", "trace", "--",
                         box.compile("resources/named.c", **build))
    truth = {int(line.split()[0]): line.split(" ", 1)[1] for line in result.stdout.splitlines()}
    assert list(truth.values()) == ["early", "late", 'by "prctl"', "by its parent", "named"]
    if not options:
        assert [event.name for event in read_trace(box.path / "trace").events] == ["app:here"] * 5

    def export(form):
        return box.sillage("export", f"--format={form}").stdout

    items = json.loads(export("perfetto"))["traceEvents"]
    assert truth.items() <= {(item["tid"], item["args"]["name"]) for item in items
                             if item["name"] == "thread_name"}
    assert [item["args"]["name"] for item in items if item["name"] == "process_name"] == ["named"]
    expected = {(tid, "named", name) for tid, name in truth.items()}
    assert expected <= {(event["context"]["vtid"], event["process"], event["thread"])
                        for event in map(json.loads, export("jsonl").splitlines())}
    assert expected <= {(int(row["context.vtid"]), row["process.name"], row["thread.name"])
                        for row in csv.DictReader(export("csv").splitlines())}
    box.sillage("record", "--force", "-o", "trace", "--", "true")
    assert not list(box.path.glob("trace/**/.threads"))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_id_that_is_used_again_is_another_thread(box, ending):
    ms = 10 ** 6
    script = Script().begin(1 * ms, "app:job").at(2 * ms, "app:tick")
    trace = script.begin(9 * ms, "app:job").end(12 * ms, "app:job").write(box.path / "trace")
    (trace / ".threads").write_bytes(ending.join([
        "sillage-threads 1", f"s {ms} 7 1 1 old", "x from a later release", f"r {ms} 7 1 1 older",
        f"s {9 * ms} 7 1 1 new", "s 99 cut sh"]).encode())
    lines = box.sillage("export", "--format=jsonl", trace).stdout.splitlines()
    assert [json.loads(line)["thread"] for line in lines] == ["older", "older", "new", "new"]
    assert Report(box, trace).columns("spans", "total", "max") == {"app:job": (4 * ms, 3 * ms)}
