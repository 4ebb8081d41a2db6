"""Turns Python's values into events of <sillage/emitter.h>, declaring each layout once."""
from __future__ import annotations

import ctypes
import enum
import numbers
import re
import warnings
from typing import Any, Callable, NamedTuple, cast


class Level(enum.IntEnum):
    """How severe an event is. `--loglevel` chooses by it."""
    EMERGENCY = 0
    ALERT = 1
    CRITICAL = 2
    ERROR = 3
    WARNING = 4
    NOTICE = 5
    INFO = 6
    TRACE = 13
    DEBUG = 14


EVENT, SPAN_BEGIN, SPAN_END, COUNTER, ASYNC_BEGIN, ASYNC_END = range(6)  # enum sillage_role

NAME = re.compile(r"(?!\d)\w+:(?!\d)\w+", re.ASCII)
# The library has room for fewer. This keeps names that are made from data from using up memory.
MOST_LAYOUTS = 65536


def _load() -> ctypes.CDLL | None:
    # The structures below count on a pointer to fill a `union sillage_value`.
    if ctypes.sizeof(ctypes.c_void_p) != 8:
        return None
    try:
        # Unlike CDLL, this keeps the interpreter's lock, which costs more than an event does.
        library = ctypes.PyDLL("libsillage.so.1")
    except OSError:
        return None
    library.sillage_emitter_create.restype = ctypes.c_void_p
    return library


_library = _load()
available = _library is not None


def _text(value: object) -> bytes:
    try:
        text = str(value)
    except Exception:
        text = f"(unprintable {type(value).__name__})"
    return text.replace("\0", "\\0").encode("utf-8", "backslashreplace")


def _signed(value: Any) -> int:
    number = int(value)
    if not -0x8000_0000_0000_0000 <= number <= 0x7FFF_FFFF_FFFF_FFFF:
        raise OverflowError
    return number


class _Unsigned(int):
    """An integer that needs all 64 bits."""


class _Sequence(ctypes.Structure):
    _fields_ = [("count", ctypes.c_uint64), ("elements", ctypes.c_char_p)]


def _sequence(value: Any) -> _Sequence:
    data = bytes(value)
    return _Sequence(len(data), data)


class _Kind(NamedTuple):
    """What a field is called in a signature, how it is passed, and in how many values."""
    types: Any
    word: str
    member: Any
    convert: Callable[[Any], object]
    value_count: int = 1


_KINDS = [
    _Kind(bool, "bool", ctypes.c_uint64, int),
    _Kind(_Unsigned, "u64", ctypes.c_uint64, int),
    _Kind(numbers.Integral, "i64", ctypes.c_int64, _signed),
    _Kind(float, "f64", ctypes.c_double, float),
    _Kind((bytes, bytearray), "bytes", _Sequence, _sequence, 2),
    _Kind(object, "string", ctypes.c_char_p, _text),
]


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise ValueError(f"{name!r} is no event's name. Write two identifiers around a colon, "
                         "such as 'shop:order'.")


def _create(name: str, signature: str, level: int, role: int) -> ctypes.c_void_p | None:
    if not _library:
        return None
    problem = ctypes.c_char_p()
    address = _library.sillage_emitter_create(name.encode(), _text(signature), level, role,
                                              ctypes.byref(problem))
    if not address:
        warnings.warn(f"{name} is not recorded. {(problem.value or b'').decode()}", RuntimeWarning)
    return ctypes.c_void_p(address) if address else None


# For each plain type, when a value can be passed as it is, and how.
_PLAIN = {
    bool: ("type({0}) is bool", "{0}"),
    int: ("type({0}) is int and -2**63 <= {0} <= 2**63 - 1", "{0}"),
    float: ("type({0}) is float", "{0}"),
    str: ("type({0}) is str and {0}.isprintable()", "{0}.encode()"),
}
_SHORTCUT = """
def shortcut(level, role, fields):
    if level == {level} and role == {role} and [*fields] == names:
        [{variables}] = fields.values()
        if {conditions}:
            emit(emitter, byref(Values({arguments})), count)
            return True
    return False
"""
Shortcut = Callable[[int, int, "dict[str, object]"], bool]


def _write_shortcut(layout: _Layout, level: int, role: int,
                    fields: dict[str, object]) -> Shortcut | None:
    """Code for this one layout takes a third of the time that a loop over its fields does."""
    if layout.emitter is None or not all(type(value) in _PLAIN for value in fields.values()):
        return None
    forms = {f"v{index}": _PLAIN[type(value)] for index, value in enumerate(fields.values())}
    scope: dict[str, Any] = {"names": [*fields], "emit": _emit, "emitter": layout.emitter,
                             "byref": ctypes.byref, "Values": layout.values, "count": layout.count}
    exec(_SHORTCUT.format(
        level=level, role=role, variables=", ".join(forms),
        conditions=" and ".join(form[0].format(name) for name, form in forms.items()) or True,
        arguments=", ".join(form[1].format(name) for name, form in forms.items())), scope)
    return cast(Shortcut, scope["shortcut"])


class _Layout:
    """One event with one list of fields and types."""

    def __init__(self, name: str, level: int, role: int, fields: dict[str, object]) -> None:
        check_name(name)
        kinds = [next(kind for kind in _KINDS if isinstance(value, kind.types))
                 for value in fields.values()]
        members = [(f"value{index}", kind.member) for index, kind in enumerate(kinds)]
        self.values = type("Values", (ctypes.Structure,), {"_fields_": members})
        self.converters = [kind.convert for kind in kinds]
        self.count = ctypes.c_size_t(sum(kind.value_count for kind in kinds))
        self.emitter = _create(name, ", ".join(
            f"{field}: {kind.word}" for field, kind in zip(fields, kinds)), level, role)
        self.shortcut = _write_shortcut(self, level, role, fields)


_layouts: dict[tuple[object, ...], _Layout] = {}
_shortcuts: dict[str, Shortcut] = {}  # of each name's latest layout that has one
_enabled: Any = _library and _library.sillage_emitter_enabled
_emit: Any = _library and _library.sillage_emitter_emit


def _widened(value: object) -> object:
    if not isinstance(value, numbers.Integral) or -2**63 <= int(value) < 2**63:
        return value
    return _Unsigned(value) if 0 < int(value) < 2**64 else hex(int(value))


def emit(name: str, level: int, role: int, fields: dict[str, object]) -> None:
    shortcut = _shortcuts.get(name)
    if shortcut is None or not shortcut(level, role, fields):
        _emit_any(name, level, role, fields)


def _emit_any(name: str, level: int, role: int, fields: dict[str, object]) -> None:
    values = fields.values()
    key = (name, level, role, *fields, *map(type, values))
    layout = _layouts.get(key)
    if layout is None:
        if len(_layouts) >= MOST_LAYOUTS:
            warnings.warn(f"Only the first {MOST_LAYOUTS} kinds of event are recorded. Put data "
                          "in the values of fields, not in names.", RuntimeWarning)
            return
        layout = _layouts[key] = _Layout(name, level, role, fields)
    if layout.shortcut:
        _shortcuts[name] = layout.shortcut
    if layout.emitter is None or not _enabled(layout.emitter):
        return
    try:
        packed = layout.values(*[convert(value)
                                 for convert, value in zip(layout.converters, values)])
    except OverflowError:
        emit(name, level, role, {field: _widened(value) for field, value in fields.items()})
    else:
        _emit(layout.emitter, ctypes.byref(packed), layout.count)
