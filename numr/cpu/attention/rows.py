"""Softmax and its derivative along the rows of a block of scores, in place.

Rows are padded to whole vectors, and their padding is left zero.
"""

from __future__ import annotations

import math
from typing import Any

from numr.contract import float32, float64
from numr.cpu.jit import Pointer, Variable, loop, staged, when
from numr.cpu.map.loops import on_vectors
from numr.cpu.simd import (
    first_lanes,
    lanes_of,
    load,
    load_first,
    max_lanes,
    multiply_add,
    select,
    size_of,
    splat,
    store,
    sum_lanes,
)
from numr.scalar import language, record
from numr.scalar.exponential import LN2, take_out_ln2
from numr.scalar.floats import FORMATS, at_least


def _decay(x: Any) -> Any:
    """Return `exp x` for `x <= 0`, or 0 where products with it might be subnormal, and so very slow."""
    form = FORMATS[x.dtype]
    least = (form.precision - form.bias) * LN2
    reduced = take_out_ln2(at_least(x, least))
    return language.select(x < least, 0.0, language.fma(reduced.octave, reduced.growth(), reduced.octave))


@staged
def scale_row(row: Pointer, length: int, seen: int, scale: float, mask: Pointer, has_mask: bool) -> Any:
    """Scale and mask the first `seen` scores, make the others -inf, and return the greatest."""
    lanes, hidden, factor = lanes_of(row), splat(-math.inf, row), splat(scale, row)
    greatest, whole = Variable(hidden), seen & -lanes

    def keep(at: Any, scores: Any) -> None:
        store(row + at, scores)
        greatest.value = select(scores > greatest.value, scores, greatest.value)

    with when(has_mask), loop(0, whole, lanes) as at:
        keep(at, multiply_add(load(row + at), factor, load(mask + at)))
    with when(~has_mask), loop(0, whole, lanes) as at:
        keep(at, load(row + at) * factor)
    with loop(whole, length, lanes) as at:
        added = load_first(mask + at, select(has_mask, seen - at, 0))
        keep(at, select(first_lanes(seen - at, lanes), multiply_add(load(row + at), factor, added), hidden))
    return max_lanes(greatest.value)


@staged
def exponentiate_row(row: Pointer, length: int, greatest: Any) -> Any:
    """Replace the scores by their exponentials beside the greatest's, and return the sum."""
    lanes = lanes_of(row)
    decay = on_vectors(record(_decay, float32 if size_of(row) == 4 else float64), lanes)
    origin = splat(select(greatest == -math.inf, 0, greatest), row)

    def exponentiate(at: Any) -> Any:
        (weights,) = decay(load(row + at) - origin)
        store(row + at, weights)
        return weights

    return _blocked_sum(exponentiate, length, row)


@staged
def normalize_row(row: Pointer, length: int, total: Any) -> None:
    factor = splat(1 / select(total == 0, 1, total), row)
    with loop(0, length, lanes_of(row)) as at:
        store(row + at, load(row + at) * factor)


@staged
def pull_back_row(g: Pointer, weights: Pointer, length: int, scale: float) -> None:
    """Turn the gradient of the weights into that of the scores, as they were before their scaling."""
    lanes = lanes_of(g)
    last = (length - 1) & -lanes
    store(g + last, load_first(g + last, length - last))
    mean = splat(_blocked_sum(lambda at: load(g + at) * load(weights + at), length, g), g)
    with loop(0, length, lanes) as at:
        store(g + at, (load(g + at) - mean) * load(weights + at) * splat(scale, g))


def _blocked_sum(terms: Any, length: Any, like: Any, vectors_in_block: int = 64) -> Any:
    lanes, total = lanes_of(like), Variable(splat(0, like))
    block = vectors_in_block * lanes
    with loop(0, length, block) as start:
        part = Variable(splat(0, like))
        with loop(start, select(start + block < length, start + block, length), lanes) as at:
            part.value += terms(at)
        total.value += part.value
    return sum_lanes(total.value)
