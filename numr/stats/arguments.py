"""The arguments that all statistics take."""

from __future__ import annotations

from typing import Literal, TypeAlias

from numr import ops
from numr.contract import is_inexact
from numr.core.array import Array, ArrayLike
from numr.ops.conversion import as_operand
from numr.ops.reductions.arguments import surely

NanPolicy: TypeAlias = Literal["propagate", "omit", "raise"]


def read_sample(
    name: str, a: ArrayLike, nan_policy: str, *, takes_complex: bool = False
) -> tuple[Array, bool]:
    """Return the sample, and whether it may have NaNs that are to be left out."""
    if nan_policy not in ("propagate", "omit", "raise"):
        raise ValueError(f"{name}: nan_policy must be 'propagate', 'omit' or 'raise', not {nan_policy!r}")
    sample = as_operand(a)
    if sample.dtype.kind == "c" and not takes_complex:
        raise TypeError(f"{name}: the values must be real, not {sample.dtype}")
    if nan_policy == "raise" and surely(ops.any(ops.isnan(sample))):
        raise ValueError(f"{name}: The input contains nan values; pass nan_policy='omit' to leave them out")
    return sample, nan_policy == "omit" and is_inexact(sample.dtype)
