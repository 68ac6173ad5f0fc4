"""The dtypes of a contraction's result, and of the steps on the way to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from numr.contract import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    can_cast,
    compute_dtype,
    int64,
    is_inexact,
    is_integer,
    matmul_output_dtype,
    promote,
)
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.spec import Spec
from numr.ops.outputs import dtype_of_out
from numr.ops.products import MATMUL, ProductOptions


class Goal(NamedTuple):
    """What one step of the public function `name` must give."""

    name: str
    dtype: DType
    #: An integer that does not fit is an error, since later steps would build on the clamped value.
    strict: bool = False
    #: Every operand and every step has this float dtype, so a bare `matmul`, which is quickest, will do.
    is_plain: bool = False

    def intermediate(self) -> Goal:
        """Return the goal of the steps before this one, which must neither clamp nor round to its dtype."""
        return self._replace(
            dtype=int64 if is_integer(self.dtype) else compute_dtype(self.dtype), strict=True
        )

    def multiplier(self) -> Callable[[Array, Array], Array]:
        """Return the matrix product that meets this goal."""
        options = None if self.is_plain else ProductOptions(self.name, self.dtype, self.strict)
        return partial(apply, MATMUL, options)


def goal_of(name: str, operands: Sequence[Spec], dtype: DType | None = None) -> Goal:
    """Return the goal of a contraction's last step."""
    dtype = dtype or _usual_dtype(operands)
    is_plain = is_inexact(dtype) and all(x.dtype is dtype is compute_dtype(dtype) for x in operands)
    return Goal(name, dtype, False, is_plain)


def _usual_dtype(operands: Sequence[Spec]) -> DType:
    """Return the dtype of a contraction of any number of operands. One alone is not multiplied."""
    default_float = operands[0].default_float
    common = promote(*(x.dtype for x in operands), default_float=default_float)
    if len(operands) > 1 and all(x.dtype is common for x in operands):
        return matmul_output_dtype(common, common, default_float)
    return common


def result_dtype(
    name: str, operands: Sequence[Spec], dtype: DTypeLike | None, out: object, casting: str = "same_kind"
) -> DType:
    """Return the dtype that `dtype` names or `out` implies, and check that `casting` allows it."""
    result = _usual_dtype(operands) if dtype is None else as_dtype(dtype, operands[0].default_float)
    if out is not None:
        stored = dtype_of_out(name, bool_, out)
        if dtype is None:
            is_exact = is_integer(stored) and not is_inexact(result)
            result = stored if is_exact else promote(result, stored, default_float=operands[0].default_float)
        if not can_cast(result, stored, casting):
            raise TypeError(
                f"{name}: a result in {result} cannot be stored as {stored} by the rule {casting!r}"
            )
    for x in operands:
        if not converts(x.dtype, result, casting):
            raise TypeError(
                f"{name}: the rule {casting!r} does not allow {x.dtype} to become {result}; use astype()"
            )
    return result


def converts(source: DType, result: DType, casting: str) -> bool:
    """Integers may answer in any integer dtype, since only their exact total is clamped to it."""
    return can_cast(source, result, casting) or (is_integer(source) and is_integer(result))
