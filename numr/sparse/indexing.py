"""`a[index]`. Taking rows of CSR, or columns of CSC, reads only those."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.core.array import Array
from numr.sparse.forms import from_array
from numr.sparse.reshaping import reshape
from numr.sparse.stored import Stored, made_of
from numr.sparse.structure.assembly import as_triplets, settle_own
from numr.sparse.structure.checking import survey
from numr.sparse.structure.records import Lines
from numr.sparse.structure.selection import keep_between, look_up, take_across, take_lines, view_lines
from numr.sparse.structure.totals import sum_runs
from numr.sparse.subscripts import Part, positions_of, read_subscript

_NAME = "index"
#: For fewer elements than this share of the lines, taking their lines is quicker than checking all.
_LINES_PER_ELEMENT = 8


def get_item(a: Any, key: Any) -> Any:
    rows, columns, shape, is_paired = read_subscript(a, key)
    format = "csc" if a.format == "csc" else "csr"
    major, minor = (columns, rows) if format == "csc" else (rows, columns)
    lines = a._lines(_NAME, format) if a.format == "coo" else a._entries
    if not shape:
        return _element(lines, major, minor)  # type: ignore[arg-type]
    if is_paired:
        values = _elements(a, lines, major, minor)  # type: ignore[arg-type]
        return values if len(shape) == 1 else from_array(_NAME, a.format, values.reshape(shape))
    block = _block(lines, major, minor)
    if len(shape) == 1:
        triplets = as_triplets(block)
        return made_of("coo", shape, triplets if (block.height, block.width) == (1, *shape) else triplets.T)
    sides = (block.width, block.height) if format == "csc" else (block.height, block.width)
    return reshape(made_of(format, sides, block), shape).asformat(a.format)


def stored_at(lines: Lines, line: int, index: int) -> tuple[Array, Array]:
    """Return a view of a line's values, and the mask of those with this index."""
    own = view_lines(_NAME, lines, line, line + 1)
    return own.data, own.indices == index


def _element(lines: Lines, line: int, index: int) -> Array:
    values, is_there = stored_at(lines, line, index)
    found = values[is_there]
    if len(found) > 1:
        found = sum_runs(_NAME, found, ops.asarray([0], device=found.device))
    return found[0] if len(found) else ops.zeros(1, found.dtype, device=found.device)[0]


def _elements(a: Stored, lines: Lines, major: Array, minor: Array) -> Array:
    if a.format == "coo":
        return look_up(lines, major, minor)
    count = len(major)
    if count * _LINES_PER_ELEMENT >= lines.height or not _are_short(lines, major):
        return look_up(a._settled(_NAME), major, minor)
    taken = settle_own(_NAME, *survey(_NAME, take_lines(_NAME, lines, major), lines))
    return look_up(taken, ops.arange(count, device=major.device), minor)


def _are_short(lines: Lines, chosen: Array) -> bool:
    """A long line may be chosen many times over."""
    counts = lines.indptr[1:][chosen] - lines.indptr[chosen]
    return int(counts.sum(dtype=int)) < lines.entries


def _as_run(part: Part) -> range | None:
    """Return the positions as a range of step 1, if they are consecutive."""
    if isinstance(part, int):
        return range(part, part + 1)
    if isinstance(part, Array) or (part.step != 1 and len(part) > 1):
        return None
    return range(part[0], part[-1] + 1) if part else range(0)


def _block(lines: Lines, major: Part, minor: Part) -> Lines:
    """Return new, checked lines."""
    run, across = _as_run(major), _as_run(minor)
    if run is None:
        taken = take_lines(_NAME, lines, positions_of(major, lines.data))
    else:
        taken = lines if len(run) == lines.height else view_lines(_NAME, lines, run.start, run.stop)
    taken = survey(_NAME, taken, lines)[0]
    if across is None:
        return take_across(_NAME, taken, positions_of(minor, lines.data))
    if len(across) < lines.width:
        return keep_between(taken, across.start, across.stop)
    return taken if run is None else taken.copy()
