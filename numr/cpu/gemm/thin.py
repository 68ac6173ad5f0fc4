"""Products that use each element too seldom to repay packing it, as reductions. Nothing here imports Numba.

A reduction converts as it reads, and puts a different result in each lane where the sums are short.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from numr.contract import DType, uint8
from numr.core.launch import HostArray, Launch, Specs
from numr.cpu.reduce.launch import Reducing
from numr.scalar import Expression, record
from numr.scalar.contractions import Terms, kept_term, terms_of
from numr.scalar.language import Value

_WHOLE = slice(None)
#: A 2:4 matrix keeps the position of its first value in the lowest two bits, and of the second above.
_SHIFTS = np.array([0, 2], np.uint8)[:, None]


def by_reduction(dtype: DType, inputs: Specs, outputs: Specs) -> Launch:
    """Return the launch that sums `a[..., i, None, :] * b.mT[..., None, j, :]` over its last axis."""
    a, b = inputs
    # The first operand sets the order in which memory is walked, so it is the larger.
    first, second = (b, a) if b.size > a.size else (a, b)
    terms = terms_of(dtype, first.dtype, second.dtype, outputs[0].dtype)
    axis = outputs[0].ndim
    whole = a.replace((*outputs[0].shape, a.shape[-1]))
    reduce = Reducing().reduce(
        terms.monoid, _elements(terms, first.dtype, second.dtype), (axis,), (whole,), outputs
    )
    rows, columns = (
        ((..., None, _WHOLE), (..., None, _WHOLE, _WHOLE)) if min(a.ndim, b.ndim) > 1 else ((), ())
    )

    def launch(x: HostArray, y: HostArray, out: HostArray) -> int:
        x, y = x[rows], (y.mT if y.ndim > 1 else y)[columns]
        return reduce(x, y, out) if first is a else reduce(y, x, out)

    return launch


@cache
def _elements(terms: Terms, a: DType, b: DType) -> Expression:
    return record(terms.elements, a, b)


def sparse_by_reduction(dtype: DType, inputs: Specs, outputs: Specs) -> Launch:
    """Return the launch of a 2:4 matrix times one column, of which each kept value picks its own element."""
    values, b, positions = inputs
    (rows, groups), result = positions.shape, outputs[0]
    terms = terms_of(dtype, values.dtype, b.dtype, result.dtype)
    whole, kept = values.replace((rows, 2, groups)), result.replace((rows,))
    reduce = Reducing().reduce(
        terms.monoid, _picking(terms, values.dtype, b.dtype), (1, 2), (whole,), (kept,)
    )

    def launch(x: HostArray, y: HostArray, places: HostArray, out: HostArray) -> int:
        quarters = np.ascontiguousarray(y.reshape(groups, 4).T)
        return reduce(x.reshape(whole.shape), places[:, None], _SHIFTS, *quarters, out.reshape(rows))

    return launch


@cache
def _picking(terms: Terms, a: DType, b: DType) -> Expression:
    def elements(value: Any, positions: Value, shift: Value, *four: Any) -> Any:
        return terms.elements(value, kept_term(positions >> shift, four))

    return record(elements, a, uint8, uint8, b, b, b, b)
