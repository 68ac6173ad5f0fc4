"""What is done to a matrix before its reduction: permuting, balancing and scaling. None of it rounds."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qr.reflector import column_norm, is_safe
from numr.cpu.dense.scaling import largest_entry, scale_matrix, scale_reals, unit_scale
from numr.cpu.dense.schur.scalars import by_precision
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import as_reals, cast, lanes_of, load, load_first, multiply_add, size_of, splat, store

#: A row and its column are scaled only if their norms shrink to less than this in all.
_WORTHWHILE = 0.95
#: Any scaling is a valid one, so this limit is no failure.
_MOST_PASSES = 200
_STRIDED_WORK = 100


@kernel
def bring_into_range(a: Matrix, largest: float, ceiling: float) -> float:
    """Scale a small matrix up to about 1, or a large one down to the ceiling. Return the factor."""
    if largest == 0 or 2.0**-10 <= largest <= ceiling:
        return 1.0
    factor = unit_scale(largest if largest < 1 else largest / ceiling, a.data)
    scale_matrix(a, factor)
    return factor


@inline
def working_ceiling(like: Any) -> float:
    """Return the size of element whose squares can be summed, and multiplied by an eigenvector's."""
    return by_precision(like, 2.0**30, 2.0**450)


@inline
def balancing_ceiling(like: Any) -> float:
    """Return the size of element that can be summed."""
    return by_precision(like, 2.0**110, 2.0**1000)


@shared
def isolate(t: Matrix, a: Matrix, order: Pointer, counts: Pointer, ends: Pointer) -> bool:
    """Permute `t`, a copy of `a`, to be triangular outside the rows from `ends[0]` to before `ends[1]`.

    Its row `i` is then row `order[i]` of `a`. Return whether any has moved.
    """
    size, is_cycle = t.rows, True
    ends[0], ends[1] = 0, size
    for at in range(size):
        order[at] = at
        is_cycle &= t[at, at - 1 if at else size - 1] != 0
    if is_cycle:
        return False
    ends[1] -= _peel(t, order + (size - 1), -1, size, counts)
    ends[0] += _peel(t.T, order, 1, ends[1], counts)
    has_moved = False
    for at in range(size):
        has_moved |= order[at] != at
    if has_moved:
        for row in range(size):
            for column in range(size):
                t[row, column] = a[order[row], order[column]]
    return has_moved


@kernel
def _peel(a: Matrix, order: Pointer, step: int, size: int, counts: Pointer) -> int:
    """Bring to the front of `order[::step]` each row with nothing beside the diagonal in the columns left.

    Return how many there were. `counts` remembers how far the search of each row has come.
    """
    for at in range(a.rows):
        counts[at] = -1
    for at in range(size):
        counts[order[at * step]] = 0
    done, at = 0, 0
    while at < size:
        row = order[at * step]
        column = counts[row]
        while column < a.rows and (column == row or counts[column] < 0 or a[row, column] == 0):
            column += 1
        if column < a.rows:
            counts[row], at = column, at + 1
        else:
            order[at * step], order[done * step], counts[row] = order[done * step], row, -1
            done = at = done + 1
    return done


@shared
def balance(t: Matrix, start: int, stop: int, scales: Pointer, spare: Pointer, team: Team) -> bool:
    """Make `t` D⁻¹ t D, so that each of these rows has about its column's norm. Return whether D is not I.

    The norms count the diagonal, as James, Langou and Lowery advise, which spares a nearly triangular
    matrix the harm of being balanced. `spare` has room for two padded rows and the padding.
    """
    block, is_scaled = t.block(start, start, stop - start, stop - start), False
    squares, column = spare, spare + (t.rows + lanes_of(spare))
    for at in range(t.rows):
        scales[at] = 1
    for _ in range(_MOST_PASSES):
        # A column is slow to read, so that waits until these sums, which go stale, speak for it.
        _sum_squares_down(as_reals(squares), block)
        changes = 0
        for at in range(block.rows):
            across, down = (
                column_norm(block.at(at, 0), block.rows),
                float(squares[at].real + squares[at].imag),
            )
            if is_safe(down, spare) and 0.25 * down <= across * across <= 4 * down:
                continue
            for row in range(block.rows):
                column[row] = block[row, at]
            changes += _balance_one(t, start + at, column_norm(column, block.rows), across, scales)
        if changes == 0 or team.should_stop(_STRIDED_WORK * t.rows * t.rows):
            break
        is_scaled = True
    return is_scaled


@inline
def _sum_squares_down(sums: Pointer, a: Matrix) -> None:
    count, lanes = a.columns * (size_of(a.data) // size_of(sums)), lanes_of(sums)
    for at in range(0, count, lanes):
        store(sums + at, splat(0, sums))
    for row in range(a.rows):
        for at in range(0, count, lanes):
            parts = load_first(as_reals(a.at(row, 0)) + at, count - at)
            store(sums + at, multiply_add(parts, parts, load(sums + at)))


@kernel
def _balance_one(t: Matrix, at: int, down: float, across: float, scales: Pointer) -> bool:
    if down == 0 or across == 0:
        return False
    factor, before, limit = 1.0, down + across, by_precision(t.data, 2.0**60, 2.0**500)
    while 2 * down < across and factor * scales[at] < limit:
        factor, down, across = 2 * factor, 2 * down, 0.5 * across
    while down >= 2 * across and factor * scales[at] > 1 / limit:
        factor, down, across = 0.5 * factor, 0.5 * down, 2 * across
    if down + across >= _WORTHWHILE * before:
        return False
    grown = t.column_range(at, at + 1) if factor > 1 else t.row_range(at, at + 1)
    if largest_entry(grown) * max(factor, 1 / factor) > balancing_ceiling(t.data):
        return False
    diagonal, parts = t[at, at], size_of(t.data) // size_of(scales)
    scale_reals(as_reals(t.at(at, 0)), parts * t.columns, 1 / factor)
    for row in range(t.rows):
        t[row, at] = t[row, at] * cast(factor, scales)
    t[at, at], scales[at] = diagonal, scales[at] * factor
    return True
