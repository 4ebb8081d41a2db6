"""Where a kernel session's events go: which channel, which folder, and past a disk that hangs."""
import pytest

from harness import SANITIZED, read_trace
from harness.disk import HAS_FUSE, Disk
from harness.kernel import marks

MARKS = "sillage enable-event -k --syscall lseek --filter 'fd == 999'"


def test_an_event_with_no_channel_goes_to_channel0(guest):
    guest.shell(f"""
        session s
        sillage enable-event -k sched_process_fork --function kernel_clone --channel two
        sillage enable-event -k sched_process_fork
        sillage start
        {guest.work} count 1
        sillage destroy
    """)
    names = {event.name for event in guest.trace("s").events}
    assert {"sched_process_fork", "sched_process_fork_entry"} <= names
    assert list(guest.path.glob("s/kernel/channel0_*"))


def test_liblttng_ctl_means_channel0_too(here):
    program = here.box.compile("ctl/default_channel.c", libraries=["-llttng-ctl"],
                               peer=not SANITIZED)
    listing = here.shell(f"session s; {program} s kernel; sillage list s").stdout
    assert "channel0" in listing and listing.count("sched_process_fork") == 2


def test_an_older_kernel_trace_stays(machine):
    machine.shell(f"""
        for first in 0 10; do
            session s
            {MARKS}
            sillage start
            {machine.work} count 10 100
            sillage clear
            {machine.work} count 10 $first
            sillage destroy
        done
    """)
    assert marks(machine.trace("s/kernel")) == list(range(10))
    assert marks(machine.trace("s")) == list(range(20))


@pytest.mark.skipif(not HAS_FUSE, reason="a disk that hangs takes /dev/fuse")
def test_a_stuck_kernel_session_costs_another_nothing(here):
    disk = Disk(here.box)
    (here.path / "stuck").symlink_to(disk.path)
    here.shell(f"""
        session stuck
        sillage enable-channel -k channel0 --subbuf-size 4k --num-subbuf 2
        {MARKS}
        sillage start
        kill -STOP {disk.server.pid}
        session good
        {MARKS}
        sillage start
        {here.work} count 5000
        until sillage list stuck 2>&1 | grep -q 'is stuck'; do sleep 0.1; done
        kill -KILL $(cat $LTTNG_HOME/.sillage/daemon.pid)
        until sillage list >/dev/null; do sleep 0.1; done
        {here.work} count 5000 5000
        sillage destroy good
        kill -CONT {disk.server.pid}
        sillage destroy stuck
    """)
    assert marks(here.trace("good")) == list(range(10_000))
    stuck = read_trace(disk.backing)
    assert stuck.lost and len(marks(stuck)) + stuck.lost == 10_000
