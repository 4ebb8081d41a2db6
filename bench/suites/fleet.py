"""Loading events into one ClickHouse server on this machine, and the room that they take there."""
from typing import Iterator

from harness import Sandbox, count_events
from harness.clickhouse import ClickHouse
from measure import Row, seconds

EVENTS = 2_000_000


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        trace = box.path / "trace"
        box.sillage("record", "-o", trace, "--", box.compile("requests.c"), EVENTS // 2)
        server = ClickHouse(box)
        loading = seconds(lambda: box.sillage("export", "--to", "clickhouse://127.0.0.1", trace))
        assert server.number("SELECT count() FROM events") == EVENTS
        server.query("OPTIMIZE TABLE events FINAL")
        stored = server.number("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")
        server.process.kill()
        counting = seconds(lambda: count_events(trace))
        traced = sum(path.stat().st_size for path in trace.rglob("*") if path.is_file())
        yield Row("an event into ClickHouse (peer: only decoded)", "ns", loading / EVENTS * 1e9,
                  "babeltrace2", counting / EVENTS * 1e9, None)
        yield Row("an event on ClickHouse's disk", "bytes", stored / EVENTS, "the trace",
                  traced / EVENTS, None)
