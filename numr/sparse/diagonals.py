"""Sparse arrays made of diagonals, and the triangles on either side of one."""

from __future__ import annotations

from typing import Any, SupportsIndex

from numr import ops
from numr.contract import DTypeLike
from numr.core.array import Array
from numr.core.device import Device, DeviceLike
from numr.core.primitives.patterns import CANONICAL
from numr.core.shapes import ShapeLike, as_integer, as_integers
from numr.core.tracing import tracer_of
from numr.ops.conversion import asarray
from numr.ops.meeting import met
from numr.sparse.arguments import as_sparse_shape, device_of, dtype_on
from numr.sparse.arithmetic import drop_zeros, nonzeros_of
from numr.sparse.forms import checked_format
from numr.sparse.operands import as_matrix
from numr.sparse.stored import made_of
from numr.sparse.structure.assembly import as_triplets, assemble, keep
from numr.sparse.structure.records import Lines, Triplets, index_dtype
from numr.sparse.structure.selection import diagonal_length


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: ShapeLike | None = None,
    format: str | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Any:
    """Return the matrix with `diagonals[d]` at the elements `[i, i + offsets[d]]`, by default as CSR.

    One number fills its diagonal. With a single offset, `diagonals` is that one diagonal. Integers stay
    integers, and zeros are not stored.

    >>> diags_array([-1, 2], offsets=[-1, 0], shape=(2, 3)).toarray()
    Array([[ 2,  0,  0],
           [-1,  2,  0]])
    """
    name, is_single = "diags_array", not getattr(offsets, "ndim", hasattr(offsets, "__len__"))
    format, shifts = checked_format(name, format, "csr"), as_integers(name, offsets, "the offsets")
    given = [diagonals] if is_single else list(diagonals)
    if len(given) != len(shifts) or not given:
        raise ValueError(f"{name}: needs one offset for each diagonal, not {len(shifts)} for {len(given)}")
    if len(set(shifts)) < len(shifts):
        raise ValueError(f"{name}: the offsets {shifts} name a diagonal twice")
    target = device_of(device, *given)
    lines = met(given, [_as_diagonal(name, line, dtype, target) for line in given])
    sides = as_sparse_shape(name, (len(lines[0]) + abs(shifts[0]),) * 2 if shape is None else shape)
    if len(sides) != 2:
        raise ValueError(f"{name}: the shape must have two axes, not be {sides}")
    fitted = {shift: _fitted(name, line, shift, *sides) for shift, line in zip(shifts, lines, strict=True)}
    return _banded(name, fitted, *sides, format)


def _as_diagonal(name: str, values: Any, dtype: DTypeLike | None, device: Device) -> Array:
    line = asarray(values, dtype, device=device)
    if line.size == 1 or line.shape[:-1] in ((), (1,)):
        return line.reshape(-1)
    raise ValueError(f"{name}: the diagonal for an offset must be a vector, not of shape {line.shape}")


def _fitted(name: str, line: Array, offset: int, height: int, width: int) -> Array:
    """As in SciPy, a diagonal that is too long is cut."""
    length = diagonal_length(height, width, offset)
    if not -height <= offset <= width:
        raise ValueError(f"{name}: an array of shape {(height, width)} has no diagonal {offset}")
    if len(line) == 1:
        return ops.broadcast_to(line, length)
    if len(line) < length:
        raise ValueError(
            f"{name}: diagonal {offset} of the shape {(height, width)} needs {length} values, not {len(line)}"
        )
    return line[:length]


def _banded(name: str, diagonals: dict[int, Array], height: int, width: int, format: str) -> Any:
    """Taking the diagonals from left to right leaves each row sorted, and from right to left each column."""
    offsets = sorted(diagonals, reverse=format == "csc")
    lines, across, sign = (width, height, -1) if format == "csc" else (height, width, 1)
    is_full = len(offsets) * lines <= 2 * sum(map(len, diagonals.values()))
    if format != "coo" and is_full and not tracer_of(tuple(diagonals.values())):
        band = _full_band({sign * offset: diagonals[offset] for offset in offsets}, lines, across)
        return made_of(format, (height, width), drop_zeros(band))
    data = ops.concatenate([diagonals[offset] for offset in offsets])
    index = index_dtype(height, width, len(data))

    def places(sign: int) -> Array:
        runs = [(max(sign * offset, 0), len(diagonals[offset])) for offset in offsets]
        return ops.concatenate([ops.arange(x, x + n, dtype=index, device=data.device) for x, n in runs])

    triplets = Triplets(places(-1), places(1), data, height, width)
    entries = (
        triplets
        if format == "coo"
        else assemble(name, triplets.T if format == "csc" else triplets, CANONICAL)
    )
    return made_of(format, (height, width), drop_zeros(entries))


def _full_band(diagonals: dict[int, Array], height: int, width: int) -> Lines:
    """Give each line a place for each diagonal. The places outside the matrix hold zeros, to be dropped."""
    values, count = list(diagonals.values()), len(diagonals)
    index, device = index_dtype(width, (height + 1) * count), values[0].device
    data = ops.zeros((height, count), ops.result_type(*values), device=device)
    indices = ops.zeros((height, count), index, device=device)
    for place, (offset, line) in enumerate(diagonals.items()):
        top, left = max(-offset, 0), max(offset, 0)
        data[top : top + len(line), place] = line
        indices[top : top + len(line), place] = ops.arange(left, left + len(line), dtype=index, device=device)
    indptr = ops.arange(0, (height + 1) * count, count, dtype=index, device=device)
    return Lines(indptr, indices.reshape(-1), data.reshape(-1), width)


def eye_array(
    m: SupportsIndex,
    n: SupportsIndex | None = None,
    *,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    format: str | None = None,
    device: DeviceLike | None = None,
) -> Any:
    """Return the `m` by `n` matrix with ones on diagonal `k`, by default as CSR.

    >>> eye_array(2, 3, k=1).toarray()
    Array([[0., 1., 0.],
           [0., 0., 1.]])
    """
    name, target = "eye_array", device_of(device)
    height, width = shape = as_sparse_shape(name, (m, m if n is None else n))
    format, offset = checked_format(name, format, "csr"), as_integer(name, "k", k)
    length, index = diagonal_length(height, width, offset), index_dtype(height, width)
    top, left = (max(-offset, 0), max(offset, 0)) if length else (0, 0)
    ones = ops.ones(length, dtype_on(target, dtype), device=target)

    def run(start: int, count: int) -> Array:
        return ops.arange(start, start + count, dtype=index, device=target)

    if format == "coo":
        return made_of(format, shape, Triplets(run(top, length), run(left, length), ones, height, width))
    if format == "csc":
        height, width, top, left = width, height, left, top
    indptr = ops.clip(run(-top, height + 1), 0, length)
    return made_of(format, shape, Lines(indptr, run(left, length), ones, width))


def tril(A: Any, k: SupportsIndex = 0, format: str | None = None) -> Any:
    """Return the entries on and below diagonal `k`, by default as COO.

    >>> tril([[1, 2], [3, 4]]).toarray()
    Array([[1, 0],
           [3, 4]])
    """
    return _triangle("tril", A, k, format, ops.less_equal)


def triu(A: Any, k: SupportsIndex = 0, format: str | None = None) -> Any:
    """Return the entries on and above diagonal `k`, by default as COO.

    >>> triu([[1, 2], [3, 4]], 1).toarray()
    Array([[0, 2],
           [0, 0]])
    """
    return _triangle("triu", A, k, format, ops.greater_equal)


def _triangle(name: str, given: Any, k: SupportsIndex, format: str | None, compare: Any) -> Any:
    a, format = as_matrix(name, given), checked_format(name, format, "coo")
    offset, entries = min(max(as_integer(name, "k", k), -a.shape[0]), a.shape[1]), a._surveyed(name)[0]
    triplets = a._as_triplets(entries)
    mask = compare(triplets.col - triplets.row, offset)
    if a.format == "coo":
        return made_of("coo", a.shape, triplets.where(mask)).asformat(format)
    lines = keep(entries, mask)
    return made_of(a.format, a.shape, lines.copy() if lines is entries else lines).asformat(format)


def find(A: Any) -> tuple[Array, Array, Array]:
    """Return the rows, the columns and the values of the elements that are not zero, in row-major order.

    >>> [x.tolist() for x in find([[0, 5], [7, 0]])]
    [[0, 1], [1, 0], [5, 7]]
    """
    a = as_matrix("find", A)
    found = nonzeros_of(a._settled("find") if a.format == "coo" else a._lines("find", "csr"))
    row, col, data = (found if a.format == "coo" else as_triplets(found))[:3]
    return row.copy(), col.copy(), data.copy()
