"""Putting checked entries in order: sorting, transposing, and summing duplicates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr import ops
from numr.core.array import Array
from numr.core.primitives.patterns import CANONICAL, SORTED, UNSORTED
from numr.core.tracing import Traced
from numr.sparse.structure.checking import line_starts
from numr.sparse.structure.overrides import like, lines_like, override
from numr.sparse.structure.records import Lines, Triplets
from numr.sparse.structure.totals import sum_runs

#: Triplets with this many more rows than entries are ordered without a pointer for each row.
_MOST_EMPTY_ROWS = 1 << 16


def line_numbers(lines: Lines) -> Array:
    """Return the line of each entry."""
    indptr = lines.indptr
    if launch := override("line_numbers", indptr):
        return like(launch(indptr._storage, lines.entries), indptr)
    numbers = ops.arange(lines.height, dtype=indptr.dtype, device=indptr.device)
    return ops.repeat(numbers, indptr[1:] - indptr[:-1])


def as_triplets(lines: Lines) -> Triplets:
    return Triplets(line_numbers(lines), lines.indices, lines.data, lines.height, lines.width)


def _moved_by_number(move: Callable[[Any], Lines], entries: Lines | Triplets) -> Lines:
    """Kernels cannot read traced values, so they move the entries' numbers, and the values follow."""
    numbers = ops.arange(entries.entries, dtype=entries[1].dtype, device=entries.data.device)
    moved = move(entries.holding(numbers))
    return moved.holding(ops.take(entries.data, moved.data))


def group(triplets: Triplets) -> Lines:
    """Return new arrays with the entries by rows, each of which keeps its order."""
    row, col, data, height, width = triplets
    if launch := override("group", row, data):
        return lines_like(launch(row._storage, col._storage, data._storage, height), row, data, width)
    if isinstance(data, Traced):
        return _moved_by_number(group, triplets)
    order = ops.argsort(row, stable=True)
    bounds = ops.arange(height + 1, dtype=row.dtype, device=row.device)
    return Lines(ops.searchsorted(row[order], bounds).astype(row.dtype), col[order], data[order], width)


def transpose(lines: Lines) -> Lines:
    """Return the lines that cross these, in new arrays. They are sorted, and keep any duplicates."""
    indptr, indices, data, width = lines
    if launch := override("transpose", indices, data):
        crossing = launch(indptr._storage, indices._storage, data._storage, width)
        return lines_like(crossing, indices, data, lines.height)
    return _moved_by_number(transpose, lines) if isinstance(data, Traced) else group(as_triplets(lines).T)


def sort_own(lines: Lines) -> tuple[Lines, bool]:
    """Sort each line stably, perhaps in place. Also return whether there may be duplicates."""
    indptr, indices, data, width = lines
    if launch := override("sort", indices, data):
        return lines, launch(indptr._storage, indices._storage, data._storage, width) != CANONICAL
    if isinstance(data, Traced):
        return _moved_by_number(lambda numbered: sort_own(numbered)[0], lines), True
    order = ops.lexsort((indices, line_numbers(lines)))
    return Lines(indptr, indices[order], data[order], width), True


def sum_own(name: str, lines: Lines) -> Lines:
    """Return sorted lines with their duplicates summed, perhaps in place."""
    indptr, indices, data, width = lines
    if launch := override("sum_duplicates", indices, data):
        return lines_like(launch(indptr._storage, indices._storage, data._storage), indices, data, width)
    is_first = line_starts(lines)
    is_first[1:] |= indices[1:] != indices[:-1]
    starts = ops.flatnonzero(is_first)
    if len(starts) == len(indices):
        return lines
    kept = keep(lines.holding(indices), is_first)
    return kept.holding(sum_runs(name, data, starts))


def keep(lines: Lines, mask: Array) -> Lines:
    """Return the entries of checked lines where a contiguous mask holds: the same lines, if that is all."""
    indptr, indices, data, width = lines
    if launch := override("keep", indices, data):
        kept = launch(indptr._storage, indices._storage, data._storage, mask._storage)
        return lines if kept is None else lines_like(kept, indices, data, width)
    return lines if ops.all(mask) else Lines(kept_before(indptr, mask), indices[mask], data[mask], width)


def kept_before(indptr: Array, mask: Array) -> Array:
    """Return how many elements of the mask are true before each pointer."""
    return ops.cumulative_sum(mask, dtype=indptr.dtype, include_initial=True)[indptr]


def settle_own(name: str, lines: Lines, order: int) -> Lines:
    """Return the canonical form of lines that nothing else refers to."""
    if order == UNSORTED:
        lines, may_repeat = sort_own(lines)
        order = SORTED if may_repeat else CANONICAL
    return lines if order == CANONICAL else sum_own(name, lines)


def assemble(name: str, triplets: Triplets, order: int = UNSORTED) -> Lines:
    """Return the canonical rows of the triplets, in new arrays."""
    return settle_own(name, group(triplets), order)


def settle_triplets(name: str, triplets: Triplets, order: int) -> Triplets:
    """Return new triplets in row-major order, without duplicates."""
    row, col, data, height, width = triplets
    if height <= 8 * triplets.entries + _MOST_EMPTY_ROWS:
        return as_triplets(assemble(name, triplets, order))
    used, ranks = ops.unique_inverse(row)
    packed = as_triplets(
        assemble(name, Triplets(ranks.astype(row.dtype), col, data, len(used), width), order)
    )
    return Triplets(used[packed.row], packed.col, packed.data, height, width)
