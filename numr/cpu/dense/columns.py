"""Passes over one contiguous column, of which the leaves of the factorisations are made."""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, Variable, kernel, loop, staged, when
from numr.cpu.simd import (
    as_reals,
    holds_complex,
    lanes_of,
    load,
    load_first,
    max_lanes,
    multiply_add,
    quotient,
    select,
    splat,
    store,
    store_first,
    sum_lanes,
    taxicab_modulus,
)

#: Vectors in flight, to hide the latency of a running sum or maximum.
_CHAINS = 4
#: Squares are summed in blocks of this many, to keep rounding small in a tall matrix.
_SQUARES_BLOCK = 4096


def _update(data: Any, count: Any, function: Any) -> None:
    """Replace each vector of `data` with `function(vector)`."""
    whole = count & -lanes_of(data)
    with loop(0, whole, lanes_of(data)) as at:
        store(data + at, function(load(data + at)))
    with when(whole < count):
        left = count - whole
        last = function(load_first(data + whole, left))
        store_first(data + whole, last, left)


def _fold(data: Any, count: Any, start: Any, step: Any, combine: Any) -> Any:
    """Return `step(total, vector)` over `data`, padded with zeros, with its chains combined."""
    lanes = lanes_of(data)
    totals = [Variable(start) for _ in range(_CHAINS)]
    whole = count & -(_CHAINS * lanes)
    with loop(0, whole, _CHAINS * lanes) as at:
        for chain, total in enumerate(totals):
            total.value = step(total.value, load(data + at + chain * lanes))
    with loop(whole, count, lanes) as at:
        totals[0].value = step(totals[0].value, load_first(data + at, count - at))
    first, second, third, fourth = (total.value for total in totals)
    return combine(combine(first, second), combine(third, fourth))


def _greater(a: Any, b: Any) -> Any:
    return select(b > a, b, a)


@staged
def divide_column(data: Pointer, count: int, divisor: Any) -> None:
    """Divide truly: a reciprocal could overflow, and would leave equal rows not quite cancelling."""
    _update(data, count, lambda vector: quotient(vector, divisor))


@staged
def scale_column(data: Pointer, count: int, factor: Any) -> None:
    _update(data, count, lambda vector: factor * vector)


@staged
def largest_magnitude(data: Pointer, count: int) -> Any:
    """Return the greatest |re| + |im|, passing over NaN."""
    zero = splat(0, data).real
    return max_lanes(_fold(data, count, zero, lambda best, x: _greater(best, taxicab_modulus(x)), _greater))


@kernel
def sum_of_squares(data: Pointer, count: int) -> float:
    parts, total = count * (2 if holds_complex(data) else 1), 0.0
    for start in range(0, parts, _SQUARES_BLOCK):
        total += _block_of_squares(as_reals(data) + start, min(_SQUARES_BLOCK, parts - start))
    return total


@staged
def _block_of_squares(data: Pointer, count: int) -> Any:
    squares = _fold(
        data, count, splat(0, data), lambda total, x: multiply_add(x, x, total), lambda a, b: a + b
    )
    return sum_lanes(squares)
