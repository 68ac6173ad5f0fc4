"""What the choice of a method needs to know of a square matrix, whose columns are sorted."""

from __future__ import annotations

from numr.contract import DType, int32, int64
from numr.cpu.dense.triangular.pivots import is_finite
from numr.cpu.jit import Entry, Scratch, Tensor, kernel
from numr.cpu.threads.workspace import open_workspace


def survey(dtype: DType) -> Entry:
    return Entry(_survey, Scratch, int64, int32, dtype, int64)


@kernel
def _survey(scratch: Tensor, indptr: Tensor, indices: Tensor, a: Tensor, counts: Tensor) -> int:
    """Write the fields of a `Survey`. Return 0, or one more than the position of a NaN or an infinity."""
    size, starts, rows = indptr.shape[0] - 1, indptr.data, indices.data
    cursors, space = open_workspace(scratch).take(starts, size)
    if space.is_short:
        return space.request
    for at in range(starts[size]):
        if not is_finite(a.data[at]):
            return at + 1
    diagonal, nonzero, above, mirrored = 0, 0, 0, 0
    for column in range(size):
        at = starts[column]
        while at < starts[column + 1] and rows[at] < column:
            row = rows[at]
            mirror, end = cursors[row], starts[row + 1]
            while mirror < end and rows[mirror] < column:
                mirror += 1
            if mirror < end and rows[mirror] == column:
                mirrored += 2
            cursors[row] = mirror
            at += 1
        if at < starts[column + 1] and rows[at] == column:
            diagonal, nonzero = diagonal + 1, nonzero + (a.data[at] != 0)
        cursors[column], above = at, above + at - starts[column]
    out = counts.data
    out[0], out[1], out[2], out[3] = diagonal, nonzero, above, mirrored
    return 0
