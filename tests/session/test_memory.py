"""What a channel's buffers may take, and when they take it."""
import re
from pathlib import Path

import pytest

from harness.sessions import Writer, commands, daemon_pid, start_session

FILES = {
    "::": ("", "memory.max", "memory.current", "inactive_file"),
    ":memory:": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


@pytest.mark.parametrize("version", FILES, ids=["v2", "v1"])
def test_buffers_must_fit_in_the_cgroup(box, version):
    """The limit is an ancestor's, and it is the cache that decides."""
    if version not in Path("/proc/self/cgroup").read_text():
        pytest.skip("this machine does not have that version of cgroups")
    below, limit, usage, cache = FILES[version]
    folder = box.mount_tmpfs(Path("/sys/fs/cgroup")) / below
    folder.mkdir(exist_ok=True)
    (folder / limit).write_text(f"{1 << 40}\n")
    (folder / usage).write_text(f"{(1 << 40) - (1 << 20)}\n")
    commands(box, "create s", "enable-event -u -a")
    assert "1.0 MiB is available within the cgroup's limit" in commands(box, "start",
                                                                        status=1).stderr
    (folder / "memory.stat").write_text(f"anon 5\n{cache} {1 << 39}\n")
    commands(box, "start")


def shared_kibibytes(pid):
    return int(re.search(r"RssShmem:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.parametrize("is_old", [False, True])
def test_prefault_takes_the_pages_on_any_kernel(box, is_old):
    old_kernel = box.compile("sessions/old_madvise.c", flags=["-shared", "-fPIC"], libraries=[],
                             peer=True)
    env = {"LD_PRELOAD": str(old_kernel)} if is_old else {}
    start_session(box, channel="--prefault --subbuf-size=1M --num-subbuf=8", env=env)
    writer = Writer(box, env=env)
    writer.tick(1)
    assert shared_kibibytes(daemon_pid(box)) >= 8192 and shared_kibibytes(writer.pid) >= 8192
    assert "1 recorded, 0 lost" in commands(box, "stop").stdout
