"""Attention itself. Many queries share packed keys and values; a few read them where they lie."""

from __future__ import annotations

from numr.contract import DType, int64
from numr.cpu.attention.heads import (
    BLOCK,
    Head,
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
from numr.cpu.gemm.copying import pack_panels
from numr.cpu.gemm.matrix import Matrix, row_major
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.threads.workspace import Slots, ceil_div

#: So few queries do not repay packing.
_FEW_QUERIES = 3
#: With fewer heads than this for each thread, the threads share a head's blocks.
_HEADS_EACH = 4


@record
class Room:
    keys: Slots
    values: Slots
    queries: Slots
    #: A block, and a spare row.
    scores: Slots


def forward(dtype: DType) -> Entry:
    return Entry(_forward, Scratch, int64, float, int, int, dtype, dtype, dtype, dtype, dtype)


@kernel
def _forward(
    scratch: Tensor,
    tuning: Tensor,
    scale: float,
    is_causal: int,
    has_mask: int,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor,
    out: Tensor,
) -> int:
    batch, like = batch_of(query, key, out), out.data
    heads = Heads(query, key, value, mask, has_mask != 0, is_causal != 0, scale, batch)
    head = heads.head(0)
    queries, length, size = head.query.rows, head.key.rows, head.key.columns
    team, space = open_small_team(scratch, tuning, like, batch.work)
    packed, threads = length * (queries > _FEW_QUERIES or not _is_plain(head)), team.threads
    keys, space = space.take_each(like, packed_size(like, size, packed), threads)
    values, space = space.take_each(like, packed_size(like, packed, head.value.columns), threads)
    block, space = space.take_each(like, packed_size(like, BLOCK, size), threads)
    scores, space = space.take_each(like, packed_size(like, min(BLOCK, queries) + 1, length), threads)
    if space.is_short:
        return space.request
    is_even = batch.count >= _HEADS_EACH * threads or batch.count % threads == 0
    parts = 1 if is_even else min(threads, ceil_div(queries, BLOCK))
    run_heads(batch, queries, parts, team, _attend, (heads, like, Room(keys, values, block, scores), team))
    return 0


@inline
def _is_plain(head: Head) -> bool:
    return head.key.column_stride == 1 and head.value.column_stride == 1


@kernel
def _attend(
    index: int,
    start: int,
    stop: int,
    step: int,
    slot: int,
    heads: Heads,
    out: Pointer,
    room: Room,
    team: Team,
) -> None:
    head = heads.head(index)
    queries, length, width = head.query.rows, head.key.rows, head.value.columns
    result = Matrix(out + index * queries * width, queries, width, width, 1)
    if queries <= _FEW_QUERIES and _is_plain(head):
        _attend_singly(result, head, room.scores[slot], team.alone(slot))
        return
    if start < step:
        pack_panels(room.keys[slot], head.key.T)
        pack_panels(room.values[slot], head.value)
    scores = row_major(room.scores[slot], min(BLOCK, queries), length)
    for first in range(start, stop, step):
        last = min(first + BLOCK, queries)
        weights = scores.block(0, 0, last - first, keys_seen(head, first, last))
        block = with_plain_rows(head.query.row_range(first, last), room.queries[slot])
        multiply_packed(weights, block, room.keys[slot], block.columns, team.tuning)
        weigh(weights, head, first, scores.at(scores.rows, 0))
        multiply_packed(result.row_range(first, last), weights, room.values[slot], length, team.tuning)


@inline
def _attend_singly(result: Matrix, head: Head, room: Pointer, team: Team) -> None:
    scores = row_major(room, 1, head.key.rows)
    for row in range(result.rows):
        seen = keys_seen(head, row, row + 1)
        weights, query = scores.column_range(0, seen), head.query.row_range(row, row + 1)
        multiply_vector(weights.T, SET, head.key.row_range(0, seen), query.T, team)
        weigh(weights, head, row, scores.at(1, 0))
        multiply_vector(
            result.row_range(row, row + 1).T, SET, head.value.row_range(0, seen).T, weights.T, team
        )
