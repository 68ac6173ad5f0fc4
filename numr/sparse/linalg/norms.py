"""Norms of sparse arrays. The zeros that are not stored count like any other element."""

from __future__ import annotations

import math
import numbers
from typing import Any

from numr import linalg, ops
from numr.contract import linalg_dtype
from numr.core.array import Array
from numr.core.shapes import Axes, as_integers, normalize_axes
from numr.core.tracing import Traced
from numr.sparse.linalg.eigen.svds import svds
from numr.sparse.operands import as_sparse
from numr.sparse.sampling import random_array

_NAME = "sparse norm"
_FIRST_CHECK = 16


def norm(x: object, ord: Any = None, axis: Axes = None) -> Array:
    """Return what `numr.linalg.norm` would for the dense array: a matrix norm, or those of rows or columns.

    The matrix norms are "fro" (the default), ±1, ±inf, and 2, which takes an iteration of sparse products.

    >>> from numr.sparse import csr_array
    >>> a = csr_array([[3, 0], [-4, 1]])
    >>> norm(a, 1), norm(a, axis=0)
    (Array(7.), Array([5., 1.]))
    """
    given = as_sparse(_NAME, x)
    a = given.astype(linalg_dtype(given.dtype, default_float=given.data._spec.default_float), copy=False)
    axes = tuple(range(a.ndim)) if axis is None else as_integers(_NAME, axis, "axis")
    if not (axes := normalize_axes(_NAME, axes, a.shape)):
        raise ValueError(f"{_NAME}: needs one or two axes, not none")
    if len(axes) == 2:
        return _matrix_norm(a if axes == (0, 1) else a.T, ord)
    if not (ord is None or (isinstance(ord, numbers.Real) and ord == ord)):
        raise ValueError(f"{_NAME}: the order of a vector norm must be a number, not {ord!r}")
    order = 2.0 if ord is None else float(ord)
    return (
        _line_norms(a, order, axes[0]) if a.ndim == 2 else _line_norms(a.reshape(1, a.shape[0]), order, 1)[0]
    )


def _line_norms(a: Any, order: float, axis: int) -> Array:
    sizes = abs(a)
    if not a.shape[axis]:
        return linalg.vector_norm(sizes.toarray(), axis=axis, ord=order)
    if order == 0:
        return sizes.count_nonzero(axis).astype(sizes.dtype)
    if order == 1:
        return sizes.sum(axis)
    if order == 2 and _can_be_squared(sizes.data):
        sizes.data *= sizes.data
        return ops.sqrt(sizes.sum(axis))
    # Measured by the term that counts most, no power can overflow.
    leading = (sizes.max(axis) if order > 0 else sizes.min(axis)).toarray()
    if math.isinf(order):
        return leading
    is_ordinary = (leading > 0) & (leading < math.inf)
    ratios = sizes / ops.expand_dims(ops.where(is_ordinary, leading, 1), axis)
    return ops.where(is_ordinary, leading * ratios.power(order).sum(axis) ** (1 / order), leading)


def _can_be_squared(sizes: Array) -> bool:
    """Return whether no square underflows, and no sum of them overflows."""
    limit = float(ops.finfo(sizes.dtype).max) ** 0.25
    return not ops.any((sizes > limit) | ((sizes < 1 / limit) & (sizes > 0)))


def _matrix_norm(a: Any, order: Any) -> Array:
    if order is None or order in ("fro", "f"):
        return linalg.vector_norm(a._settled(_NAME).data)
    if order in (1, -1, math.inf, -math.inf):
        sums = abs(a).sum(0 if abs(order) == 1 else 1)
        return sums.max(initial=0) if order > 0 else sums.min()
    if order == 2:
        if isinstance(a.data, Traced) and a.data.size:
            return svds(a, 1, return_singular_vectors=False)[0]
        return _spectral_norm(a.tocsr())
    if order in (-2, "nuc"):
        raise NotImplementedError(f"{_NAME}: ord={order!r} needs all singular values; use toarray()")
    raise ValueError(f"{_NAME}: the order of a matrix norm must be 'fro', ±1, 2 or ±inf, not {order!r}")


def _spectral_norm(a: Any) -> Array:
    """Lanczos's recurrence on the Gram matrix, whose greatest value needs no basis to be kept."""
    largest = ops.max(abs(a).data, initial=0)
    if not 0 < largest < math.inf:
        return largest if largest == 0 else largest * math.nan
    tall = (a if a.shape[0] >= a.shape[1] else a.T) / largest
    adjoint, size, eps = tall.conj(copy=False).T, tall.shape[1], float(ops.finfo(largest.dtype).eps)
    vector = random_array((size,), density=1, dtype=largest.dtype, rng=0, device=a.device).data - 0.375
    vector = (vector / linalg.vector_norm(vector)).astype(a.dtype)
    previous, diagonal, beside, estimate, check = ops.zeros_like(vector), [], [0.0], 0.0, _FIRST_CHECK
    while True:
        image = adjoint @ (tall @ vector) - beside[-1] * previous
        diagonal.append(float(ops.vdot(vector, image).real))
        image -= diagonal[-1] * vector
        length = float(linalg.vector_norm(image))
        is_spent = length <= eps * diagonal[-1] or len(diagonal) > 4 * size
        if is_spent or len(diagonal) == check:
            top = (len(diagonal) - 1,) * 2
            found = float(linalg.eigvalsh_tridiagonal(diagonal, beside[1:], "i", top)[0])
            if is_spent or found - estimate <= 8 * eps * found:
                return largest * math.sqrt(found)
            estimate, check = found, 2 * check
        beside.append(length)
        previous, vector = vector, image / length
