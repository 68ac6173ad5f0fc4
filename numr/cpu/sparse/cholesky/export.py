"""Reading L out of its blocks."""

from __future__ import annotations

from numr.contract import DType, int32, int64
from numr.cpu.jit import Entry, Scratch, Tensor, kernel
from numr.cpu.sparse.cholesky.blocks import Factor
from numr.cpu.threads.workspace import open_workspace


def diagonal(dtype: DType) -> Entry:
    return Entry(_diagonal, int64, int32, dtype, dtype)


def columns(dtype: DType) -> Entry:
    return Entry(_columns, Scratch, int, int32, int32, int64, int32, dtype, int64, int32, dtype)


@kernel
def _diagonal(table: Tensor, rows: Tensor, values: Tensor, out: Tensor) -> None:
    factor = Factor(table.shape[0], table.data, rows.data, values.data)
    for index in range(factor.count):
        block = factor[index]
        for own in range(block.below, block.height):
            out.data[block.row(own)] = block.column(own)[own]


@kernel
def _columns(
    scratch: Tensor,
    only_counts: bool,
    shown: Tensor,
    order: Tensor,
    table: Tensor,
    rows: Tensor,
    values: Tensor,
    indptr: Tensor,
    indices: Tensor,
    data: Tensor,
) -> int:
    """Write `indptr`, or given that, the nonzeros. They are numbered as in `shown`, and not `order`."""
    size, factor = order.shape[0], Factor(table.shape[0], table.data, rows.data, values.data)
    place, space = open_workspace(scratch).take(order.data, size)
    if space.is_short:
        return space.request
    for at in range(size):
        place[shown.data[at]] = at
    for index in range(factor.count):
        block = factor[index]
        for own in range(block.below, block.height):
            number, column, count = place[order.data[block.row(own)]], block.column(own), 0
            for local in range(own, -1, -1):
                if not only_counts and column[local] != 0:
                    at = indptr.data[number] + count
                    indices.data[at], data.data[at] = place[order.data[block.row(local)]], column[local]
                count += column[local] != 0
            if only_counts:
                indptr.data[number + 1] = count
    indptr.data[0] = 0
    for number in range(size if only_counts else 0):
        indptr.data[number + 1] += indptr.data[number]
    return 0
