"""Eigenvalues and singular values of matrices that fit shared memory, in one launch."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import DType, bool_, int32, int64, real_dtype
from numr.cuda.jit import (
    WARP,
    Arguments,
    Matrix,
    Number,
    Value,
    Variable,
    ballot,
    barrier,
    block_index,
    block_reduce,
    constant,
    convert,
    leave_if,
    loop,
    maximum,
    minimum,
    select,
    shared,
    warp_reduce,
    when,
    while_,
)
from numr.cuda.kernels.dense.jacobi_results import (
    Outcome,
    Results,
    element,
    precedes,
    scaled,
    size_from_bits,
    sort_key,
)
from numr.cuda.kernels.dense.jacobi_scalars import epsilon, polar, size_bits
from numr.cuda.kernels.dense.jacobi_tiles import Tile, round_robin


def diagonalise(
    given: Arguments, dtype: DType, is_hermitian: bool, with_vectors: bool, size: int, groups: int
) -> None:
    """A team solves one matrix, which has no more columns than rows.

    Zero columns make it square. They are never the longer of a pair, so they stay zero and in place.
    """
    source, count = given.stack(dtype), given.integer()
    rows, columns, left_columns, most_sweeps = given.integers(4, int32)
    is_scaled, earlier_sizes = given.integer(bool_), given.pointer(int64)
    results = Results.read(given, dtype, is_hermitian, with_vectors)

    tile = Tile(dtype, is_hermitian, size, groups, with_vectors)
    number = block_index() * tile.teams + tile.team
    is_present, number = number < count, minimum(number, count - 1)
    largest = _load(tile, source.matrix(number), rows, columns)
    earlier = size_from_bits(earlier_sizes.get(number, is_scaled), dtype)
    for row, column in tile.places():
        tile.matrix[row, column] = scaled(tile.matrix[row, column], select(is_scaled, 1, largest))
    tile.start_sides()
    barrier()

    outcome = Outcome(number, select(is_scaled, earlier, largest), _iterate(tile, rows, most_sweeps))
    _write_sorted(tile, results, outcome, is_present, ((rows, left_columns), (columns, columns)))


def _over_team(tile: Tile, x: Value) -> Value:
    """Return the greatest of the team's integers."""

    def combine(a: Sequence[Number], b: Sequence[Number]) -> list[Number]:
        return [maximum(a[0], b[0])]

    return (block_reduce([x], combine) if tile.threads > WARP else warp_reduce([x], combine, tile.threads))[0]


def _load(tile: Tile, source: Matrix, rows: Value, columns: Value) -> Value:
    """Fill the tile, and return its largest element's size."""
    largest = Variable(size_bits(constant(tile.dtype, 0)))
    for row, column in tile.places():
        x = element(source, row, column, (row < rows) & (column < columns), tile.is_hermitian)
        tile.matrix[row, column], largest.value = x, maximum(largest.value, size_bits(x))
    return size_from_bits(_over_team(tile, largest.value), tile.dtype)


def _iterate(tile: Tile, order: Value, most_sweeps: Value) -> Value:
    """Step until a whole sweep's worth in a row has been idle, and return whether this team's has."""
    tables = (order + 1) >> 1
    sweep = 2 * tables - 1
    step, left, idle = Variable(0), Variable(most_sweeps * sweep), Variable(0)

    def pairing(table: Value) -> list[Value]:
        return select(table < tables, round_robin(step.value, table, 2 * tables), [2 * table, 2 * table + 1])

    with while_(lambda: ballot((idle.value < sweep) & (left.value > 0)) != 0):
        idle.value = select(tile.step(pairing, tables, epsilon(tile.dtype)), 0, idle.value + 1)
        step.value = select(step.value + 1 == sweep, 0, step.value + 1)
        left.value -= 1
    return idle.value >= sweep


def _write_sorted(
    tile: Tile, results: Results, outcome: Outcome, is_present: Value, shapes: Sequence[tuple[Value, Value]]
) -> None:
    (rows, _), (columns, _) = shapes
    keys, sources, phases = (
        shared(dtype, tile.teams * tile.size) + tile.team * tile.size
        for dtype in (real_dtype(tile.dtype), int32, tile.dtype)
    )
    for at in loop(tile.member, rows, tile.threads):
        keys[at] = sort_key(tile.matrix[at, at], at >= columns, tile.is_hermitian)
        if not tile.is_hermitian:
            phases[at] = polar(tile.matrix[at, at])[1]
    barrier()
    for at in loop(tile.member, rows, tile.threads):
        key, ahead = keys[at], Variable(0)
        for other in loop(0, rows):
            ahead.value += convert(precedes(keys[other], other, key, at), int32)
        sources[ahead.value] = at
        with when(is_present & (ahead.value < columns)):
            results.put_value(outcome, ahead.value, key)
    barrier()
    leave_if(~is_present)
    for side, (vectors, (length, count)) in enumerate(zip(tile.sides, shapes, strict=False)):
        for slow, fast in tile.places():
            row, rank = (fast, slow) if side else (slow, fast)
            with when((row < length) & (rank < count)):
                x = vectors[row, at := sources[rank]]
                results.put_vector(
                    outcome, side, row, rank, x if side or tile.is_hermitian else x * phases[at]
                )
    with when(tile.member == 0):
        results.report(outcome)
