"""Unit vectors. Each depends on its own point alone, and not on the shape or strides of its array."""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType, float64
from numr.cpu.distances.entry import as_matrix
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, kernel, loop, staged
from numr.cpu.simd import cast, load, load_first, multiply_add, splat, sqrt, store, store_first, sum_lanes

#: Whatever the SIMD level, as it fixes the order of the sums.
_LANES = 8
#: Squares are summed in float64, and a sum outside its safe range is taken again at another scale.
_LEAST_TRUSTED, _SHIFT = 2.0**-969, 2.0**768


def directions(dtype: DType) -> Entry:
    return Entry(_directions, dtype, dtype)


@kernel
def _directions(x: Tensor, out: Tensor) -> None:
    points, units = as_matrix(x), as_matrix(out)
    if points.column_stride != 1:
        copy_matrix(units, points)
        points = units
    for row in range(points.rows):
        point, scale = points.at(row, 0), 1.0
        squares = _sum_of_squares(point, points.columns, scale)
        if squares < _LEAST_TRUSTED or squares == math.inf:
            scale = _SHIFT if squares < 1 else 1 / _SHIFT
            squares = _sum_of_squares(point, points.columns, scale)
        _divide(units.at(row, 0), point, points.columns, scale, sqrt(squares))


@staged
def _sum_of_squares(point: Pointer, count: int, scale: float) -> Any:
    whole, total = count & -_LANES, Variable(splat(0.0, float64, _LANES))

    def add(some: Any) -> None:
        scaled = cast(some, float64) * scale
        total.value = multiply_add(scaled, scaled, total.value)

    with loop(0, whole, _LANES) as at:
        add(load(point + at, _LANES))
    add(load_first(point + whole, count - whole, _LANES))
    return sum_lanes(total.value)


@staged
def _divide(unit: Pointer, point: Pointer, count: int, scale: float, length: float) -> None:
    def divided(some: Any) -> Any:
        return cast(cast(some, float64) * scale / length, unit)

    whole = count & -_LANES
    with loop(0, whole, _LANES) as at:
        store(unit + at, divided(load(point + at, _LANES)))
    store_first(unit + whole, divided(load_first(point + whole, count - whole, _LANES)), count - whole)
