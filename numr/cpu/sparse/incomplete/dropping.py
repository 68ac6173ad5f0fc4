"""Keeping the factors within their budget, by dropping the least entries of a column."""

from __future__ import annotations

from typing import Any

from numr.contract import float64, int64
from numr.cpu.jit import Pointer, inline, kernel, staged
from numr.cpu.simd import bit_cast, cast, load, select, splat, sum_lanes, taxicab_modulus
from numr.cpu.sparse.incomplete.columns import Factors

#: A logarithm has so many steps for each factor of two.
OCTAVE = 256
_FINER_BITS = 44
_BIAS = 1023 * OCTAVE
#: `keep_greatest` writes up to so many keys past the end.
KEY_LANES = 16
#: A column may spend what the earlier ones saved at so many times the rate that would use it up evenly.
_SPENDERS = 2


@staged
def logarithm(size: Any) -> int:
    """The bits of a float are a logarithm that is linear between powers of two. NaN's is the greatest."""
    return (bit_cast(abs(cast(size, float64)), int64) >> _FINER_BITS) - _BIAS


@staged
def exponential(steps: int) -> Any:
    return bit_cast((steps + _BIAS) << _FINER_BITS, float64)


@staged
def weighed(value: Any, weight: Any) -> Any:
    """Return the size of a scalar or of each lane, in double precision."""
    return cast(taxicab_modulus(value), float64) * weight


@inline
def quota(share: float, saved: float, columns_left: int) -> int:
    """Return the entries that a column may keep, if it is due `share` and the earlier ones left `saved`."""
    return int(min(share + saved * min(1.0, _SPENDERS / columns_left), 2.0**31))


@kernel
def keep_greatest(out: Factors, start: int, split: int, end: int, keys: Pointer, most: int) -> Any:
    """Close up a column to the `most` entries of greatest keys, in order. Return its new split and end."""
    count = end - start
    low, high, ties = int(keys[0]), int(keys[0]), most
    for at in range(count):
        low, high = min(low, keys[at]), max(high, keys[at])
    for at in range(count, count + KEY_LANES):
        keys[at] = low
    while low < high:
        middle = (low + high) >> 1
        above = _count_above(keys, count, middle)
        if above > most:
            low = middle + 1
        else:
            high, ties = middle, most - above
    new_split = new_end = start
    for at in range(start, end):
        is_tie = (keys[at - start] == high) & (ties > 0)
        is_kept = is_tie | (keys[at - start] > high)
        out.rows[new_end], out.values[new_end] = out.rows[at], out.values[at]
        new_split, new_end, ties = new_split + (is_kept & (at < split)), new_end + is_kept, ties - is_tie
    return new_split, new_end


@inline
def _count_above(keys: Pointer, count: int, bound: int) -> int:
    totals = splat(0, keys, KEY_LANES)
    for at in range(0, count, KEY_LANES):
        totals = select(load(keys + at, KEY_LANES) > bound, totals + 1, totals)
    return int(sum_lanes(totals))
