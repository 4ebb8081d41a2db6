"""CTF 2: every kind of field from bytes that we choose, bad metadata, and our own traces in it."""
import json
import shutil
import socket
import struct

import pytest

from harness import wait_until
from harness.relay import LiveViewer, RawViewer, Relay, receive
from harness.sessions import Writer, commands, kill_daemon, start_session
from harness.small_trace import counting, save

PREAMBLE = {"type": "preamble", "version": 2}


def fixed(kind, bits, order="little", **more):
    return {"type": f"fixed-length-{kind}", "length": bits, "byte-order": f"{order}-endian",
            **{name.replace("_", "-"): value for name, value in more.items()}}


def unsigned(bits=8, **more):
    return fixed("unsigned-integer", bits, **more)


def structure(**members):
    return {"type": "structure",
            "member-classes": [{"name": name, "field-class": of} for name, of in members.items()]}


def text_of(*path, **origin):
    return {"type": "dynamic-length-string", "length-field-location": {"path": path, **origin}}


def variant(tag, *options):
    return {"type": "variant", "selector-field-location": {"path": [tag]},
            "options": [{"name": f"o{n}", "field-class": of, "selector-field-ranges": [[n, n]]}
                        for n, of in enumerate(options)]}


def optional(tag, of, **more):
    return {"type": "optional", "selector-field-location": {"path": [tag]}, "field-class": of,
            **{name.replace("_", "-"): value for name, value in more.items()}}


def fragments(*objects):
    return "".join(f"\x1e{json.dumps(one, indent=1)}\n" for one in objects)


def with_payload(payload, *earlier):
    return fragments(PREAMBLE, *earlier, {"type": "data-stream-class"},
                     {"type": "event-record-class", "name": "e", "payload-field-class": payload})


def events(box, *traces):
    return [json.loads(line)
            for line in box.sillage("export", "--format=jsonl", *traces).stdout.splitlines()]


STRING = {"type": "null-terminated-string"}
REAL = "floating-point-number"
QUAD = (0xC0004 << 108).to_bytes(16, "big")
FIELDS = {
    "bits": (structure(a=unsigned(3), b=fixed("signed-integer", 5), c=unsigned(16, order="big")),
             b"\xfd\x01\x02", [{"a": 5, "b": -1, "c": 258}]),
    "reversed": (structure(a=unsigned(bit_order="last-to-first"),
                           b=fixed("signed-integer", 16, "big", bit_order="first-to-last")),
                 b"\x01\x00\x01", [{"a": 128, "b": -32768}]),
    "variable": (structure(u={"type": "variable-length-unsigned-integer"},
                           s={"type": "variable-length-signed-integer"}),
                 b"\xe5\x8e\x26\x7f" + b"\xff" * 9 + b"\x01" + b"\x80" * 9 + b"\x7f",
                 [{"u": 624485, "s": -1}, {"u": 2 ** 64 - 1, "s": -2 ** 63}]),
    "reals": (structure(h=fixed(REAL, 16), s=fixed(REAL, 32, "big"), q=fixed(REAL, 128),
                        b=fixed(REAL, 128, "big"), tiny=fixed(REAL, 16, "big")),
              struct.pack("<e", -1.5) + struct.pack(">f", 0.25) + QUAD[::-1] + QUAD + b"\0\1",
              [{"h": -1.5, "s": 0.25, "q": -2.5, "b": -2.5, "tiny": 2 ** -24}]),
    "flags": (structure(b=fixed("boolean", 8),
                        m=fixed("bit-map", 8, flags={"low": [[0, 1]], "mid": [[3, 4]],
                                                     "top": [[7, 99]]})),
              b"\x07\x82", [{"b": {"value": 7, "labels": ["true"]},
                             "m": {"value": 130, "labels": ["low", "top"]}}]),
    "wide": (structure(a={**STRING, "encoding": "utf-16le"}, n=unsigned(),
                       b={**text_of("n"), "encoding": "utf-32be"},
                       c={"type": "static-length-string", "length": 4, "encoding": "utf-16be"}),
             "Āé😀\0".encode("utf-16le") + b"\x0c" + "ß\0x".encode("utf-32be") + b"\xd8\0\0a",
             [{"a": "Āé😀", "n": 12, "b": "ß", "c": "\ufffda"}]),
    "blob": (structure(b={"type": "static-length-blob", "length": 2}), b"\0\xff",
             [{"b": [0, 255]}]),
    "optional": (structure(has=fixed("boolean", 8), a=optional("has", STRING), n=unsigned(),
                           b=optional("n", unsigned(), selector_field_ranges=[[3, 4]])),
                 b"\x01hi\0\x02" b"\0\x04\x09",
                 [{"has": {"value": 1, "labels": ["true"]}, "a": "hi", "n": 2, "b": None},
                  {"has": {"value": 0, "labels": ["false"]}, "a": None, "n": 4, "b": 9}]),
    "relative": (structure(n=unsigned(), inner=structure(n=unsigned(), a=text_of(None, "n"),
                                                         b=text_of("n"))),
                 b"\x01\x02xyz", [{"n": 1, "inner": {"n": 2, "a": "x", "b": "yz"}}]),
    "through a variant": (
        structure(tag=unsigned(),
                  v=variant("tag", structure(n=unsigned()), structure(s=STRING, n=unsigned(16))),
                  t=text_of("v", "n", origin="event-record-payload")),
        b"\x01s\0\x02\0ab" b"\0\x01c",
        [{"tag": 1, "v": {"o1": {"s": "s", "n": 2}}, "t": "ab"},
         {"tag": 0, "v": {"o0": {"n": 1}}, "t": "c"}]),
    "in an array": (
        structure(all={"type": "static-length-array", "length": 2, "element-field-class": structure(
            n=unsigned(), t=text_of("all", "n", origin="event-record-payload"))}),
        b"\x01a\x02bc", [{"all": [{"n": 1, "t": "a"}, {"n": 2, "t": "bc"}]}]),
}


@pytest.mark.parametrize("case", FIELDS)
def test_fields(box, case):
    payload, data, expected = FIELDS[case]
    trace = save(box.path / "t", data, metadata=with_payload(payload))
    assert [event["fields"] for event in events(box, trace)] == expected
    assert len(box.sillage("view", trace).stdout.splitlines()) == len(expected)


def clocked():
    """No field has the name that CTF 1.8 would know it by."""
    return fragments(
        PREAMBLE,
        {"type": "field-class-alias", "name": "size",
         "field-class": unsigned(roles=["packet-total-length", "packet-content-length"])},
        {"type": "clock-class", "id": "c", "frequency": 1000,
         "offset-from-origin": {"seconds": 1709337598, "cycles": 500}},
        {"type": "data-stream-class", "default-clock-class-id": "c",
         "packet-context-field-class": structure(deep=structure(bits="size"),
                                                 packet_size=unsigned()),
         "event-record-header-field-class": structure(when={
             "type": "variable-length-unsigned-integer", "roles": ["default-clock-timestamp"]})},
        {"type": "event-record-class", "name": "two"})


def test_roles_give_the_meaning_and_both_formats_merge(box):
    # The second timestamp has seven bits, which wrap.
    save(box.path / "t/new", b"\x28\x07\xe8\x07\x00" b"\x20\x07\xd0\x0f", metadata=clocked())
    save(box.path / "t/old", counting(1, 2))
    assert [(event["event"], event["time"] // 10 ** 6 % 10 ** 6) for event in events(box, "t")] == [
        ("app:count", 599000), ("two", 599500), ("two", 599524), ("app:count", 600000),
        ("two", 600500)]


def test_metadata_in_packets_or_with_a_byte_order_mark_or_crlf(box):
    text = with_payload(structure(n=unsigned())).encode()
    packets = b"".join(struct.pack("<I16xIII5B3xI", 0x75D11D57, 0, *[8 * (44 + len(part))] * 2,
                                   0, 0, 0, 2, 0, 352) + part for part in (text[:50], text[50:]))
    for n, form in enumerate((packets, b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))):
        trace = save(box.path / str(n), b"\x05", metadata=form)
        assert [event["fields"] for event in events(box, trace)] == [{"n": 5}]


def nested(depth):
    return structure(x=nested(depth - 1)) if depth else unsigned()


def doubling(count):
    return [{"type": "field-class-alias", "name": f"a{n}",
             "field-class": structure(x=f"a{n - 1}", y=f"a{n - 1}") if n else unsigned()}
            for n in range(count)]


BAD = {
    "line 8: event-record-class > e > payload-field-class > a > b: `length` is missing":
        with_payload(structure(a=structure(b={"type": "static-length-blob"}))),
    "no property `alignmnet`": with_payload(structure(a=unsigned(alignmnet=8))),
    "integers of 1 to 64 bits, not 65": with_payload(structure(a=unsigned(65))),
    "no earlier alias is named `u8`": with_payload(structure(a="u8")),
    "is not an integer that comes before": with_payload(structure(a=text_of("n"), n=unsigned())),
    "a range ends before it starts": with_payload(structure(a=unsigned(mappings={"x": [[2, 1]]}))),
    "nested more than 63 deep": with_payload(nested(66)),
    "more than 2097152 fields": with_payload("a39", *doubling(40)),
    "an extension of `example.org`": fragments({**PREAMBLE, "extensions": {"example.org": {}}}),
    "must be the preamble": fragments({"type": "trace-class"}),
    "this is CTF 3": fragments({**PREAMBLE, "version": 3}),
    "line 6: this is not JSON": fragments(PREAMBLE) + '\x1e{\n"type" 1}\n',
}


@pytest.mark.parametrize("words", BAD)
def test_bad_metadata_gets_its_place_and_cause(box, words):
    trace = save(box.path / "t", b"\0", metadata=BAD[words])
    assert words in box.sillage("view", trace, status=1).stderr


def test_an_integer_of_variable_length_does_not_wrap(box):
    trace = save(box.path / "t", b"\xff" * 9 + b"\x02",
                 metadata=with_payload(structure(u={"type": "variable-length-unsigned-integer"})))
    assert "more than 64 bits" in box.sillage("view", trace, status=1).stderr


def assert_is_ctf_2(folder):
    files = list(folder.rglob("metadata"))
    assert files
    for file in files:
        first, *rest = file.read_text().split("\x1e")
        assert not first and [json.loads(one)["type"] for one in rest][0] == "preamble"


def test_a_recording_says_the_same_in_both_formats(box):
    program = box.compile("api/fields.c")
    seen = []
    for name in ("ctf-1.8", "ctf-2"):
        box.sillage("record", f"--trace-format={name}", "-o", name, "--context=procname", program)
        seen.append([(event["event"], event["fields"], list(event["context"]))
                     for event in events(box, name) if not event["event"].startswith("lttng_ust")])
    assert seen[0] and seen[0] == seen[1]
    assert_is_ctf_2(box.path / "ctf-2")
    box.sillage("record", "--force", "-o", "ctf-2", program)
    assert "ctf-2" in box.sillage("record", "--trace-format=ctf-3", program, status=None).stderr


def test_chunks_snapshots_a_new_daemon_and_a_saved_session_keep_the_format(box):
    start_session(box, create="-F ctf-2")
    commands(box, "create snap --snapshot -o snap --trace-format=CTF-2", "enable-event -u test:*",
             "start")
    writer = Writer(box)
    writer.tick(3)
    commands(box, "snapshot record", "rotate s", "save s -o saved")
    kill_daemon(box)
    commands(box, "list")
    writer.tick(2)
    commands(box, "destroy --all")
    assert (len(events(box, "snap")), len(events(box, "s"))) == (3, 5)
    assert_is_ctf_2(box.path / "snap")
    assert_is_ctf_2(box.path / "s")
    shutil.rmtree(box.path / "s")
    commands(box, "load -i saved s")
    writer.tick(1)
    commands(box, "destroy s")
    assert_is_ctf_2(box.path / "s")


def test_a_live_session_is_for_the_viewers_that_can_read_it(box):
    relay = Relay(box)
    commands(box, "create s --live=10000 -F ctf-2", "enable-event -u test:*", "start")
    viewer = LiveViewer(box, "sillage", f"net://localhost/host/{socket.gethostname()}/s")
    lister = RawViewer(minor=15)

    def is_watched():
        reply = struct.unpack(">IQ6I", lister.ask(2, b"", 36))
        count, _, _, viewers, _, host_size, name_size, trace_format = reply
        assert receive(lister.socket, host_size + name_size) == f"{socket.gethostname()}s".encode()
        return (count, viewers, trace_format) == (1, 1, 1)

    wait_until(is_watched)
    lister.socket.close()
    assert "/s " not in box.run("babeltrace2", "-i", "lttng-live", "net://localhost").stdout
    writer = Writer(box)
    for count, change in enumerate(("rotate", "regenerate metadata", "status"), 1):
        writer.tick(1)
        viewer.await_lines(count)
        commands(box, change)
    writer.ask("alarm 5")
    commands(box, "destroy")
    assert not viewer.finish() and "test:alarm" in viewer.lines()[3]
    assert_is_ctf_2(relay.output)
