"""`record --functions` on CPython shows the functions of the script."""
from collections import Counter

import pytest

from harness.reporting import Report, call_lines

pytestmark = pytest.mark.unsanitized

SCRIPT = """
import os, threading, time

def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

class Cart:
    def add(self):
        try:
            fail()
        except KeyError:
            time.sleep(0.1)

def fail():
    raise KeyError

def in_child():
    os._exit(0)

def in_parent():
    os.wait()

Cart().add()
threads = [threading.Thread(target=fib, args=[10]) for _ in range(2)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
in_parent() if os.fork() else in_child()
print(fib(5))
"""


def record(box, *options):
    (box.path / "app.py").write_text(SCRIPT)
    result = box.sillage("record", "-o", "trace", *options, "--", "/usr/bin/python3", "app.py")
    assert result.stdout == "5\n"
    rows, calls = Report(box, "trace").data["functions"], Counter()
    for row in rows:
        calls[row["name"]] += row["calls"]
    return calls, rows, result.stderr


def test_every_call_of_every_thread_and_child_is_named(box):
    calls, rows, summary = record(box, "--functions")
    assert "Warning" not in summary
    assert (calls["fib"], calls["Cart.add"], calls["fail"], calls["time.sleep"]) == (
        2 * 177 + 15, 1, 1, 1)
    assert calls["in_parent"] == 1 and "in_child" in calls
    assert not [name for name in calls if name.startswith(("0x", "Py", "_Py"))]
    assert "app.py:4" in next(row for row in rows if row["name"] == "fib").values()


def test_patterns_choose_and_a_wrong_one_is_reported(box):
    calls, _, summary = record(box, "--function", "Cart.*,time:*,fob")
    assert calls.keys() - {"time.monotonic"} == {"Cart.add", "time.sleep"}
    assert "'fob' matched no function" in summary and "Did you mean 'fib'" in summary


def test_below_shows_the_nesting_through_an_exception(box):
    record(box, "--below", "Cart.add")
    assert call_lines(box) == ["Cart.add() {", "  fail()", "  time.sleep()", "} Cart.add"]


def test_min_duration_and_depth(box):
    calls, _, _ = record(box, "--min-duration=90ms", "--depth=2")
    assert calls["Cart.add"] == 1 and "time.sleep" not in calls
