"""What an operation computes in, before its result is rounded or clamped once."""

from __future__ import annotations

from dataclasses import dataclass

from numr.contract.dtypes import (
    DType,
    DTypeLike,
    as_dtype,
    float32,
    integer_range,
    is_inexact,
    is_narrow_float,
)
from numr.contract.promotion import promote

LIMB_BITS = 64
MOST_TERMS = 2**63 - 1


@dataclass(frozen=True)
class ExactInteger:
    """A signed integer accumulator of `bits` bits, held in 64-bit limbs, that cannot overflow."""

    bits: int

    @property
    def limbs(self) -> int:
        return self.bits // LIMB_BITS


def compute_dtype(dtype: DType) -> DType:
    """Return the dtype of the arithmetic on elements of `dtype`: float32, for a narrow float."""
    return float32 if is_narrow_float(dtype) else dtype


def sum_accumulator(dtype: DTypeLike, terms: int = MOST_TERMS) -> DType | ExactInteger:
    """Return what a sum of at most `terms` elements is accumulated in.

    >>> sum_accumulator("float16"), sum_accumulator("int32", terms=2**31), sum_accumulator("int64")
    (numr.float32, ExactInteger(bits=64), ExactInteger(bits=128))
    """
    source = as_dtype(dtype)
    if is_inexact(source):
        return compute_dtype(source)
    return _holding(terms * _largest_magnitude(source))


def matmul_accumulator(
    a_dtype: DTypeLike, b_dtype: DTypeLike, terms: int = MOST_TERMS
) -> DType | ExactInteger:
    """Return what a contraction over at most `terms` products is accumulated in.

    >>> matmul_accumulator("int32", "int32"), matmul_accumulator("int64", "int64")
    (ExactInteger(bits=128), ExactInteger(bits=192))
    """
    a, b = as_dtype(a_dtype), as_dtype(b_dtype)
    common = promote(a, b)
    if is_inexact(common):
        return compute_dtype(common)
    return _holding(terms * _largest_magnitude(a) * _largest_magnitude(b))


def _largest_magnitude(dtype: DType) -> int:
    return 1 if dtype.kind == "b" else max(map(abs, integer_range(dtype)))


def _holding(magnitude: int) -> ExactInteger:
    return ExactInteger(LIMB_BITS * (magnitude.bit_length() // LIMB_BITS + 1))
