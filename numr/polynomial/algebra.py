"""Products and roots."""

from __future__ import annotations

import cmath
import math
from typing import Any

from numr import linalg, ops
from numr.contract import DType, linalg_dtype, promote, real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.derivative import BUILT_ON_SCHUR
from numr.core.errors import LinAlgError, raise_if_late
from numr.core.op import Op
from numr.core.tracing import Traced, recordings
from numr.ops.conversion import as_operand, asarray
from numr.polynomial.evaluation import as_coefficients
from numr.scalar.floats import FORMATS
from numr.signal.direct import convolve_directly
from numr.signal.regions import Region


def polymul(c1: ArrayLike, c2: ArrayLike) -> Array:
    """Return the product of two polynomials, without zeros for its highest powers.

    Each coefficient is a direct sum, so a tiny one is as accurate as a large one.

    >>> polymul([1, 1], [-1, 1, 0])
    Array([-1.,  0.,  1.])
    """
    a, b = _as_series("polymul", as_operand(c1, c2)), _as_series("polymul", as_operand(c2, c1))
    if a.dtype is not b.dtype:
        dtype = promote(a.dtype, b.dtype)
        a, b = a.astype(dtype, copy=False), b.astype(dtype, copy=False)
    return _without_top_zeros(_product(a, b))


def _product(a: Array, b: Array) -> Array:
    (m,), (n,) = a._spec.shape, b._spec.shape
    return convolve_directly("polymul", Region((0,), (m + n - 1,)), a.dtype, *((a, b) if m >= n else (b, a)))


def polyfromroots(roots: ArrayLike) -> Array:
    """Return the polynomial with these roots whose highest coefficient is 1. Complex roots give complex ones.

    >>> polyfromroots([1, 2])
    Array([ 2., -3.,  1.])
    """
    given = as_operand(roots)
    if given.ndim != 1:
        raise ValueError(f"polyfromroots: the roots must be a vector, not of shape {given.shape}")
    dtype = linalg_dtype(given.dtype, default_float=given._spec.default_float)
    linear = ops.ones((len(given), 2), dtype, device=given.device)
    if not given.size:
        return ops.ones(1, dtype, device=given.device)
    ordered = ops.sort(given.astype(dtype, copy=False))
    if dtype.kind == "c":
        ordered = ordered[ops.argsort(ops.angle(ordered), stable=True)]
    ops.negative(ordered, out=linear[:, 0])
    return _product_of_all(list(linear))


def _product_of_all(factors: list[Array]) -> Array:
    """Each half takes every other root. Roots spread along a line or circle keep its product small."""
    if len(factors) == 1:
        return factors[0]
    return _product(_product_of_all(factors[::2]), _product_of_all(factors[1::2]))


def polyroots(c: ArrayLike) -> Array:
    """Return the sorted roots of a polynomial. They are always complex.

    >>> polyroots([2, -3, 1]).round(12)
    Array([1.+0.j, 2.+0.j])
    """
    return ops.sort(find_roots("polyroots", _as_series("polyroots", as_operand(c))))


def find_roots(name: str, c: Array) -> Array:
    """Return the eigenvalues of the companion matrix, and then an exact zero for each lowest zero of `c`."""
    if isinstance(c, Traced) and not recordings.count:
        return apply(_ROOTS[name], name, c)
    numbers = c.tolist()
    if not all(map(cmath.isfinite, numbers)):
        raise LinAlgError(f"{name}: the coefficients must be finite")
    powers = [power for power, number in enumerate(numbers) if number] or [0]
    zeros, top = powers[0], powers[-1]
    if c.dtype.kind not in "fc" or c.dtype.bits < 32:
        c = c.astype(linalg_dtype(c.dtype, default_float=c._spec.default_float))
    dtype = c.dtype
    if unit := _unit_of_roots(numbers, powers, dtype):
        shift = _exponent(numbers[top])
        numbers = [_ldexp(x, unit * (power - top) - shift) for power, x in enumerate(numbers)]
        c = asarray(numbers, dtype, device=c.device)
    companion = ops.eye(top - zeros, None, -1, dtype, device=c.device)
    ops.divide(c[zeros:top][::-1], -numbers[top], out=companion[:1])
    try:
        found = linalg.eigvals(companion)
    except ValueError:
        raise_if_late()
        if ops.all(ops.isfinite(companion)):
            raise
        raise LinAlgError(f"{name}: a coefficient's ratio to the highest overflows {dtype}") from None
    if unit:
        found = ops.view(ops.ldexp(ops.view(found, real_dtype(dtype)), unit), found.dtype)
        if not ops.all(ops.isfinite(found)):
            raise LinAlgError(f"{name}: a root overflows {dtype}")
    return ops.concatenate([found, ops.zeros(zeros, found.dtype, device=c.device)]) if zeros else found


#: So that a gradient which reaches the roots is refused by name. Their number depends on the values, so only
#: a tape meets these, and takes the result's shape from the result.
_ROOTS = {
    name: Op(name, lambda _, c: c.replace(), lambda *_: None, composed=find_roots, derivative=BUILT_ON_SCHUR)
    for name in ("roots", "polyroots")
}


def _unit_of_roots(numbers: list[Any], powers: list[int], dtype: DType) -> int:
    """Return 0, or if the product of the roots is out of range, the power of two to measure them in."""
    *lower, top = powers
    limit, highest = FORMATS[real_dtype(dtype)].bias - 8, _exponent(numbers[top])
    if abs(octaves := _exponent(numbers[powers[0]]) - highest) < limit:
        return 0
    least = max(math.ceil((_exponent(numbers[at]) - highest - limit) / (top - at)) for at in lower)
    return max(least, int(octaves / (top - lower[0])))


def _exponent(number: complex) -> int:
    return math.frexp(max(abs(number.real), abs(number.imag)))[1]


def _ldexp(number: Any, exponent: int) -> Any:
    if isinstance(number, complex):
        return complex(math.ldexp(number.real, exponent), math.ldexp(number.imag, exponent))
    return math.ldexp(number, exponent)


def _as_series(name: str, c: Array) -> Array:
    if len(c._spec.shape) > 1:
        raise ValueError(f"{name}: the coefficients must be a vector, not of shape {c.shape}")
    return _without_top_zeros(as_coefficients(name, c))


def _without_top_zeros(c: Array) -> Array:
    """A traced zero is kept, since it has a gradient like any other coefficient."""
    if isinstance(c, Traced) or c[-1].item():
        return c
    powers = ops.flatnonzero(c)
    return c[: int(powers[-1]) + 1 if powers.size else 1]
