"""The report on samples, from traces whose every time is chosen."""
from harness.reporting import Report, Script

MS = 1_000_000
RUNNING, FILE = 1, 0x99
SYMBOLS = "sillage-symbols 1\ns 0 10 main\ns 10 10 work\ns 20 10 nap\ns 30 10 doze\nend\n"
STACKS = [f"sillage-stacks 1\nfile {FILE:x} ab /prog\n"]


def stack(caller, offset):
    rotated = caller << 32 | caller >> 32
    number = (rotated ^ FILE + offset) * 0x9e3779b97f4a7c15 % 2**64 | 4
    STACKS.append(f"{number:x} {caller:x} {FILE:x} {offset:x}\n")
    return number


MAIN = stack(0, 0)
WORK, NAP, DOZE, CUT = stack(MAIN, 0x10), stack(MAIN, 0x20), stack(MAIN, 0x30), stack(1, 0x10)


class Samples(Script):
    """Times are in milliseconds."""

    def __init__(self, sees_kernel=0):
        super().__init__()
        self.tell(0, "settings", period=MS, sees_kernel=sees_kernel, follows_loss=0)
        self.tell(0, "thread", name="prog", program="prog", state=RUNNING)

    def tell(self, time, event, /, **fields):
        if "callstack_user" in fields:
            fields["callstack_user"] -= fields["callstack_user"] >> 63 << 64
        return self.at(round(time * MS), f"sillage_sample:{event}", **fields)

    def ticks(self, first, last, stack=WORK):
        for time in range(first, last + 1):
            self.tell(time, "tick", callstack_user=stack, in_kernel=0)

    def wait(self, begin, end, stack=None):
        self.tell(begin, "blocked")
        if stack:
            self.tell(begin, "wait", callstack_user=stack, interval=4 * MS, call="read")
        self.tell(end, "running")

    def report(self, box, *options):
        if not (trace := box.path / "t").exists():
            self.write(trace)
            (trace / ".stacks").write_text("".join(STACKS))
            (trace / "symbols").mkdir()
            (trace / "symbols/ab").write_text(SYMBOLS)
        return Report(box, *options, trace)


def in_ms(report, table, column):
    return {name: round(time / MS, 3) for name, time in report.columns(table, column).items()}


def test_every_moment_of_a_thread_is_in_one_row(box):
    script = Samples()
    script.ticks(1, 60)
    script.ticks(81, 100, CUT)
    script.tell(100, "preempted").tell(110, "running")
    script.wait(110, 160, NAP)
    script.wait(160, 190)
    script.tell(190.5, "exit")
    report = script.report(box)
    assert in_ms(report, "samples", "self") == {"work": 80, "(kernel)": 20, "(not sampled)": 0.5,
                                                "main": 0}
    assert in_ms(report, "samples", "total")["main"] == 60
    assert in_ms(report, "blocked", "total") == {"nap": 50, "(unseen waits)": 30}
    assert report.columns("threads", "running", "runnable", "blocked", "switches") == {
        "prog 1": (100.5 * MS, 10 * MS, 80 * MS, 3)}
    assert "20% of the time on the CPU was in the kernel" in report.caveats
    assert "For 20% of the time on the CPU the outer callers are unknown" in report.caveats


def test_a_range_cuts_a_wait_that_has_no_event_in_it(box):
    script = Samples()
    script.ticks(1, 10)
    script.wait(10, 1000, NAP)
    script.ticks(1001, 1010)
    report = script.report(box, "--begin", "0.2", "--end", "0.5")
    assert in_ms(report, "blocked", "total") == {"nap": 300} and "samples" not in report.data


def test_brief_waits_that_were_seen_stand_for_those_that_were_not(box):
    """A look every 4 ms sees one in four waits of 1 ms, and one in two of 2 ms."""
    script, time = Samples(sees_kernel=1), 0
    for number in range(400):
        script.wait(time, time + 1, DOZE if number % 4 == 3 else None)
        script.wait(time + 1, time + 3, NAP if number % 2 else None)
        time += 3
    script.tell(time, "exit")
    report = script.report(box)
    rows = report["blocked"]
    assert sum(row["total"] for row in rows.values()) == 1200 * MS
    for name, milliseconds in ("doze", 1), ("nap", 2):
        assert abs(rows[name]["total"] / MS - 400 * milliseconds) < 8
        assert abs(rows[name]["waits"] - 400) < 12 and rows[name]["max"] == milliseconds * MS


def test_the_time_of_lost_samples_is_not_taken_for_the_kernels(box):
    script = Samples()
    script.ticks(1, 10)
    script.tell(500, "settings", period=MS, sees_kernel=0, follows_loss=1)
    script.ticks(501, 510)
    script.tell(510, "exit")
    assert in_ms(script.report(box), "samples", "self") == {"work": 20, "main": 0}
