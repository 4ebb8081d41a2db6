"""`sillage explain` names first the cause that a program planted in its request 7."""
import re
import shlex

import pytest

from harness.explaining import Explanation
from harness.paths import ROOT
from harness.reporting import Report

DELAY = 400_000_000


def explain(box, scenario, *options, flags=()):
    box.sillage("record", *options, "-o", "t", "--", box.compile("explain/causes.c", flags=flags),
                scenario)
    return Explanation(box, "t", "--span=app:request", "--filter=id == 7")


def test_a_slow_child(box):
    found = explain(box, "child")
    assert found.first("text") == ['in app:query {table="orders"}']
    assert found.causes[0]["time"] >= DELAY > found.causes[0]["typical"] >= 500_000
    assert "--sample" in found.unseen and "--locks" in found.unseen
    assert Explanation(box, "t").data == found.data

    text = box.sillage("explain").stdout
    assert re.match(r"app:request {id=7} took [\d.]+ m?s, [\d.]+ times the typical ", text)
    began, = re.findall(r"It began at (\S+) on causes \d+\.", text)
    assert box.sillage("explain", "--at", began).stdout == text


@pytest.mark.unsanitized
def test_a_slow_function(box):
    found = explain(box, "compute", "--functions", flags=["-finstrument-functions"])
    assert found.first("name")[0] == "crunch"
    assert Explanation(box, "t", "--span=computation").first("name")[0] == "crunch"


@pytest.mark.unsanitized
def test_a_lock_that_another_thread_held(box):
    lock, holder, call = explain(box, "lock", "--locks").first("text")
    assert re.fullmatch(r"waiting for the mutex cache_lock at held_lock \(causes.c:\d+\)", lock)
    assert re.fullmatch(r"held by \w+ \d+, which took it at rebuild \(causes.c:\d+\)", holder)
    assert call == "in app:rebuild"


@pytest.mark.unsanitized
def test_a_lock_in_a_trace_of_the_real_lttng(box):
    program = box.compile("explain/causes.c", libraries=[],
                          flags=["-DSILLAGE_DISABLE", "-finstrument-functions"])
    for command in ("create -o t", "enable-event -u -a", "add-context -u -t vpid -t vtid -t ip",
                    "start"):
        box.real_lttng(*command.split())
    box.run(program, "lock", peer=True, env={
        "LD_PRELOAD": "liblttng-ust-cyg-profile.so:liblttng-ust-pthread-wrapper.so"})
    box.real_lttng("destroy")
    assert Explanation(box, "t", "--span=held_lock").first("kind", "name") == [
        ("lock", "cache_lock"), ("holder", "rebuild"), ("call", "rebuild")]


@pytest.mark.unsanitized
def test_a_condition_leads_to_the_thread_that_signalled(box):
    assert explain(box, "condition", "--locks").first("kind", "name") == [
        ("lock", "replied"), ("waker", None), ("call", "app:lookup")]


@pytest.mark.parametrize("scenario", ["queue", "remote-queue"])
def test_a_queue_behind_another_request(box, scenario):
    found = explain(box, scenario)
    queue, ahead = found.first("text")
    assert re.fullmatch(r"queued for \w+ \d+", queue)
    assert found.causes[0]["tid"] != found.data["tid"]
    assert ahead == "in app:job for app:request {id=6}"
    assert "sillage_flow" not in found.unseen
    assert Explanation(box, "t", "--filter=id == 6").first("kind", "name") == [
        ("worker", None), ("call", "app:job")]


@pytest.mark.unsanitized
def test_samples_tell_running_from_sleeping_and_from_waiting_for_a_cpu(box):
    assert explain(box, "cpu", "--sample").first("kind")[0] == "cpu"
    sleeping = explain(box, "child", "--sample", "--force")
    assert sleeping.first("kind") == ["call", "sampled", "blocked"] and not sleeping.unseen
    assert "nanosleep" in sleeping.first("name")[1]
    running = explain(box, "compute", "--sample", "--force")
    # On a machine that gives it under a tenth of a CPU, the work is too small a part to be listed.
    assert any(cause["kind"] == "sampled" and "crunch" in cause["text"] for cause in running.causes
               ) or running.causes[0]["kind"] == "cpu" and running.data["duration"] > 10 * DELAY / 4


def test_the_manuals_flow(box):
    code, = re.findall(r"```c\n(.*?)```", (ROOT / "docs/explaining.md").read_text(), re.S)
    (box.path / "flow.c").write_text(code)
    box.sillage("record", "-o", "t", "--", box.compile(box.path / "flow.c"))
    assert Report(box, "t")["events"]["web:request_flow"]["count"] == 1


def test_a_save_names_the_command_that_explains_it(box):
    result = box.sillage("record", "--save-on-slow=app:request=300ms", "-o", "my trace", "--",
                         box.compile("explain/causes.c"), "child")
    command = shlex.split(result.stderr.splitlines()[-1])
    assert command[:2] == ["sillage", "explain"]
    text = box.run(*command).stdout
    assert text.startswith("app:request {id=7} ") and "caused this save" in text
