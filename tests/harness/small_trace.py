"""A trace of a few events, whose every byte a test can choose."""
import struct

METADATA = """/* CTF 1.8 */
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
trace {
    major = 1; minor = 8; byte_order = le; uuid = "00000000-0000-4000-8000-000000000001";
    packet.header := struct { u32 magic; u32 stream_instance_id; };
};
env { hostname = "web1"; trace_name = "small"; };
clock { name = c; offset_s = 1709337598; }; /* 2024-03-01 23:59:58 UTC */
typealias integer { size = 64; map = clock.c.value; } := stamp;
stream {
    packet.context := struct {
        stamp timestamp_begin, timestamp_end;
        u64 content_size, packet_size, events_discarded, packet_seq_num;
        u32 cpu_id;
    };
    event.header := struct { u32 id; stamp timestamp; };
};
event { name = "app:count"; id = 0; fields := struct { u64 n; }; };
event { name = "app:say"; id = 1; fields := struct { string text; }; };
"""
SECOND = 10 ** 9
HEAD_SIZE = 60


def event(second, value, number=None):
    """A number is an app:count and bytes are an app:say."""
    is_text = isinstance(value, bytes)
    return struct.pack("<IQ", number or is_text, int(second * SECOND)) + (
        value + b"\0" if is_text else struct.pack("<Q", value))


def packet(*events, cpu=0, sequence=0, discarded=0):
    times = [struct.unpack_from("<Q", one, 4)[0] for one in (events[0], events[-1])]
    bits = 8 * (HEAD_SIZE + sum(map(len, events)))
    return struct.pack("<II6QI", 0xC1FC1FC1, cpu, *times, bits, bits, discarded, sequence,
                       cpu) + b"".join(events)


def counting(first, last, **options):
    """A packet in which event n is at second n."""
    return packet(*(event(n, n) for n in range(first, last + 1)), **options)


def save(folder, *streams, metadata=METADATA):
    folder.mkdir(parents=True)
    (folder / "metadata").write_bytes(metadata.encode() if isinstance(metadata, str) else metadata)
    for index, data in enumerate(streams):
        (folder / f"stream_{index}").write_bytes(data)
    return folder


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)
