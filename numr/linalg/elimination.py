"""LU."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import int32
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.operands import as_floating, check_matrix, public_result

__all__ = ["LUFactors", "lu_factor"]


@public_result
class LUFactors(NamedTuple):
    lu: Array
    piv: Array


def _lu_rule(_: None, a: Spec) -> Specs:
    check_matrix("lu_factor", a)
    return a, a.replace((*a.shape[:-2], min(a.shape[-2:])), int32)


LU = Op("lu_factor", _lu_rule, lambda backend, _, inputs, outputs: backend.lu(inputs, outputs))


def lu_factor(a: ArrayLike) -> LUFactors:
    """Return the row-pivoted LU factors in one matrix, and the row that each row was exchanged with.

    The form is SciPy's. A singular matrix has a zero on the diagonal, and is no error.

    >>> lu_factor([[1.0, 3.0], [2.0, 4.0]])
    LUFactors(lu=Array([[2. , 4. ],
           [0.5, 1. ]]), piv=Array([1, 1], dtype=int32))
    """
    return LUFactors(*apply(LU, None, as_floating(a)))
