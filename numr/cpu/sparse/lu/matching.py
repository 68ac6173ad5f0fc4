"""Whether the nonzeros alone make a matrix singular, which rounding can hide from an elimination.

They do unless each column can be matched to a row of its own. The search is Pothen and Fan's.
"""

from __future__ import annotations

from numr.contract import DType, int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.threads.workspace import interrupted, open_workspace

_FREE = -1


@record
class _Search:
    starts: Pointer
    rows: Pointer
    a: Pointer
    #: For each row: its column or `_FREE`, and the last phase that reached it.
    owner: Pointer
    reached_in: Pointer
    #: For each column: the entries before this one are in no free row.
    unseen: Pointer
    #: The path: its columns, and the entry that each is trying.
    columns: Pointer
    entries: Pointer


def unmatched_column(dtype: DType) -> Entry:
    return Entry(_unmatched_column, Scratch, int64, int32, dtype, int32)


@kernel
def _unmatched_column(scratch: Tensor, indptr: Tensor, indices: Tensor, a: Tensor, places: Tensor) -> int:
    """Return 1 + a column that has no row in some largest matching, or 0.

    `places` are those of a factorisation, whose pivots are most of a matching already.
    """
    size = indptr.shape[0] - 1
    numbers, space = open_workspace(scratch).take_each(indices.data, size, 4)
    positions, space = space.take_each(indptr.data, size, 2)
    if space.is_short:
        return space.request
    search = _Search(
        indptr.data, indices.data, a.data, numbers[0], numbers[1], positions[0], numbers[2], positions[1]
    )
    waiting, phase = numbers[3], 0
    count = _match_pivots(search, size, places.data, waiting)
    while count > 0 and not interrupted():
        left, phase = 0, phase + 1
        for at in range(count):
            if not _augment(search, waiting[at], phase):
                if at == 0:  # no earlier search of this phase stood in its way
                    return 1 + waiting[0]
                waiting[left] = waiting[at]
                left += 1
        count = left
    return 0


@inline
def _match_pivots(search: _Search, size: int, places: Pointer, waiting: Pointer) -> int:
    """List the columns whose pivots are no nonzeros of the matrix, and return how many there are."""
    for line in range(size):
        search.owner[line], search.reached_in[line], search.unseen[line] = _FREE, 0, search.starts[line]
    count = 0
    for column in range(size):
        waiting[count] = column
        count += 1
        for at in range(search.starts[column], search.starts[column + 1]):
            if places[search.rows[at]] == places[size + column] and search.a[at] != 0:
                search.owner[search.rows[at]] = column
                count -= 1
    return count


@inline
def _augment(search: _Search, root: int, phase: int) -> bool:
    """Look depth first for a path to a free row, by rows that this phase has not reached, and flip it."""
    depth, step = 0, 1 if phase & 1 else -1  # turning about keeps the phases few
    is_found = _enter(search, 0, root, step)
    while depth >= 0 and not is_found:
        column, at = search.columns[depth], search.entries[depth] + step
        search.entries[depth] = at
        if not search.starts[column] <= at < search.starts[column + 1]:
            depth -= 1
        elif search.reached_in[search.rows[at]] != phase and search.a[at] != 0:
            search.reached_in[search.rows[at]] = phase
            depth += 1
            is_found = _enter(search, depth, search.owner[search.rows[at]], step)
    for level in range(depth + 1):
        row = search.rows[search.entries[level]]
        search.owner[row], search.reached_in[row] = search.columns[level], phase
    return is_found


@inline
def _enter(search: _Search, depth: int, column: int, step: int) -> bool:
    """Put a column on the path, and return whether it has a free row, which is then the one that it tries."""
    at, end = search.unseen[column], search.starts[column + 1]
    while at < end and (search.owner[search.rows[at]] != _FREE or search.a[at] == 0):
        at += 1
    search.columns[depth], search.unseen[column] = column, at
    search.entries[depth] = at if at < end or step < 0 else search.starts[column] - 1
    return at < end
