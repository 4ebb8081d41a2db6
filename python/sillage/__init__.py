"""Events, spans, counters and log records for the Sillage tracer.

    with sillage.span("shop:request", path=path):
        sillage.event("shop:reply", status=200)

A name is two identifiers around a colon. Where libsillage is not installed, nothing is recorded
and `available` is False.
"""
from sillage._emitter import Level, available
from sillage._events import counter, event, event_at
from sillage._handler import Handler
from sillage._span import span

__all__ = ["Handler", "Level", "available", "counter", "event", "event_at", "span"]
