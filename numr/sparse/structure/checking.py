"""Checking index arrays. Users can edit them at any time, so no finding is ever kept."""

from __future__ import annotations

from typing import NoReturn

from numr import ops
from numr.contract import bool_
from numr.core.array import Array
from numr.core.primitives.patterns import BAD_INDEX, BAD_POINTER, CANONICAL, SORTED, UNSORTED
from numr.sparse.structure.overrides import override
from numr.sparse.structure.records import Lines, Triplets


def survey(name: str, lines: Lines, source: Lines | None = None) -> tuple[Lines, int]:
    """Return the lines checked, without any spare room at their end, and how well they are ordered.

    If they were taken from a `source`, an error names the place there.
    """
    indptr, indices, _, width = lines = trimmed(name, lines)
    if launch := override("survey", indices):
        finding = launch(indptr._storage, indices._storage, width)
    else:
        finding = _survey(lines)
    if finding >= BAD_INDEX:
        refuse_lines(name, source or lines)
    return lines, finding


def trimmed(name: str, lines: Lines) -> Lines:
    """Return the lines without the entries that lie beyond the last pointer."""
    indptr, indices, data, width = lines
    if indices._spec.shape != data._spec.shape:
        raise ValueError(f"{name}: there are {len(indices)} indices, but {len(data)} values in data")
    end = last_pointer(indptr)
    if end == indices._spec.shape[0]:
        return lines
    if not 0 <= end < len(indices):
        refuse_lines(name, lines)
    return Lines(indptr, indices[:end], data[:end], width)


def last_pointer(indptr: Array) -> int:
    return indptr._spec.device._backend.download(indptr._storage[-1:]).item()


def _survey(lines: Lines) -> int:
    indptr, indices, _, width = lines
    if indptr[0] != 0 or ops.any(indptr[1:] < indptr[:-1]):
        return BAD_POINTER
    if not 0 <= span(indices) <= width:
        return BAD_INDEX
    steps, within = indices[1:] - indices[:-1], ~line_starts(lines)[1:]
    return _order_of(steps, within)


def _order_of(steps: Array, within: Array) -> int:
    least = int(ops.min(steps, where=within, initial=1))
    return CANONICAL if least > 0 else SORTED if least == 0 else UNSORTED


def line_starts(lines: Lines) -> Array:
    """Return the mask of the entries that are first in their lines."""
    starts = ops.zeros(lines.entries + 1, bool_, device=lines.indptr.device)
    starts[lines.indptr] = True
    return starts[:-1]


def span(indices: Array) -> int:
    """Return the length of the shortest axis that has all these indices, or -1 if one is negative."""
    if launch := override("span", indices):
        return launch(indices._storage)
    return 0 if not indices.size else -1 if indices.min() < 0 else int(indices.max()) + 1


def survey_triplets(name: str, triplets: Triplets) -> int:
    """Check the triplets, and return how well they are ordered by row and then by column."""
    row, col, _, height, width = triplets
    check_lengths(name, triplets)
    if launch := override("survey_triplets", row):
        finding = launch(row._storage, col._storage, height, width)
    elif not (0 <= span(row) <= height and 0 <= span(col) <= width):
        finding = BAD_INDEX
    else:
        down = row[1:] - row[:-1]
        finding = UNSORTED if ops.any(down < 0) else _order_of(col[1:] - col[:-1], down == 0)
    if finding == BAD_INDEX:
        if not 0 <= span(row) <= height:
            refuse_index(name, "row", row, height)
        refuse_index(name, "col", col, width)
    return finding


def check_lengths(name: str, triplets: Triplets) -> None:
    row, col, data = triplets[:3]
    if not row._spec.shape == col._spec.shape == data._spec.shape:
        raise ValueError(
            f"{name}: row, col and data must be equally long, not {len(row)}, {len(col)} and {len(data)}"
        )


def refuse_lines(name: str, lines: Lines) -> NoReturn:
    """Raise the error that names what is wrong with these lines."""
    indptr, indices, _, width = lines
    if indptr[0] != 0:
        raise ValueError(f"{name}: indptr must start at 0, not at {indptr[0]}")
    if (falls := ops.flatnonzero(indptr[1:] < indptr[:-1])).size:
        at = int(falls[0]) + 1
        raise ValueError(
            f"{name}: indptr must never decrease, but indptr[{at}] is {indptr[at]} after {indptr[at - 1]}"
        )
    if int(indptr[-1]) > len(indices):
        raise ValueError(f"{name}: indptr ends at {indptr[-1]}, but there are only {len(indices)} entries")
    refuse_index(name, "indices", indices, width)


def refuse_index(name: str, what: str, indices: Array, length: int) -> NoReturn:
    outside = ops.flatnonzero((indices < 0) | (indices >= length))
    if not outside.size:
        raise RuntimeError(f"{name}: another thread changed the sparse array while it was read")
    at = int(outside[0])
    raise ValueError(f"{name}: {what}[{at}] is {indices[at]}, which is outside an axis of length {length}")
