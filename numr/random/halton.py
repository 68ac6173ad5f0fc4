"""Halton's sequence: along each axis, the digits of a point's number in a prime base, reversed."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numr.ops as ops
from numr.contract import DType, int64
from numr.core.array import Array
from numr.core.device import Device
from numr.random.points import Design, as_rows

#: With no more, every base is under 2**21, and so int64 holds at least three of its digits.
_MOST_DIMENSIONS = 150_000


class Halton(Design):
    """Halton's low-discrepancy sequence. Scrambling maps each digit by a random `a x + c` modulo its base.

    >>> Halton(2, scramble=False).random(3)
    Array([[0.        , 0.        ],
           [0.5       , 0.33333333],
           [0.25      , 0.66666667]])
    """

    def __init__(
        self,
        d: int,
        *,
        scramble: bool = True,
        optimization: str | None = None,
        rng: Any = None,
        seed: Any = None,
    ) -> None:
        super().__init__(d, scramble, optimization, rng, seed)
        if self.d > _MOST_DIMENSIONS:
            raise ValueError(f"Halton: d must be at most {_MOST_DIMENSIONS}, not {d}")
        self.base = _primes(self.d)

    def _most_points(self) -> int:
        return 1 << 47  # the digits that int64 holds reach this far in any base

    @cached_property
    def _maps(self) -> list[list[tuple[int, int]]]:
        """Return `(a, c)` for each digit of each base, from the units up."""
        lengths = [int(62.9 / math.log2(base)) for base in self.base]
        if not self.scramble:
            return [[(1, 0)] * length for length in lengths]
        words = iter(self._rng().bit_generator.random_raw(2 * sum(lengths)).tolist())
        return [
            [(1 + next(words) % (base - 1), next(words) % base) for _ in range(length)]
            for base, length in zip(self.base, lengths, strict=True)
        ]

    def _points(self, first: int, count: int, dtype: DType, device: Device) -> Array:
        real = device._backend.default_float
        columns = ops.empty((self.d, count), real, device=device)
        for axis, (base, maps) in enumerate(zip(self.base, self._maps, strict=True)):
            columns[axis] = _reversed(base, maps, first, first + count - 1, device)
        wholes = [float(base ** len(maps)) for base, maps in zip(self.base, self._maps, strict=True)]
        columns /= ops.asarray(wholes, real, device=device)[:, None]
        return as_rows(columns, dtype)


def _reversed(base: int, maps: Sequence[tuple[int, int]], first: int, last: int, device: Device) -> Any:
    """Return the integers whose digits are the mapped digits of `first` to `last`, in reverse.

    From the top digit down, each prefix's total gives those of its extensions by one outer sum.
    """
    totals: Any = 0
    weight, unit = 1, base ** (len(maps) - 1)
    for factor, shift in reversed(maps):
        low, count = first // unit % base, last // unit - first // unit + 1
        if count == 1:
            totals += (low * factor + shift) % base * weight
        else:
            begin, end = (low, low + count) if isinstance(totals, int) else (0, base)
            mapped = ops.arange(begin * factor + shift, end * factor + shift, factor, int64, device=device)
            table = mapped % base * weight
            if isinstance(totals, int):
                totals = table + totals
            else:
                totals = (totals[:, None] + table).reshape(-1)[low : low + count]
        weight, unit = weight * base, unit // base
    return totals


def _primes(count: int) -> list[int]:
    limit = 16 + int(1.5 * count * math.log(count + 1))
    sieve = bytearray([0, 0]) + bytearray([1]) * limit
    for factor in range(2, math.isqrt(len(sieve)) + 1):
        sieve[factor * factor :: factor] = bytes(len(sieve[factor * factor :: factor]))
    return list(itertools.islice(itertools.compress(itertools.count(), sieve), count))
