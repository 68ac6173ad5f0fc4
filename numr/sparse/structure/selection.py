"""Taking some lines, some entries or some elements. All results are new arrays."""

from __future__ import annotations

from numr import ops
from numr.contract import int64
from numr.core.array import Array
from numr.sparse.structure.assembly import keep, kept_before, transpose
from numr.sparse.structure.checking import refuse_lines, survey, trimmed
from numr.sparse.structure.overrides import like, lines_like, override
from numr.sparse.structure.records import Lines, worth_storing

#: A table with a place for each index is not worth filling for fewer than a share of so many entries.
_PLACES_PER_ENTRY = 16


def without_zeros(lines: Lines) -> Lines:
    return keep(lines, worth_storing(lines.data))


def keep_between(lines: Lines, low: int, high: int) -> Lines:
    """Return the entries of checked lines from index `low`, which becomes 0, up to `high`."""
    indptr, indices, data, _ = lines
    if launch := override("keep_between", indices, data):
        kept = launch(indptr._storage, indices._storage, data._storage, low, high)
        return lines_like(kept, indices, data, high - low)
    mask = (indices >= low) & (indices < high)
    return Lines(kept_before(indptr, mask), indices[mask] - low, data[mask], high - low)


def view_lines(name: str, lines: Lines, first: int, last: int) -> Lines:
    """Return consecutive lines, unchecked, as views but for the pointers. The rest are not read."""
    indptr, indices, data, width = trimmed(name, lines)
    start, end = indptr[first].item(), indptr[last].item()
    if not 0 <= start <= end <= indices._spec.shape[0]:
        refuse_lines(name, lines)
    return Lines(indptr[first : last + 1] - start, indices[start:end], data[start:end], width)


def take_lines(name: str, lines: Lines, chosen: Array) -> Lines:
    """Return the lines of contiguous int64 numbers that are in range. Only their pointers are checked."""
    indptr, indices, data, width = lines = trimmed(name, lines).widened_for(chosen._spec.shape[0])
    if launch := override("take", indices, data):
        taken = launch(indptr._storage, indices._storage, data._storage, chosen._storage)
        if taken is not None:
            return lines_like(taken, indices, data, width)
    survey(name, lines)
    starts = indptr[chosen].astype(int64)
    counts = indptr[chosen + 1] - starts
    bounds = ops.cumulative_sum(counts, include_initial=True)
    places = ops.repeat(starts - bounds[:-1], counts)
    places += ops.arange(len(places), device=places.device)
    index = lines.widened_for(len(places)).indptr.dtype
    return Lines(bounds.astype(index), indices[places].astype(index, copy=False), data[places], width)


def take_across(name: str, lines: Lines, chosen: Array) -> Lines:
    """Return checked lines with only the chosen indices, renumbered. The lines may then be unsorted."""
    count, lines = len(chosen), lines.widened_for(len(chosen))
    index, device = lines.indices.dtype, chosen.device
    if lines.width > _PLACES_PER_ENTRY * (lines.entries + count) + (1 << 16):
        return take_across(name, *_packed(lines, chosen))
    numbers, table = (
        ops.arange(count, dtype=index, device=device),
        ops.full(lines.width, -1, index, device=device),
    )
    table[chosen] = numbers
    if not ops.array_equal(table[chosen], numbers):  # an index is chosen twice
        return transpose(take_lines(name, transpose(lines), chosen))
    return keep_between(lines._replace(indices=ops.take(table, lines.indices)), 0, count)


def _packed(lines: Lines, chosen: Array) -> tuple[Lines, Array]:
    """Renumber the indices that occur, without gaps."""
    used, ranks = ops.unique_inverse(ops.concatenate((lines.indices, chosen)))
    indices = ranks[: lines.entries].astype(lines.indices.dtype)
    return lines._replace(indices=indices, width=len(used)), ranks[lines.entries :]


def look_up(lines: Lines, rows: Array, columns: Array) -> Array:
    """Return elements of canonical lines. The coordinates are contiguous int64 vectors, and in range."""
    indptr, indices, data, width = lines
    if launch := override("look_up", indices, data):
        stored = indptr._storage, indices._storage, data._storage
        return like(launch(len(rows), *stored, rows._storage, columns._storage), data)
    zeros = ops.zeros(len(rows), data.dtype, device=data.device)
    if not lines.entries:
        return zeros
    low, end = indptr[rows].astype(int64), indptr[rows + 1]
    for bit in reversed(range(min(width, lines.entries).bit_length())):
        probe = low + ((1 << bit) - 1)
        low = ops.where((probe < end) & (ops.take(indices, probe, mode="clip") < columns), probe + 1, low)
    is_stored = (low < end) & (ops.take(indices, low, mode="clip") == columns)
    return ops.where(is_stored, ops.take(data, low, mode="clip"), zeros)


def diagonal_length(height: int, width: int, offset: int) -> int:
    return max(0, min(height + min(offset, 0), width - max(offset, 0)))


def diagonal_of(lines: Lines, offset: int) -> Array:
    """Return a diagonal of canonical lines."""
    indptr, indices, data, width = lines
    if not (length := diagonal_length(lines.height, width, offset)):
        return ops.empty(0, data.dtype, device=data.device)
    if launch := override("diagonal", indices, data):
        return like(launch(length, indptr._storage, indices._storage, data._storage, offset), data)
    rows = ops.arange(length, device=data.device) + max(-offset, 0)
    return look_up(lines, rows, rows + offset)
