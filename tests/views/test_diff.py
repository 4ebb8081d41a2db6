"""`sillage diff`, mostly on traces whose times are drawn from a seeded model of a noisy machine."""
import json
import random
import re
from xml.etree import ElementTree

import pytest

from harness.reporting import Script

STEPS = {"app:parse": 40_000, "app:query": 200_000, "app:render": 90_000}


def write_run(folder, seed, requests=150, slower=None, factor=lambda number: 1.3, steps=STEPS):
    """Each call varies by 15% and each run by 2%, and up to one call in 30 stalls for some ms."""
    dice = random.Random(seed)
    speed, stalls, script, time = dice.gauss(1, 0.02), dice.random() / 30, Script(), 0
    for number in range(requests):
        script.begin(time, "app:request")
        for name, usual in steps.items():
            script.begin(time, name)
            time += int(usual * speed * dice.lognormvariate(0, 0.15)
                        * (factor(number) if name == slower else 1))
            time += dice.randrange(4_000_000) if dice.random() < stalls else 0
            script.end(time, name)
        script.end(time := time + 1000, "app:request")
    return script.write(folder)


def diff(box, *arguments, status=0):
    return json.loads(box.sillage("diff", "--json", *arguments, status=status).stdout)


def test_equal_runs_pass_and_a_planted_regression_fails(box):
    failures = 0
    for seed in range(20):
        before = write_run(box.path / f"before{seed}", seed)
        same = write_run(box.path / f"same{seed}", 100 + seed)
        failures += box.sillage("diff", "--fail-over=10", before, same, status=None).returncode
        slower = list(STEPS)[seed % 3]
        worse = write_run(box.path / f"worse{seed}", 200 + seed, slower=slower)
        found = diff(box, "--fail-over=10%", before, worse, status=1)["regressions"]
        assert {row["name"] for row in found} - {"app:request"} == {slower}
    assert failures <= 1
    assert diff(box, "--fail-over=50", before, worse)["regressions"] == []
    assert diff(box, "--fail-over=10", worse, before)["regressions"] == []


def steady_run(folder, **spans):
    script, time = Script(), 0
    for name, durations in spans.items():
        for duration in durations:
            script.begin(time, f"app:{name}").end(time := time + duration, f"app:{name}")
    return script.write(folder)


@pytest.mark.parametrize("after, culprit", [
    ({"work": [1000] * 130}, ("app:work", "total")),
    ({"work": [1000] * 800 + [2500] * 200, "scale": 10}, ("app:work", "total")),
    ({"work": [1000] * 100, "added": [1000] * 30}, (None, "self")),
    ({"renamed": [1000] * 100}, None),
    ({"work": [1000] * 99 + [500_000]}, None),
], ids=["more calls", "a slower tail", "a new call", "a new name", "one stall"])
def test_what_counts_as_a_regression(box, after, culprit):
    after = dict(after)
    before = steady_run(box.path / "a", work=[1000] * 100 * after.pop("scale", 1), idle=[10] * 9)
    found = diff(box, "--fail-over=10", before, steady_run(box.path / "b", **after, idle=[10] * 9),
                 status=int(bool(culprit)))
    named = [(row["name"], row["figure"]) for row in found["regressions"]]
    assert named == ([culprit] if culprit else [])


def test_rows_that_scatter_show_how_far_the_machine_drifted(box):
    def run(name, factors):
        return steady_run(box.path / name, **{
            f"step{number}": [int(50_000 * factor)] * 40 for number, factor in enumerate(factors)})

    dice = random.Random(1)
    before = run("before", [1] * 30)
    diff(box, "--fail-over=10", before, run("drifted", [dice.gauss(1, 0.1) for _ in range(30)]))
    diff(box, "--fail-over=10", before, run("one", [1.3] + [1] * 29), status=1)
    diff(box, "--fail-over=10", before, run("all", [1.3] * 30), status=1)


def test_stalls_in_short_calls_excuse_the_long_ones_beside_them(box):
    before = steady_run(box.path / "a", main=[20_000_000], step=[50_000] * 400)
    busy = steady_run(box.path / "b", main=[60_000_000], step=[50_000] * 370 + [4_000_000] * 30)
    assert diff(box, "--fail-over=10", before, busy)["regressions"] == []


def test_a_rise_in_too_few_calls_is_told_and_passes_until_it_doubles(box):
    for name, duration in ("a", 100), ("b", 130), ("c", 250):
        steady_run(box.path / name, work=[duration * 1_000_000])
    text = box.sillage("diff", "--fail-over=10", "a", "b").stdout
    assert re.search(r"Noise could explain.*\n +\+30% .* app:work", text)
    diff(box, "--fail-over=10", "a", "c", status=1)


def test_the_largest_change_comes_first_and_noise_is_left_out(box):
    steady_run(box.path / "a", small=[100] * 50, large=[9000] * 50, same=[5000, 7000] * 25,
               once=[1000], gone=[10] * 5)
    steady_run(box.path / "b", small=[300] * 50, large=[6000] * 50, same=[5100, 7000] * 25,
               once=[1300])
    text = box.sillage("diff", "a", "b").stdout
    spans = text[text.index("Spans"):].split("\n\n")[0]
    assert re.findall(r"app:\w+", spans) == ["app:large", "app:small", "app:gone"]
    assert re.search(r" -33% +450.00 us +300.00 us +Self +app:large", spans)
    assert "and 2 within noise (--all)" in spans
    assert re.search(r"\(\+30%\) .* app:once", box.sillage("diff", "--all", "a", "b").stdout)
    assert diff(box, "a", "b")["spans"][1]["self"] == {
        "before": 5000, "after": 15000, "changed": True}


def test_threads_and_locks_are_matched_without_their_ids_and_addresses(box):
    for name, tid, address, wait in ("a", 11, 0x10, 2000), ("b", 22, 0x20, 9000):
        user, kernel = Script(), Script("kernel")
        for time in range(0, 1_000_000, 10_000):
            user.at(time, "lttng_ust_pthread:pthread_mutex_lock_req", tid, mutex=address)
            user.at(time + 1, "lttng_ust_pthread:pthread_mutex_unlock", 5, mutex=address, status=0)
            user.at(time + wait, "lttng_ust_pthread:pthread_mutex_lock_acq", tid, mutex=address,
                    status=0)
            for at, previous, following in (time, tid, 0), (time + wait, 0, tid):
                kernel.at(at, "sched_switch", prev_comm="pool", prev_tid=previous, prev_state=1,
                          next_comm="pool", next_tid=following)
        user.write(box.path / name / "ust")
        kernel.write(box.path / name / "kernel")
    found = diff(box, "a", "b")
    (lock,), (thread,) = found["locks"], found["threads"]
    assert lock["total"] == {"before": 200_000, "after": 900_000, "changed": True}
    assert thread["name"] == "pool" and thread["blocked"] == lock["total"]


@pytest.mark.unsanitized
def test_allocations_are_matched_by_their_paths_though_the_lines_have_moved(box):
    for name, size in ("a", 1000), ("b", 1300):
        (box.path / f"{name}.c").write_text("\n" * (size % 7) + f"""#include <stdlib.h>
            void *volatile kept;
            void grow(void) {{ kept = malloc({size}); }}
            int main(void) {{ for (int i = 0; i < 100; i++) grow(); }}""")
        box.sillage("record", "--malloc", "-o", name, "--",
                    box.compile(box.path / f"{name}.c", flags=["-O0"], libraries=[]))
    found = diff(box, "--fail-over=10", "a", "b", status=1)
    assert found["regressions"] == [{"table": "allocations", "name": "grow", "figure": "bytes",
                                     "before": 100_000, "after": 130_000}]
    assert re.match(r"grow \W+ main", found["leaks"][0]["name"])
    assert found["leaks"][0]["unfreed"] == {"before": 100_000, "after": 130_000, "changed": True}


@pytest.mark.unsanitized
def test_samples_are_compared_and_drawn(box):
    """The program times its work by its own time on the CPU, which no load changes."""
    for name, rounds in ("a", 20), ("b", 50):
        box.sillage("record", "--sample", "-o", name, "--", box.compile("sample/shares.c"), rounds)
    found = diff(box, "--fail-over=10", "--flame-graph=change.svg", "a", "b", status=1)
    assert {"samples"} == {row["table"] for row in found["regressions"]}
    assert "large" in {row["name"] for row in found["regressions"]}
    assert not any(row["changed"] for row in found["samples"]
                   if row["total"]["before"] + row["total"]["after"] < 5e6)
    assert "On the CPU, after" in (box.path / "change.svg").read_text()


def test_the_flame_graph_colours_what_changed(box):
    write_run(box.path / "a", 1, steps={**STEPS, "<gone> & co": 90_000})
    write_run(box.path / "b", 1, slower="app:query", factor=lambda number: 2)
    box.sillage("diff", "a", "b", "--flame-graph=change.svg")
    frames = {}
    for frame in ElementTree.parse(box.path / "change.svg").iter("{http://www.w3.org/2000/svg}g"):
        red, _, blue = bytes.fromhex(frame[1].get("fill")[1:])
        frames.setdefault(frame[0].text.split("\n")[0], []).append(
            (float(frame[1].get("width")), red - blue))
    (narrow, redness), (wide, _) = frames["app:query"]
    assert wide > 1.5 * narrow and redness > 100
    (_, redness), = frames["<gone> & co"]
    assert redness < -20 and abs(frames["app:request"][0][1]) < 10


def test_every_error_exits_with_2(box):
    steady_run(box.path / "a", work=[10])
    Script().at(0, "app:tick").write(box.path / "plain")
    Script().begin(0, "app:work").end(9, "app:work").lose(3).at(20, "app:tick").write(
        box.path / "lossy")
    for arguments, message in [
        (["a"], "two traces"), (["a", "a", "a"], "Error"), (["a", "missing"], "missing"),
        (["a", "a", "--fail-over=ten"], "percentage"), (["a", "a", "--frob"], "--frob"),
        (["a", "a", "--fail-over=-5"], "percentage"),
        (["a", "lossy", "--fail-over=10"], "lost events"),
        (["a", "plain", "--fail-over=10"], "nothing to judge"),
        (["plain", "plain", "--flame-graph=x.svg"], "no spans"),
        (["a", "a", "--flame-graph=nowhere/x.svg"], "nowhere"),
    ]:
        assert message in box.sillage("diff", *arguments, status=2).stderr, arguments
    assert "LOST" in box.sillage("diff", "a", "lossy").stdout


@pytest.mark.manual
@pytest.mark.parametrize("options", [(), ("--functions",)], ids=["spans", "functions"])
def test_real_runs(box, options):
    """It needs a machine whose speed stays the same."""
    program = box.compile("explain/steady.c", flags=["-finstrument-functions"] * len(options))
    statuses = []
    for _ in range(20):
        for name, percent in ("before", 100), ("same", 100), ("worse", 130):
            box.sillage("record", *options, "--force", "-o", name, "--", program, percent)
        statuses.append([box.sillage("diff", "--fail-over=10", "before", name, status=None)
                         for name in ("same", "worse")])
    failed = [same.stdout for same, _ in statuses if same.returncode]
    missed = [worse.stdout for _, worse in statuses if worse.returncode != 1]
    print(f"equal runs failed: {len(failed)}; regressions missed: {len(missed)}")
    assert len(failed) <= 1 and not missed, "\n".join(failed + missed)
