"""Scans, searches, and sparse products and solves."""

from functools import cache

import cupy
import cupyx.scipy.sparse
import cupyx.scipy.sparse.linalg

import numr as nr
import numr.sparse.linalg
from gpu_rows import Row

COUNT = 1 << 26


def _scan(name, shape, axis, dtype, itemsize):
    def call(xp, a):
        return xp.cumsum(a, axis, dtype)

    moved = 2 * COUNT * itemsize
    return Row(
        f"cumsum {name} {dtype}", call, lambda draw: [draw(shape, dtype)], target=0.7, bytes_moved=moved
    )


def _search(length):
    def operands(draw):
        return [cupy.sort(draw((length,), "float32")), draw((1 << 24,), "float32")]

    return Row(
        f"searchsorted 2**24 keys in {length}", lambda xp, a, v: xp.searchsorted(a, v), operands, target=1
    )


def _segments(name, starts):
    def operands(draw):
        return [draw((COUNT // 2,), "float64"), starts(cupy.arange(COUNT // 64))]

    return Row(f"reduceat {name}", lambda xp, a, at: xp.add.reduceat(a, at), operands, target=1)


@cache
def _stencil(side, axes):
    """The pattern of a Laplacian on a grid."""
    rows = cupy.arange(side**axes, dtype="int32")[:, None]
    steps = cupy.array(sorted([0, *(sign * side**axis for axis in range(axes) for sign in (1, -1))]), "int32")
    along = rows // abs(steps).clip(1) % side + cupy.sign(steps)
    is_inside = (along >= 0) & (along < side)
    return (rows + steps)[is_inside], _pointers(is_inside.sum(1))


@cache
def _scattered(rows, kind):
    """Rows of 32 entries, or with a power law and one that is huge."""
    lengths = cupy.full(rows, 32) if kind == "even" else (3 / cupy.random.random(rows) ** 0.8).astype("int64")
    lengths = lengths.clip(0, rows)
    lengths[rows // 2] = 32 if kind == "even" else rows
    pointers = _pointers(lengths)
    return cupy.random.randint(0, rows, int(pointers[-1]), "int32"), pointers


def _pointers(lengths):
    return cupy.concatenate([cupy.zeros(1, "int32"), cupy.cumsum(lengths, dtype="int32")])


def _sparse_row(name, call, pattern, dtype, columns, format="csr", target=0.9):
    def operands(draw):
        indices, pointers = pattern()
        rows = cupy.searchsorted(pointers, cupy.arange(len(indices), dtype="int32"), "right") - 1
        data = draw(indices.shape, dtype) / 8 + (rows == indices).astype(dtype) * 2
        return [data, indices, pointers, draw((len(pointers) - 1, *columns), dtype)]

    def prepare(xp, data, indices, pointers, x):
        make = (
            getattr(nr.sparse, f"{format}_array")
            if xp is nr
            else getattr(cupyx.scipy.sparse, f"{format}_matrix")
        )
        a = make((data, indices, pointers), shape=(len(x), len(x)))
        if xp is cupy:
            a.has_canonical_format = True  # or it would sort the arrays that numr shares
        return a, x

    return Row(f"{name} {dtype}", call, operands, prepare=prepare, target=target)


def _times(xp, a, x):
    return a @ x


def _solve(xp, a, b):
    return (nr.sparse.linalg if xp is nr else cupyx.scipy.sparse.linalg).spsolve_triangular(a, b)


ROWS = [
    _scan("of a vector", (COUNT,), 0, "float32", 4),
    _scan("of a vector", (COUNT,), 0, "float64", 8),
    _scan("of a vector", (COUNT,), 0, "int32", 4),
    _scan("of a vector", (COUNT,), 0, "int64", 8),
    _scan("of rows", (8192, 8192), 1, "float32", 4),
    _scan("of short rows", (COUNT // 64, 64), 1, "float32", 4),
    _scan("of columns", (8192, 8192), 0, "float32", 4),
    _scan("of 4 columns", (COUNT // 4, 4), 0, "float32", 4),
    _segments("of 32 each", lambda at: 32 * at),
    _segments("with one huge", lambda at: at),
    _search(1000),
    _search(1 << 22),
    _sparse_row("csr @ vector, 2048² grid", _times, lambda: _stencil(2048, 2), "float32", ()),
    _sparse_row("csr @ vector, 2048² grid", _times, lambda: _stencil(2048, 2), "float64", ()),
    _sparse_row("csr @ vector, 100² grid", _times, lambda: _stencil(100, 2), "float64", ()),
    _sparse_row("csr @ vector, scattered", _times, lambda: _scattered(1 << 20, "even"), "float64", ()),
    _sparse_row("csr @ vector, power law", _times, lambda: _scattered(1 << 20, "uneven"), "float32", ()),
    _sparse_row("csr @ 32 columns, 100³ grid", _times, lambda: _stencil(100, 3), "float32", (32,)),
    _sparse_row(
        "csr @ 32 columns, power law", _times, lambda: _scattered(1 << 20, "uneven"), "float32", (32,)
    ),
    _sparse_row("csc @ vector, 100³ grid", _times, lambda: _stencil(100, 3), "float64", (), "csc", target=0),
    _sparse_row("triangular solve, 1000² grid", _solve, lambda: _stencil(1000, 2), "float64", (), target=0),
    _sparse_row("triangular solve, 100³ grid", _solve, lambda: _stencil(100, 3), "float64", (), target=0),
    _sparse_row(
        "triangular solve, chain of 10**5", _solve, lambda: _stencil(10**5, 1), "float64", (), target=0
    ),
]
