"""The dtypes of a contraction's result, and of the steps on the way to it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from numr.contract import DType, compute_dtype, int64, is_inexact, is_integer
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Specs
from numr.ops.products import MATMUL, kept_options, usual_dtype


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
        options = None if self.is_plain else kept_options(self.name, self.dtype, self.strict)
        return partial(apply, MATMUL, options)


def goal_of(name: str, operands: Specs, dtype: DType | None = None) -> Goal:
    """Return the goal of a contraction's last step."""
    dtype = dtype or usual_dtype(operands)
    is_plain = is_inexact(dtype) and all(x.dtype is dtype is compute_dtype(dtype) for x in operands)
    return Goal(name, dtype, False, is_plain)
