"""Matrices that are put together from smaller ones, or from vectors. Leading axes broadcast."""

from __future__ import annotations

from numr import ops
from numr.contract import promote
from numr.core.array import Array, ArrayLike
from numr.core.shapes import broadcast_together
from numr.ops.conversion import as_operand
from numr.ops.manipulation.windows import sliding_window_view
from numr.ops.meeting import as_pair, met
from numr.ops.operands import first_array

__all__ = ["block_diag", "khatri_rao", "toeplitz"]


def block_diag(*arrs: ArrayLike) -> Array:
    """Return the matrix with these blocks along its diagonal, and zeros elsewhere. A vector is one row.

    >>> block_diag([[1, 2], [3, 4]], [5, 6]).tolist()
    [[1, 2, 0, 0], [3, 4, 0, 0], [0, 0, 5, 6]]
    """
    beside = first_array(arrs)
    given = arrs or ([],)
    operands = met(given, [as_operand(x, beside) for x in given])
    blocks, first = [x if x.ndim > 1 else x.reshape(1, x.size) for x in operands], operands[0]
    stack = broadcast_together("block_diag", [x.shape[:-2] for x in blocks], [x.shape for x in operands])
    shape = (*stack, sum(x.shape[-2] for x in blocks), sum(x.shape[-1] for x in blocks))
    dtype = promote(*(x.dtype for x in blocks), default_float=first._spec.default_float)
    result, top, left = ops.zeros(shape, dtype, device=first.device), 0, 0
    for block in blocks:
        bottom, right = top + block.shape[-2], left + block.shape[-1]
        result[..., top:bottom, left:right] = block
        top, left = bottom, right
    return result


def toeplitz(c: ArrayLike, r: ArrayLike | None = None) -> Array:
    """Return the matrix with constant diagonals whose first column is `c` and whose first row is `r`.

    `r[0]` is ignored. By default `r` is the conjugate of `c`.

    >>> toeplitz([1, 2], [0, 3, 4]).tolist()
    [[1, 3, 4], [2, 1, 3]]
    """
    c, r = (c, r) if r is None else as_pair(c, r)
    column = ops.atleast_1d(as_operand(c))
    row = column.conj() if r is None else ops.atleast_1d(as_operand(r, column))
    stack = broadcast_together("toeplitz", (column.shape[:-1], row.shape[:-1]), (column.shape, row.shape))
    parts = [column[..., ::-1], row[..., 1:]]
    if column.shape[:-1] != row.shape[:-1]:
        parts = [ops.broadcast_to(x, (*stack, x.shape[-1])) for x in parts]
    diagonals, rows, columns = ops.concatenate(parts, -1), column.shape[-1], row.shape[-1]
    if not (rows and columns):
        return ops.empty((*stack, rows, columns), diagonals.dtype, device=diagonals.device)
    return sliding_window_view(diagonals, columns, -1)[..., ::-1, :].copy()


def khatri_rao(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the matrix of the Kronecker products of each column of `a` with the same column of `b`.

    Integers wrap, as in `kron`.

    >>> khatri_rao([[1, 2], [10, 20]], [[1, 1], [3, 4]]).tolist()
    [[1, 2], [3, 8], [10, 20], [30, 80]]
    """
    a, b = as_pair(a, b)
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-1]:
        raise ValueError(
            f"khatri_rao: needs matrices with equally many columns, not the shapes {a.shape} and {b.shape}"
        )
    stack = broadcast_together("khatri_rao", (a.shape[:-2], b.shape[:-2]), (a.shape, b.shape))
    products = ops.expand_dims(a, -2) * ops.expand_dims(b, -3)
    return products.reshape(*stack, a.shape[-2] * b.shape[-2], a.shape[-1])
