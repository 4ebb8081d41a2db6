"""100 requests at once under asyncio, through the run-time functions in the roles given."""
import asyncio
import ctypes as c
import sys
import time

sillage = c.CDLL("libsillage.so.1")
sillage.sillage_emitter_create.restype = c.c_void_p
begin, end = (c.c_void_p(sillage.sillage_emitter_create(name, b"id: u64", 6, int(role), None))
              for name, role in zip([b"server:request_begin", b"server:request_end"], sys.argv[1:]))


def emit(half, number):
    before = time.monotonic_ns()
    sillage.sillage_emitter_emit(half, c.byref(c.c_uint64(number)), c.c_size_t(1))
    return before, time.monotonic_ns()


async def request(number):
    await asyncio.sleep(number * 0.002)
    first = emit(begin, number)
    await asyncio.sleep(0.05)
    last = emit(end, number)
    print(last[0] - first[1], last[1] - first[0])


async def main():
    await asyncio.gather(*map(request, range(100)))

asyncio.run(main())
