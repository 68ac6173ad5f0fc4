"""A small result with very long sums, such as a dot product or the Gram matrix of a tall one.

Threads that shared out the result would each read all of an operand. Here they share out the terms, in
parts that follow from the shape alone, and the parts' results are added in order.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.copying import MOVE_WORK
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.sizes import SIGNAL_WORK, SUMS_BYTES, THREAD_WORK
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import ADD, SET
from numr.cpu.jit import Pointer, inline, kernel
from numr.cpu.simd import lanes_of, load_first, size_of, store_first
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div

_MOST_PARTS = 16
#: A part has at least this many terms for each row or column of the result.
_DEEP = 8


@inline
def count_parts(like: Pointer, rows: int, columns: int, depth: int, sizes: Pointer) -> int:
    """Return into how many parts the terms are cut: a power of two, and 1 for a product that is not deep."""
    if work_of(rows, columns, _MOST_PARTS * size_of(like)) > max(sizes[SUMS_BYTES], 1024):
        return 1
    most = min(depth // (_DEEP * max(rows, columns)), _term_work(rows, columns) * depth // sizes[THREAD_WORK])
    parts = 1
    while 2 * parts <= min(most, _MOST_PARTS):
        parts *= 2
    return parts


@inline
def _term_work(rows: int, columns: int) -> int:
    return rows * columns + MOVE_WORK // 2 * (rows + columns)


@kernel
def multiply_in_parts(
    multiply: Any, c: Matrix, a: Matrix, b: Matrix, parts: int, results: Slots, team: Team
) -> None:
    """Set the contiguous `c` to `a @ b`, by `multiply(c, action, a, b, team)` on each part."""
    term_work = _term_work(c.rows, c.columns)
    rounds = ceil_div(a.columns, parts * max(1, team.tuning[SIGNAL_WORK] // (parts * term_work)))
    for turn in range(rounds):
        start, stop = a.columns * turn // rounds, a.columns * (turn + 1) // rounds
        operands = a.column_range(start, stop), b.row_range(start, stop)
        action = SET if turn == 0 else ADD
        parallel_for(parts, team.threads, _multiply_part, multiply, c, action, operands, parts, results, team)
        if team.should_stop(term_work * (stop - start)):
            return
    lanes, size = lanes_of(c.data), c.rows * c.columns
    for at in range(0, size, lanes):
        total = load_first(results[0] + at, size - at)
        for part in range(1, parts):
            total += load_first(results[part] + at, size - at)
        store_first(c.data + at, total, size - at)


@kernel
def _multiply_part(
    part: int,
    seat: int,
    multiply: Any,
    c: Matrix,
    action: int,
    operands: Any,
    parts: int,
    results: Slots,
    team: Team,
) -> None:
    a, b = operands
    start, stop = a.columns * part // parts, a.columns * (part + 1) // parts
    own = Matrix(results[part], c.rows, c.columns, c.columns, 1)
    multiply(own, action, a.column_range(start, stop), b.row_range(start, stop), team.alone(seat))
