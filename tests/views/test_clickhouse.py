"""`export --to`, with real ClickHouse servers."""
import http.client
import http.server
import re
import shutil
import ssl
import threading

import pytest
from harness.small_trace import METADATA, append, counting, event, packet, save

from harness import ROOT, count_events, read_trace, wait_until
from harness.clickhouse import PASSWORD, ClickHouse

ADDRESS = "clickhouse://127.0.0.1"
NUMBERS = "SELECT visitParamExtractUInt(fields, 'n') AS n FROM events ORDER BY n"


def loaded(server):
    return [int(n) for n, in server.query(NUMBERS)]


def record_host(box, host):
    folder = box.path / "traces" / host
    box.run("unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', host,
            "sillage", "record", "-o", folder, "--", box.compile("requests.c"), 1000)
    return folder


@pytest.mark.unsanitized
def test_three_hosts_on_two_shards(box):
    shards = [ClickHouse(box, shard, 2) for shard in range(2)]
    schema, *queries = re.findall("```sql\n(.*?)```", (ROOT / "docs/fleets.md").read_text(), re.S)
    for shard in shards:
        for statement in schema.split(";")[:-1]:
            shard.query(statement)
    folders = {host: record_host(box, host) for host in ("web1", "web2", "db2")}
    (box.path / "secret").write_text(f"\ufeffloader:{PASSWORD}\r\n")
    load = ["export", "--to", f"{ADDRESS}/traces/events", "--credentials", "secret"]

    assert "Loaded 2,000 events" in box.sillage(*load, folders["web2"]).stdout
    assert "Loaded 4,000 events" in box.sillage(*load, "traces").stdout
    assert "Loaded 0 events" in box.sillage(*load, "traces").stdout
    # Merges would hide a row that had been sent twice, but not from these messages.
    assert shards[1].query("SELECT host, count() FROM traces.events GROUP BY host ORDER BY host") \
        == [[host, str(count_events(folder))] for host, folder in sorted(folders.items())]
    assert all(shard.number("SELECT count() FROM traces.events_shard") for shard in shards)
    assert shards[0].number("SELECT count() FROM traces.events FINAL") == 6000

    volume, slowest, failures, journey, last = map(shards[0].query, queries)
    assert volume == [[host, "app:request", "2000"] for host in sorted(folders)]
    events = read_trace(folders["web1"]).events
    assert int(dict(slowest)["web1"]) == sorted(one["micros"] for one in events)[1980]
    assert sum(int(row[1]) for row in failures) == 60
    assert [[int(row[0]), int(row[2]), int(row[3])] for row in journey if row[1] == "web1"] == [
        [one.time, one["vpid"], one["vtid"]] for one in events if one["id"] == 42]
    assert len(last) == 2 and all('"id":999,' in row[4] for row in last)


class FaultyLink(http.server.BaseHTTPRequestHandler):
    """Loses the first insert, and then the answer to the second."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_insert = "INSERT" in self.path
        self.server.inserts += is_insert
        if is_insert and self.server.inserts == 1:
            return
        onward = http.client.HTTPConnection("127.0.0.1", 8123)
        onward.request("POST", self.path, body)
        answer = onward.getresponse()
        if not (is_insert and self.server.inserts == 2):
            text = answer.read()
            self.send_response(answer.status)
            self.send_header("Content-Length", len(text))
            self.end_headers()
            self.wfile.write(text)


def test_retries_and_reruns_add_no_duplicates(box):
    server = ClickHouse(box)
    odd_host = METADATA.replace("web1", r"it's \\ \"odd\"")
    later = save(box.path / "t/later", counting(4, 5, sequence=1), metadata=odd_host)
    box.sillage("export", "--to", ADDRESS, later)
    server.query("SYSTEM STOP MERGES")

    # The earlier chunk comes second, and spans midnight, so that it takes two batches.
    save(box.path / "t/earlier", counting(0, 3), metadata=odd_host)
    box.run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=127.0.0.1",
            "-keyout", "key", "-out", "certificate", peer=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(box.path / "certificate", box.path / "key")
    with http.server.HTTPServer(("127.0.0.1", 8443), FaultyLink) as link:
        link.socket = tls.wrap_socket(link.socket, server_side=True)
        link.inserts = 0
        threading.Thread(target=link.serve_forever, args=[0.01]).start()
        try:
            load = ["export", "--to", "clickhouses://127.0.0.1", "t"]
            assert "CURL_CA_BUNDLE" in box.sillage(*load, status=1).stderr
            result = box.sillage(*load, env={"CURL_CA_BUNDLE": "certificate"})
        finally:
            link.shutdown()
    assert link.inserts == 3 and "Loaded 4 events" in result.stdout
    assert loaded(server) == list(range(6))

    shutil.move(box.path / "t", box.path / "moved")
    append(box.path / "moved/later/stream_0", counting(6, 6, sequence=2))
    save(box.path / "moved/bad", packet(event(0, 0, number=9), cpu=1))
    save(box.path / "moved/worse", counting(0, 0), metadata="nonsense;\n")
    result = box.sillage("export", "--to", ADDRESS, "moved", status=1)
    assert "declares no event 9" in result.stderr and "worse/metadata" in result.stderr
    assert loaded(server) == list(range(7))
    assert server.query("SELECT DISTINCT host = 'it\\'s \\\\ \"odd\"' FROM events") == [["1"]]

    secret = {"CLICKHOUSE_USER": "loader", "CLICKHOUSE_PASSWORD": PASSWORD}
    box.sillage("export", "--to", ADDRESS, "moved/later", env=secret)
    secret["CLICKHOUSE_PASSWORD"] = "wrong"
    assert "Check CLICKHOUSE_USER" in box.sillage(
        "export", "--to", ADDRESS, "moved/later", env=secret, status=1).stderr


class BufferingServer(http.server.BaseHTTPRequestHandler):
    """A newer server whose profile has async_insert=1 and wait_for_async_insert=0.

    It answers an insert that it has only buffered, and then fails to write it.
    """

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path, overrides = re.subn("&(async_insert=0|wait_for_async_insert=1)", "", self.path)
        if b"system.settings" in body:
            body = body.replace(b"wait_for_async_insert", b"max_threads")
        text = b""
        if overrides or "INSERT" not in path:
            onward = http.client.HTTPConnection("127.0.0.1", 8123)
            onward.request("POST", path, body)
            text = onward.getresponse().read()
        self.send_response(200)
        self.send_header("Content-Length", len(text))
        self.end_headers()
        self.wfile.write(text)


def test_a_profile_that_buffers_inserts_loses_no_rows(box):
    server = ClickHouse(box)
    with http.server.HTTPServer(("127.0.0.1", 8200), BufferingServer) as newer:
        threading.Thread(target=newer.serve_forever, args=[0.01]).start()
        try:
            box.sillage("export", "--to", "clickhouse://127.0.0.1:8200",
                        save(box.path / "t", counting(0, 3)))
        finally:
            newer.shutdown()
    assert loaded(server) == [0, 1, 2, 3]


@pytest.mark.unsanitized
def test_follower_outlasts_the_server_and_its_own_death(box):
    server = ClickHouse(box)
    stream = save(box.path / "relay/web1", counting(2, 3)) / "stream_0"
    follow = ["sillage", "export", "--to", ADDRESS, "--follow", "relay"]
    follower = box.start(*follow)
    wait_until(lambda: server.number("EXISTS TABLE events") and loaded(server) == [2, 3])

    server.process.kill()
    server.process.wait()
    append(stream, counting(4, 5, sequence=1))
    assert "Cannot reach ClickHouse" in follower.stderr.readline()
    server.start()
    server.query("SYSTEM STOP MERGES")
    wait_until(lambda: 5 in loaded(server))

    follower.kill()
    follower.wait()
    box.start(*follow)
    save(box.path / "relay/web2", counting(6, 6), metadata=METADATA.replace("web1", "web2"))
    wait_until(lambda: 6 in loaded(server))
    assert loaded(server) == [2, 3, 4, 5, 6]


def test_mistakes_are_explained(box):
    folder = save(box.path / "t", counting(0, 0))
    (box.path / "secret").write_text("only a password\n")
    for options, message in [
        (["--to", "http://127.0.0.1"], "Start it with otlp:// or clickhouse://"),
        (["--to", "clickhouse://me:hunter2@127.0.0.1"], "no user, password"),
        (["--to", f"{ADDRESS}/db/a`b"], "letters, digits"),
        (["--to", ADDRESS, "--event", "app:*"], "--event does not go with --to"),
        (["--to", ADDRESS, "--credentials", "secret"], "USER:PASSWORD"),
    ]:
        error = box.sillage("export", *options, folder, status=1).stderr
        assert message in error and "hunter2" not in error
