"""Iterated classical Gram-Schmidt of one long row against those above it.

A sweep goes by chunks of columns. While a chunk is in the cache, it finishes one pass and begins the next.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64, real_dtype
from numr.core.primitives.krylov import MOST_PASSES, NEIGHBOURS, SAFE_SHARE
from numr.cpu.jit import (
    Const,
    Entry,
    Pointer,
    Scratch,
    Tensor,
    Variable,
    inline,
    kernel,
    loop,
    record,
    staged,
    when,
)
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    cast,
    conj,
    load,
    load_first,
    multiply_add,
    size_of,
    sqrt,
    store,
    store_first,
    sum_lanes,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div, open_workspace
from numr.scalar.floats import FORMATS

_CHUNK_BYTES = 8 << 10
#: The columns are cut into at most so many shares by their number alone, which fixes the order of the sums.
_MOST_SHARES = 16
_ROWS_AT_ONCE = 4
#: A thread needs so many bytes to read.
_THREAD_BYTES = 192 << 10


@record
class Rows:
    data: Pointer
    stride: int
    length: int
    #: The row that is changed.
    count: int
    #: For each share, its sums for all rows up to that one.
    sums: Slots
    shares: int
    threads: int


def orthonormalise(dtype: DType) -> Entry:
    form = FORMATS[real_dtype(dtype)]
    eps = 2.0 ** (1 - form.precision)

    def enter(scratch: Tensor, count: Any, share: Any, matrix: Tensor, parts: Tensor, figures: Tensor) -> Any:
        return _drive(scratch, count, share, matrix, parts.data, figures.data, eps, form.least_normal)

    return Entry(enter, Scratch, int, float, dtype, dtype, float64)


@kernel
def _drive(
    scratch: Tensor,
    count: int,
    share: float,
    matrix: Tensor,
    parts: Pointer,
    figures: Pointer,
    eps: float,
    least: float,
) -> int:
    length, size = matrix.shape[1], size_of(parts)
    shares = min(ceil_div(length * size, _CHUNK_BYTES), _MOST_SHARES)
    space = open_workspace(scratch).with_threads(min(shares, count * length * size // _THREAD_BYTES))
    sums, space = space.take_each(parts, count + 1, shares)
    weights, space = space.take(parts, count + 1)
    if space.is_short:
        return space.request
    rows = Rows(matrix.data, matrix.strides[0] // size, length, count, sums, shares, space.threads)
    first = max(count - NEIGHBOURS, 0)
    square = _sweep(rows, weights, count, first, False)
    if not least / (eps * eps * eps) < square < 1 / least:
        return 1
    for row in range(count):
        parts[row] = 0
    whole, left, shed, passes = sqrt(square), 0.0, 0.0, 0
    _gather(rows, weights, parts, first)
    square = _sweep(rows, weights, first, 0, True)
    while passes < MOST_PASSES:
        shed, passes = _gather(rows, weights, parts, 0), passes + 1
        # Pythagoras foretells whether another pass is needed, well enough to decide it.
        is_last = square - shed >= share * share * square
        square, share = _sweep(rows, weights, 0, count if is_last else 0, passes % 2 == 0), SAFE_SHARE
        if is_last:
            left = sqrt(square) if square > least / eps and count < length else 0.0
            break
    if left > eps * eps * whole:
        parallel_for(
            shares, min(space.threads, 1 + length * size // _THREAD_BYTES), _scale_share, rows, 1 / left
        )
    else:
        left = 0.0
    figures[0], figures[1], figures[2], figures[3] = whole, left, sqrt(shed), passes
    return 0


@kernel
def _gather(rows: Rows, weights: Pointer, parts: Pointer, first: int) -> float:
    """Join the shares' products into the next weights, and return the sum of their squares."""
    total = 0.0
    for row in range(first, rows.count):
        weight = rows.sums[0][row]
        for share in range(1, rows.shares):
            weight += rows.sums[share][row]
        weights[row] = weight
        parts[row] += weight
        total += float(weight.real) * float(weight.real) + float(weight.imag) * float(weight.imag)
    return total


@kernel
def _sweep(rows: Rows, weights: Pointer, subtracted: int, measured: int, backward: bool) -> float:
    """Subtract the rows from one on, take products with those from another on, and return the square."""
    threads = rows.threads if min(subtracted, measured) == 0 else 1 + min(rows.threads - 1, rows.length >> 15)
    # Starting where the last sweep ended finds some of the rows in the cache.
    parallel_for(
        rows.shares, threads, _sweep_share, rows, weights, subtracted, measured, backward and threads == 1
    )
    square = 0.0
    for share in range(rows.shares):
        square += float(rows.sums[share][rows.count].real)
    return square


@inline
def _span(rows: Rows, share: int) -> tuple[int, int]:
    per_line = CACHE_LINE_BYTES // size_of(rows.data)
    lines = ceil_div(rows.length, per_line)
    return lines * share // rows.shares * per_line, min(
        lines * (share + 1) // rows.shares * per_line, rows.length
    )


@kernel
def _sweep_share(
    task: int, seat: int, rows: Rows, weights: Pointer, subtracted: int, measured: int, backward: bool
) -> None:
    share, count, stride = rows.shares - 1 - task if backward else task, rows.count, rows.stride
    (begin, end), sums, chunk = _span(rows, share), rows.sums[share], _CHUNK_BYTES // size_of(weights)
    for row in range(measured, count + 1):
        sums[row] = 0
    for start in range(begin, end, chunk):
        top, width = rows.data + start, min(chunk, end - start)
        x, grouped = top + count * stride, count - (count - subtracted) % _ROWS_AT_ONCE
        for row in range(subtracted, grouped, _ROWS_AT_ONCE):
            _subtract(x, top + row * stride, stride, weights + row, width, _ROWS_AT_ONCE)
        for row in range(grouped, count):
            _subtract(x, top + row * stride, stride, weights + row, width, 1)
        grouped = count + 1 - (count + 1 - measured) % _ROWS_AT_ONCE
        for row in range(measured, grouped, _ROWS_AT_ONCE):
            _add_products(sums + row, top + row * stride, stride, x, width, _ROWS_AT_ONCE)
        for row in range(grouped, count + 1):
            _add_products(sums + row, top + row * stride, stride, x, width, 1)


@kernel
def _scale_share(share: int, seat: int, rows: Rows, factor: float) -> None:
    begin, end = _span(rows, share)
    _scale(rows.data + (rows.count * rows.stride + begin), end - begin, factor)


def _by_vectors(like: Pointer, width: Any, body: Any, lines: int = 1) -> None:
    """Run `body(read, write)` along a row. The lanes follow from the dtype, and not from the SIMD level."""
    lanes = lines * CACHE_LINE_BYTES // size_of(like)
    whole = width & -lanes
    with loop(0, whole, lanes) as at:
        body(lambda row: load(row + at, lanes), lambda row, value: store(row + at, value))
    with when(whole < width):
        left = width - whole
        body(
            lambda row: load_first(row + whole, left, lanes),
            lambda row, value: store_first(row + whole, value, left),
        )


@staged
def _subtract(x: Pointer, top: Pointer, stride: int, weights: Pointer, width: int, count: Const) -> None:
    factors = [-weights[row] for row in range(count)]

    def step(read: Any, write: Any) -> None:
        total = read(x)
        for row, factor in enumerate(factors):
            total = multiply_add(factor, read(top + row * stride), total)
        write(x, total)

    _by_vectors(x, width, step)


@staged
def _add_products(sums: Pointer, top: Pointer, stride: int, x: Pointer, width: int, count: Const) -> None:
    # A lone row needs more sums to hide the latency.
    lines = 2 if count > 1 else 4
    totals = [Variable(load_first(x, 0, lines * CACHE_LINE_BYTES // size_of(x))) for _ in range(count)]

    def step(read: Any, _: Any) -> None:
        factor = conj(read(x))
        for row, total in enumerate(totals):
            total.value = multiply_add(factor, read(top + row * stride), total.value)

    _by_vectors(x, width, step, lines)
    for row, total in enumerate(totals):
        sums[row] += conj(sum_lanes(total.value))


@staged
def _scale(x: Pointer, width: int, factor: float) -> None:
    _by_vectors(x, width, lambda read, write: write(x, read(x) * cast(factor, x)))
