"""The records of the `logging` module, as events."""
import logging

from sillage._emitter import EVENT, Level, check_name, emit

_LEVELS = [(logging.CRITICAL, Level.CRITICAL), (logging.ERROR, Level.ERROR),
           (logging.WARNING, Level.WARNING), (logging.INFO, Level.INFO)]


class _Message:
    """Formats its record only if the event is recorded."""

    def __init__(self, handler: logging.Handler, record: logging.LogRecord) -> None:
        self.handler, self.record = handler, record

    def __str__(self) -> str:
        try:
            return self.handler.format(self.record)
        except Exception:
            self.handler.handleError(self.record)
            return str(self.record.msg)


class Handler(logging.Handler):
    """Records each log record as one event, at the level that matches the record's."""

    def __init__(self, level: int = logging.NOTSET, event: str = "python:log") -> None:
        check_name(event)
        super().__init__(level)
        self.event = event

    def emit(self, record: logging.LogRecord) -> None:
        level = next((ours for theirs, ours in _LEVELS if record.levelno >= theirs), Level.DEBUG)
        emit(self.event, int(level), EVENT, {
            "msg": _Message(self, record), "logger": record.name, "file": record.filename,
            "line": record.lineno, "function": record.funcName})
