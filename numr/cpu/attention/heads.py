"""What both directions share: a head's operands, the weights of a block of its queries, and the threads.

A block takes only the keys that one of its queries sees, so a causal or a padding mask saves work.
"""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.attention.rows import exponentiate_row, normalize_row, scale_row
from numr.cpu.gemm.batch import Batch, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import EVERYWHERE, Product, even_step, sweep
from numr.cpu.gemm.sizes import DEPTH_BYTES, DOT_LENGTH, PACKED_BYTES
from numr.cpu.gemm.team import Team, team_with_buffers, work_of
from numr.cpu.gemm.tile import SET, tile_columns
from numr.cpu.jit import Pointer, Tensor, inline, kernel, record, shared
from numr.cpu.simd import CACHE_LINE_BYTES, any_lane, lanes_of, load, size_of, stack_array
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: The queries of a block: whole register tiles at every level.
BLOCK = 48
#: The softmax of a score takes about as long as this many multiply-adds.
_SOFTMAX_WORK = 32


@record
class Head:
    query: Matrix
    key: Matrix
    value: Matrix
    mask: Matrix
    has_mask: bool
    is_causal: bool
    scale: float


@record
class Heads:
    query: Tensor
    key: Tensor
    value: Tensor
    mask: Tensor
    has_mask: bool
    is_causal: bool
    scale: float
    batch: Batch

    def head(self, index: int) -> Head:
        batch = self.batch
        query, key = batch.matrix(self.query, index), batch.matrix(self.key, index)
        own = batch.matrix(self.mask, index)
        down, across = own.row_stride * (own.rows > 1), own.column_stride * (own.columns > 1)
        mask = Matrix(own.data, query.rows, key.rows, down, across)
        value = batch.matrix(self.value, index)
        return Head(query, key, value, mask, self.has_mask, self.is_causal, self.scale)


@inline
def batch_of(query: Tensor, key: Tensor, out: Tensor) -> Batch:
    each = length_from_end(query, 1) + length_from_end(out, 1) + _SOFTMAX_WORK
    work = work_of(length_from_end(query, 2) + MOVE_WORK, length_from_end(key, 2), each)
    return Batch(out.shape, out.ndim - 2, work)


@inline
def open_small_team(scratch: Tensor, tuning: Tensor, like: Pointer, work: int) -> Any:
    """Return a team whose buffers serve only matrix-vector products, and the workspace that is left."""
    size = round_up(tuning.data[DOT_LENGTH], CACHE_LINE_BYTES)
    return team_with_buffers(scratch, tuning.data, like, work, size, size)


@inline
def packed_size(like: Pointer, rows: int, columns: int) -> int:
    """Return the room for a matrix in panels, or by padded rows."""
    return work_of(rows, padded_length(like, round_up(columns, tile_columns(like))), 1)


@kernel
def run_heads(batch: Batch, queries: int, parts: int, team: Team, task: Any, operands: Any) -> None:
    """Call `task(head, start, stop, step, slot, *operands)` for the blocks in that range of queries.

    Each of a head's `parts` takes some of its blocks, in order and with one slot of working memory.
    """
    work = max(1, batch.work_each // parts)
    together = max(team.threads, team.round_work // work)
    # A head that is too long to make Ctrl-C wait for goes by several rounds.
    span = round_up(ceil_div(queries, ceil_div(work * team.threads, team.round_work)), BLOCK * parts)
    for first in range(0, batch.count * parts, together):
        count = min(together, batch.count * parts - first)
        for start in range(0, queries, span):
            stop = min(start + span, queries)
            parallel_for(count, team.threads, _run_part, first, parts, start, stop, queries, task, operands)
            if team.should_stop(count * (work // ceil_div(queries, span))):
                return


@kernel
def _run_part(
    at: int, seat: int, first: int, parts: int, start: int, stop: int, queries: int, task: Any, operands: Any
) -> None:
    index, part = divmod(first + at, parts)
    slot = seat if stop - start == queries else at
    task(index, start + part * BLOCK, stop, parts * BLOCK, slot, *operands)


@shared
def keys_seen(head: Head, start: int, stop: int) -> int:
    """Return how many of the first keys these queries need, which is at least 1."""
    most = min(stop, head.key.rows) if head.is_causal else head.key.rows
    if not head.has_mask or head.mask.column_stride != 1:
        return most
    needed, lanes = 1, lanes_of(head.mask.data)
    for row in range(stop - 1, start - 1, -1):
        mask, end = head.mask.at(row, 0), most
        while end - lanes >= needed and not any_lane(load(mask + (end - lanes)) != -math.inf):
            end -= lanes
        while end > needed and mask[end - 1] == -math.inf:
            end -= 1
        needed = end
    return needed


@shared
def weigh(scores: Matrix, head: Head, first: int, spare: Pointer) -> None:
    """Turn the products of the queries from `first` on into their weights. `spare` has room for a row."""
    # Each step takes all the rows, so that none waits for its own row's last reduction.
    found = stack_array(scores.data, BLOCK)
    for row in range(scores.rows):
        seen = min(first + row + 1, scores.columns) if head.is_causal else scores.columns
        mask = head.mask.at(first + row, 0)
        if head.has_mask and head.mask.column_stride != 1:
            copy_matrix(Matrix(spare, 1, seen, 0, 1), head.mask.block(first + row, 0, 1, seen))
            mask = spare
        found[row] = scale_row(scores.at(row, 0), scores.columns, seen, head.scale, mask, head.has_mask)
    for row in range(scores.rows):
        found[row] = exponentiate_row(scores.at(row, 0), scores.columns, found[row])
    for row in range(scores.rows):
        normalize_row(scores.at(row, 0), scores.columns, found[row])


@inline
def with_plain_rows(a: Matrix, room: Pointer) -> Matrix:
    copy = row_major(room, a.rows, a.columns)
    copy_matrix(copy, a)
    return copy


@shared
def multiply_packed(c: Matrix, a: Matrix, panels: Pointer, height: int, tuning: Pointer) -> None:
    """Set `c` to `a` times the top left corner of a matrix of `height` rows that `pack_panels` has packed."""
    width, size = tile_columns(panels), size_of(panels)
    depth = even_step(a.columns, max(1, tuning[DEPTH_BYTES] // size), 1)
    columns = max(1, tuning[PACKED_BYTES] // (2 * size * depth * width)) * width
    whole = Product(c, a, Matrix(panels, a.columns, c.columns, 0, 0), SET, EVERYWHERE)
    for column in range(0, c.columns, columns):
        part = whole.part(0, column, c.rows, min(columns, c.columns - column))
        for start in range(0, a.columns, depth):
            terms = part.terms(start, min(start + depth, a.columns))
            sweep(terms, panels + (column * height + start * width), width, width * height)
