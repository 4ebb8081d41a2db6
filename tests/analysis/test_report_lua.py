"""Call counts of a real program beside uftrace's.

Unpack Lua with `apt-get source lua5.4`, and then run:
    LUA_SOURCE=/path/to/lua5.4-5.4.4 ./dev test -m manual tests/analysis/test_report_lua.py
"""
import os
from collections import Counter
from pathlib import Path

import pytest

from harness.reporting import Report, uftrace_calls

WORK = """
local words = {}
for i = 1, 3000 do words[i] = ("%x"):format(i * 7919 % 10007):rep(2) end
table.sort(words)
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
print(fibonacci(20), #table.concat(words):gsub("a+", "b"))
"""
# Errors and yields leave by longjmp, and uftrace stops recording after about a hundred of those.
JUMPS = """
for i = 1, 500 do assert(not pcall(error, "no")) end
local numbers = coroutine.wrap(function() for i = 1, 500 do coroutine.yield(i) end end)
for i = 1, 500 do assert(numbers() == i) end
"""
# Otherwise Lua's work would depend on the time and on addresses.
REPEATABLE = ["-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=1", "-DSTRCACHE_N=1", "-DSTRCACHE_M=1"]


@pytest.mark.manual
@pytest.mark.skipif("LUA_SOURCE" not in os.environ, reason="LUA_SOURCE is not set")
def test_lua_makes_the_same_calls_under_both(box):
    folder = Path(os.environ["LUA_SOURCE"]) / "src"
    sources = [path for path in sorted(folder.glob("*.c")) if path.name != "luac.c"]
    (box.path / "lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH ""\n')
    box.run("gcc", "-O1", "-g", "-finstrument-functions", "-I.", "-DLUA_USE_POSIX", *REPEATABLE,
            *sources, "-lm", "-o", "lua", peer=True)

    box.run("uftrace", "record", "--no-libcall", "--no-event", "./lua", "-e", WORK, peer=True)
    box.sillage("record", "--functions", "--", "./lua", "-e", WORK)
    calls = Counter()
    for row in Report(box).data["functions"]:
        calls[row["name"]] += row["calls"]
    print(f"{len(calls)} functions, {calls.total()} calls")
    assert calls == uftrace_calls(box)

    box.sillage("record", "--functions", "--", "./lua", "-e", JUMPS)
    report = Report(box)
    rows = {row["name"]: row for row in report.data["functions"]}
    assert rows["luaD_throw"]["calls"] == rows["luaB_assert"]["calls"] == 1000
    assert rows["luaB_error"]["total"] < rows["luaB_pcall"]["total"] < rows["main"]["total"]
    assert not report.caveats
