"""What tests and benchmarks share: an isolated place to run in, and babeltrace2 as the judge."""
from .babeltrace import Event, Trace, count_events, read_trace
from .paths import BUILD, PREFIX, ROOT, SANITIZED
from .sandbox import Sandbox, wait_until

__all__ = [
    "BUILD", "PREFIX", "ROOT", "SANITIZED", "Event", "Sandbox", "Trace", "count_events",
    "read_trace", "wait_until",
]
