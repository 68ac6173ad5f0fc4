"""Functions among a module's attributes, such as `lambda x: self.layer(x)`, made to use a copy of it.

A derivative follows a copy. Without this, whatever such a function uses would have a gradient of zero.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

from numr.graph.guards import CONTAINERS, opened


class Rebound:
    """The function as a copy has it."""

    def __init__(self, source: Any, function: Callable[..., Any]) -> None:
        self.__wrapped__, self._function = source, function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)


def may_capture(value: Any) -> bool:
    if type(value) is FunctionType:
        return bool(value.__closure__ or value.__defaults__ or value.__kwdefaults__)
    return type(value) in (MethodType, partial, Rebound)


def source_of(function: Any) -> Any:
    return function.__wrapped__ if type(function) is Rebound else function


def wrapped_by(function: Any) -> Any:
    """Return what is within any `compile` or `checkpoint`."""
    return inspect.unwrap(function, stop=lambda x: not may_capture(x))


def rebound(function: Any, replacements: dict[int, Any]) -> Any:
    """Return it with the objects that it holds replaced, by their ids. `replacements` gains what is seen."""
    new = _replaced(function, replacements)
    return function if new is function else Rebound(function, new)


def _replaced(value: Any, known: dict[int, Any]) -> Any:
    if id(value) not in known:
        known[id(value)] = value  # a function may hold itself
        if isinstance(value, CONTAINERS):
            leaves, tree = opened(value)
            known[id(value)] = tree.build(new) if (new := _any_replaced(leaves, known)) else value
        elif may_capture(value):
            known[id(value)] = _remade(value, known)
    return known[id(value)]


def _any_replaced(parts: list[Any], known: dict[int, Any]) -> list[Any] | None:
    new = [_replaced(x, known) for x in parts]
    return new if any(x is not old for x, old in zip(new, parts, strict=True)) else None


def _remade(f: Any, known: dict[int, Any]) -> Any:
    if type(f) is MethodType:
        return MethodType(*new) if (new := _any_replaced([f.__func__, f.__self__], known)) else f
    if type(f) is partial:
        new = _any_replaced([f.func, f.args, f.keywords], known)
        return partial(new[0], *new[1], **new[2]) if new else f
    if type(f) is Rebound or hasattr(f, "plan"):  # a compiled function's plans are those of the original
        return new[0] if (new := _any_replaced([f.__wrapped__], known)) else f
    if not (
        new := _any_replaced([f.__defaults__, f.__kwdefaults__, *map(_held, f.__closure__ or ())], known)
    ):
        return f
    cells = (
        old if x is _held(old) else CellType(x) for old, x in zip(f.__closure__ or (), new[2:], strict=True)
    )
    function = FunctionType(f.__code__, f.__globals__, f.__name__, new[0], tuple(cells))
    function.__kwdefaults__ = new[1]
    return function


def _held(cell: CellType) -> Any:
    with contextlib.suppress(ValueError):  # the variable is yet to be assigned
        return cell.cell_contents
