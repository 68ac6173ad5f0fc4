"""Derivatives and integrals."""

from __future__ import annotations

from functools import lru_cache
from numbers import Number
from typing import Any, SupportsIndex

from numr import ops
from numr.contract import compute_dtype, real_dtype
from numr.core.array import Array, ArrayLike
from numr.core.op import enrolled
from numr.core.shapes import as_integer, normalize_axis
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.ops.conversion import as_operand
from numr.polynomial.evaluation import as_coefficients, polyval


def polyder(c: ArrayLike, m: SupportsIndex = 1, scl: Any = 1, axis: SupportsIndex = 0) -> Array:
    """Return the `m`-th derivative of the polynomials along `axis`, times `scl` at each step.

    >>> polyder([5, 1, 1, 1]), polyder([5, 1, 1, 1], 2)
    (Array([1., 2., 3.]), Array([2., 6.]))
    """
    series, steps, at = _read("polyder", c, m, scl, axis)
    if steps >= len(series):
        return _back(series[:1] * 0, at)
    result = series
    for _ in range(steps):
        result = _scaled(result[1:], scl)
        result = result * _powers(result._spec)
    return _back(result.astype(series.dtype, copy=not steps), at)


def polyint(
    c: ArrayLike, m: SupportsIndex = 1, k: Any = (), lbnd: Any = 0, scl: Any = 1, axis: SupportsIndex = 0
) -> Array:
    """Return the `m`-th integral of the polynomials along `axis`, times `scl` at each step.

    The first integral has the value `k[0]` at `lbnd`, the second `k[1]`, and so on; the rest are 0 there.

    >>> polyint([1, 2, 3]), polyint([1, 2, 3], k=5, lbnd=1)
    (Array([0., 1., 1., 1.]), Array([2., 1., 1., 1.]))
    """
    result, steps, at = _read("polyint", c, m, scl, axis)
    constants = list(k) if hasattr(k, "__len__") and getattr(k, "ndim", None) != 0 else [k]
    if len(constants) > steps:
        raise ValueError(f"polyint: {len(constants)} constants k are too many for {steps} integrations")
    _check_scalar("polyint", "lbnd", lbnd, result)
    for constant in constants:
        _check_kind("polyint", "k", constant, result)
    for step in range(steps):
        terms = _scaled(result, scl)
        # As in NumPy, the integral of the zero polynomial is a constant, unless that would lose a gradient.
        rows = len(terms) + int(len(terms) > 1 or isinstance(terms, Traced) or bool(ops.any(terms)))
        result = ops.zeros((rows, *terms.shape[1:]), terms.dtype, device=terms.device)
        if rows > 1:
            ops.divide(terms, _powers(terms._spec), out=result[1:])
        if isinstance(lbnd, Traced) or lbnd != 0:
            result[:1] -= polyval(lbnd, result)
        if step < len(constants):
            result[:1] += constants[step]
    return _back(result if steps else result.copy(), at)


def _read(name: str, c: ArrayLike, m: SupportsIndex, scl: Any, axis: SupportsIndex) -> tuple[Array, int, int]:
    """Return the coefficients along the first axis, the number of steps, and the axis that they were on."""
    series, steps = as_operand(c), as_integer(name, "m", m)
    if steps < 0:
        raise ValueError(f"{name}: the order m must not be negative, but is {steps}")
    at = normalize_axis(name, axis, series.shape or (1,))
    series = as_coefficients(name, ops.moveaxis(series, at, 0) if at else series)
    _check_scalar(name, "scl", scl, series)
    return series, steps, at


def _check_scalar(name: str, what: str, value: Any, c: Array) -> None:
    if type(value) is int:
        return
    if not isinstance(value, Number) and getattr(value, "ndim", None) != 0:
        raise ValueError(f"{name}: {what} must be a scalar, not {value!r}")
    _check_kind(name, what, value, c)


def _check_kind(name: str, what: str, value: Any, c: Array) -> None:
    if c.dtype.kind != "c" and ops.iscomplexobj(value):
        raise TypeError(f"{name}: {what} is complex, so the coefficients must be too; use astype()")


def _scaled(c: Array, scale: Any) -> Array:
    return c if type(scale) is int and scale == 1 else ops.multiply(c, scale, dtype=c.dtype)


def _powers(c: Spec) -> Array:
    """Return 1, 2, 3 and so on, down the first axis. A narrow float could not count so far."""
    return _kept_powers(c) if c.shape[0] <= 1024 else _kept_powers.__wrapped__(c)


@enrolled
@lru_cache(maxsize=64)
def _kept_powers(c: Spec) -> Array:
    powers = ops.arange(1, c.shape[0] + 1, dtype=compute_dtype(real_dtype(c.dtype)), device=c.device)
    return powers.reshape(len(powers), *[1] * (c.ndim - 1))


def _back(c: Array, axis: int) -> Array:
    return ops.moveaxis(c, 0, axis) if axis else c
