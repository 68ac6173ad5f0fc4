"""Seeded numbers, the same on every device, for the functions that need a few."""

from __future__ import annotations

import math
import numbers
import secrets
from typing import Any

import numr.ops as ops
from numr.contract import DType, bool_, is_integer, real_dtype, uint64
from numr.core.array import Array
from numr.core.device import Device

#: The constants of Steele, Lea and Flood's SplitMix64.
_STEP, _MIXERS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


class Bits:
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


def seed_of(name: str, what: str, rng: Any) -> int:
    if rng is None:
        return secrets.randbits(64)
    if isinstance(rng, numbers.Integral):
        if not 0 <= int(rng) < 2**64:
            raise ValueError(f"{name}: a seed must be from 0 to below 2**64, not {rng}")
        return int(rng)
    if not callable(getattr(rng, "random", None)):
        raise TypeError(f"{name}: {what} must be an integer or a generator, not a {type(rng).__name__}")
    return int(float(rng.random()) * 2**53)


def uniform(bits: Bits, count: int, dtype: DType) -> Array:
    if dtype.kind == "c":
        return uniform(bits, 2 * count, real_dtype(dtype)).view(dtype)
    words = bits.draw(count)
    if dtype is bool_:
        return ops.ones_like(words, dtype)
    if is_integer(dtype):
        return words.astype(dtype)
    digits = 1 - round(math.log2(ops.finfo(dtype).eps))
    return ((words >> (64 - digits)).astype(dtype if digits > 24 else "float32") * 2.0**-digits).astype(dtype)
