"""Spans, which time a block or each call of a function."""
from __future__ import annotations

import functools
import itertools
import sys
from types import TracebackType
from typing import Any, Callable, Generator, TypeVar, cast

from sillage._emitter import ASYNC_BEGIN, ASYNC_END, SPAN_BEGIN, SPAN_END, check_name, emit
from sillage._events import USUAL_LEVEL

Function = TypeVar("Function", bound=Callable[..., Any])

_ids = itertools.count(1)


def _is_in_event_loop() -> bool:
    # A program that has not imported asyncio runs no loop, and need not pay for the import.
    running_loop = getattr(sys.modules.get("asyncio"), "_get_running_loop", None)
    return running_loop is not None and running_loop() is not None


class span:
    """Records NAME_begin with the fields, and NAME_end. Use it in `with`, or as a decorator.

    Both have an `id` that pairs them, so a field of that name is kept as `id_`. If an exception
    ends the span, the end has its type in `error`.
    """
    __slots__ = ("_name", "_fields", "_id", "_is_detached", "_may_suspend")

    def __init__(self, name: str, /, **fields: object) -> None:
        if "id" in fields:
            fields["id_"] = fields.pop("id")
        self._name, self._fields = name, fields
        self._id = 0
        self._is_detached = self._may_suspend = False

    def __enter__(self) -> None:
        if self._id:
            raise RuntimeError(f"This span of {self._name} is open already. "
                               "Call sillage.span() in each `with`.")
        self._id = next(_ids)
        # A span that can be suspended belongs to no thread: others run on it meanwhile.
        self._is_detached = self._may_suspend or _is_in_event_loop()
        emit(self._name + "_begin", USUAL_LEVEL, ASYNC_BEGIN if self._is_detached else SPAN_BEGIN,
             {"id": self._id, **self._fields})

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        fields: dict[str, object] = {"id": self._id}
        self._id = 0
        if kind and kind is not GeneratorExit:
            fields["error"] = kind.__name__
        emit(self._name + "_end", USUAL_LEVEL, ASYNC_END if self._is_detached else SPAN_END, fields)

    def _copy(self, may_suspend: bool) -> span:
        copy = span(self._name, **self._fields)
        copy._may_suspend = may_suspend
        return copy

    def __call__(self, function: Function) -> Function:
        """The span of a coroutine or a generator lasts from its first step to its last."""
        import inspect  # which takes longer than all of this package

        check_name(self._name)
        if inspect.isasyncgenfunction(function):
            raise TypeError("sillage.span() cannot decorate an asynchronous generator. "
                            "Use `with` inside it.")

        async def awaited(*arguments: Any, **keywords: Any) -> Any:
            with self._copy(True):
                return await function(*arguments, **keywords)

        def iterated(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
            with self._copy(True):
                return (yield from function(*arguments, **keywords))

        def called(*arguments: Any, **keywords: Any) -> Any:
            with self._copy(False):
                return function(*arguments, **keywords)

        wrapper: Any = (awaited if inspect.iscoroutinefunction(function) else
                        iterated if inspect.isgeneratorfunction(function) else called)
        return cast(Function, functools.wraps(function)(wrapper))
