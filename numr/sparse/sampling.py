"""Sparse arrays with entries at random."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numr import ops
from numr.contract import DTypeLike
from numr.core.array import Array
from numr.core.device import DeviceLike
from numr.core.primitives.patterns import UNSORTED
from numr.core.shapes import ShapeLike
from numr.core.tracing import recordings, refuse_drawing
from numr.ops.seeds import Bits, seed_of, uniform
from numr.sparse.arguments import as_sparse_shape, as_vector, device_of, dtype_on, plane_of
from numr.sparse.forms import check_axes, checked_format
from numr.sparse.stored import made_of
from numr.sparse.structure.assembly import settle_triplets
from numr.sparse.structure.records import Triplets, index_dtype

_NAME = "random_array"
#: With fewer elements than this for each entry, repeats are so common that all elements are ranked instead.
_ELEMENTS_PER_ENTRY = 12


def random_array(
    shape: ShapeLike,
    *,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: DTypeLike | None = None,
    rng: Any = None,
    data_sampler: Callable[..., Any] | None = None,
    random_state: Any = None,
    device: DeviceLike | None = None,
) -> Any:
    """Return an array with `round(density * size)` entries, all sets of places being equally likely.

    The values are `data_sampler(size=...)`, or else uniform: floats and their complex parts from 0 to below
    1, and integers over their whole range. `rng` (or `random_state`) is a seed below 2**64, or a generator
    from which one is drawn. A seed gives the same array on every device, but not SciPy's.

    >>> a = random_array((100, 200), density=0.05, rng=1)
    >>> a.nnz, bool(a.max() < 1)
    (1000, True)
    """
    shape, format, target = (
        as_sparse_shape(_NAME, shape),
        checked_format(_NAME, format, "coo"),
        device_of(device),
    )
    check_axes(_NAME, format, shape)
    if not 0 <= (density := float(density)) <= 1:
        raise ValueError(f"{_NAME}: the density must be from 0 to 1, not {density}")
    if rng is not None and random_state is not None:
        raise TypeError(f"{_NAME}: pass rng or random_state, not both")
    if recordings.count:
        refuse_drawing()
    bits, size = Bits(seed_of(_NAME, "rng", random_state if rng is None else rng), target), math.prod(shape)
    count, wanted = min(round(density * size), size), dtype_on(target, dtype)
    if data_sampler is None:
        data = uniform(bits, count, wanted)
    elif len(data := as_vector(_NAME, "data", data_sampler(size=count), target).astype(wanted)) != count:
        raise ValueError(f"{_NAME}: data_sampler(size={count}) gave {len(data)} values")
    choose = _by_rank if count * _ELEMENTS_PER_ENTRY > size else _by_trial
    return made_of("coo", shape, choose(bits, data, *plane_of(shape))).asformat(format)


def _by_rank(bits: Bits, data: Array, height: int, width: int) -> Triplets:
    """Take the elements that draw the least words."""
    words, index = bits.draw(height * width), index_dtype(height, width, len(data))
    places = ops.flatnonzero(words <= ops.partition(words, len(data) - 1)[len(data) - 1])
    row, col = ops.divmod(places, width)
    return Triplets(row.astype(index), col.astype(index), data, height, width)


def _by_trial(bits: Bits, data: Array, height: int, width: int) -> Triplets:
    """Draw places, and draw again for as many as were repeats."""
    index = index_dtype(height, width, len(data))
    row, col = (ops.empty(0, index, device=data.device) for _ in range(2))
    while missing := len(data) - len(row):
        row, col = (
            ops.concatenate((x, _below(bits, missing, length).astype(index)))
            for x, length in ((row, height), (col, width))
        )
        drawn = Triplets(row, col, ops.ones_like(row, "float32"), height, width)
        row, col = settle_triplets(_NAME, drawn, UNSORTED)[:2]
    return Triplets(row, col, data, height, width)


def _below(bits: Bits, count: int, length: int) -> Array:
    """The last, partial run of `length` words would favour low remainders, so it is drawn again."""
    words, last = bits.draw(count), 2**64 // length * length - 1
    while unfair := int(ops.count_nonzero(is_unfair := words > last)):
        words[is_unfair] = bits.draw(unfair)
    return words % length
