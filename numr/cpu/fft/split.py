"""Complex vectors with their real and imaginary parts apart, so that arithmetic needs no shuffle.

In working memory a *cell* is one such vector: the real lanes, then the imaginary lanes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numr.cpu.fft.registers import pin
from numr.cpu.jit import Const, Pointer, staged
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    LEVEL,
    lanes_of,
    load,
    multiply_add,
    prefetch,
    shuffle,
    size_of,
    skip_bytes,
    splat,
    store,
)


@dataclass(frozen=True)
class Split:
    """For staged code."""

    real: Any
    imag: Any

    def __add__(self, other: Split) -> Split:
        return Split(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Split) -> Split:
        return Split(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Split) -> Split:
        real = multiply_add(self.real, other.real, -(self.imag * other.imag))
        return Split(real, multiply_add(self.real, other.imag, self.imag * other.real))

    def plus_scaled(self, other: Split, factor: Any) -> Split:
        """Return `self + other * factor`, for a real factor."""
        return Split(multiply_add(other.real, factor, self.real), multiply_add(other.imag, factor, self.imag))

    def scaled(self, real_factor: Any, imag_factor: Any) -> Split:
        return Split(self.real * real_factor, self.imag * imag_factor)

    def signed(self, sign: Any) -> Split:
        """Return the conjugate if `sign` is -1, and the value itself if it is 1."""
        return Split(self.real, self.imag * sign)

    def conj(self) -> Split:
        return Split(self.real, -self.imag)

    def times_i(self) -> Split:
        return Split(-self.imag, self.real)

    def pinned(self) -> Split:
        return Split(pin(self.real), pin(self.imag))


@staged
def cell_size(like: Pointer) -> Const:
    """Return the reals in a cell."""
    return 2 * lanes_of(like)


def load_cell(cells: Pointer, index: Any = 0) -> Split:
    at = cells + index * cell_size(cells)
    return Split(load(at), load(at + lanes_of(cells)))


def store_cell(cells: Pointer, index: Any, value: Split) -> None:
    at = cells + index * cell_size(cells)
    store(at, value.real)
    store(at + lanes_of(cells), value.imag)


def prefetch_cell(first: Pointer) -> None:
    """Ask for every cache line of a cell: the hardware does not fetch a line's neighbour in time."""
    for offset in range(0, 2 * LEVEL.vector_bytes, CACHE_LINE_BYTES):
        prefetch(skip_bytes(first, offset))


def broadcast(pairs: Pointer, index: Any) -> Split:
    """Return one interleaved complex number in every lane."""
    at = pairs + 2 * index
    return Split(splat(at[0], pairs), splat(at[1], pairs))


def join_halves(own: Split, mirror: Split, root: Split) -> tuple[Split, Split]:
    """Turn terms `k` and `-k` of the transform of evens + i odds into twice those of the real line.

    On conjugates, it is the way back.
    """
    evens, odds = own + mirror.conj(), ((mirror.conj() - own) * root).times_i()
    return evens + odds, (evens - odds).conj()


def lane_order(like: Pointer) -> list[int]:
    """Return which of a vector's worth of consecutive complex numbers each lane holds.

    It is the order that parting them gives when no value leaves its 16 bytes, which is far cheaper.
    """
    lanes, pairs = lanes_of(like), 8 // size_of(like)
    return [
        (lane // pairs % 2) * (lanes // 2) + lane // (2 * pairs) * pairs + lane % pairs
        for lane in range(lanes)
    ]


def part(low: Any, high: Any, order: list[int]) -> Split:
    """Return the interleaved numbers of two vectors, with number `order[lane]` in each lane."""
    return Split(*(shuffle(low, high, [2 * number + which for number in order]) for which in (0, 1)))


def weave(value: Split, order: list[int]) -> tuple[Any, Any]:
    """Undo `part`."""
    lanes = len(order)
    woven = [order.index(number) + which * lanes for number in range(lanes) for which in (0, 1)]
    return shuffle(value.real, value.imag, woven[:lanes]), shuffle(value.real, value.imag, woven[lanes:])


def load_pairs(pairs: Pointer, order: list[int] | None = None) -> Split:
    return part(load(pairs), load(pairs + lanes_of(pairs)), order or lane_order(pairs))


def store_pairs(pairs: Pointer, value: Split, order: list[int] | None = None) -> None:
    low, high = weave(value, order or lane_order(pairs))
    store(pairs, low)
    store(pairs + lanes_of(pairs), high)
