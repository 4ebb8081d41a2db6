"""The relay by itself: its options, and what it does with well-made and ill-made peers."""
import os
import shutil
import signal
import socket
import struct
from pathlib import Path

import pytest

from harness import wait_until
from harness.relay import (ACK, APPEND, HEADER, HELLO, MOVE, REFUSAL, REMOVE, TRUNCATE, WELCOME,
                           RawSender, RawViewer, Relay, dial, frame, hello)

FOLDER = "h/s-20240101-000000"
IDENTITY = "0123456789abcdef" * 2


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and ".sessions" not in path.parts}


def listening(box):
    return sorted(line.split()[3] for line in box.run("ss", "-Hltn").stdout.splitlines())


def closes(connection):
    try:
        while connection.recv(65536):
            pass
    except ConnectionResetError:
        pass
    return True


def test_records_become_files_and_the_end_leaves_no_note(box):
    relay = Relay(box)
    sender = RawSender()
    sender.append("a/one", b"hello")
    sender.append("a/one", b" world")
    sender.append("a/two", b"x" * 3_000_000)
    sender.append("gone/three", b"3")
    sender.send(frame(TRUNCATE, 2, "a/two"))
    sender.send(frame(REMOVE, 0, "gone"))
    sender.send(frame(MOVE, 0, "a", "archives/1"))
    sender.end()
    assert files(relay.output / FOLDER) == {"archives/1/one": b"hello world",
                                            "archives/1/two": b"xx"}
    assert not (relay.output / ".sessions").exists()
    relay.kill(signal.SIGTERM)


@pytest.mark.parametrize("options, names, folder", [
    ((), {"directory": "x/y"}, "h/x/y"),
    ((), {"snapshot": "snap-0"}, f"{FOLDER}/snap-0"),
    (("-s",), {}, "s/h-20240101-000000"),
    (("-s",), {"directory": "x"}, "s/h-20240101-000000/x"),
])
def test_folders_are_named_as_lttng_names_them(box, options, names, folder):
    relay = Relay(box, *options)
    RawSender(hello(**names)).append("f", b"1")
    assert files(relay.output) == {f"{folder}/f": b"1"}


def test_sessions_of_one_name_get_a_folder_each(box):
    relay = Relay(box)
    RawSender().append("f", b"1")
    RawSender().append("f", b"2")
    assert files(relay.output) == {f"{FOLDER}/f": b"1", f"{FOLDER}-2/f": b"2"}


@pytest.mark.parametrize("cut", ["relay killed", "link closed", "link replaced"])
def test_half_a_record_is_dropped_and_the_sender_told_where_to_resume(box, cut):
    relay = Relay(box)
    stored = relay.output / FOLDER / "f"
    first = RawSender(hello(identity=IDENTITY))
    position = first.append("f", b"whole").value
    record = frame(APPEND, 5, "f", data=b"0123456789")
    first.socket.sendall(record[:-4])
    wait_until(lambda: stored.read_bytes() == b"whole012345")
    if cut == "relay killed":
        relay.kill()
        relay.start()
        assert stored.read_bytes() == b"whole"
    elif cut == "link closed":
        first.socket.close()
        wait_until(lambda: stored.read_bytes() == b"whole")
    second = RawSender(hello(identity=IDENTITY))
    assert (second.welcome.kind, second.welcome.value) == (WELCOME, position)
    second.send(record)
    assert files(relay.output) == {f"{FOLDER}/f": b"whole0123456789"}


def test_no_name_leads_outside_the_session(box):
    relay = Relay(box, output=box.path / "deep/er/relay")
    bystander = RawSender(hello(session="other"))
    bystander.append("f", b"mine")
    outside = str(box.path / "outside")
    for name in ["..", ".", "../x", "a/../../x", outside, "a//b", "a\nb", "\x1b[2J", "x" * 300]:
        for field in ["host", "session", "date", "directory", "snapshot"]:
            assert RawSender(hello(**{field: name})).welcome.kind == REFUSAL, (field, name)
        for record in [frame(APPEND, 0, name, data=b"x"), frame(TRUNCATE, 0, name),
                       frame(REMOVE, 0, name), frame(MOVE, 0, name, "x"),
                       frame(MOVE, 0, "x", name)]:
            assert RawSender().send(record).kind == REFUSAL, record
    assert RawSender(hello(host=".sessions")).welcome.kind == REFUSAL
    assert RawSender(hello(identity="../" + "a" * 29)).welcome.kind == REFUSAL
    assert RawSender().send(frame(REMOVE, 0, "")).kind == REFUSAL
    assert files(box.path / "deep") == {"er/relay/h/other-20240101-000000/f": b"mine"}
    assert not Path(outside).exists()
    assert "\x1b" not in relay.log.read_text()


def test_malformed_peers_are_dropped_and_others_go_on(box):
    relay = Relay(box)
    healthy = RawSender()
    for port, garbage in [
        (5342, b"GET / HTTP/1.0\r\n\r\n"),
        (5342, HEADER.pack(HELLO, 1 << 31, 1, 0)),
        (5342, HEADER.pack(HELLO, 1, 1, 0) + b"x"),
        (5342, frame(APPEND, 0, "f", data=b"before any hello")),
        (5342, hello() + frame(99)),
        (5342, hello() + HEADER.pack(APPEND, 2, 0, 2**64 - 1) + b"f\0"),
        (5342, hello() + hello()),
        (5344, b"\xff" * 16),
        (5344, struct.pack(">QII", 0, 2, 0)),
    ]:
        with dial(port) as peer:
            peer.sendall(garbage)
            assert closes(peer)
    assert healthy.append("f", b"fine").kind == ACK
    assert "does not speak Sillage's relay protocol" in relay.log.read_text()
    relay.kill(signal.SIGTERM)


@pytest.mark.unsanitized
def test_slow_silent_and_deaf_peers_cost_little_and_delay_nobody(box):
    relay = Relay(box, "--fd-pool-size=500", "--quota=unlimited")
    stalled = [RawSender(hello(live_us=1000)) for _ in range(50)]
    for sender in stalled:
        sender.socket.sendall(HEADER.pack(APPEND, 2, 0, 1 << 50) + b"f\0" + b"x" * 100_000)
    deaf = RawViewer()
    deaf.socket.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            deaf.socket.send(struct.pack(">QII", 0, 2, 0) * 4096)
    # There are more of these than the relay has room for.
    silent = [dial(port) for port in (5342, 5344) for _ in range(200)]
    assert RawSender(hello(session="healthy")).append("f", b"x" * 1_000_000).kind == ACK
    assert len(RawViewer().sessions()) == 50
    assert relay.peak_memory() < 20e6
    assert closes(silent[0])


@pytest.mark.unsanitized
def test_a_peer_that_never_greets_is_dropped(box):
    Relay(box)
    idle, silent = RawSender(), dial(5342)
    assert closes(silent)
    assert idle.append("f", b"still welcome").kind == ACK


def test_a_full_disk_is_named_and_leaves_whole_records(box):
    relay = Relay(box, "--quota=unlimited",
                  output=box.mount_tmpfs(box.path / "small", "size=64k"))
    sender = RawSender()
    sender.append("f", b"whole")
    refusal = sender.append("f", b"x" * 70_000)
    assert (refusal.kind, refusal.value) == (REFUSAL, 0) and "No space left" in refusal.text
    assert files(relay.output) == {f"{FOLDER}/f": b"whole"}


def fill(host):
    """Gives how many pieces of 16 KiB the relay took from a new session of that host."""
    sender = RawSender(hello(host=host))
    for count in range(1000):
        reply = sender.append("f", bytes(16384))
        if reply.kind == REFUSAL:
            assert reply.value == 0 and f"Host {host} has" in reply.text
            return count


def test_by_default_a_host_leaves_as_much_room_as_it_takes(box):
    Relay(box, output=box.mount_tmpfs(box.path / "small", "size=1m"))
    pieces = [fill("first"), fill("first"), fill("second"), fill("third")]
    assert pieces == pytest.approx([32, 0, 16, 8], abs=1)


@pytest.mark.parametrize("grouping", ["-p", "-s"])
def test_a_quota_covers_all_of_a_hosts_sessions_and_outlasts_the_relay(box, grouping):
    relay = Relay(box, grouping, "--quota=160k")
    RawSender(hello(host="web", session="other")).append("f", bytes(32768))
    assert (fill("web"), fill("web-2")) == (8, 10)
    relay.kill()
    relay.start()
    assert fill("web") == 0
    shutil.rmtree(next(relay.output.glob("**/other*")))
    assert wait_until(lambda: fill("web")) == 2


def test_files_that_a_sender_replaces_do_not_use_its_quota_up(box):
    Relay(box, "--quota=64k")
    sender = RawSender()
    for _ in range(50):
        assert sender.send(frame(APPEND, 0, "f", data=bytes(40_000))).kind == ACK
        sender.send(frame(REMOVE, 0, "f"))


def test_a_deleted_folder_is_not_given_to_a_second_session(box):
    relay = Relay(box)
    first = RawSender(hello(identity=IDENTITY))
    first.append("f", b"lost")
    shutil.rmtree(relay.output)
    RawSender().append("f", b"second")
    acknowledgement = first.append("f", b"first")
    assert acknowledgement.text == "deleted\0"
    assert files(relay.output) == {f"{FOLDER}/f": b"first", f"{FOLDER}-2/f": b"second"}
    assert RawSender(hello(identity=IDENTITY)).welcome.value == acknowledgement.value


def test_it_listens_on_loopback_and_warns_when_told_otherwise(box):
    relay = Relay(box)
    assert {place.replace("[::1]", "127.0.0.1") for place in listening(box)} == {
        "127.0.0.1:5342", "127.0.0.1:5344"}
    assert relay.log.read_text() == ""
    assert "Another relay may be running" in box.sillage("relay", status=1).stderr
    relay.kill()
    Relay(box, "-C", "tcp://0.0.0.0:7000", "-D", "tcp://127.0.0.1:7001", "-L", "tcp://0.0.0.0:7002")
    assert listening(box) == ["0.0.0.0:7000", "0.0.0.0:7002", "127.0.0.1:7001"]
    assert "beyond loopback without TLS" in relay.log.read_text()
    assert "live port is open beyond loopback" in relay.log.read_text()
    assert RawSender(port=7001).welcome.kind == WELCOME


def test_lttng_relayd_reads_its_files_as_users_save_them(box):
    (box.home / ".lttng").mkdir()
    (box.home / ".lttng/lttng.conf").write_text(
        "[sessiond]\nverbose=yes\n[relayd]\ndisallow-clear=yes\ncontrol-port=tcp://127.0.0.1:1\n")
    (box.path / "more.conf").write_bytes(
        b"\xef\xbb\xbf; mine\r\n[relayd]\r\n daemonize = ON \r\n"
        b'control-port = "tcp://127.0.0.1:7000" ; here\r\npidfile=pid')
    box.run("lttng-relayd", "--config", "more.conf")
    sender = RawSender(port=7000)
    sender.append("f", b"1")
    assert "no-clear" in sender.welcome.text
    assert files(box.home / "lttng-traces") == {f"{FOLDER}/f": b"1"}
    pid = int((box.path / "pid").read_text())
    assert Path(f"/proc/{pid}/comm").read_text() == "lttng-relayd\n"
    assert os.getsid(pid) == pid
    assert "--live-port" in box.run("lttng-relayd", "--help").stdout


@pytest.mark.parametrize("options, message", [
    (["--group=tracing"], "--group is not supported"),
    (["-C", "localhost:5342"], "does not start with net:// or tcp://"),
    (["-C", "tcp://localhost:99999"], "a port is a number from 1 to 65535"),
    (["-C", "tcp://::1:5342"], "square brackets"),
    (["-p", "-s"], "exclude each other"),
    (["--tls=missing"], "missing/ca.pem for TLS: No such file"),
    (["--quota=0"], '--quota cannot be "0"'),
    (["--quota=101%"], "a share such as 25%"),
    (["--fd-pool-size=10"], "needs at least"),
    (["--output=/proc/x"], "/proc/x"),
    (["--config=bad.conf"], "bad.conf:2: There is no option live_port\nDid you mean live-port?"),
])
def test_bad_options_are_refused_by_name(box, options, message):
    (box.path / "bad.conf").write_text("[relayd]\nlive_port=tcp://localhost:1\n")
    assert message in box.sillage("relay", *options, status=1).stderr


def test_a_sender_with_tls_is_told_that_the_relay_has_none(box):
    relay = Relay(box)
    with socket.create_connection(("127.0.0.1", 5342)) as peer:
        peer.sendall(b"\x16\x03\x01")
        closes(peer)
    wait_until(lambda: "Start the relay with --tls" in relay.log.read_text())
