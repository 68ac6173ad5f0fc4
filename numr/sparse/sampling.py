"""Sparse arrays with entries at random."""

from __future__ import annotations

import math
import numbers
import secrets
from collections.abc import Callable
from typing import Any

from numr import ops
from numr.contract import DType, DTypeLike, bool_, is_integer, real_dtype, uint64
from numr.core.array import Array
from numr.core.device import Device, DeviceLike
from numr.core.primitives.patterns import UNSORTED
from numr.core.shapes import ShapeLike
from numr.sparse.arguments import as_sparse_shape, as_vector, device_of, dtype_on, plane_of
from numr.sparse.forms import check_axes, checked_format
from numr.sparse.stored import made_of
from numr.sparse.structure.assembly import settle_triplets
from numr.sparse.structure.records import Triplets, index_dtype

_NAME = "random_array"
#: With fewer elements than this for each entry, repeats are so common that all elements are ranked instead.
_ELEMENTS_PER_ENTRY = 12
#: The constants of Steele, Lea and Flood's SplitMix64.
_STEP, _MIXERS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


class _Bits:
    """A stream of random words, none of which repeats. Each is a bijection of its position."""

    def __init__(self, seed: int, device: Device) -> None:
        self._state, self._device = seed, device

    def draw(self, count: int) -> Array:
        words = ops.arange(1, count + 1, dtype=uint64, device=self._device)
        words *= _STEP
        words += self._state
        self._state = (self._state + count * _STEP) % 2**64
        for shift, factor in _MIXERS:
            words ^= words >> shift
            words *= factor
        return words ^ (words >> 31)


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
    bits, size = _Bits(_seed_of(random_state if rng is None else rng), target), math.prod(shape)
    count, wanted = min(round(density * size), size), dtype_on(target, dtype)
    if data_sampler is None:
        data = _uniform(bits, count, wanted)
    elif len(data := as_vector(_NAME, "data", data_sampler(size=count), target).astype(wanted)) != count:
        raise ValueError(f"{_NAME}: data_sampler(size={count}) gave {len(data)} values")
    choose = _by_rank if count * _ELEMENTS_PER_ENTRY > size else _by_trial
    return made_of("coo", shape, choose(bits, data, *plane_of(shape))).asformat(format)


def _seed_of(rng: Any) -> int:
    if rng is None:
        return secrets.randbits(64)
    if isinstance(rng, numbers.Integral):
        if not 0 <= int(rng) < 2**64:
            raise ValueError(f"{_NAME}: a seed must be from 0 to below 2**64, not {rng}")
        return int(rng)
    if not callable(getattr(rng, "random", None)):
        raise TypeError(f"{_NAME}: rng must be an integer or a generator, not a {type(rng).__name__}")
    return int(float(rng.random()) * 2**53)


def _uniform(bits: _Bits, count: int, dtype: DType) -> Array:
    if dtype.kind == "c":
        return _uniform(bits, 2 * count, real_dtype(dtype)).view(dtype)
    words = bits.draw(count)
    if dtype is bool_:
        return ops.ones_like(words, dtype)
    if is_integer(dtype):
        return words.astype(dtype)
    digits = 1 - round(math.log2(ops.finfo(dtype).eps))
    return ((words >> (64 - digits)).astype(dtype if digits > 24 else "float32") * 2.0**-digits).astype(dtype)


def _by_rank(bits: _Bits, data: Array, height: int, width: int) -> Triplets:
    """Take the elements that draw the least words."""
    words, index = bits.draw(height * width), index_dtype(height, width, len(data))
    places = ops.flatnonzero(words <= ops.partition(words, len(data) - 1)[len(data) - 1])
    row, col = ops.divmod(places, width)
    return Triplets(row.astype(index), col.astype(index), data, height, width)


def _by_trial(bits: _Bits, data: Array, height: int, width: int) -> Triplets:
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


def _below(bits: _Bits, count: int, length: int) -> Array:
    """The last, partial run of `length` words would favour low remainders, so it is drawn again."""
    words, last = bits.draw(count), 2**64 // length * length - 1
    while unfair := int(ops.count_nonzero(is_unfair := words > last)):
        words[is_unfair] = bits.draw(unfair)
    return words % length
