"""Dividing by a pivot, and what becomes of a matrix that has a bad one."""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import kernel, staged
from numr.cpu.simd import cast, multiply_add, quotient, size_of, taxicab_modulus

#: By the bytes of a real: the least size whose reciprocal, and that of its reciprocal, keep all their digits.
_LEAST_INVERTIBLE = {4: 2.0**-124, 8: 2.0**-1020}


@staged
def has_reciprocal(pivot: Any) -> bool:
    size, least = taxicab_modulus(pivot), _LEAST_INVERTIBLE[size_of(pivot.real)]
    return (size >= least) & (size <= 1 / least)


@staged
def reciprocal(pivot: Any) -> Any:
    return quotient(cast(1, pivot), pivot)


@staged
def divided(value: Any, pivot: Any, inverse: Any) -> Any:
    """Return `value / pivot`, several times quicker than a vector division.

    One correction makes a quotient that can be exact come out so, and thus equal rows cancel.
    """
    guess = inverse * value
    return multiply_add(inverse, multiply_add(-pivot, guess, value), guess)


@staged
def is_finite(value: Any) -> bool:
    return value - value == 0


@staged
def is_usable(pivot: Any) -> bool:
    return (pivot != 0) & is_finite(pivot)


@kernel
def first_bad_pivot(a: Matrix) -> int:
    """Return where the diagonal is first zero, NaN or infinite, or -1."""
    for at in range(min(a.rows, a.columns)):
        if not is_usable(a[at, at]):
            return at
    return -1


@kernel
def give_up(result: Matrix, index: int, at: int, is_error: bool) -> int:
    """Return the status for pivot `at` of matrix `index`, or if that is no error, make its result NaN."""
    if is_error:
        return 1 + index * result.rows + at
    for row in range(result.rows):
        for column in range(result.columns):
            result[row, column] = _not_a_number(result.data)
    return 0


@staged
def _not_a_number(like: Any) -> Any:
    return cast(math.nan, like) * 1
