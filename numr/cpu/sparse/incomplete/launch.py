"""Calling the kernels. Nothing is checked here: a matrix is square, finite, and by canonical columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from numr.contract import DType, as_dtype
from numr.core.backend import HostArray, Launch
from numr.cpu.memory import with_scratch
from numr.cpu.sparse.incomplete import layout
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION, vector
from numr.store.loader import load_entry

#: Rows are reordered within windows of 2 to this power. The tests lower it.
WINDOW_BITS = 14
#: The first room of a thresholded elimination, for each entry of the matrix. The tests lower it.
ROOM_FOR_ENTRY = 24


class Columns(NamedTuple):
    indptr: HostArray
    rows: HostArray
    values: HostArray

    @property
    def size(self) -> int:
        return len(self.indptr) - 1


class Lines(NamedTuple):
    """A strict triangle, by rows or by columns."""

    begins: HostArray
    ends: HostArray
    indices: HostArray
    values: HostArray
    entries: int


class Elimination(NamedTuple):
    """The columns of L D U, which mean nothing unless `status` is `FINISHED`."""

    status: int
    bad_column: int
    lower: Lines
    upper: Lines
    pivots: HostArray
    inverses: HostArray
    repaired: int


class Triangle(NamedTuple):
    """A strict triangle, laid out for substitution."""

    steps: HostArray
    rows: HostArray
    indices: HostArray
    values: HostArray
    entries: int
    is_lower: bool


class Factors(NamedTuple):
    """`A[rows][:, columns]` is about L D U. The two orders are both None if nothing moves."""

    lower: Triangle
    upper: Triangle
    pivots: HostArray
    inverses: HostArray
    rows: HostArray | None = None
    columns: HostArray | None = None


class Matching(NamedTuple):
    row_of: HostArray
    column_of: HostArray
    weights: HostArray


@cache
def _entry(module: str, name: str, *dtypes: np.dtype[Any]) -> Callable[..., int]:
    return load_entry("numr.cpu.sparse.incomplete." + module, name, *map(as_dtype, dtypes))


def match(a: Columns, scales: HostArray, bonus: int) -> Matching | int:
    """Return the matching, or a column that would be dependent whatever values the nonzeros had."""
    found = Matching(vector(a.size, NUMBER), vector(a.size, NUMBER), vector(a.size, scales.dtype))
    status = with_scratch(_entry("matching", "match", a.values.dtype))(bonus, *a, scales, *found)
    return status - 1 if status else found


def large_entries(a: Columns, matching: Matching, tolerance: float) -> tuple[HostArray, HostArray]:
    """Return `indptr` and the rows of the pattern that is worth ordering."""
    starts, rows = vector(a.size + 1, POSITION), vector(len(a.rows), NUMBER)
    _entry("matching", "large_entries", a.values.dtype)(tolerance, *a, *matching[1:], starts, rows)
    return starts, rows[: starts.item(-1)]


def _eliminate(module: str, a: Columns, fill: float, *options: Any) -> Elimination:
    """Room that is never written costs nothing, so there is plenty. If it runs out, the work starts again."""
    factor, dtype = with_scratch(_entry(module, "factor", a.values.dtype), *options), a.values.dtype
    starts, splits = vector(a.size + 1, POSITION), vector(a.size, POSITION)
    pivots, inverses = vector(a.size, dtype), vector(a.size, dtype)
    status, room = layout.OUT_OF_ROOM, int(min(fill, ROOM_FOR_ENTRY) * len(a.values)) + 2 * a.size
    while status == layout.OUT_OF_ROOM:
        rows, values, report = (
            vector(room, NUMBER),
            vector(room, dtype),
            np.zeros(layout.REPORT_WORDS, POSITION),
        )
        status, room = factor(*a, starts, splits, rows, values, pivots, inverses, report), 4 * room
    below, above, repaired, bad_column = report.tolist()
    lower, upper = (
        Lines(splits, starts[1:], rows, values, below),
        Lines(starts[:-1], splits, rows, values, above),
    )
    return Elimination(status, bad_column, lower, upper, pivots, inverses, repaired)


def without_fill(a: Columns, is_definite: bool = False, shift: float = 0.0) -> Elimination:
    return _eliminate("no_fill", a, 1.0, is_definite, shift)


def threshold_cholesky(a: Columns, tolerance: float, fill: float, shift: float) -> Elimination:
    return _eliminate("threshold_cholesky", a, fill, tolerance, fill, shift)


def threshold_lu(
    a: Columns, tolerance: float, fill: float, threshold: float, matching: Matching, order: HostArray
) -> tuple[Elimination, HostArray]:
    """Also return the row of each pivot."""
    rows = vector(a.size, NUMBER)
    options = tolerance, fill, threshold, matching.weights, matching.row_of, order, rows
    return _eliminate("threshold_lu", a, fill, *options), rows


def pack(lines: Lines, *, is_lower: bool, by_rows: bool) -> Triangle:
    size, dtype = len(lines.begins), lines.values.dtype
    room = lines.entries + (layout.LANES - 1) * size
    steps, *rest = vector(size, NUMBER), vector(size, NUMBER), vector(room, NUMBER), vector(room, dtype)
    launch = with_scratch(_entry("schedule", "pack", dtype), WINDOW_BITS, is_lower, by_rows)
    return Triangle._make((steps[: launch(*lines[:4], steps, *rest)], *rest, lines.entries, is_lower))


def unpack(triangle: Triangle) -> tuple[HostArray, HostArray, HostArray]:
    """Return `indptr`, `indices` and `data` of the rows."""
    count, dtype = triangle.entries, triangle.values.dtype
    parts = vector(len(triangle.rows) + 1, POSITION), vector(count, NUMBER), vector(count, dtype)
    _entry("schedule", "unpack", dtype)(triangle.is_lower, *triangle[:4], *parts)
    return parts


def compressed(indptr: HostArray, indices: HostArray, values: HostArray) -> Lines:
    return Lines(indptr[:-1], indptr[1:], indices, values, len(values))


class Substitution:
    """Solves with some factors. Threads may share it."""

    def __init__(self, factors: Factors) -> None:
        self.factors = factors
        self._arguments: list[Any] = [factors.rows is not None]
        for triangle, order in (factors.lower, factors.rows), (factors.upper, factors.columns):
            outer = triangle.rows if order is None else order.take(triangle.rows)
            self._arguments += triangle.steps, triangle.rows, outer, triangle.indices, triangle.values
        self._arguments.append(factors.inverses.take(factors.upper.rows))
        self._launches: dict[tuple[DType, int], Launch] = {}

    def launch(self, dtype: DType, ndim: int) -> Launch:
        """Return `(b, x)`, for distinct row-major arrays of this dtype, which holds the factors'."""
        if (launch := self._launches.get((dtype, ndim))) is None:
            name = "solve_vector" if ndim == 1 else "solve_matrix"
            entry = _entry("sweeps", name, self.factors.pivots.dtype, dtype.storage)
            launch = self._launches[dtype, ndim] = with_scratch(entry, *self._arguments)
        return launch
