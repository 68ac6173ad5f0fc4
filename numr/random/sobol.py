"""Sobol's sequence, with Joe and Kuo's direction numbers. Their licence is in `directions.LICENSE`.

A coordinate is held as a word whose top bit is worth a half. It is linear in the bits of the point's
number, so a run of points is the outer exclusive-or of two short tables.
"""

from __future__ import annotations

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numr.ops as ops
from numr.contract import DType, uint64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.core.device import Device
from numr.core.errors import warn
from numr.core.shapes import as_integer
from numr.ops.mapped import elementwise
from numr.ops.mapping import variadic
from numr.ops.signatures import promoted
from numr.random.arguments import Kind, Place
from numr.random.drawing import DRAW
from numr.random.laws import RANDOM
from numr.random.points import Design
from numr.random.seeding import as_count
from numr.scalar.language import select

#: A dimension's record is little-endian: its polynomial, then its odd first numbers without their last bits.
RECORD_BYTES, POLYNOMIAL_BITS = 22, 19

_ADD_IF = elementwise(
    lambda total, bits, mask, term: select((bits & mask) != 0, total ^ term, total),
    promoted("u"),
    "Sobol",
    derivative=NO_FLOAT_RESULTS,
)


class Sobol(Design):
    """Sobol's low-discrepancy sequence of `2**bits` points, in up to 21,201 dimensions.

    It is best balanced over a power of two of points. Scrambling is by a random triangular matrix and
    a random shift of the digits.

    >>> Sobol(2, scramble=False).random_base2(2)
    Array([[0.  , 0.  ],
           [0.5 , 0.5 ],
           [0.75, 0.25],
           [0.25, 0.75]])
    """

    MAXDIM = 21201
    _options = ("bits",)

    def __init__(
        self,
        d: int,
        *,
        scramble: bool = True,
        bits: int | None = None,
        rng: Any = None,
        optimization: str | None = None,
        seed: Any = None,
    ) -> None:
        super().__init__(d, scramble, optimization, rng, seed)
        self.bits = 30 if bits is None else as_integer("Sobol", "bits", bits)
        if self.d > self.MAXDIM:
            raise ValueError(f"Sobol: d must be at most {self.MAXDIM}, not {d}")
        if not 1 <= self.bits <= 64:
            raise ValueError(f"Sobol: bits must be from 1 to 64, not {bits}")

    def random_base2(self, m: int, *, dtype: Kind = None, device: Place = None) -> Array:
        """Return the next `2**m` points. With those before them, they must make a power of two."""
        if (power := as_count("random_base2", "m", m)) > self.bits:
            raise ValueError(f"random_base2: m must be at most bits, which is {self.bits}, not {m}")
        with self._lock:
            if (self.num_generated + 2**power).bit_count() > 1:
                raise ValueError(
                    f"random_base2: {self.num_generated} points and 2**{power} more are no power of 2, "
                    "which their balance needs; random() takes any number"
                )
            return self.random(2**power, dtype=dtype, device=device)

    def _most_points(self) -> int:
        return 1 << self.bits

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        """Return the first point, and a row of direction numbers for each bit."""
        plain = _directions(self.d, self.bits)
        if not self.scramble:
            return ops.zeros(self.d, uint64), plain
        words = self._rng().bit_generator.random_raw((self.bits + 1, self.d))
        kept, mixed = (1 << 64) - (1 << 64 - self.bits), ops.zeros_like(plain)
        columns = ((words[:-1] | 1 << 63) >> ops.arange(self.bits, dtype=uint64)[:, None]) & kept
        for digit in range(self.bits):
            mixed = variadic(_ADD_IF, (mixed, plain, 1 << 63 - digit, columns[digit]))
        return words[-1] & kept, mixed

    def _points(self, first: int, count: int, dtype: DType, device: Device) -> Array:
        if first == 0 and count.bit_count() > 1:
            warn(f"Sobol: the balance of the points needs n to be a power of 2, not {count}", UserWarning)
        start, directions = (x.to_device(device) for x in self._tables)
        shift = min(count.bit_length() // 2 + 2, count.bit_length() - 1)
        rows = ops.arange(((first + count - 1) >> shift) - (first >> shift) + 1, dtype=uint64, device=device)
        words = _combined(start, (rows + (first >> shift)) << shift, directions, shift - 1, first + count - 1)
        if shift:
            numbers, zero = ops.arange(1 << shift, dtype=uint64, device=device), ops.zeros_like(start)
            within = _combined(zero, numbers, directions, 0, (1 << shift) - 1)
            # Several points make one line of the map, which is slow on short lines.
            abreast = min(1 << shift, 32) if self.d < 48 else 1
            lines = ops.tile(words, (1, abreast))[:, None] ^ within.reshape(-1, abreast * self.d)
            words = lines.reshape(-1, self.d)[first % (1 << shift) :][:count]
        return apply(DRAW, (RANDOM, dtype), words)


def _combined(start: Array, numbers: Array, directions: Array, lowest_bit: int, greatest: int) -> Array:
    """Add to `start` the direction numbers that the bits of each number's Gray code pick."""
    codes, total = (numbers ^ (numbers >> 1))[:, None], start[None]
    for bit in range(max(lowest_bit, 0), greatest.bit_length()):
        total = variadic(_ADD_IF, (total, codes, 1 << bit, directions[bit]))
    return total


@lru_cache(maxsize=4)
def _directions(d: int, bits: int) -> Array:
    """Extend each dimension's first numbers by the recurrence of its polynomial."""
    with Path(__file__).with_name("directions.bin").open("rb") as file:
        records = [int.from_bytes(file.read(RECORD_BYTES), "little") for _ in range(d)]
    polynomials = [record & (1 << POLYNOMIAL_BITS) - 1 for record in records]
    # The first dimension has no recurrence: all its numbers are first numbers, and are 1.
    degrees = [64, *(polynomial.bit_length() - 1 for polynomial in polynomials[1:])]
    rows = [
        [
            (2 * (x >> POLYNOMIAL_BITS + row * (row - 1) // 2 & (1 << row) - 1) + 1) << 63 - row
            for x in records
        ]
        for row in range(bits)
    ]
    table, orders = ops.asarray(rows, uint64), ops.asarray(degrees, uint64)
    lags = ops.arange(1, POLYNOMIAL_BITS, dtype=uint64)[:, None]
    taps, is_last = (ops.asarray(polynomials, uint64) >> (orders - lags)) & 1, (lags == orders).astype(uint64)
    for row in range(1, bits):
        earlier = table[row - 1 :: -1][: len(lags)]
        terms = (earlier * taps[:row]) ^ ((earlier * is_last[:row]) >> orders)
        table[row] = ops.where(orders > row, table[row], ops.bitwise_xor.reduce(terms, axis=0))
    return table
