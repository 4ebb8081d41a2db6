"""`record --compress` beside `record`: the size of real programs' calls, and the time they take."""
import shutil
from typing import Iterator, Sequence

from harness import PREFIX, ROOT, Sandbox
from harness.reporting import Report
from harness.sandbox import Word
from measure import Row, in_turn, seconds

LOOP_CALLS = 10_000_000
SQL = """create table t(a, b, c);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 40000)
        insert into t select i, i * 7919 % 10007, printf('%x', i * i) from n;
    create index x on t(b, c);
    select count(*), sum(length(c)) from t group by b % 7;"""
PERL = r"""for (1 .. 100000) { $h{$_ * 7919 % 10007} .= sprintf "%x", $_; "a$_ b" =~ /(\d+) b/ }
    print scalar(my @keys = sort keys %h)"""


def workload_rows(box: Sandbox, name: str, command: Sequence[Word]) -> Iterator[Row]:
    def record(trace: str, *options: str) -> float:
        shutil.rmtree(box.path / trace, ignore_errors=True)
        return seconds(lambda: box.sillage("record", *options, "-o", trace, *command))

    def count_calls(trace: str) -> int:
        report = Report(box, trace)
        assert not report.data["lost_events"]
        return sum(row["calls"] for row in report.data["functions"])

    def stream_bytes(trace: str) -> int:
        return sum(path.stat().st_size for path in (box.path / trace).glob("ust/**/functions_*"))

    plain, small = in_turn(lambda: record("plain"), lambda: record("small", "--compress"), rounds=5)
    plain_calls, calls = count_calls("plain"), count_calls("small")
    # Hash seeds and addresses change a real program's work a little from run to run.
    assert calls > 1_000_000 and abs(calls - plain_calls) < calls / 50, (calls, plain_calls)
    yield Row(f"{name}, {calls / 1e6:.1f} M calls: a call, compressed", "B",
              stream_bytes("small") / calls, "limit", 5, 1)
    yield Row("  its time, to disk, none lost", "ns", small * 1e9 / calls, "plain",
              plain * 1e9 / plain_calls, 0.5)

    plain, small = in_turn(lambda: seconds(lambda: box.sillage("report", "plain")),
                           lambda: seconds(lambda: box.sillage("report", "small")), rounds=3)
    yield Row("  its time in a report", "ns", small * 1e9 / calls, "plain",
              plain * 1e9 / plain_calls, None)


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
