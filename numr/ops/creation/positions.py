"""Arrays whose elements are a function of their position, each written once by one map.

A map sees only values, so positions come from a short table of 0, 1, 2, ... on the device. A longer
sequence is laid out in rows as long as the table, and a position is `row * TABLE_LENGTH + column`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from numr.contract import DType
from numr.core.apply import apply
from numr.core.array import Array, wrap
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Derivative, reads_operands
from numr.core.device import Device
from numr.core.late import ops
from numr.core.op import Op
from numr.core.spec import Spec, spec_of
from numr.scalar import Expression, record
from numr.scalar.casts import cast
from numr.scalar.elements import Element
from numr.scalar.language import Value

#: Even of 8-byte numbers, the table leaves half of the first cache to the result.
TABLE_LENGTH = 2048

#: `(position, *parameters)`: the element, in the scalar language.
Formula = Callable[..., Element]


@cache
def _table(dtype: DType, device: Device) -> Any:
    return device._backend.upload(np.arange(TABLE_LENGTH, dtype=dtype.storage))


def counting(count: int, dtype: DType, device: Device) -> Array:
    """Return 0, 1, 2, ... in a machine type. It may be shared, so it must not be written."""
    spec = spec_of((count,), dtype, device)
    if count <= TABLE_LENGTH:
        return wrap(_table(dtype, device)[:count], spec)
    return apply(SEQUENCE, (position_itself, spec.replace(()), spec))


def position_itself(position: Value) -> Value:
    return position


@cache
def _expression(formula: Formula, counter: DType, parameters: tuple[DType, ...], result: DType) -> Expression:
    def element(row: Value, column: Value, *values: Element) -> Element:
        return cast(formula(row * TABLE_LENGTH + column, *values), result)

    return record(element, counter, counter, *parameters)


def _prepare_sequence(backend: Backend, options: Any, parameters: Specs, outputs: Specs) -> Launch:
    formula, number, result = options
    counter = number.dtype
    expression = _expression(formula, counter, tuple(x.dtype for x in parameters), result.dtype)
    (count, *inner), device = result.shape, result.device
    rows, rest = divmod(count, TABLE_LENGTH)
    ones, table = (1,) * len(inner), _table(counter, device)

    def mapping(row: tuple[int, ...], columns: int, outer: tuple[int, ...]) -> Launch:
        places = spec_of(row, counter, device), spec_of((columns, *ones), counter, device)
        return backend.map(expression, (*places, *parameters), (result.replace((*outer, columns, *inner)),))

    last_row, last_columns = mapping((), rest, ()), table[:rest].reshape((rest, *ones), copy=False)
    if rows == 0:
        zero = table[0, ...]
        return lambda *storage: last_row(zero, last_columns, *storage)
    whole_rows, edge = mapping((rows, 1, *ones), TABLE_LENGTH, (rows,)), rows * TABLE_LENGTH
    columns = table.reshape((TABLE_LENGTH, *ones), copy=False)

    def launch(*storage: Any) -> int:
        *values, line = storage
        numbers = table if rows < TABLE_LENGTH else counting(rows + 1, counter, device)._storage
        grid = line[:edge].reshape((rows, TABLE_LENGTH, *inner), copy=False)
        whole_rows(numbers[:rows].reshape((rows, 1, *ones), copy=False), columns, *values, grid)
        return last_row(numbers[rows, ...], last_columns, *values, line[edge:])

    return launch


def _sequence_rule(options: tuple[Formula, Spec, Spec], *_: Spec) -> Spec:
    return options[2]


#: The options are the formula, the spec of a position, and that of the result. Positions run along its
#: first axis, and the operands, which are the formula's parameters, broadcast to its other axes.
SEQUENCE = Op(
    "sequence",
    _sequence_rule,
    _prepare_sequence,
    derivative=Derivative(lambda g, call: ops.creation.ranges.sequence_derivative(g, call), reads_operands),
)
