"""The gradients of attention. Each block's weights are made again, so no matrix of scores is ever whole.

A head's blocks add to the gradients of its keys and values in order, so threads take whole heads.
"""

from __future__ import annotations

from numr.contract import DType, int64
from numr.cpu.attention.heads import (
    BLOCK,
    Heads,
    batch_of,
    keys_seen,
    multiply_packed,
    open_small_team,
    packed_size,
    run_heads,
    weigh,
    with_plain_rows,
)
from numr.cpu.attention.rows import pull_back_row
from numr.cpu.gemm.batch import Batch
from numr.cpu.gemm.copying import clear_matrix, copy_matrix, pack_panels
from numr.cpu.gemm.matrix import Matrix, row_major
from numr.cpu.gemm.product import EVERYWHERE, Product, sweep
from numr.cpu.gemm.tile import ADD, tile_columns
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, kernel, record
from numr.cpu.threads.workspace import Slots

#: The products of the gradients, for each one of attention itself.
_WORK_FACTOR = 3


@record
class Room:
    #: Packed: the keys, their transpose and that of the values.
    keys: Slots
    turned_keys: Slots
    turned_values: Slots
    #: The transposed gradients of the keys and of the values, one above the other.
    totals: Slots
    #: A few rows of the queries or of the result's gradient, or their transpose.
    block: Slots
    weights: Slots
    slopes: Slots


@record
class Gradients:
    result: Tensor
    query: Tensor
    key: Tensor
    value: Tensor


def backward(dtype: DType) -> Entry:
    return Entry(_backward, Scratch, int64, float, int, int, *[dtype] * 8)


@kernel
def _backward(
    scratch: Tensor,
    tuning: Tensor,
    scale: float,
    is_causal: int,
    has_mask: int,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor,
    g: Tensor,
    for_query: Tensor,
    for_key: Tensor,
    for_value: Tensor,
) -> int:
    batch, like = Batch(g.shape, g.ndim - 2, _WORK_FACTOR * batch_of(query, key, g).work_each), g.data
    heads = Heads(query, key, value, mask, has_mask != 0, is_causal != 0, scale, batch)
    head = heads.head(0)
    length, size, width = head.key.rows, head.key.columns, head.value.columns
    team, space = open_small_team(scratch, tuning, like, batch.work)
    slots, wider, rows = min(team.threads, batch.count), max(size, width), min(BLOCK, head.query.rows)
    keys, space = space.take_each(like, packed_size(like, length, size), slots)
    turned_keys, space = space.take_each(like, packed_size(like, size, length), slots)
    turned_values, space = space.take_each(like, packed_size(like, width, length), slots)
    totals, space = space.take_each(like, packed_size(like, size + width, length), slots)
    either = max(packed_size(like, rows, wider), packed_size(like, wider, rows))
    block, space = space.take_each(like, either, slots)
    weights, space = space.take_each(like, packed_size(like, rows, length), slots)
    slopes, space = space.take_each(like, packed_size(like, rows, length), slots)
    if space.is_short:
        return space.request
    room = Room(keys, turned_keys, turned_values, totals, block, weights, slopes)
    operands = heads, Gradients(g, for_query, for_key, for_value), room, tuning.data
    run_heads(batch, head.query.rows, 1, team, _pull_back, operands)
    return 0


@kernel
def _pull_back(
    index: int,
    start: int,
    stop: int,
    step: int,
    slot: int,
    heads: Heads,
    g: Gradients,
    room: Room,
    tuning: Pointer,
) -> None:
    head, batch = heads.head(index), heads.batch
    length, size, width = head.key.rows, head.key.columns, head.value.columns
    totals, spare = row_major(room.totals[slot], size + width, length), room.block[slot]
    for_keys, for_values = totals.row_range(0, size), totals.row_range(size, size + width)
    for_result, for_queries = batch.matrix(g.result, index), batch.matrix(g.query, index)
    if start == 0:
        pack_panels(room.keys[slot], head.key)
        pack_panels(room.turned_keys[slot], head.key.T)
        pack_panels(room.turned_values[slot], head.value.T)
        clear_matrix(totals)
    for first in range(start, stop, step):
        last = min(first + BLOCK, stop)
        queries, given = head.query.row_range(first, last), for_result.row_range(first, last)
        weights = row_major(room.weights[slot], last - first, keys_seen(head, first, last))
        slopes = row_major(room.slopes[slot], weights.rows, weights.columns)
        multiply_packed(weights, with_plain_rows(queries, spare), room.turned_keys[slot], size, tuning)
        weigh(weights, head, first, slopes.data)
        _add_product(for_values, with_plain_rows(given.T, spare), weights)
        multiply_packed(slopes, with_plain_rows(given, spare), room.turned_values[slot], width, tuning)
        for row in range(slopes.rows):
            pull_back_row(slopes.at(row, 0), weights.at(row, 0), slopes.columns, head.scale)
        multiply_packed(for_queries.row_range(first, last), slopes, room.keys[slot], length, tuning)
        _add_product(for_keys, with_plain_rows(queries.T, spare), slopes)
    if stop == head.query.rows:
        copy_matrix(batch.matrix(g.key, index), for_keys.T)
        copy_matrix(batch.matrix(g.value, index), for_values.T)


@kernel
def _add_product(c: Matrix, a: Matrix, b: Matrix) -> None:
    """Add `a @ b` to the first columns of `c`, by panels of the padded `b` that stay in the level 1 cache."""
    whole, width = Product(c, a, b, ADD, EVERYWHERE), tile_columns(b.data)
    for column in range(0, b.columns, width):
        part = whole.part(0, column, c.rows, min(width, b.columns - column))
        sweep(part, part.b.data, b.row_stride, width)
