"""Finding or checking the symmetry with which a matrix is written, and the entries that it then lists."""

from __future__ import annotations

from collections.abc import Callable

from numr import ops
from numr.contract import int64, is_inexact, uint64
from numr.core.array import Array
from numr.io.market.header import FLIPS
from numr.sparse.stored import made_of
from numr.sparse.structure.records import Triplets

#: What `symmetry` may also be. The second looks for one that keeps even the signs of zeros.
FOUND, FOUND_EXACTLY = "found", "found exactly"


def dense_triangle(a: Array, request: str) -> tuple[str, Array | None]:
    """Return the symmetry of a square matrix, and unless that is general, the values to list."""
    numbers = ops.arange(len(a))
    is_listed = numbers[:, None] <= numbers
    lower = a.T[is_listed]

    def place(at: int) -> list[int]:
        return [int(axis[at]) for axis in ops.nonzero(is_listed)]

    symmetry = _choose(request, lower, a[is_listed], place)
    if symmetry == "skew-symmetric":
        return symmetry, a.T[numbers[:, None] < numbers]
    return symmetry, None if symmetry == "general" else lower


def sparse_triangle(entries: Triplets, request: str) -> tuple[str, Triplets]:
    """Return the symmetry of a square matrix, and the entries to list. None may be a duplicate."""
    by_rows, by_columns = _in_order(entries), _in_order(entries.T)
    if request != FOUND_EXACTLY and _first_unpaired(by_rows, by_columns):
        by_rows, by_columns = (_chosen(x, x.data != 0) for x in (by_rows, by_columns))
    if unpaired := _first_unpaired(by_rows, by_columns):
        if request in FLIPS:
            raise _lacking(request, *unpaired)
        return "general", entries
    row, column = by_rows.row, by_rows.col
    symmetry = _choose(request, by_rows.data, by_columns.data, lambda at: [int(row[at]), int(column[at])])
    if symmetry == "general":
        return symmetry, entries
    is_listed = entries.row > entries.col if symmetry == "skew-symmetric" else entries.row >= entries.col
    return symmetry, _chosen(entries, is_listed)


def _in_order(entries: Triplets) -> Triplets:
    return made_of("coo", (entries.height, entries.width), entries)._settled("mmwrite")


def _chosen(entries: Triplets, mask: Array) -> Triplets:
    return Triplets(entries.row[mask], entries.col[mask], entries.data[mask], entries.height, entries.width)


def _first_unpaired(a: Triplets, b: Triplets) -> tuple[int, int] | None:
    differs = (a.row != b.row) | (a.col != b.col)
    if not ops.any(differs):
        return None
    at = int(ops.argmax(differs))
    return min((int(x.row[at]), int(x.col[at])) for x in (a, b))


def _choose(request: str, values: Array, images: Array, place: Callable[[int], list[int]]) -> str:
    """Return the first of the symmetries asked for that takes each value to its image."""
    for symmetry in [request] if request in FLIPS else FLIPS:
        agrees = _agreement(values, images, FLIPS[symmetry], request == FOUND_EXACTLY)
        if ops.all(agrees):
            return symmetry
        if request in FLIPS:
            raise _lacking(request, *place(int(ops.argmin(agrees))))
    return "general"


def _agreement(values: Array, images: Array, flips: int, is_exact: bool) -> Array:
    if values.dtype.kind == "c":
        real = _agreement(values.real, images.real, flips & 1, is_exact)
        return real & _agreement(values.imag, images.imag, flips >> 1, is_exact)
    mirrored = 0 - values if flips & 1 else values
    if not is_inexact(values.dtype):
        if flips & 1:  # the negative must not have wrapped
            return (mirrored == images) & (values == 0 if values.dtype is uint64 else values != -(1 << 63))
        return mirrored == images
    agrees = mirrored.view(int64) == images.view(int64) if is_exact else mirrored == images
    return agrees | ((values != values) & (images != images))


def _lacking(symmetry: str, row: int, column: int) -> ValueError:
    flaw = f"a[{row}, {column}] and a[{column}, {row}] do not match"
    if row == column:
        flaw = f"a[{row}, {row}] is not {'real' if symmetry == 'hermitian' else 'zero'}"
    return ValueError(
        f"mmwrite: the matrix is not {symmetry}, as {flaw}, so the file would hold another matrix. "
        "Pass the whole matrix, made exactly so, or symmetry='general'"
    )
