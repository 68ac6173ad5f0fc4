"""Finding whether sums of products of integers fit int64, which is much quicker than wider arithmetic."""

from __future__ import annotations

import operator
from typing import Any

from numr.contract import DType, float64
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, kernel, loop, staged
from numr.cpu.jit.types import is_bool, is_signed
from numr.cpu.jit.values import as_value
from numr.cpu.simd import cast, fold_lanes, lanes_of, load, select, size_of, splat
from numr.cpu.sparse.products.jobs import as_matrix


def fits_int64(left: DType, right: DType) -> Entry:
    return Entry(_fits, float, left, right)


@kernel
def _fits(terms: float, left: Tensor, right: Tensor) -> int:
    return terms * _greatest_size(left) * _greatest_size(right) < 2.0**62


@kernel
def _greatest_size(tensor: Tensor) -> Any:
    x, greatest = as_matrix(tensor), 0.0
    if x.column_stride != 1 or x.columns == 1:
        x = x.T
    if x.column_stride == 1 and x.row_stride == x.columns:
        return _greatest_of_run(x.data, x.rows * x.columns, 1)
    for row in range(x.rows):
        greatest = max(greatest, _greatest_of_run(x.at(row, 0), x.columns, x.column_stride))
    return greatest


@staged
def _greatest_of_run(values: Pointer, count: int, stride: int) -> Any:
    """Return a bound that is under twice too high: all the bits that any magnitude has."""

    def magnitude(value: Any) -> Any:
        return value ^ (value >> (8 * size_of(value) - 1)) if is_signed(value.type) else value

    if is_bool(values.type):
        return as_value(1.0)
    lanes = lanes_of(values)
    whole, vector = select(stride == 1, count & -lanes, 0), Variable(splat(0, values))
    with loop(0, whole, lanes) as at:
        vector.value |= magnitude(load(values + at))
    bits = Variable(fold_lanes(vector.value, operator.or_))
    with loop(whole, count) as at:
        bits.value |= magnitude(values[at * stride])
    return cast(bits.value, float64) + 1
