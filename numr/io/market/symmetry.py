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
        return [int(axis[at]) for axis in ops.nonzero(is_listed)[::-1]]

    symmetry = _choose(request, lower, a[is_listed], lambda: (numbers[:, None] == numbers)[is_listed], place)
    if symmetry == "skew-symmetric":
        return symmetry, a.T[numbers[:, None] < numbers]
    return symmetry, None if symmetry == "general" else lower


def sparse_triangle(entries: Triplets, request: str) -> tuple[str, Triplets]:
    """Return the symmetry of a square matrix, and the entries to list."""
    listed = lower = _lower_triangle(entries)
    upper = _lower_triangle(entries.T)
    unpaired = _first_unpaired(lower, upper)
    if unpaired and request != FOUND_EXACTLY:  # a stored zero needs no partner
        lower, upper = (_chosen(x, x.data != 0) for x in (lower, upper))
        unpaired = _first_unpaired(lower, upper)
    if unpaired:
        if request in FLIPS:
            raise _lacking(request, *unpaired)
        return "general", entries
    symmetry = _choose(
        request, lower.data, upper.data, lambda: lower.row == lower.col, lambda at: _place(lower, at)
    )
    if symmetry == "skew-symmetric":
        return symmetry, _chosen(listed, listed.row > listed.col)
    return symmetry, entries if symmetry == "general" else listed


def _lower_triangle(entries: Triplets) -> Triplets:
    """Return it in order, without duplicates."""
    lower = _chosen(entries, entries.row >= entries.col)
    return made_of("coo", (lower.height, lower.width), lower)._settled("mmwrite")


def _place(entries: Triplets, at: int) -> list[int]:
    return [int(entries.row[at]), int(entries.col[at])]


def _chosen(entries: Triplets, mask: Array) -> Triplets:
    return Triplets(entries.row[mask], entries.col[mask], entries.data[mask], entries.height, entries.width)


def _first_unpaired(a: Triplets, b: Triplets) -> list[int] | None:
    """Return the first place that only one of them has."""
    count = min(a.entries, b.entries)
    differs = (a.row[:count] != b.row[:count]) | (a.col[:count] != b.col[:count])
    at = int(ops.argmax(differs)) if ops.any(differs) else count
    return min((_place(x, at) for x in (a, b) if at < x.entries), default=None)


def _choose(
    request: str,
    values: Array,
    images: Array,
    is_diagonal: Callable[[], Array],
    place: Callable[[int], list[int]],
) -> str:
    """Return the first of the symmetries asked for that takes each value to its image."""
    for symmetry in [request] if request in FLIPS else FLIPS:
        agrees = _agreement(values, images, FLIPS[symmetry], request == FOUND_EXACTLY)
        if symmetry == "skew-symmetric":  # whose diagonal is not listed, though NaN agrees with its negative
            agrees &= ~is_diagonal() | (values == 0)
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
