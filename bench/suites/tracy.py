"""An event beside one plot value of Tracy's client, which comes from conda-forge."""
import shutil
import subprocess
import sys
from functools import partial
from typing import Iterator

from harness import BUILD, Sandbox
from measure import Row, in_turn
from rivals import SOURCE, Rival

EVENTS = 3 * 10**6
NOBODY = "65534"


def rows() -> Iterator[Row]:
    tracy = BUILD.parent / "tracy"
    if not (tracy / "lib").exists():
        if not shutil.which("micromamba"):
            print("The comparison with Tracy needs micromamba, so it is left out.", file=sys.stderr)
            return
        shutil.rmtree(tracy, ignore_errors=True)
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", tracy, "-c", "conda-forge",
                        "tracy-profiler-client"], check=True, stdout=subprocess.DEVNULL)

    with Sandbox() as box:
        libraries = shutil.copytree(tracy / "lib", box.path / "tracy", symlinks=True)
        theirs = box.compile(
            SOURCE, flags=["-DTRACY", "-DTRACY_ENABLE", "-isystem", tracy / "include/tracy"],
            libraries=[f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lTracyClient"])
        ours = Rival(box, peer=False, native=True)
        ours.start("--snapshot", "")

        # The client listens and broadcasts, so it gets no network and no privilege. With no
        # viewer connected it queues its events in memory, where they cannot be counted.
        def run_tracy() -> float:
            return float(box.run("unshare", "--net", "setpriv", "--reuid", NOBODY, "--regid",
                                 NOBODY, "--clear-groups", theirs, "pair", 1, EVENTS).stdout)

        cost = in_turn(partial(ours.run, "pair", 1, EVENTS), run_tracy)
        ours.check_flight_recorder(EVENTS)
        yield Row("Two fields, beside one plot value", "ns", cost[0], "Tracy", cost[1], None)
