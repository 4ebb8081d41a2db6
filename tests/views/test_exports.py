"""Calls exported as rows, as Perfetto's protobuf, and as OTLP to a file or a mock collector."""
import csv
import http.server
import json
import random
import re
import threading
from collections import defaultdict
from contextlib import contextmanager

import pytest

from harness import ROOT
from harness.reporting import Report, Script


def served_request(folder):
    """Thread 1 takes two requests at once, and thread 2 works for them."""
    script = Script().at(10, "web:get_begin", 1, "sillage:async-begin", id=1, path="/a")
    script.at(11, "web:get_begin", 1, "sillage:async-begin", id=2, path='"\n')
    script.at(12, "web:queue", 1, "sillage:counter", value=2)
    script.begin(20, "web:work", 2, weight=0.5).begin(20, "web:sql", 2, rows=0)
    script.end(24, "web:sql", 2, rows=3)
    script.at(25, "web:get_flow", 2, "sillage:flow", id=1)
    script.at(26, "web:get_flow", 2, "sillage:flow", id=2)
    script.at(27, "web:note", 2, text="=1").end(30, "web:work", 2)
    script.at(40, "web:get_end", 1, "sillage:async-end", id=1, status=200)
    script.at(41, "web:get_end", 1, "sillage:async-end", id=2, status=-1)
    return script.begin(50, "web:idle", 2).at(55, "web:note", 2, text="").write(folder)


def test_calls_as_csv_and_json_lines(box):
    trace = served_request(box.path / "trace")
    lines = box.sillage("export", "--table=calls", "-f", "jsonl", trace).stdout.splitlines()
    calls = list(map(json.loads, lines))
    assert [(one["name"], one["duration"], one["self"], one["parent_id"]) for one in calls] == [
        ("web:sql", 4, 4, 3), ("web:work", 10, 6, None), ("web:get", 30, 30, None),
        ("web:get", 30, 30, None), ("web:idle", None, 5, None)]
    assert calls[3]["fields"] == {"id": 2, "path": '"\n', "status": -1}

    table = box.sillage("export", "--table=calls", "-f", "csv", trace).stdout.splitlines()
    assert [{**row, "fields": json.loads(row["fields"])} for row in csv.DictReader(table)] == [
        {key: value if key == "fields" else str(value or "") for key, value in call.items()}
        for call in calls]
    assert box.sillage("export", "--table=web:get", "-f", "csv", "--filter=status == 200",
                       trace).stdout.splitlines()[1:] == ['1,,10,40,30,30,1,"/a",200,1,1,']
    assert box.sillage("export", "--table=flows", "-f", "csv", trace).stdout.splitlines()[1:] == [
        '25,"web:get",1,3,1,2,', '26,"web:get",2,3,1,2,']


def test_options_that_do_not_go_together_are_refused(box):
    trace = served_request(box.path / "trace")
    for options, cause in [
        ("--table=cals -f csv", "Did you mean `calls`"), ("--table=calls -f otlp", "only with"),
        ("--pair=a,b -f csv", "--table calls"), ("--to=http://localhost", "otlp://"),
        ("--to=otlp://localhost -f csv", "only the format otlp"),
        ("--to=otlp://localhost -o file", "--output"),
        ("--to=otlp://localhost --follow", "--follow"),
        ("--to=otlp://me:secret@localhost", "no user"), ("-f otlp --event=web:note", "no spans"),
    ]:
        message = box.sillage("export", *options.split(), trace, status=1).stderr
        assert cause in message and "secret" not in message
    (box.path / "kept").write_text("earlier")
    box.sillage("export", "--table=cals", "-f", "csv", "-o", "kept", trace, status=1)
    assert (box.path / "kept").read_text() == "earlier"


def decode(data):
    """A protobuf message as lists of values by field number, with no schema."""
    fields, at = defaultdict(list), 0

    def number():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                return value

    while at < len(data):
        key, wire_type = divmod(number(), 8)
        if wire_type == 0:
            fields[key].append(number())
        else:
            size = {1: 8}.get(wire_type) or number()
            fields[key].append(data[at:at + size])
            at += size
    assert at == len(data)
    return fields


class Viewer:
    """Reads a trace by the rules that Perfetto documents, and by its numbers of fields."""

    def __init__(self, box, *arguments):
        box.sillage("export", "--format=pftrace", "-o", "out.pftrace", *arguments)
        self.tracks, self.defined, self.samples, events = {}, defaultdict(dict), [], []
        packets = decode((box.path / "out.pftrace").read_bytes())[1]
        for index, packet in enumerate(map(decode, packets)):
            assert packet[10] == [1] and packet[13] == [2 if index else 3]
            for track in map(decode, packet[60]):
                assert set(track[5]) <= set(self.tracks)
                self.tracks[track[1][0]] = track
            for definitions in map(decode, packet[12]):
                for kind, items in definitions.items():
                    self.defined[kind].update({item[1][0]: item for item in map(decode, items)})
            for sample in map(decode, packet[66]):
                self.samples.append((sample[3][0], self.stack(sample[4])))
            events += [self.event(packet[8][0], decode(event)) for event in packet[11]]

        self.slices, self.counters, stacks = [], [], defaultdict(list)
        for event in sorted(events, key=lambda event: event["time"]):
            stack = stacks[event.pop("track")]
            if event["kind"] == 2:
                stack.pop()["end"] = event["time"]
            elif event["kind"] == 4:
                self.counters.append((event["place"], event["time"], event["value"]))
            else:
                self.slices.append({**event, "parents": [outer["name"] for outer in stack]})
                stack += self.slices[-1:] * (event["kind"] == 1)
        assert not any(stacks.values())

    def place(self, track):
        track = self.tracks[track]
        own = (f"thread {decode(track[4][0])[2][0]}" if track[4] else
               f"process {decode(track[3][0])[1][0]}" if track[3] else track[2][0].decode())
        return "/".join([*map(self.place, track[5]), own + "#" * len(track[8])])

    def stack(self, ids):
        frames = [self.defined[6][frame] for each in ids for frame in self.defined[7][each][2]]
        assert all(frame[3][0] in self.defined[19] for frame in frames)
        return [self.defined[5][frame[2][0]][2][0].decode() for frame in frames]

    def event(self, time, event):
        arguments = {argument.pop(10)[0].decode(): next(iter(argument.items()))
                     for argument in map(decode, event[4])}
        return {"time": time, "kind": event[9][0], "track": event[11][0],
                "place": self.place(event[11][0]), "value": event[30] + event[44],
                "name": "".join(self.defined[2][name][2][0].decode() for name in event[10]),
                "flows": event[47], "stack": self.stack(event[56]), "arguments": arguments}


def test_perfetto_gets_slices_flows_and_counters(box):
    viewer = Viewer(box, served_request(box.path / "trace"))
    assert [(one["name"], one["place"], one["time"], one.get("end"), one["parents"])
            for one in viewer.slices] == [
        ("web:get", "process 1/web:get", 10, 40, []), ("web:get", "process 1/web:get", 11, 41, []),
        ("web:work", "thread 2/Spans", 20, 30, []),
        ("web:sql", "thread 2/Spans", 20, 24, ["web:work"]),
        ("web:get_flow", "thread 2/Spans", 25, None, ["web:work"]),
        ("web:get_flow", "thread 2/Spans", 26, None, ["web:work"]),
        ("web:note", "thread 2", 27, None, []), ("web:idle", "thread 2/Spans", 50, 55, []),
        ("web:note", "thread 2", 55, None, [])]
    first, second, work, sql, for_first, for_second, _, idle, _ = viewer.slices
    assert [] != first["flows"] == for_first["flows"] != second["flows"] == for_second["flows"]
    assert second["arguments"] == {"id": (4, [2]), "path": (6, [b'"\n']),
                                   "status": (4, [2 ** 64 - 1])}
    assert work["arguments"] == {"weight": (5, [bytes.fromhex("000000000000e03f")])}
    assert sql["arguments"] == {"rows": (4, [0]), "rows_end": (4, [3])}
    assert idle["arguments"] == {"sillage_remark": (6, [b"no end was recorded"])}
    assert viewer.counters == [("process 1/web:queue#", 12, [2])]
    with open(box.path / "out.pftrace", "rb") as file:
        assert '2: "web:work"' in box.run("protoc", "--decode_raw", stdin=file, peer=True).stdout


def test_perfetto_nests_calls_that_begin_or_end_at_one_moment(box):
    chance, script, truth, stack, time = random.Random(2), Script(), [], [], 100
    while len(truth) < 2000 or stack:
        time += chance.random() < 0.4
        if len(truth) < 2000 and (not stack or chance.random() < 0.48):
            address = 0x1000 + len(truth)
            truth.append([f"{address:#x}", time, None, [outer[0] for outer in stack]])
            stack.append(truth[-1])
            script.enter(time, address)
        else:
            stack.pop()[2] = time
            script.leave(time)
    shown = sorted([one["name"], one["time"], one["end"], one["parents"]]
                   for one in Viewer(box, script.write(box.path / "trace")).slices)

    assert [call[:3] for call in shown] == [call[:3] for call in truth]
    # One that takes no time may also be shown in a call that begins at its moment.
    assert [call for call in shown if call[2] > call[1]] == [
        call for call in truth if call[2] > call[1]]


@pytest.mark.unsanitized
def test_stacks_of_samples_and_allocations_and_the_heap(box):
    program = box.compile(ROOT / "examples/thumbnails.c", flags=["-fno-inline"])
    box.sillage("record", "--sample", "--malloc", "-o", "trace", "--", program)
    viewer = Viewer(box, "trace")
    rows = box.sillage("query", "-f", "jsonl", "SELECT * FROM samples WHERE state = 'running'",
                       "trace").stdout
    samples = list(map(json.loads, rows.splitlines()))

    assert viewer.samples == [
        (one["tid"], one["stack"].split(" ← ")[::-1] if one["stack"] else []) for one in samples]
    assert any(stack[-3:] == ["work", "serve", "shrink"] for _, stack in viewer.samples)
    assert [sum(one["duration"] for one in samples if one["function"] == "shrink")] == [
        row["self"] for row in Report(box, "trace").data["samples"] if row["name"] == "shrink"]
    assert any(one["name"].endswith(":malloc") and one["stack"][-3:] == ["work", "serve", "decode"]
               for one in viewer.slices)
    heap = [value[0] for place, _, value in viewer.counters if place.endswith("/Heap#")]
    assert max(heap) >= 2048 * 2048 > 65536 > heap[-1]


def spans_of(requests):
    return [span for request in requests for resource in request["resourceSpans"]
            for scope in resource["scopeSpans"] for span in scope["spans"]]


def otlp_file(box, *arguments, **options):
    lines = box.sillage("export", "--format=otlp", *arguments, **options).stdout.splitlines()
    return list(map(json.loads, lines))


def test_otlp_has_a_trace_for_each_request(box):
    trace = served_request(box.path / "trace")
    requests = otlp_file(box, trace, env={"OTEL_SERVICE_NAME": "front"})
    work, sql, first, second, idle = spans = spans_of(requests)

    def attributes(owner):
        return {each["key"]: each["value"] for each in owner["attributes"]}

    assert attributes(requests[0]["resourceSpans"][0]["resource"]) == {
        "service.name": {"stringValue": "front"}, "process.pid": {"intValue": "1"}}
    assert all(re.fullmatch("[0-9a-f]{32} [0-9a-f]{16}", f"{span['traceId']} {span['spanId']}")
               for span in spans)
    assert [span.get("parentSpanId") for span in spans] == [
        first["spanId"], work["spanId"], None, None, None]
    assert sql["traceId"] == work["traceId"] == first["traceId"]
    assert len({span["traceId"] for span in spans}) == 3
    assert work["links"] == [{"traceId": second["traceId"], "spanId": second["spanId"]}]
    assert (sql["name"], sql["startTimeUnixNano"], sql["endTimeUnixNano"]) == (
        "web:sql", "20", "24")
    assert attributes(second) == {"id": {"intValue": "2"}, "path": {"stringValue": '"\n'},
                                  "status": {"intValue": "-1"}, "thread.id": {"intValue": "1"}}
    assert attributes(work)["weight"] == {"doubleValue": 0.5}
    assert "sillage.remark" in attributes(idle)
    assert spans_of(otlp_file(box, trace)) == spans


def long_run(folder, children, size):
    script = Script().begin(1, "app:main").begin(2, "app:loop")
    for child in range(children):
        script.begin(3 + child, "app:step", text="x" * size).end(3 + child, "app:step")
    return script.end(children + 3, "app:loop").end(children + 4, "app:main").write(folder)


def test_otlp_does_not_hold_a_whole_run_in_memory(box):
    requests = otlp_file(box, long_run(box.path / "trace", 140, 500_000))
    spans = {span["spanId"]: span for span in spans_of(requests)}
    assert len(spans) == 142 and max(len(json.dumps(request)) for request in requests) < 2 << 20
    assert sorted(span["name"] for span in spans.values() if "parentSpanId" not in span) == [
        "app:loop", "app:main"]
    assert all(spans[span.get("parentSpanId", key)]["traceId"] == span["traceId"]
               for key, span in spans.items())

    huge = spans_of(otlp_file(box, long_run(box.path / "huge", 1, 2_000_000)))
    assert [span.get("droppedAttributesCount") for span in huge] == [None, None, 1]


@contextmanager
def mock_collector(*answers):
    """Gives its address and what it is sent. After the given answers, it says 200."""
    posts, script = [], list(answers)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            posts.append((self.path, self.headers, body))
            status, headers, answer = script.pop(0) if script else (200, {}, {})
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"otlp://127.0.0.1:{server.server_port}", posts
        finally:
            server.shutdown()
            thread.join()


def test_a_collector_gets_each_span_once_and_is_asked_again_when_busy(box):
    trace = long_run(box.path / "trace", 5, 500_000)
    answers = (503, {}, {}), (200, {}, {}), (429, {"Retry-After": "1"}, {})
    with mock_collector(*answers) as (to, posts):
        result = box.sillage("export", "--to", to, trace, env={
            "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20a=b, x-team = shop"})
    first, second = otlp_file(box, trace)

    assert [body for _, _, body in posts] == [first, first, second, second]
    assert {(path, headers["Content-Type"], headers["Authorization"], headers["X-Team"])
            for path, headers, _ in posts} == {
        ("/v1/traces", "application/json", "Bearer a=b", "shop")}
    assert re.search(r"503; trying again in 500.* ms\n.*429; trying again in 1\S* s\nSent 7 spans",
                     result.stderr)


@pytest.mark.parametrize("answers, post_count, cause", [
    ([(200, {}, {"partialSuccess": {"rejectedSpans": "2", "errorMessage": "too old"}})], 2,
     "rejected 2 of 7 spans: too old"),
    ([(200, {}, {}), (500, {}, {"message": "full"})], 2, "After 5 spans: .* answered 500: full"),
    ([(401, {}, {})], 1, "OTEL_EXPORTER_OTLP_HEADERS"),
    ([(307, {"Location": "/elsewhere"}, {})], 1, "answered 307"),
    ([(429, {"Retry-After": "9999"}, {})], 1, "answered 429"),
])
def test_what_a_collector_refuses_is_not_sent_again(box, answers, post_count, cause):
    trace = long_run(box.path / "trace", 5, 500_000)
    with mock_collector(*answers) as (to, posts):
        result = box.sillage("export", "--to", to + "/own/path", trace, status=1)
    assert re.search(cause, result.stderr), result.stderr
    assert [path for path, _, _ in posts] == ["/own/path"] * post_count


def test_a_collector_that_has_gone_and_a_bad_header(box):
    trace = served_request(box.path / "trace")
    with mock_collector() as (to, posts):
        assert "not a list of headers" in box.sillage("export", "--to", to, trace, status=1, env={
            "OTEL_EXPORTER_OTLP_HEADERS": "a=b%0D%0Ac: d"}).stderr
    assert not posts
    assert "Cannot reach the collector" in box.sillage("export", "--to", to, trace, status=1).stderr


def test_the_manuals_example(box):
    (box.path / "shop").symlink_to(box.compile(ROOT / "examples/shop.c"))
    commands = re.findall(r"^\$ (.*)", (ROOT / "docs/exports.md").read_text(), re.M)
    printed = box.run("bash", "-ec", "\n".join(commands)).stdout
    assert json.loads(printed)["fields"] == {"path": "/pay"}
    assert len(spans_of([json.loads((box.path / "spans.jsonl").read_text())])) == 5
