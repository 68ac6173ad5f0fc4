"""A look at an operand's values, which costs little beside its product and may allow a cheaper one."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from numr.contract import DType, bool_, integer_range
from numr.core.launch import HostArray
from numr.core.spec import Spec
from numr.cpu.reduce.launch import Reducing
from numr.scalar import Expression, functions, integers, monoids, record
from numr.scalar.casts import computable


def greatest_possible(dtype: DType) -> int:
    """Return the greatest magnitude of an integer or a bool."""
    return 1 if dtype is bool_ else max(map(abs, integer_range(dtype)))


@cache
def _magnitudes(dtype: DType) -> Expression:
    return record(integers.magnitude, dtype)


@cache
def _nans(dtype: DType) -> Expression:
    return record(lambda x: functions.isnan(computable(x)), dtype)


def greatest_magnitude(operand: Spec) -> Callable[[HostArray], int]:
    if operand.dtype is bool_:
        return lambda _: 1
    sizes = _magnitudes(operand.dtype)
    return _survey(monoids.extreme(sizes.outputs[0], "max"), sizes, operand)


def holds_nan(operand: Spec) -> Callable[[HostArray], bool]:
    if operand.dtype.kind != "f":
        return lambda _: False
    return _survey(monoids.logical(bool_, "any"), _nans(operand.dtype), operand)


def _survey(monoid: monoids.Monoid, elements: Expression, operand: Spec) -> Callable[[HostArray], Any]:
    axes, found = tuple(range(operand.ndim)), operand.replace((), monoid.result)
    launch = Reducing().reduce(monoid, elements, axes, (operand,), (found,))

    def look(values: HostArray) -> Any:
        result = np.empty((), found.dtype.storage)
        if 0 in values.strides:  # what is broadcast may be vast, and Ctrl-C waits for a reduction
            values = values[tuple(slice(None if stride else 1) for stride in values.strides)]
        launch(values, result)
        return result.item()

    return look
