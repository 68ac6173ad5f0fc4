"""Choose radices, a route and a grid by estimated cost. Only shapes enter, so the choice is repeatable."""

from __future__ import annotations

from typing import Any

from numr.cpu.fft.chirp import input_count, output_count
from numr.cpu.fft.kinds import COMPLEX
from numr.cpu.fft.layout import ABREAST, CHIRP, GRID
from numr.cpu.fft.tuning import (
    CALL_COST,
    CHIRP_COST,
    CHIRP_HANDICAP,
    CLOSING_COST,
    FIRST_CACHE_BYTES,
    GENERIC_COST,
    GENERIC_COST_PER_UNIT,
    LARGEST_RADIX,
    LINE_OVERHEAD,
    PASS_COSTS,
    PASS_OVERHEAD,
    RAGGED_HANDICAP,
    SECOND_CACHE_BYTES,
    STRIDED_COPY_COST,
    TRANSPOSE_COST,
    TWIST_COST,
)
from numr.cpu.jit import inline, kernel, staged
from numr.cpu.simd import LEVEL, select, sqrt
from numr.cpu.threads.workspace import ceil_div

_CELL_BYTES = 2 * LEVEL.vector_bytes
_IMPOSSIBLE = 1e100


@staged
def _best_butterfly(length: int) -> Any:
    """Return the best radix that divides `length` and leaves no lone 2, whose pass does little; or 1."""
    best: Any = 1
    for radix in reversed([radix for radix in PASS_COSTS if radix > 1]):
        best = select((length % radix == 0) & (length != 2 * radix), radix, best)
    return best


@staged
def _pass_cost(radix: int, generic: float) -> Any:
    cost: Any = generic
    for candidate, own in PASS_COSTS.items():
        cost = select(radix == candidate, own, cost)
    return cost


@kernel
def next_radix(length: int) -> int:
    """Return the radix to take out of `length`, or 0 if its primes are all too large."""
    radix = _best_butterfly(length)
    if radix > 1 or length == 1:
        return radix
    for prime in range(11, LARGEST_RADIX + 1, 2):
        if prime * prime > length:
            return length if length <= LARGEST_RADIX else 0
        if length % prime == 0:
            return prime
    return 0


@kernel
def _group_cost(length: int, extra: float, closing: float) -> float:
    """Return the cost of transforming one group, with `extra` for each cell besides its passes."""
    cost, rest, passes, least = extra, length, 0, LARGEST_RADIX
    while rest > 1:
        radix = next_radix(rest)
        if radix == 0:
            return _IMPOSSIBLE
        cost += _pass_cost(radix, GENERIC_COST + GENERIC_COST_PER_UNIT * radix)
        rest //= radix
        passes, least = passes + 1, min(least, radix)
    if passes > 1:
        cost += closing * least
    # The second term stands for the first cache, which a longer group leaves ever more to the second.
    size = length * _CELL_BYTES
    slowdown = 1 + min(0.3, 0.1 * size / FIRST_CACHE_BYTES) + 0.5 * size / SECOND_CACHE_BYTES
    return length * cost * slowdown + (passes + 2) * PASS_OVERHEAD


@kernel
def _grid_cost(rows: int, columns: int, lanes: int, is_real: bool) -> float:
    reach, kept_rows = (2 * lanes, rows // 2 + 1) if is_real else (lanes, rows)
    if columns < reach or kept_rows < lanes:
        return _IMPOSSIBLE
    first = ceil_div(columns, reach) * _group_cost(rows, TWIST_COST, 0.0)
    return first + ceil_div(kept_rows, lanes) * _group_cost(columns, 0.0, CLOSING_COST)


@inline
def _best_grid(length: int, lanes: int, is_real: bool) -> tuple[float, int]:
    best, best_rows = _IMPOSSIBLE, 0
    for factor in range(2, int(sqrt(float(length))) + 1):
        if length % factor == 0:
            for rows in (factor, length // factor):
                cost = _grid_cost(rows, length // rows, lanes, is_real)
                if cost < best:
                    best, best_rows = cost, rows
    return best, best_rows


@kernel
def _next_padded(length: int) -> int:
    """Return the least of 4, 5, 6, 8, 10, 12, 16 and so on that is at least `length`.

    An odd butterfly's constants round the same way in every pass, so more of them would add error.
    """
    unit = 1
    while 8 * unit < length:
        unit *= 2
    multiple = max(ceil_div(length, unit), 4)
    return unit * (8 if multiple == 7 else multiple)


@inline
def _best_padded_grid(least: int, lanes: int) -> tuple[float, int, int]:
    best, best_rows, best_columns = _IMPOSSIBLE, 0, 0
    side = max(int(sqrt(float(least))), lanes)
    rows = _next_padded(max(side // 3, lanes))
    while rows <= 3 * side:
        columns = _next_padded(max(ceil_div(least, rows), lanes))
        cost = 2 * _grid_cost(rows, columns, lanes, False) + CHIRP_COST * rows * columns / lanes
        if cost < best:
            best, best_rows, best_columns = cost, rows, columns
        rows = _next_padded(rows + 1)
    return best, best_rows, best_columns


@kernel
def choose_route(kind: int, length: int, lanes: int, lines: int, is_strided: bool) -> tuple[int, int, int]:
    """Return the route, and the rows and columns of its grid. Abreast, the rows are the cells of a group."""
    cells = length // 2 if kind != COMPLEX and length % 2 == 0 else length
    moving = (2 if kind == COMPLEX else 3) * TRANSPOSE_COST
    group = _group_cost(cells, moving, 0.0)
    abreast = group * ceil_div(lines, lanes) / lines
    if is_strided:
        abreast -= 2 * STRIDED_COPY_COST * length
    grid, rows = _best_grid(length, lanes, kind != COMPLEX) if group < _IMPOSSIBLE else (group, 0)
    if lines >= lanes:
        is_aligned = kind == COMPLEX and (rows | length // max(rows, 1)) % lanes == 0
        grid = (grid + LINE_OVERHEAD) * (1.0 if is_aligned else RAGGED_HANDICAP)
    if min(abreast, grid) <= CALL_COST / min(lines, lanes):  # spare a short plan the search below
        return (ABREAST, cells, lanes) if abreast <= grid else (GRID, rows, length // rows)
    least = input_count(kind, length) + output_count(kind, length) - 1
    chirp, padded_rows, padded_columns = _best_padded_grid(least, lanes)
    chirp = CHIRP_HANDICAP * chirp + CALL_COST / min(lines, lanes)
    if abreast <= min(grid, chirp):
        return ABREAST, cells, lanes
    return (GRID, rows, length // rows) if grid <= chirp else (CHIRP, padded_rows, padded_columns)
