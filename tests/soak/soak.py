"""A seeded mix of writers, commands and faults, after which every event must be accounted for."""
import argparse
import operator
import os
import random
from pathlib import Path

from harness import Sandbox, wait_until
from harness.disk import HAS_FUSE, Disk
from harness.sessions import commands, daemon_pid
from record_round import RecordRound
from session_round import SessionRound

FAULTS_IN_A_ROUND = 40


def resources(box):
    """What the idle daemon holds: segments, descriptors, threads, and kibibytes of its own."""
    commands(box, "list")
    process = Path(f"/proc/{daemon_pid(box)}")
    memory = (process / "status").read_text().partition("RssAnon:")[2].split()[0]
    return (len(box.segments()), len(os.listdir(process / "fd")),
            len(os.listdir(process / "task"))), int(memory)


def plan_round(box, seed, number, rounds, events, disk):
    """Two of every five rounds are under `record`, and one of those two ends in its kill."""
    dice = random.Random(f"{seed} {number}")
    disk = disk if number % 3 == 1 else None
    if number % 5 in (1, 3):
        return RecordRound(box, dice, events, disk, is_killed=number % 5 == 3,
                           has_long_stall=number % 25 in (11, 23))
    return SessionRound(box, dice, events, disk, spare_daemon=3 * number >= 2 * rounds)


def soak(box, seed, events, faults):
    """Gives the numbers of events recorded and lost. The daemon lives through the last third."""
    box.mount_tmpfs(box.path / "memory", "size=8g")
    disk = Disk(box) if HAS_FUSE else None
    if not disk:
        print("There is no /dev/fuse, so no disk is stalled", flush=True)
    rounds = -(-faults // FAULTS_IN_A_ROUND)
    # A daemon keeps a few things from its first session, such as a thread for the next one's work.
    commands(box, "create first --no-output", "enable-event -u -a", "start", "destroy")
    held, memory = resources(box)
    recorded = lost = 0
    for number in range(rounds):
        current = plan_round(box, seed, number, rounds, -(-events // rounds), disk)
        current.run(FAULTS_IN_A_ROUND)
        found = current.check(with_babeltrace=number % 10 in (0, 3))
        recorded, lost = recorded + found.events, lost + found.lost
        wait_until(lambda: all(map(operator.le, resources(box)[0], held)))
        print(f"round {number + 1} of {rounds}: {recorded:,} recorded, {lost:,} counted as lost; "
              f"the daemon has {resources(box)[1]} KiB", flush=True)
    assert resources(box)[1] < memory + 4096
    return recorded, lost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--events", type=int, default=10**9)
    parser.add_argument("--faults", type=int, default=10**4)
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    with Sandbox() as sandbox:
        soak(sandbox, options.seed, options.events, options.faults)
