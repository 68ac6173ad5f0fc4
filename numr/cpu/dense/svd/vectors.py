"""The vectors of a merge: those of its secular equation, times those of its halves."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.scaling import scale_reals
from numr.cpu.dense.secular import PAIR_WORK, Secular, gap_of_squares
from numr.cpu.dense.sizes import MERGE_BLOCK
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import EVERYWHERE, Product, sweep
from numr.cpu.gemm.sizes import DEPTH_BYTES, PACKED_BYTES
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import ADD, SET, tile_columns
from numr.cpu.jit import Pointer, Variable, kernel, loop, record, shared, staged
from numr.cpu.simd import (
    cast,
    lanes_of,
    load_first,
    multiply_add,
    select,
    size_of,
    splat,
    sqrt,
    store,
    store_first,
    sum_lanes,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up


@record
class Terms:
    """The equation's terms, grouped by the halves of the columns in which their old vectors are not zero.

    Those before `both` are only in the first half, and those from `second` on only in the other.
    The middle row's is at `both`.
    """

    equation: Secular
    rows: Pointer
    poles: Pointer
    z: Pointer
    both: int
    second: int
    #: Where the second half of the columns starts.
    split: int
    #: Aligned room for the old vectors, and room for `MERGE_BLOCK` of the equation's.
    packed: Pointer
    weights: Pointer


@staged
def _second_packed(terms: Any) -> Any:
    return terms.packed + terms.second * round_up(terms.split, tile_columns(terms.packed))


@staged
def pack_row(panels: Pointer, panel_stride: int, row: Pointer, count: int) -> None:
    """Copy a row into panels that are each a tile wide, with zeros to the end of its last vector."""
    width = tile_columns(row)
    with loop(0, count, lanes_of(row)) as at:
        store(panels + (at // width * panel_stride + at % width), load_first(row + at, count - at))


@staged
def save_vectors(vectors: Any, terms: Any) -> None:
    """Pack the halves of the old vectors that are not zero, as the products want them."""
    width, count = tile_columns(vectors.data), terms.equation.count
    for packed, first, last, start, stop in (
        (terms.packed, 0, terms.second, 0, terms.split),
        (_second_packed(terms), terms.both, count, terms.split, vectors.columns),
    ):
        with loop(first, last) as term:
            row = vectors.data + (terms.rows[term] * vectors.row_stride + start)
            pack_row(packed + (term - first) * width, (last - first) * width, row, stop - start)


@shared
def form_vectors(new: Matrix, terms: Terms, is_left: bool, team: Team) -> None:
    """Make a row of `new` for each root, from the saved vectors."""
    count, step, width = new.rows, team.tuning[MERGE_BLOCK], tile_columns(new.data)
    depth = max(1, team.tuning[DEPTH_BYTES] // size_of(new.data))
    most = max(1, team.tuning[PACKED_BYTES] // (size_of(new.data) * min(depth, count)))
    for root in range(0, count, step):
        weights = Matrix(terms.weights, min(step, count - root), count, count | 1, 1)
        work = work_of(weights.rows, count, new.columns // 2 + PAIR_WORK)
        threads = team.threads_for(work)
        parallel_for(threads, threads, form_weights, weights, terms, root, is_left, threads)
        columns = round_up(min(most, ceil_div(new.columns, threads)), width)
        made = new.row_range(root, root + weights.rows)
        blocks = ceil_div(terms.split, columns) + ceil_div(new.columns - terms.split, columns)
        parallel_for(blocks, threads, _multiply_columns, made, weights, terms, columns, depth)
        if team.should_stop(work):
            return


@staged
def form_weights(
    share: int, seat: int, weights: Any, terms: Any, first_root: int, is_left: bool, shares: int
) -> None:
    """A right vector is z / (pole² - root²). A left one is that times the poles, with -1 in the middle."""
    equation, count, lanes = terms.equation, weights.columns, lanes_of(terms.z)
    with loop(weights.rows * share // shares, weights.rows * (share + 1) // shares) as row:
        origin, shift = equation.origins[first_root + row], equation.shifts[first_root + row]
        into, squares = weights.data + row * weights.row_stride, Variable(splat(0, terms.z))
        with loop(0, count, lanes) as at:
            pole, z = load_first(terms.poles + at, count - at), load_first(terms.z + at, count - at)
            weight = select(is_left, pole * z, z) / (gap_of_squares(pole, origin) - shift)
            squares.value = multiply_add(weight, weight, squares.value)
            store_first(into + at, cast(weight, into), count - at)
        factor = cast(1 / sqrt(sum_lanes(squares.value) + cast(is_left, origin)), into)
        scale_reals(into, count, factor)
        into[terms.both] = select(is_left, -factor, into[terms.both])


@kernel
def _multiply_columns(
    block: int, seat: int, made: Matrix, weights: Matrix, terms: Terms, columns: int, depth: int
) -> None:
    width, first_blocks = tile_columns(made.data), ceil_div(terms.split, columns)
    start, stop, first, last, packed = 0, terms.split, 0, terms.second, terms.packed
    if block >= first_blocks:
        start, stop, first, last = terms.split, made.columns, terms.both, weights.columns
        block, packed = block - first_blocks, _second_packed(terms)
    c = made.column_range(start + block * columns, min(start + (block + 1) * columns, stop))
    packed += block * columns * (last - first)
    for term in range(first, last, depth):
        a = weights.column_range(term, min(term + depth, last))
        product = Product(c, a, a, SET if term == first else ADD, EVERYWHERE)
        sweep(product, packed + (term - first) * width, width, width * (last - first))
