"""The register tile, in which nearly all of dense linear algebra's arithmetic happens.

Each step broadcasts one element from each of a few rows of A, and multiplies it by a few vectors
from one row of B. So A is read where it lies, if its rows are contiguous, and only B is packed.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.scheduling import in_own_register, keep_order
from numr.cpu.jit import Const, Pointer, Variable, loop, staged, when
from numr.cpu.jit.emitter import builder, call_intrinsic
from numr.cpu.jit.values import Value
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    LEVEL,
    as_reals,
    holds_complex,
    lanes_of,
    load,
    load_first,
    multiply_add,
    prefetch,
    select,
    size_of,
    splat,
    store,
    store_first,
)

# What a product does to C.
SET, ADD, SUBTRACT = range(3)

#: Rows and vectors, by level: the sums, a row of B and a broadcast must all fit the registers.
_REAL_TILES = {"avx512": (6, 4), "avx2": (6, 2), "neon": (6, 4), "baseline": (4, 2)}
#: A complex step also holds i times the row of B.
_COMPLEX_TILES = {"avx512": (6, 3), "avx2": (4, 2), "neon": (4, 3), "baseline": (3, 2)}
_UNROLLED_STEPS = 4


@staged
def tile_rows(like: Any) -> Const:
    return (_COMPLEX_TILES if holds_complex(like) else _REAL_TILES)[LEVEL.name][0]


@staged
def tile_columns(like: Any) -> Const:
    return (_COMPLEX_TILES if holds_complex(like) else _REAL_TILES)[LEVEL.name][1] * lanes_of(like)


def sum_products(
    rows: int, vectors: int, depth: Any, a: Any, a_stride: Any, b: Any, b_stride: Any, ahead: Any = None
) -> list[list[Any]]:
    """Return a tile of A times B as rows of vectors, and meanwhile prefetch `depth` elements `ahead`."""
    zeros = [[splat(0, b)] * vectors] * rows
    return fold_products(multiply_add, zeros, depth, a, a_stride, b, b_stride, ahead)


def fold_products(
    step: Any, start: Any, depth: Any, a: Any, a_stride: Any, b: Any, b_stride: Any, ahead: Any = None
) -> list[list[Any]]:
    """As `sum_products`, from the tile `start`, and with `step(a, b, total)` for the multiply-add."""
    lanes, rows, vectors = lanes_of(b), len(start), len(start[0])
    sums = [[Variable(total) for total in totals] for totals in start]
    a_rows = [in_own_register(a + row * a_stride) for row in range(rows)]
    b_row = Variable(b)

    def take_term(at: Any) -> None:
        factors = [load(b_row.value + vector * lanes) for vector in range(vectors)]
        b_row.value += b_stride
        for a_row, totals in zip(a_rows, sums, strict=True):
            spread = splat(a_row[at], b)
            for factor, total in zip(factors, totals, strict=True):
                total.value = step(spread, factor, total.value)
            keep_order()

    unrolled = 0
    # LLVM would regroup the unrolled sums of integers, and run out of registers.
    if step is multiply_add and (rows, vectors * lanes) == (tile_rows(b), tile_columns(b)):
        unrolled = depth & -_UNROLLED_STEPS
        with loop(0, unrolled, _UNROLLED_STEPS) as first:
            if ahead is not None:
                prefetch(ahead + first, 2)
            for offset in range(_UNROLLED_STEPS):
                take_term(first + offset)
    with loop(unrolled, depth) as at:
        take_term(at)
    return [[total.value for total in totals] for totals in sums]


@staged
def update_strip(c: Any, a: Any, b: Pointer, b_stride: int, panel_stride: int, action: int) -> None:
    """Update up to a tile's rows of `c` with `a` times the panels of B, each a tile wide.

    The last panel must be readable to the end of its last vector.
    """
    lanes, width = lanes_of(b), tile_columns(b)
    panels = c.columns // width
    left_over = c.columns - panels * width
    for rows in range(1, tile_rows(b) + 1):
        with when(c.rows == rows):
            with loop(0, panels) as panel:
                # Each of the first tiles fetches one row of the next strip of A.
                ahead = a.data + (rows + panel % rows) * a.row_stride
                operands = a.data, a.row_stride, b + panel * panel_stride, b_stride, ahead
                _update_tile(c, panel * width, rows, width // lanes, None, a.columns, operands, action)
            for vectors in range(1, width // lanes + 1):
                with when((left_over + lanes - 1) // lanes == vectors):
                    operands = a.data, a.row_stride, b + panels * panel_stride, b_stride, None
                    last = left_over - (vectors - 1) * lanes
                    _update_tile(c, panels * width, rows, vectors, last, a.columns, operands, action)


def _update_tile(
    c: Any, column: Any, rows: int, vectors: int, last_lanes: Any, depth: Any, operands: Any, action: Any
) -> None:
    lanes = lanes_of(c.data)
    c_rows = [c.data + column + row * c.row_stride for row in range(rows)]
    if last_lanes is None:
        for c_row in c_rows:
            for offset in (
                *range(0, vectors * lanes, CACHE_LINE_BYTES // size_of(c_row)),
                vectors * lanes - 1,
            ):
                prefetch(c_row + offset)
    sums = sum_products(rows, vectors, depth, *operands)
    with builder().if_else((action == SET).ir) as arms:
        # One multiply-add by ±1 serves both ADD and SUBTRACT, which spares the compiler a third copy.
        for arm in arms:
            with arm:
                sign = None if arm is arms[0] else splat(select(action == ADD, 1, -1), as_reals(c.data))
                for c_row, totals in zip(c_rows, sums, strict=True):
                    for vector, total in enumerate(totals):
                        count = last_lanes if vector == vectors - 1 else None
                        _finish(c_row + vector * lanes, total, sign, count)


def _finish(target: Any, total: Any, sign: Any, count: Any) -> None:
    if sign is not None:
        old = load(target) if count is None else load_first(target, count)
        total = Value(total.type, call_intrinsic("fmuladd", sign.ir, total.ir, old.ir))
    if count is None:
        store(target, total)
    else:
        store_first(target, total, count)
