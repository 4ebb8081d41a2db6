"""`sillage query`, judged by sqlite3 over an export, and by what a test's own trace holds."""
import csv
import io
import json
import math
import os
import pty
import random
import re
import select
import signal
import termios

import pytest

from harness import ROOT, small_trace, wait_until
from harness.peer_trace import record_requests
from harness.random_trace import RandomTrace
from harness.reporting import Report, Script


def ask(box, sql, *arguments):
    """The rows as tuples."""
    lines = box.sillage("query", "--format=jsonl", sql, *arguments).stdout.splitlines()
    return [tuple(json.loads(line).values()) for line in lines]


def bytes_read(box, sql, trace):
    """From the trace's streams."""
    box.run("strace", "-f", "-y", "-e", "pread64", "-o", "calls", "sillage", "query", sql, trace)
    text = (box.path / "calls").read_text()
    return sum(map(int, re.findall(r"pread64\(\d+<[^>]*/(?:stream|channel)_\d>.* = (\d+)", text)))


def shop_trace(folder, orders=600):
    chance, script, time = random.Random(1), Script(), 1000
    for number in range(orders):
        thread = 1 + number % 3
        script.begin(time, "shop:serve", thread, id=number)
        script.at(time + 1, "shop:order", thread, id=number, cents=chance.randrange(-50, 500),
                  item=chance.choice(["tea", "Tea", "thé", "12", "a,\"b\"", "x y"]),
                  weight=chance.randrange(64) / 8)
        if number % 4:
            script.begin(time + 2, "shop:pay", thread)
            script.at(time + 3, "shop:paid", thread, order_id=number, code=str(number % 20))
            script.end(time + chance.randrange(4, 40), "shop:pay", thread)
        time += chance.randrange(40, 90)
        script.end(time, "shop:serve", thread, status=chance.choice([200, 200, 500]))
        time += chance.randrange(3)
    return script.write(folder)


def load_into_sqlite(box, trace, tables):
    """`tables` has, for each, the options of its export and the types of its columns."""
    script = ""
    for index, (name, (options, types)) in enumerate(tables.items()):
        path = box.path / f"{index}.csv"
        box.sillage("export", "--format=csv", "-o", path, *options, trace)
        titles = path.read_text().splitlines()[0].replace("context.", "").split(",")
        columns = ", ".join(f'"{title}" {types.get(title, "INTEGER")}' for title in titles)
        script += f'CREATE TABLE t{index}({columns});\n.import --csv --skip 1 {path} t{index}\n'
        script += "".join(f"UPDATE t{index} SET \"{title}\" = NULL WHERE \"{title}\" = '';\n"
                          for title in titles)
        script += f'ALTER TABLE t{index} RENAME TO "{name}";\n'
    box.run("sqlite3", "-bail", "loaded.db", input=script, peer=True)


def assert_agreement(box, trace, queries):
    """Each program runs them all at once, and a row that holds the query comes before its own."""
    script = "".join("SELECT '{}' AS query; {};\n".format(sql.replace("'", "''"), sql)
                     for sql in queries)
    ours = box.sillage("query", "--format=csv", trace, input=script).stdout
    theirs = box.run("sqlite3", "-bail", "-csv", "-header", "loaded.db", input=script,
                     peer=True).stdout

    def answers(text):
        def value(cell):
            return f"{float(cell):.12g}" if re.fullmatch(r"-?\d+(\.\d+)?", cell) and len(
                cell) < 19 else cell

        parts = re.split(r"^query\r?\n", text, flags=re.M)[1:]
        results = [[list(map(value, row or [""])) for row in csv.reader(io.StringIO(part))]
                   for part in parts]
        return [(sql, rows[2:] if "ORDER BY" in sql else sorted(rows[2:]))
                for sql, rows in zip(queries, results, strict=True)]

    for mine, judged in zip(answers(ours), answers(theirs), strict=True):
        assert mine == judged
    assert sum(bool(rows) for _, rows in answers(ours)) > len(queries) * 0.8


def conditions():
    values = ["100", "100.5", "'100'", "'tea'", "'12'", "12", "NULL", "x'31'", "2.5", "1e30"]
    for column in "cents", "item", "weight", "time - 5000", "time":
        for value in values + ["9000", "9000.5", "'9000'"] * (column == "time"):
            for operator in "=", "!=", "<", "<=", ">", ">=", "IS NOT":
                yield f"{column} {operator} {value}"
    yield from ["item = 'TEA' COLLATE NOCASE", "item != 'TEA' COLLATE NOCASE", "item LIKE 't%'",
                "item > 'T' COLLATE NOCASE", "cents IN (1, 2, '3', 40)", "item IN ('tea', 12)",
                "cents < 5 OR item = 'tea'", "(cents, id) > (400, 300)", "event = 'shop:paid'",
                "cents = 3 + 4 OR id = 2 * 5 OR cents < 1 + 9", "time BETWEEN 9000 AND 8000",
                "time > (SELECT max(time) - 900 FROM events)"]


def test_queries_agree_with_sqlite3_over_a_csv_export(box):
    trace = shop_trace(box.path / "trace")
    text = dict.fromkeys(["item", "code", "event", "name", "fields", "kind"], "TEXT")
    load_into_sqlite(box, trace, {
        "shop:order": (["--event=shop:order"], {**text, "weight": "REAL"}),
        "shop:paid": (["--event=shop:paid"], text),
        "events": ([], text),
        "calls": (["--table=calls"], text),
    })
    orders, paid = '"shop:order" AS o', '"shop:paid" AS p'
    assert_agreement(box, trace, [
        *(f"SELECT count(*), sum(id) FROM {orders} WHERE {test}" for test in conditions()),
        *(f"SELECT event, count(*) FROM events WHERE {test} GROUP BY event" for test in [
            "event IN ('shop:paid', 'shop:order', 'none')", "event GLOB '*_end'",
            "event > 'shop:p'",
            "event LIKE 'SHOP:P_Y%'", "event IN (SELECT 'shop:paid')", "event IN ('shop:paid', 1)",
            "event = 'SHOP:PAID' COLLATE NOCASE", "event NOT IN ('shop:paid')", "event = NULL",
            "event IN (SELECT 1 WHERE 0)", "event LIKE 'shop:pay!_%' ESCAPE '!'"]),
        f"SELECT time, id, cents, item, weight, vtid FROM {orders} ORDER BY time LIMIT 9 OFFSET 3",
        f"SELECT item, count(*), avg(cents), max(weight) FROM {orders} GROUP BY item",
        f"SELECT item, vtid, sum(cents) FROM {orders} GROUP BY 1, 2 ORDER BY 1 DESC, 2",
        f"SELECT weight, group_concat(id) FROM {orders} GROUP BY weight ORDER BY weight DESC",
        f"SELECT count(*) FROM {orders} GROUP BY item COLLATE NOCASE",
        f"SELECT cents % 7, count(*) FROM {orders} GROUP BY 1 HAVING count(*) > 20",
        f"SELECT DISTINCT item, vtid FROM {orders}",
        f"SELECT id, sum(cents) OVER (PARTITION BY item ORDER BY time) FROM {orders} ORDER BY id",
        f"SELECT min(time), max(time) FROM {orders}",
        f"SELECT item, count(*) FROM {orders} JOIN {paid} ON order_id = id GROUP BY item",
        f"SELECT id, code FROM {orders} LEFT JOIN {paid} ON order_id = id AND code > '15'",
        f"SELECT id, code FROM {orders} FULL JOIN {paid} ON order_id = cents",
        f"SELECT id, order_id FROM {orders} CROSS JOIN {paid} ON code = cents",
        f"SELECT id, order_id FROM {paid} CROSS JOIN {orders} ON code = cents",
        f"SELECT count(*) FROM {orders} CROSS JOIN {paid} ON code = item",
        f"SELECT count(*) FROM {orders} CROSS JOIN {paid} ON order_id = id OR order_id = cents",
        f"SELECT count(*) FROM {orders} CROSS JOIN {paid} ON order_id IN (id, cents)",
        f"SELECT count(*) FROM {paid} CROSS JOIN {orders} ON weight = order_id",
        f"SELECT id, (SELECT min(time) FROM {paid} WHERE p.time > o.time) FROM {orders}",
        f"SELECT id, (SELECT max(time) FROM {paid} WHERE p.time < o.time) FROM {orders}",
        f"SELECT id FROM {orders} WHERE NOT EXISTS (SELECT 1 FROM {paid} WHERE order_id = id)",
        f"""SELECT id, (SELECT code FROM {paid} WHERE p.vtid = o.vtid AND order_id < id
                        GROUP BY code ORDER BY code DESC) FROM {orders} ORDER BY id""",
        "SELECT parent_id, count(*) FROM calls GROUP BY parent_id",
        "SELECT a.id, b.self FROM calls a JOIN calls b ON b.parent_id = a.id WHERE a.duration > 70",
        "SELECT fields ->> 'status', sum(duration) FROM calls WHERE kind = 'span' GROUP BY 1",
        """SELECT c.name, event, count(*) FROM calls c JOIN events e
           ON e.time BETWEEN c.begin AND c.end GROUP BY 1, 2""",
        f"SELECT order_id, c.id FROM {paid} LEFT JOIN calls c ON p.time BETWEEN begin AND end",
        f"SELECT order_id, id FROM {paid} LEFT JOIN calls ON begin < time AND end > time + .5",
        """WITH RECURSIVE up(id, depth) AS (SELECT id, 0 FROM calls WHERE name = 'shop:pay' UNION
           ALL SELECT parent_id, depth + 1 FROM calls JOIN up USING (id)) SELECT * FROM up""",
    ])


def test_queries_agree_with_sqlite3_on_a_trace_of_lttng(box):
    trace = record_requests(box, 4000)
    load_into_sqlite(box, trace, {"app:request": (["--event=app:request"], {"path": "TEXT"})})
    assert_agreement(box, trace, [
        'SELECT time, id, path, status, micros, cpu_id, vpid, vtid FROM "app:request"',
        'SELECT path, count(*), sum(micros) FROM "app:request" WHERE status = 500 GROUP BY path',
        'SELECT sum(micros) FROM "app:request"',
        'SELECT count(*) FROM "app:request" a JOIN "app:request" b USING (id, path)',
    ])


def test_each_column_of_random_layouts_is_right_when_read_alone(box):
    """The reader then skips the other fields."""
    def as_cell(value):
        if isinstance(value, dict) and set(value) == {"value", "labels"}:
            return value["value"]
        return None if value == "NaN" else value

    for seed in range(12):
        trace = RandomTrace(seed, stream_count=1).save(box.path / str(seed))
        lines = box.sillage("export", "-f", "jsonl", trace).stdout.splitlines()
        events = list(map(json.loads, lines))
        columns = {(event["event"], name): part for event in events
                   for part in ("context", "fields") for name in event[part]}
        script = "".join(f'SELECT "{name}" FROM "{table}";' for table, name in columns)
        assert ask(box, script, trace) == [
            (as_cell(event[part][name]),) for (table, name), part in columns.items()
            for event in events if event["event"] == table]


def test_calls_have_their_parents_self_times_and_fields(box):
    script = Script().begin(10, "web:get", id=7, path="/a", end=1).enter(11, 0x10)
    script.begin(12, "web:sql", rows=0).enter(13, 0x20).leave(16).end(17, "web:sql", rows=3)
    script.leave(18).end(20, "web:get", status=404).begin(30, "web:get", id=8, path="/b", end=2)
    trace = script.at(35, "web:note").write(box.path / "trace")

    assert ask(box, "SELECT id, parent_id, kind, begin, end, duration, self, fields, remark "
               "FROM calls ORDER BY id", trace) == [
        (1, None, "span", 10, 20, 10, 5, {"id": 7, "path": "/a", "end": 1, "status": 404}, None),
        (2, None, "function", 11, 18, 7, 4, {}, None),
        (3, 1, "span", 12, 17, 5, 5, {"rows": 0, "rows_end": 3}, None),
        (4, 2, "function", 13, 16, 3, 3, {}, None),
        (5, None, "span", 30, 35, None, 5, {"id": 8, "path": "/b", "end": 2},
         "no end was recorded")]
    assert ask(box, 'SELECT call_id, id, path, status, tid FROM "web:get"', trace) == [
        (1, 7, "/a", 404, 1), (5, 8, "/b", None, 1)]
    for kind, ids in ("span", [3, 1, 5]), ("function", [4, 2]):
        assert ask(box, f"SELECT id FROM calls WHERE kind = '{kind}'", trace) == list(zip(ids))
    assert ask(box, 'SELECT rows, rows_end FROM "web:sql"', trace) == [(0, 3)]
    assert ask(box, 'SELECT end, "fields.end" FROM "web:get"', trace) == [(20, 1), (35, 2)]


def test_a_pair_of_plain_events_is_a_table(box):
    script = Script().at(1, "io:job_start", job=1, size=5).at(2, "io:job_start", job=2, size=6)
    trace = script.at(4, "io:job_done", job=2).at(9, "io:job_done", job=1).write(box.path / "t")
    assert ask(box, 'SELECT job, size, duration FROM "io:job"', trace,
               "--pair=io:job_start,io:job_done,job") == [(2, 6, 2), (1, 5, 8)]


def test_system_calls_and_states_of_threads(box):
    def switch(time, previous, following, state):
        script.at(time, "sched_switch", previous, prev_comm="a", prev_tid=previous,
                  prev_state=state, next_comm="a", next_tid=following)

    script = Script("kernel").at(10, "syscall_entry_read", 5, fd=3)
    switch(12, 5, 0, 1)
    script.at(40, "sched_waking", 6, tid=5)
    switch(45, 0, 5, 0)
    trace = script.at(47, "syscall_exit_read", 5, ret=-11).write(box.path / "trace")

    assert ask(box, "SELECT kind, name, duration, fields FROM calls", trace) == [
        ("syscall", "read", 37, {"fd": 3, "ret": -11})]
    assert ask(box, "SELECT state, begin, duration FROM thread_states WHERE tid = 5", trace) == [
        ("running", 10, 2), ("blocked in read", 12, 28), ("woken, waiting for a CPU", 40, 5),
        ("running", 45, 2)]
    assert ask(box, 'SELECT tid, "context.tid" FROM sched_waking', trace) == [(5, 6)]


def test_names_that_clash_and_classes_that_differ(box):
    Script().at(1, "events", x=1).at(2, "A", x=2, X=3).at(3, "a", x=4).write(box.path / "t/1")
    Script().at(4, "a", x="text", y=0.5).at(5, 'q"t', x=6).write(box.path / "t/2")
    for sql, rows in [("SELECT x FROM events_2", [(1,)]), ('SELECT x, "fields.X" FROM A', [(2, 3)]),
                      ("SELECT x, y FROM a_2 WHERE x > 3", [(4, None), ("text", 0.5)]),
                      ('SELECT x FROM "q""t"', [(6,)])]:
        assert ask(box, sql, "t") == rows
    listing = box.sillage("query", "--tables", "t").stdout
    assert re.search(r"^a_2 +time, x, y, cpu_id, vpid, vtid$", listing, re.M)


def test_percentiles_are_exact_in_memory_and_past_it(box):
    trace = Script().at(1, "a:b").write(box.path / "trace")
    for count in 1, 1000, 300_001:
        numbers = sorted(n * 7919 % 1_000_003 - 500_000 for n in range(count))
        ranks = [max(1, math.ceil(count * tenths / 1000)) for tenths in (0, 500, 999, 1000)]
        expected = [numbers[rank - 1] for rank in ranks]
        assert ask(box, f"""
            WITH RECURSIVE n(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n LIMIT {count})
            SELECT percentile(x, 0), median(x), percentile(x + (1 << 60), 99.9) - (1 << 60),
                   percentile(x, 100), median(iif(n < 9, x, x + 0.0)), median(NULL)
            FROM (SELECT n, n * 7919 % 1000003 - 500000 AS x FROM n)""", trace) == [
            (*expected, expected[1], None)]
    for sql, cause in [("SELECT percentile(1, 101)", "from 0 to 100"),
                       ("SELECT median(name) FROM events", '"a:b" is none')]:
        assert cause in box.sillage("query", sql, trace, status=1).stderr


def counted_trace(folder, packets, per_packet):
    """Event n is at second n, and holds n."""
    return small_trace.save(folder, b"".join(
        small_trace.counting(n * per_packet, (n + 1) * per_packet - 1, sequence=n)
        for n in range(packets)))


def test_groups_that_do_not_fit_in_memory(box):
    """Three traces hold the same numbers, so each group has a row in several sorted runs."""
    for copy in "abc":
        trace = counted_trace(box.path / "t" / copy, 1, 180_000)
        (trace / "metadata").write_text(small_trace.METADATA.replace("0001", f"000{copy}").replace(
            "offset_s = 17", f"offset_s = 1{'abc'.index(copy)}"))
    sql = """SELECT count(*), min(copies), max(copies), sum(n), sum(n != previous + 1)
             FROM (SELECT *, lag(n) OVER () AS previous
                   FROM (SELECT n, count(time) AS copies FROM "app:count" GROUP BY n))"""
    assert ask(box, sql, "t") == [(180_000, 3, 3, sum(range(180_000)), 0)]
    failed = box.sillage("query", sql, "t", env={"TMPDIR": "/missing"}, status=1)
    assert "temporary file in /missing" in failed.stderr and not failed.stdout


@pytest.mark.unsanitized
def test_only_what_is_needed_is_read(box):
    trace = counted_trace(box.path / "t/counts", 4, 50_000)
    size, start = (trace / "stream_0").stat().st_size, 1709337598 * small_trace.SECOND
    Script().at(1, "other:event").write(box.path / "t/other")
    late = f"time BETWEEN {start + 150_000 * 10 ** 9} AND {start + 150_009 * 10 ** 9}"

    assert size <= bytes_read(box, "SELECT count(*) FROM events", "t") < 1.2 * size
    assert ask(box, f'SELECT min(n), max(n) FROM "app:count" WHERE {late}', "t") == [
        (150_000, 150_009)]
    assert bytes_read(box, f'SELECT * FROM "app:count" WHERE time < {start + 9}', "t") < size / 5
    assert bytes_read(box, "SELECT * FROM events ORDER BY time LIMIT 3", "t") < size / 5
    assert bytes_read(box, "SELECT * FROM events WHERE name GLOB 'other:*'", "t") < size / 100
    assert bytes_read(box, f"SELECT * FROM events WHERE {late}", "t") < size / 4
    join = 'SELECT count(*) FROM "app:count" a JOIN "app:count" b ON b.n = a.n + 1 AND a.n < 5000'
    assert ask(box, join, "t") == [(5000,)]
    assert bytes_read(box, join, "t") < 3.5 * size


def test_values_stay_what_they_are_in_each_format(box):
    trace = small_trace.save(box.path / "trace", small_trace.packet(
        small_trace.event(1, 2 ** 64 - 1), small_trace.event(2, b'=1+"2"\n\x1b[2J\xff'),
        small_trace.event(3, b"")))
    sql = 'SELECT text, 1.5 AS "a,b", NULL AS none FROM "app:say"'

    assert box.sillage("query", sql, trace).stdout.splitlines()[:2] == [
        "text                a,b  none", '=1+"2"\\x0a\\x1b[2J\ufffd  1.5']
    assert box.sillage("query", "-f", "csv", sql, trace).stdout == (
        'text,"a,b",none\n"\'=1+""2""\n\x1b[2J\ufffd",1.5,\n"",1.5,\n')
    assert ask(box, sql, trace) == [('=1+"2"\n\x1b[2J\ufffd', 1.5, None), ("", 1.5, None)]
    assert ask(box, "SELECT 1 AS a, 2 AS a", trace) == [(1, 2)]
    huge = box.sillage("query", 'SELECT n FROM "app:count"', trace)
    assert str(2 ** 64 - 1) in huge.stdout and "`n` are 2^63 or more" in huge.stderr


def test_loss_damage_and_a_clock_that_steps_back_are_told(box):
    lossy = Script().at(1, "a:b").lose(7).at(5, "a:b").write(box.path / "lossy")
    for table in "events", '"a:b"', "calls":
        assert "LOST: 7 events" in box.sillage("query", f"SELECT * FROM {table}", lossy).stderr
    assert ask(box, "SELECT begin, end, events FROM losses", lossy) == [(1, 5, 7)]

    broken = small_trace.save(box.path / "broken", small_trace.packet(
        small_trace.event(1, 1), small_trace.event(2, 2, number=9)))
    for sql in "SELECT count(*) FROM events", "SELECT name FROM events GROUP BY name":
        result = box.sillage("query", sql, broken, status=1)
        assert "declares no event 9" in result.stderr and not result.stdout

    back = Script().at(5, "a:b").at(3, "a:b").at(9, "a:b").write(box.path / "back")
    assert "+time" in box.sillage("query", "SELECT * FROM events ORDER BY time", back,
                                  status=1).stderr
    assert ask(box, "SELECT time FROM events ORDER BY +time", back) == [(3,), (5,), (9,)]


def test_bad_sql_gets_its_place_and_the_nearest_name(box):
    trace = shop_trace(box.path / "trace", 2)
    for sql, line, column, advice in [
        ("SELECT 'é',\n  durtion FROM calls", 2, 3, "Did you mean duration?"),
        ("SELECT 'é', c.nmae FROM calls c", 1, 13, "Did you mean name?"),
        ('SELECT 1; SELECT * FROM "shop:oder"', 1, 25, 'Did you mean "shop:order"?'),
        ("SELECT * FROM paid", 1, 15, 'Did you mean "shop:paid"?'),
        ("SELECT * FROM shop:order", 1, 19, 'double quotes: "shop:order"'),
        ("SELECT * FORM calls", 1, 10, "Did you mean FROM"),
        ("SELECT * FROM calls WHER id = 1", 1, 26, "Did you mean WHERE"),
        ("SELECT percentil(self, 9) FROM calls", 1, 8, "Did you mean percentile()?"),
        ('SELECT * FROM calls WHERE kind = "span"', 1, 34, "single quotes: 'span'"),
        ("SELECT cents FROM events", 1, 8, "fields ->> 'cents'"),
        ("SELECT latency FROM calls", 1, 8, "The columns of calls are id, parent_id"),
        ("SELECT * FROM ", 1, 14, "incomplete input"),
    ]:
        message = box.sillage("query", sql, trace, status=1).stderr
        assert f"Line {line}, column {column} " in message and advice in message, message
        assert message.splitlines()[2] == " " * (column + 1) + "^"


def test_it_only_reads(box):
    trace = shop_trace(box.path / "trace", 2)
    before = sorted(box.path.rglob("*"))
    for sql in ["DELETE FROM events", "CREATE TABLE t(x)", "ATTACH 'new.db' AS n", "BEGIN ;",
                "VACUUM INTO 'new.db'", "PRAGMA temp_store = MEMORY", "DROP TABLE calls"]:
        assert "only reads" in box.sillage("query", sql, trace, status=1).stderr, sql
    box.sillage("query", "SELECT load_extension('libm')", trace, status=1)
    assert sorted(box.path.rglob("*")) == before


def test_a_mistake_does_not_cost_the_file_that_is_there(box):
    trace = shop_trace(box.path / "trace", 2)
    box.sillage("query", "-o", "answer", "SELECT 1 AS a; SELECT 2 AS b", trace)
    box.sillage("query", "-o", "answer", "SELECT nmae FROM calls", trace, status=1)
    assert (box.path / "answer").read_text() == "a\n1\n\nb\n2\n"
    assert "Cannot create" in box.sillage("query", "-o", "a/b", "SELECT 1", trace, status=1).stderr


def test_a_script_as_an_editor_saved_it(box):
    trace = shop_trace(box.path / "my trace", 2)
    script = "\ufeff-- Two answers\r\nSELECT count(*) AS n\r\nFROM calls;\r\nSELECT 5 AS m\r\n"
    assert box.sillage("query", trace, input=script).stdout == "n\n3\n\nm\n5\n"
    assert "UTF-8" in box.sillage("query", trace, input="S\0E\0", status=1).stderr
    assert "no SQL" in box.sillage("query", trace, status=1).stderr
    assert box.sillage("query", trace, "SELECT 5 AS m").stdout == "m\n5\n"


def test_the_prompt_completes_cancels_and_goes_on_after_a_mistake(box):
    ours, theirs = pty.openpty()
    query = box.start("sillage", "query", shop_trace(box.path / "trace", 2), stdin=theirs,
                      stdout=theirs, stderr=theirs, env={"TERM": "xterm"},
                      start_new_session=True)  # libedit passes a signal on to its whole group
    os.close(theirs)

    def type_and_await(typed, pattern):
        os.write(ours, typed.encode())
        shown = b""
        while not re.search(pattern.encode(), shown, re.S):
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096)

    type_and_await("", "sillage> ")
    type_and_await(".tables shop:p*\n", "shop:paid +time, order_id.*sillage> ")
    type_and_await("SELECT nmae FROM calls;\n", "Did you mean name.*sillage> ")
    type_and_await("SELECT count(*) + 40\n", r"\.\.\.> ")
    type_and_await('FROM "shop:or\t;\n', r" 42\r\n.*sillage> ")
    type_and_await("SELECT 6 * 7; WITH RECURSIVE n(n) AS (SELECT 1 UNION ALL SELECT n FROM n) "
                   "SELECT count(*) FROM n;\n", r" 42\r\n")
    query.send_signal(signal.SIGINT)
    type_and_await("", "interrupted.*sillage> ")
    type_and_await("SELECT\n", r"\.\.\.> ")
    wait_until(lambda: query.send_signal(signal.SIGINT) or select.select([ours], [], [], 0.5)[0])
    type_and_await("", "sillage> ")
    type_and_await(".format jsonl\n", "jsonl.*sillage> ")
    type_and_await("SELECT 1 AS a;\n", '{"a":1}.*sillage> ')
    # libedit prompts before it takes the terminal, which drops an end of file typed in between.
    wait_until(lambda: not termios.tcgetattr(ours)[3] & termios.ICANON)
    os.write(ours, b"\x04")
    assert query.wait(60) == 0
    os.close(ours)


@pytest.mark.unsanitized
def test_the_manuals_ten_queries(box):
    page = (ROOT / "docs/queries.md").read_text()
    (box.path / "examples").symlink_to(ROOT / "examples")
    printed = box.run("bash", "-ec", "\n".join(re.findall(r"^\$ (.*)", page, re.M))).stdout
    assert re.search(r"thumbs:request +2000 ", printed)
    rendered = int(re.search(r"rendered (\d+)", printed)[1])
    (names, spans, slowest, formats, children, logs, hits, idle, peaks,
     sites) = (ask(box, sql, "trace") for sql in re.findall(r"```sql\n(.*?)```", page, re.S))
    report = Report(box, "trace")

    assert dict(names) == report.columns("events", "count")
    assert {row[0]: (row[1], row[4]) for row in spans} == report.columns("spans", "calls", "self")
    assert {row[0]: row[2] for row in spans} == pytest.approx(report.columns("spans", "median"),
                                                              rel=0.02, abs=1)
    assert len(slowest) == 5 and slowest[0][1] == report["spans"]["thumbs:request"]["max"]
    assert [row[:2] for row in formats] == [("JPEG", 256), ("PNG", 256), ("RAW", 2048)]
    assert sum(row[2] for row in formats) == rendered
    assert [row[0] for row in children] == ["thumbs:decode", "thumbs:shrink"]
    assert children[0][1] == children[1][1] <= 20
    assert len(logs) == formats[2][2]
    assert all(message == f"image {image} has no preview" for _, image, message in logs)
    assert sum(row[1] for row in hits) == 2000
    assert sum(row[1] * row[2] / 100 for row in hits) == pytest.approx(2000 - rendered, abs=11)
    assert sum(row[1] + 1 for row in idle) == 2000
    assert peaks[0][:2] == ("thumbs:cache_size", rendered) and 0 < peaks[1][1] <= 32
    assert sites[0][0].startswith("thumbnails.c:") and sites[0][1:] == (
        rendered, sum(row[1] ** 2 * row[2] for row in formats), 0)
