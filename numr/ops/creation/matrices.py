"""Matrices made from a diagonal, or from powers."""

from __future__ import annotations

from typing import Any, SupportsIndex

from numr import ops
from numr.contract import DTypeLike, complex_dtype, int64, promote
from numr.core.apply import apply, apply_view, check_writable
from numr.core.array import Array, ArrayLike
from numr.core.device import DeviceLike
from numr.core.op import View
from numr.core.shapes import as_integer, as_integers, as_shape, normalize_axes
from numr.core.spec import Spec
from numr.ops.casting import assign
from numr.ops.conversion import as_operand, asarray
from numr.ops.creation.filled import empty, new_spec, one_like, zeros_of
from numr.ops.creation.positions import TABLE_LENGTH
from numr.ops.creation.ranges import arange
from numr.ops.creation.triangles import BAND
from numr.ops.manipulation.axes import flip, moveaxis
from numr.ops.manipulation.windows import diagonal_of
from numr.ops.mapping import PYTHON_SCALARS
from numr.ops.views import PLACED_BACK, check_order, reshape, transpose


def _take_diagonal(_: Any, storage: Any, k: int) -> Any:
    *batch, rows, columns = storage.shape
    row, column = max(-k, 0), max(k, 0)
    first, length = row * columns + column, max(min(rows - row, columns - column), 0)
    lines = storage.reshape((*batch, rows * columns), copy=False)
    return lines[..., first : first + length * (columns + 1) : columns + 1]


#: The diagonal of row-major matrices is a plain slice, which is quicker to take than new strides are.
_ROW_MAJOR_DIAGONAL = View("diagonal", _take_diagonal, derivative=PLACED_BACK)


def _with_diagonal(spec: Spec, k: int, values: Array) -> Array:
    result = zeros_of(spec)
    assign(apply_view(_ROW_MAJOR_DIAGONAL, k, result), values)
    return result


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return an `N` by `M` matrix with ones on its diagonal number `k`.

    >>> eye(2, 3, k=1)
    Array([[0., 1., 0.],
           [0., 0., 1.]])
    """
    spec = new_spec("eye", as_integers("eye", (N, N if M is None else M), "each length"), dtype, device)
    k = as_integer("eye", "k", k)
    if order != "C":
        check_order("eye", order, "CF")
        if order == "F":
            return transpose(eye(spec.shape[1], N, -k, dtype, device=device))
    if max(spec.shape) <= TABLE_LENGTH:
        return apply(BAND, (k, k, spec), one_like(spec))
    # The system gives large arrays zeroed, and commits only the pages that are written.
    return _with_diagonal(spec, k, one_like(spec))


def identity(n: SupportsIndex, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Return the identity matrix of order `n`.

    >>> identity(2, int)
    Array([[1, 0],
           [0, 1]])
    """
    return eye(n, dtype=dtype, device=device)


def _embedded(name: str, x: Array, offset: SupportsIndex) -> Array:
    k = as_integer(name, "the offset", offset)
    side = x.shape[-1] + abs(k)
    return _with_diagonal(new_spec(name, (*x.shape[:-1], side, side), x.dtype, x.device), k, x)


def diag(v: ArrayLike, k: SupportsIndex = 0) -> Array:
    """Return the square matrix whose diagonal number `k` is a vector, or that diagonal of a matrix.

    >>> diag([1, 2]), diag([[1, 2], [3, 4]])
    (Array([[1, 0],
           [0, 2]]), Array([1, 4]))
    """
    v = as_operand(v)
    if v.ndim not in (1, 2):
        raise ValueError(
            f"diag: needs a vector or a matrix, not shape {v.shape}; see diagonal(), diag_embed()"
        )
    return _embedded("diag", v, k) if v.ndim == 1 else diagonal_of("diag", v, k, 0, 1)


def diagflat(v: ArrayLike, k: SupportsIndex = 0) -> Array:
    """Return the square matrix whose diagonal number `k` holds all the elements of `v`.

    >>> diagflat([[1], [2]])
    Array([[1, 0],
           [0, 2]])
    """
    return _embedded("diagflat", reshape(v, -1), k)


def diag_embed(
    x: ArrayLike, offset: SupportsIndex = 0, axis1: SupportsIndex = -2, axis2: SupportsIndex = -1
) -> Array:
    """Return square matrices in the result's two given axes, whose diagonals are the last axis of `x`.

    NumPy lacks it. `diagonal` with the same arguments gives `x` again.

    >>> diag_embed([[1], [2]], offset=1)
    Array([[[0, 1],
            [0, 0]],
    <BLANKLINE>
           [[0, 2],
            [0, 0]]])
    """
    x = as_operand(x)
    if x.ndim == 0:
        raise ValueError("diag_embed: needs at least one axis, but the array is 0-d")
    plane = normalize_axes("diag_embed", (axis1, axis2), x.shape, 1)
    return moveaxis(_embedded("diag_embed", x, offset), (-2, -1), plane)


def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Write the elements of `val`, repeated as needed, along the main diagonal of `a`.

    With `wrap`, the diagonal of a tall matrix skips one row at its end and begins again.

    >>> a = ops.zeros((2, 2))
    >>> fill_diagonal(a, [5, 6])
    >>> a
    Array([[5., 0.],
           [0., 6.]])
    """
    if not isinstance(a, Array):
        raise TypeError(f"fill_diagonal: can write only an Array, not a {type(a).__name__}; use asarray()")
    _check_square("fill_diagonal", a, allow_rectangle=True)
    check_writable("fill_diagonal", a)
    diagonals = _wrapped_diagonals(a) if wrap and a.ndim == 2 else [_main_diagonal(a)]
    values = val if type(val) in PYTHON_SCALARS else asarray(val, a.dtype, device=a.device)
    if not isinstance(values, Array) or values.size == 1:
        for line in diagonals:
            assign(line, values)
    elif values.size:
        cycled, end = ops.resize(values, sum(x.size for x in diagonals)), 0
        for line in diagonals:
            assign(line, reshape(cycled[end : (end := end + line.size)], line.shape))


def _main_diagonal(a: Array) -> Array:
    while a.ndim > 1:
        a = diagonal_of("fill_diagonal", a, 0, 0, 1, writable=True)
    return a


def _wrapped_diagonals(a: Array) -> list[Array]:
    """Return the diagonals of the whole blocks of one more row than there are columns, and of the rest."""
    rows, columns = a.shape
    count = rows // (columns + 1)
    blocks = reshape(a[: count * (columns + 1)], (count, columns + 1, columns), copy=False)
    return [diagonal_of("fill_diagonal", blocks, 0, 1, 2, True), _main_diagonal(a[count * (columns + 1) :])]


def _check_square(name: str, a: Array, allow_rectangle: bool = False) -> None:
    if a.ndim < 2 or (len(set(a.shape)) > 1 and not (allow_rectangle and a.ndim == 2)):
        raise ValueError(f"{name}: needs two or more axes of one length, but the shape is {a.shape}")


def diag_indices(
    n: SupportsIndex, ndim: SupportsIndex = 2, *, device: DeviceLike | None = None
) -> tuple[Array, ...]:
    """Return the index of the main diagonal of an array with `ndim` axes of length `n`.

    >>> diag_indices(2)
    (Array([0, 1]), Array([0, 1]))
    """
    return (arange(as_integer("diag_indices", "n", n), device=device),) * as_integer(
        "diag_indices", "ndim", ndim
    )


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """As `diag_indices`, for the shape and device of an array.

    >>> diag_indices_from([[5, 6], [7, 8]])
    (Array([0, 1]), Array([0, 1]))
    """
    a = as_operand(arr)
    _check_square("diag_indices_from", a)
    return diag_indices(len(a), a.ndim, device=a.device)


def vander(x: ArrayLike, N: SupportsIndex | None = None, increasing: bool = False) -> Array:
    """Return the matrix whose `N` columns are the powers of the vector `x`, by default from the highest.

    As in NumPy, the dtype is that in which `x` meets int64, and integer powers wrap. It is column-major.

    >>> vander([2, 3], 3)
    Array([[4, 2, 1],
           [9, 3, 1]])
    """
    x = as_operand(x)
    if x.ndim != 1:
        raise ValueError(f"vander: needs a vector, but the shape is {x.shape}")
    shape, dtype = as_shape("vander", (len(x), len(x) if N is None else N)), promote(x.dtype, int64)
    if dtype not in x.device._backend.dtypes:
        dtype = x._spec.default_float if dtype.kind == "f" else complex_dtype(x._spec.default_float)
    # Each power is a row here, so that the products read and write consecutive memory.
    powers, x = empty(shape[::-1], dtype, device=x.device), x.astype(dtype, copy=False)
    previous = None
    for row in powers if increasing else flip(powers, 0):
        if previous is None:
            assign(row, one_like(x._spec))
        else:
            ops.multiply(previous, x, out=row)
        previous = row
    return transpose(powers)
