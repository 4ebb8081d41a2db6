"""Events that record one moment."""
import numbers

from sillage._emitter import COUNTER, EVENT, Level, emit

USUAL_LEVEL = int(Level.TRACE)


def event(name: str, /, **fields: object) -> None:
    """Records an event. A field that is no bool, int, float or bytes is kept as its str()."""
    emit(name, USUAL_LEVEL, EVENT, fields)


def event_at(level: Level, name: str, /, **fields: object) -> None:
    """The same, at a level of severity."""
    emit(name, int(level), EVENT, fields)


def counter(name: str, value: float) -> None:
    """Records a number that reports plot."""
    fits = isinstance(value, numbers.Integral) and -2**63 <= value < 2**63
    emit(name, USUAL_LEVEL, COUNTER, {"value": int(value) if fits else float(value)})
