"""`record --compress` beside `record`: the size of real programs' calls, and the time they take."""
import shutil
from pathlib import Path
from typing import Iterator, Sequence

from harness import PREFIX, ROOT, Sandbox
from harness.reporting import Report
from harness.sandbox import Word
from measure import Row, in_turn, seconds

LOOP_CALLS = EVENTS = 10_000_000
SQL = """create table t(a, b, c);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 40000)
        insert into t select i, i * 7919 % 10007, printf('%x', i * i) from n;
    create index x on t(b, c);
    select count(*), sum(length(c)) from t group by b % 7;"""
PERL = r"""for (1 .. 100000) { $h{$_ * 7919 % 10007} .= sprintf "%x", $_; "a$_ b" =~ /(\d+) b/ }
    print scalar(my @keys = sort keys %h)"""


def stream_bytes(trace: Path, channel: str) -> int:
    return sum(path.stat().st_size for path in trace.glob(f"ust/**/{channel}_*"))


def workload_rows(box: Sandbox, name: str, command: Sequence[Word]) -> Iterator[Row]:
    def record(trace: str, *options: str) -> float:
        shutil.rmtree(box.path / trace, ignore_errors=True)
        return seconds(lambda: box.sillage("record", *options, "-o", trace, *command))

    def count_calls(trace: str) -> int:
        report = Report(box, trace)
        assert not report.data["lost_events"]
        return sum(row["calls"] for row in report.data["functions"])

    plain, small = in_turn(lambda: record("plain"), lambda: record("small", "--compress"), rounds=5)
    plain_calls, calls = count_calls("plain"), count_calls("small")
    # Hash seeds and addresses change a real program's work a little from run to run.
    assert calls > 1_000_000 and abs(calls - plain_calls) < calls / 50, (calls, plain_calls)
    yield Row(f"{name}, {calls / 1e6:.1f} M calls: a call, compressed", "B",
              stream_bytes(box.path / "small", "functions") / calls, "limit", 5, 1)
    yield Row("  its time, to disk, none lost", "ns", small * 1e9 / calls, "plain",
              plain * 1e9 / plain_calls, 0.5)

    plain, small = in_turn(lambda: seconds(lambda: box.sillage("report", "plain")),
                           lambda: seconds(lambda: box.sillage("report", "small")), rounds=3)
    yield Row("  its time in a report", "ns", small * 1e9 / calls, "plain",
              plain * 1e9 / plain_calls, None)


def event_rows(box: Sandbox) -> Iterator[Row]:
    """Events that never repeat, which take the compressor's slower way."""
    program = box.compile(ROOT / "bench/programs/event.c", flags=["-DNATIVE"])

    def record(trace: str, *options: str) -> float:
        shutil.rmtree(box.path / trace, ignore_errors=True)
        return seconds(lambda: box.sillage("record", *options, "-o", trace, program, "pair", 1,
                                           EVENTS)) * 1e9 / EVENTS

    plain, small = in_turn(lambda: record("plain"), lambda: record("small", "--compress"), rounds=3)
    count = box.sillage("query", "--format=csv", "select count(*) from events", "small").stdout
    assert int(count.split()[-1]) == EVENTS, count
    yield Row("An event with a counter and ids, compressed", "B",
              stream_bytes(box.path / "small", "channel0") / EVENTS, "plain",
              stream_bytes(box.path / "plain", "channel0") / EVENTS, None)
    yield Row("  its time, to disk, none lost", "ns", small, "plain", plain, None)


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        loop = box.compile(ROOT / "bench/programs/functions.c", libraries=[], peer=True,
                           flags=["-finstrument-functions"])
        workloads: dict[str, list[Word]] = {
            "sqlite3": ["--function", "libsqlite3:*", "--", "sqlite3", ":memory:", SQL],
            "perl": ["--functions", "--", "perl", "-e", PERL],
            "gdb": ["--functions", "--", "gdb", "-nx", "-batch", "-ex", "info functions event",
                    PREFIX / "lib/libsillage.so"],
            "A loop": ["--functions", "--", loop, LOOP_CALLS],
        }
        for name, command in workloads.items():
            yield from workload_rows(box, name, command)
        yield from event_rows(box)
