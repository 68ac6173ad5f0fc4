"""The pattern of AᵀA, for a tall matrix whose rows overlap so much that it is no larger than that of A.

COLAMD's degrees count every overlap again, and so mean little there. AMD on this pattern does better.
"""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.threads.workspace import interrupted, open_workspace

#: The work is the sum of the squares of the rows' lengths, so their typical length is limited.
_LONGEST_TYPICAL_ROW = 200
_PAIRS_BETWEEN_SIGNALS = 1 << 26


def gram_pattern() -> Entry:
    return Entry(_gram_pattern, Scratch, int64, int32, int, int, int64, int32)


@kernel
def _gram_pattern(
    scratch: Tensor, indptr: Tensor, indices: Tensor, rows: int, dense: int, starts: Tensor, pairs: Tensor
) -> int:
    """Write the upper triangle, without rows longer than `dense`. Return 0 if it is too much, else 1."""
    columns = indptr.shape[0] - 1
    spans, space = open_workspace(scratch).take(indptr.data, 2 * rows)
    by_rows, space = space.take(indices.data, indices.shape[0])
    last_seen_by, space = space.take(indices.data, columns)
    if space.is_short:
        return space.request
    if _start_rows(spans, rows, indices, dense) > _LONGEST_TYPICAL_ROW * indices.shape[0]:
        return 0
    count, work = 0, 0
    starts.data[0] = 0
    for column in range(columns):
        last_seen_by[column] = column
        for at in range(indptr.data[column], indptr.data[column + 1]):
            # So far a row lists just the columns before this one.
            span = spans + 2 * indices.data[at]
            first, end = span[0], span[1]
            if first < 0:
                continue
            for other in range(first, end):
                if last_seen_by[by_rows[other]] != column:
                    if count == pairs.shape[0]:
                        return 0
                    last_seen_by[by_rows[other]], pairs.data[count] = column, by_rows[other]
                    count += 1
            by_rows[end], span[1], work = column, end + 1, work + 1 + end - first
        starts.data[column + 1] = count
        if work > _PAIRS_BETWEEN_SIGNALS:
            work = 0
            if interrupted():
                return 0
    return 1


@inline
def _start_rows(spans: Pointer, rows: int, indices: Tensor, dense: int) -> int:
    """Give each row an empty span with room after it, or -1 if it is dense. Return their sum of squares."""
    for row in range(rows):
        spans[2 * row] = 0
    for at in range(indices.shape[0]):
        spans[2 * indices.data[at]] += 1
    used, squares = 0, 0
    for row in range(rows):
        length = spans[2 * row]
        spans[2 * row] = spans[2 * row + 1] = -1 if length > dense else used
        if length <= dense:
            used, squares = used + length, squares + length * length
    return squares
