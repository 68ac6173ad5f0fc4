"""Products that use each element too seldom to repay packing it, as reductions. Nothing here imports Numba.

A reduction converts as it reads, and puts a different result in each lane where the sums are short.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from numr.contract import uint8
from numr.core.launch import HostArray, Launch, Specs
from numr.cpu.reduce.launch import Reducing
from numr.scalar import Expression, record
from numr.scalar.contractions import Contraction, kept_term, terms_of
from numr.scalar.language import Value
from numr.scalar.replay import replay

_WHOLE = slice(None)
_AS_IT_IS: tuple[Any, ...] = (...,)
#: A 2:4 matrix keeps the position of its first value in the lowest two bits, and of the second above.
_SHIFTS = np.array([0, 2], np.uint8)[:, None]


def by_reduction(contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
    """Return the launch that sums `a[..., i, None, :] * b.mT[..., None, j, :]` over its last axis."""
    (a, b), result = inputs, outputs[0]
    # The first operand sets the order in which memory is walked, so it is the larger.
    first, second = (b, a) if b.size > a.size else (a, b)
    terms = terms_of(contraction, first.dtype, second.dtype, result.dtype)
    rows = columns = results = _AS_IT_IS
    if min(a.ndim, b.ndim) > 1:
        # A stack loses its axes of length 1, which leaves room for the terms' among NumPy's 64.
        stack = tuple(0 if length == 1 else _WHOLE for length in result.shape[:-2])
        rows = (*stack[result.ndim - a.ndim :], _WHOLE, None)
        columns, results = (*stack[result.ndim - b.ndim :], None), (*stack, ...)
        result = result.replace(
            (*(length for length in result.shape[:-2] if length != 1), *result.shape[-2:])
        )
    whole = a.replace((*result.shape, a.shape[-1]))
    reduce = Reducing().reduce(terms.monoid, terms.elements, (result.ndim,), (whole,), (result,))

    def launch(x: HostArray, y: HostArray, out: HostArray) -> int:
        x, y = x[rows], (y.mT if y.ndim > 1 else y)[columns]
        return reduce(x, y, out[results]) if first is a else reduce(y, x, out[results])

    return launch


def sparse_by_reduction(contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
    """Return the launch of a 2:4 matrix times one column, of which each kept value picks its own element."""
    values, b, positions = inputs
    (rows, groups), result = positions.shape, outputs[0]
    terms = terms_of(contraction, values.dtype, b.dtype, result.dtype)
    whole, kept = values.replace((rows, 2, groups)), result.replace((rows,))
    reduce = Reducing().reduce(terms.monoid, _picking(terms.elements), (1, 2), (whole,), (kept,))

    def launch(x: HostArray, y: HostArray, places: HostArray, out: HostArray) -> int:
        quarters = np.ascontiguousarray(y.reshape(groups, 4).T)
        return reduce(x.reshape(whole.shape), places[:, None], _SHIFTS, *quarters, out.reshape(rows))

    return launch


@cache
def _picking(term: Expression) -> Expression:
    def elements(value: Any, positions: Value, shift: Value, *four: Any) -> Any:
        return replay(term, value, kept_term(positions >> shift, four))

    a, b = term.inputs
    return record(elements, a, uint8, uint8, b, b, b, b)
