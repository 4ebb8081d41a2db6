"""Runs a command under Sillage or under the real LTTng, and gives what can be compared."""
import itertools
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .sandbox import Sandbox, Word

# The time, the CPU and the ids differ from run to run.
INCIDENTAL = re.compile(r"^\[.*?\] |,? \{ (?:cpu_id|vpid|vtid|procname) = [^}]*\}")
TRACER_EVENT = re.compile(r"lttng_ust_(statedump|lib):")


def payloads(trace: Path, limit: int | None = None) -> list[str]:
    """The first events, each as `LEVEL (NUMBER)[:"URI"] NAME: { PAYLOAD }`."""
    command = ["babeltrace2", "--no-delta", "--fields=loglevel,emf", trace]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.DEVNULL) as reader:
        assert reader.stdout
        lines = (INCIDENTAL.sub("", line).replace(":, {", ": {").removesuffix("\n")
                 for line in reader.stdout if not TRACER_EVENT.search(line))
        events = list(itertools.islice(lines, limit))
        if len(events) == limit:
            reader.kill()
    assert len(events) == limit or reader.returncode == 0
    return events


def under_sillage(box: Sandbox, *command: Word, limit: int | None = None,
                  **options: Any) -> list[str]:
    trace = Path(tempfile.mkdtemp(dir=box.path)) / "trace"
    box.sillage("record", "-o", trace, "--", *command, **options)
    return payloads(trace, limit)


def under_lttng(box: Sandbox, *command: Word, limit: int | None = None,
                **options: Any) -> list[str]:
    trace = Path(tempfile.mkdtemp(dir=box.path)) / "trace"
    box.real_lttng("create", "-o", trace)
    box.real_lttng("enable-event", "-u", "-a")
    box.real_lttng("start")
    box.run(*command, peer=True, **options)
    box.real_lttng("destroy")
    return payloads(trace, limit)
