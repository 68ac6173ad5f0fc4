"""The condensed form of a symmetric matrix: its rows above the diagonal, end to end."""

from __future__ import annotations

import math
from functools import lru_cache

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.ops.conversion import as_operand
from numr.ops.manipulation.windows import sliding_window_view

#: Matrices up to this order go by tables of positions, which are kept.
_LARGEST_TABLED = 64


def squareform(X: ArrayLike, force: str = "no", checks: bool = True) -> Array:
    """Return the symmetric matrix of a vector such as `pdist` gives, or the vector of such a matrix.

    `force` may be "tomatrix" or "tovector", to insist on the direction. With `checks`, a matrix must be
    symmetric and have a zero diagonal.

    >>> squareform([1, 2, 3])
    Array([[0, 1, 2],
           [1, 0, 3],
           [2, 3, 0]])
    """
    x = as_operand(X)
    wanted = {"no": (1, 2), "tomatrix": (1,), "tovector": (2,)}.get(str(force).lower())
    if wanted is None:
        raise ValueError(f"squareform: force must be 'no', 'tomatrix' or 'tovector', not {force!r}")
    if x.ndim not in wanted:
        axes = " or ".join(map(str, wanted))
        raise ValueError(
            f"squareform: with force={force!r} X must have {axes} dimensions, not the shape {x.shape}"
        )
    return _to_matrix(x) if x.ndim == 1 else _to_vector(x, checks)


def first_in_rows(order: int, device: Device) -> Array:
    """Return where each row starts in the condensed form."""
    rows = ops.arange(order, device=device)
    return rows * (2 * order - 1 - rows) >> 1


def _to_matrix(vector: Array) -> Array:
    order, device = (1 + math.isqrt(1 + 8 * vector.size)) // 2, vector.device
    if order * (order - 1) != 2 * vector.size:
        raise ValueError(
            f"squareform: {vector.size} distances are not n (n - 1) / 2 for any number of points n"
        )
    if order == 1:
        return ops.zeros((1, 1), vector.dtype, device=device)
    if order > _LARGEST_TABLED:
        return _spread(vector, order)
    places, is_apart = _places_in_vector(order, device.name)
    return ops.where(is_apart, vector[places], False)


def _spread(vector: Array, order: int) -> Array:
    """Each row is copied whole, with whatever lies before it, which its mirror image then replaces."""
    rows = ops.arange(order, device=vector.device)
    padded = ops.concatenate([vector[:1], vector])
    upper = sliding_window_view(padded, order)[first_in_rows(order, vector.device) - rows]
    ops.fill_diagonal(upper, 0)
    return ops.where(rows[:, None] < rows, upper, upper.T)


def _to_vector(matrix: Array, checks: bool) -> Array:
    order = len(matrix)
    if matrix.shape[1] != order:
        raise ValueError(f"squareform: the matrix must be square, not of shape {matrix.shape}")
    if checks and not ops.array_equal(matrix, matrix.T):
        raise ValueError(
            "squareform: the matrix must be symmetric; pass checks=False to take its upper triangle"
        )
    if checks and ops.any(ops.diagonal(matrix)):
        raise ValueError("squareform: the matrix's diagonal must be zero; pass checks=False to ignore it")
    return matrix[(_kept_triangle if order <= _LARGEST_TABLED else _triangle)(order, matrix.device.name)]


def _triangle(order: int, device: str) -> Array:
    rows = ops.arange(order, dtype="int32", device=device)
    return rows[:, None] < rows


_kept_triangle = lru_cache(maxsize=32)(_triangle)


@lru_cache(maxsize=32)
def _places_in_vector(order: int, device: str) -> tuple[Array, Array]:
    """Return where each element comes from, and which are off the diagonal."""
    above = _triangle(order, device)
    return _spread(ops.arange(order * (order - 1) // 2, device=device), order), above | above.T
