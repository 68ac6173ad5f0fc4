"""Checks of values, which a graph makes each time that it runs."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Derivative, reads_nothing
from numr.core.op import Op
from numr.core.tracing import Traced


def _check(options: tuple[Any, ...], x: Array, is_faulty: Array) -> Array:
    report, *arguments = options
    if is_faulty:
        report(*arguments)
    return x.copy() if x.shape else x[()]


#: `x, is_faulty`: a copy of `x`. The options are what raises or warns, and its arguments.
CHECK = Op(
    "check",
    lambda _, x, is_faulty: x.replace(x.shape),
    lambda *_: None,
    composed=_check,
    derivative=Derivative(lambda g, _: [g, None], reads_nothing),
)


def checked(x: Array, is_faulty: Array, report: Callable[..., object], *arguments: Hashable) -> Array:
    """Return `x`, after `report(*arguments)` if one bool is true. A graph that uses `x` keeps the check."""
    if isinstance(is_faulty, Traced):
        result = apply(CHECK, (report, *arguments), x, is_faulty)
        return result._thawed() if x._is_mutable else result
    if is_faulty:
        report(*arguments)
    return x


def refuse(message: str) -> None:
    raise ValueError(message)
