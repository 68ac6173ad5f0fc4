"""The triangles of matrices, and other bands of diagonals."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, SupportsIndex

from numr import ops
from numr.contract import DType, DTypeLike, bool_, int32, int64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Derivative, reads_nothing
from numr.core.device import DeviceLike
from numr.core.op import Op
from numr.core.shapes import as_integer, as_integers
from numr.core.spec import Spec
from numr.ops.conversion import as_operand
from numr.ops.creation.filled import new_spec, one_like
from numr.ops.creation.positions import TABLE_LENGTH, counting
from numr.ops.mapping import from_number
from numr.scalar import Expression, record
from numr.scalar.elements import Element, from_parts, parts_of
from numr.scalar.language import Value, constant, select


def _within_band(row: Value, column: Value, lowest: Value, highest: Value, x: Element) -> Element:
    inside = (column - row >= lowest) & (column - row <= highest)
    return from_parts(x.dtype, [select(inside, part, constant(part.dtype, 0)) for part in parts_of(x)])


@cache
def _expression(index: DType, dtype: DType) -> Expression:
    return record(_within_band, index, index, index, index, dtype)


def _prepare_band(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch:
    first, last, result = options
    rows, columns = result.shape[-2:]
    index = result.replace((), int32 if max(rows, columns) < 1 << 31 else int64)
    ends = -rows if first is None else first, columns if last is None else last
    lowest, highest = (from_number(min(max(k, -rows), columns), index)._storage for k in ends)
    places = index.replace((rows, 1)), index.replace((columns,)), index, index
    keep = backend.map(_expression(index.dtype, result.dtype), (*places, *inputs), outputs)

    def coordinates() -> tuple[Any, Any]:
        numbers = counting(max(rows, columns), index.dtype, index.device)._storage
        return numbers[:rows, None], numbers[:columns]

    if result.size == 0:
        return lambda *_: 0
    # Longer ones own memory, which a prepared call must not hold.
    find: Callable[[], Any] = cache(coordinates) if max(rows, columns) <= TABLE_LENGTH else coordinates
    return lambda x, kept: keep(*find(), lowest, highest, x, kept)


#: Zeros outside a band. The options are its first and last diagonals, or None, and the result's spec.
BAND: Op = Op(
    "band",
    lambda options, _: options[2],
    _prepare_band,
    derivative=Derivative(lambda g, call: [apply(BAND, call.options, g)], reads_nothing),
)


def _keep_triangle(name: str, a: Array, k: Any, is_upper: bool, result: Spec) -> Array:
    k = as_integer(name, "k", k)
    return apply(BAND, (k, None, result) if is_upper else (None, k, result), a)


def _triangle(name: str, m: ArrayLike, k: SupportsIndex, is_upper: bool) -> Array:
    m = as_operand(m)
    result: Spec = m._spec
    if not result.shape:
        raise ValueError(f"{name}: needs a matrix or a vector, not a 0-d array")
    shape = result.shape * 2 if len(result.shape) == 1 else result.shape
    return _keep_triangle(name, m, k, is_upper, result.replace(shape))


def tril(m: ArrayLike, k: SupportsIndex = 0) -> Array:
    """Return each matrix with zeros above its diagonal number `k`.

    >>> tril([[1, 2], [3, 4]])
    Array([[1, 0],
           [3, 4]])
    """
    return _triangle("tril", m, k, False)


def triu(m: ArrayLike, k: SupportsIndex = 0) -> Array:
    """Return each matrix with zeros below its diagonal number `k`.

    >>> triu([[1, 2], [3, 4]], 1)
    Array([[0, 2],
           [0, 0]])
    """
    return _triangle("triu", m, k, True)


def _ones(name: str, n: Any, m: Any, k: Any, is_upper: bool, dtype: Any, device: Any) -> Array:
    result = new_spec(name, as_integers(name, (n, n if m is None else m), "each length"), dtype, device)
    return _keep_triangle(name, one_like(result), k, is_upper, result)


def tri(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return an `N` by `M` matrix of ones up to its diagonal number `k`, and of zeros above.

    >>> tri(2, 3)
    Array([[1., 0., 0.],
           [1., 1., 0.]])
    """
    return _ones("tri", N, M, k, False, dtype, device)


def tril_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    device: DeviceLike | None = None,
) -> tuple[Array, ...]:
    """Return the rows and the columns of what `tril` keeps of an `n` by `m` matrix.

    >>> tril_indices(2)
    (Array([0, 1, 1]), Array([0, 0, 1]))
    """
    return ops.nonzero(_ones("tril_indices", n, m, k, False, bool_, device))


def triu_indices(
    n: SupportsIndex,
    k: SupportsIndex = 0,
    m: SupportsIndex | None = None,
    *,
    device: DeviceLike | None = None,
) -> tuple[Array, ...]:
    """Return the rows and the columns of what `triu` keeps of an `n` by `m` matrix.

    >>> triu_indices(3, 1)
    (Array([0, 0, 1]), Array([1, 2, 2]))
    """
    return ops.nonzero(_ones("triu_indices", n, m, k, True, bool_, device))


def _matrix(name: str, arr: ArrayLike) -> Array:
    if (a := as_operand(arr)).ndim != 2:
        raise ValueError(f"{name}: needs a matrix, but the shape is {a.shape}")
    return a


def tril_indices_from(arr: ArrayLike, k: SupportsIndex = 0) -> tuple[Array, ...]:
    """As `tril_indices`, for the shape and device of a matrix.

    >>> tril_indices_from([[5, 6], [7, 8]], -1)
    (Array([1]), Array([0]))
    """
    a = _matrix("tril_indices_from", arr)
    return tril_indices(a.shape[0], k, a.shape[1], device=a.device)


def triu_indices_from(arr: ArrayLike, k: SupportsIndex = 0) -> tuple[Array, ...]:
    """As `triu_indices`, for the shape and device of a matrix.

    >>> triu_indices_from([[5, 6], [7, 8]], 1)
    (Array([0]), Array([1]))
    """
    a = _matrix("triu_indices_from", arr)
    return triu_indices(a.shape[0], k, a.shape[1], device=a.device)
