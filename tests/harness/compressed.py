"""Compressed stream files, read and written as docs/compression.md says and with no other help."""
import ctypes
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

MAGIC = b"\x89SLZ"
HEADER = struct.Struct("<4sBBHIIQ")
STARTS, HAS_HEAD, BIG_ENDIAN, IN_COLUMNS = 1, 2, 4, 8

zstd = ctypes.CDLL("libzstd.so.1")
zstd.ZSTD_compress.restype = zstd.ZSTD_decompress.restype = ctypes.c_ssize_t


def through_zstd(function: str, data: bytes, room: int) -> bytes:
    out = ctypes.create_string_buffer(room)
    size = getattr(zstd, function)(out, ctypes.c_size_t(room), data, ctypes.c_size_t(len(data)), 1)
    assert size >= 0
    return out.raw[:size]


def fnv_1a(data: bytes) -> int:
    value = 2166136261
    for byte in data:
        value = (value ^ byte) * 16777619 % 2**32
    return value


def frame_of(content: bytes) -> bytes:
    return through_zstd("ZSTD_compress", content, len(content) + 4096)


def piece(flags: int, body: bytes, plain_size: int, rest: int = 0, head: bytes = b"",
          version: int = 1) -> bytes:
    header = HEADER.pack(MAGIC, version, flags, 0, len(body), plain_size, rest)
    return header + struct.pack("<I", fnv_1a(header + head)) + head + body


@dataclass
class Piece:
    offset: int
    flags: int
    plain_size: int
    rest: int
    head: bytes
    body: bytes
    end: int


def pieces(data: bytes) -> Iterator[Piece]:
    offset = 0
    while offset < len(data):
        magic, version, flags, spare, stored, plain, rest = HEADER.unpack_from(data, offset)
        start = offset + (108 if flags & HAS_HEAD else 28)
        head = data[offset + 28:start]
        assert (magic, version, spare) == (MAGIC, 1, 0)
        assert data[offset + 24:offset + 28] == struct.pack(
            "<I", fnv_1a(data[offset:offset + 24] + head))
        yield Piece(offset, flags, plain, rest, head, data[start:start + stored], start + stored)
        offset = start + stored


def number(column: Iterator[int]) -> int:
    byte = next(column)
    return byte if byte < 128 else byte - 128 + (number(column) << 7)


def join_columns(content: bytes, order: str) -> bytes:
    rest = iter(content)
    sizes = [number(rest) for _ in range(4)]
    picks, steps, long_steps, shapes = (iter([next(rest) for _ in range(size)]) for size in sizes)
    news: list[tuple[int, bytes]] = []
    models: dict[int, bytes] = {}
    records, stamp = [], 0
    for step in steps:
        stamp = (stamp + (step if step < 128 else step - 128 + (number(long_steps) << 7))) % 2**32
        if not (pick := number(picks)):
            tag, size, count = number(shapes), number(shapes), number(shapes)
            stored, model = bytes(next(rest) for _ in range(size)), models.get(tag % 256, b"")
            total = sum(int.from_bytes(part[:count], "little") for part in (stored, model))
            models[tag % 256] = (total % 256**count).to_bytes(count, "little") + stored[count:]
            news.append((tag, models[tag % 256]))
        tag, payload = news[pick - 1]
        records.append(struct.pack(order + "HI", tag, stamp) + payload)
    return b"".join(records)


def plain_bytes(data: bytes) -> bytes:
    parts = []
    for each in pieces(data):
        order = ">" if each.flags & BIG_ENDIAN else "<"
        body = through_zstd("ZSTD_decompress", each.body, each.plain_size) if each.body else b""
        body = join_columns(body, order) if each.flags & IN_COLUMNS else body
        assert len(body) == each.plain_size
        parts += [struct.pack(order + "I", 0xc1fc1fc1) + each.head if each.head else b"", body]
    return b"".join(parts)


def contents(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


def streams(folder: Path) -> list[Path]:
    return sorted(path for metadata in folder.rglob("metadata")
                  for path in metadata.parent.glob("[!.]*_[0-9]*"))


def is_compressed(folder: Path) -> bool:
    found = streams(folder)
    return bool(found) and all(path.read_bytes().startswith(MAGIC) for path in found)
