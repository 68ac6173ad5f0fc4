"""For each type, the step from a line `x` into a Fourier transform, and the step out of it to a line `y`.

Every step is a permutation or a rotation, so it adds no more than a rounding error. A sine transform of
type 2, 3 or 4 is the cosine transform with one side reversed and the odd elements of the other negated.
"""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.fft.cosines.access import LoopsAbreast, Row, Singly
from numr.cpu.fft.cosines.methods import EVEN_FOURTH, FIRST, ODD_FOURTH, SECOND, THIRD
from numr.cpu.fft.split import Split
from numr.cpu.jit import Pointer, record, when
from numr.cpu.simd import cast, select


@record
class Recipe:
    method: int
    length: int
    is_sine: bool
    #: The factor of the terms at the ends, √2 to orthogonalise: it multiplies inputs and divides outputs.
    end_factor: float
    #: The real parts of the method's roots, and the imaginary parts.
    cosines: Pointer
    sines: Pointer


class _Method:
    """For staged code. `scale` multiplies the result."""

    def __init__(self, recipe: Recipe, loops: LoopsAbreast, scale: Any) -> None:
        self.recipe, self.loops, self.scale = recipe, loops, scale
        self.n, self.is_sine = recipe.length, recipe.is_sine
        self.odd_sign = self.real(select(recipe.is_sine, -1.0, 1.0))

    def enter(self, x: Row, inner: Row) -> None:
        raise NotImplementedError

    def leave(self, inner: Row, y: Row) -> None:
        raise NotImplementedError

    def real(self, number: Any) -> Any:
        return cast(number, self.recipe.cosines)

    def root(self, by: Singly, at: Any, direction: int = 1) -> Split:
        return Split(*(by.constant(x, at, direction) for x in (self.recipe.cosines, self.recipe.sines)))

    def reversed_if_sine(self, row: Row) -> Row:
        last = select(self.is_sine, self.n - 1, 0)
        return Row(row.data + last * row.step, select(self.is_sine, -row.step, row.step))


class _First(_Method):
    """The real transform of a whole period, which is even for cosines and odd for sines."""

    def _half_and_shift(self) -> tuple[Any, Any]:
        return select(self.is_sine, self.n + 1, self.n - 1), select(self.is_sine, 1, 0)

    def enter(self, x: Row, inner: Row) -> None:
        half, shift = self._half_and_shift()

        def extend(by: Singly, j: Any) -> None:
            value = by.read(x, j - shift)
            by.write(inner, j, value)
            by.write(inner, 2 * half - j, value * self.odd_sign, -1)

        def ends(by: Singly) -> None:
            for source, target in ((0, 0), (self.n - 1, half)):
                value = by.read(x, source) * self.real(self.recipe.end_factor)
                by.write(inner, target, select(self.is_sine, self.real(0.0), value))

        self.loops.each(1, half, extend)
        self.loops.once(ends)

    def leave(self, inner: Row, y: Row) -> None:
        half, shift = self._half_and_shift()

        def pick(by: Singly, k: Any) -> None:
            term = by.read_pair(inner, k)
            by.write(y, k - shift, select(self.is_sine, -term.imag, term.real) * self.real(self.scale))

        def ends(by: Singly) -> None:
            for k in (0, half):
                by.write(y, k, by.read(inner, 2 * k) * self.real(self.scale / self.recipe.end_factor))

        self.loops.each(1, half, pick)
        self.loops.once(ends, ~self.is_sine)


class _Second(_Method):
    """The real transform of the even elements and then the odd ones backwards. A term gives two results."""

    def enter(self, x: Row, inner: Row) -> None:
        def deal(by: Singly, j: Any) -> None:
            pair = by.read_pair(x, j)
            by.write(inner, j, pair.real)
            by.write(inner, self.n - 1 - j, pair.imag * self.odd_sign, -1)

        self.loops.each(0, self.n >> 1, deal)
        self.loops.once(lambda by: by.write(inner, self.n >> 1, by.read(x, self.n - 1)), self.n & 1 == 1)

    def leave(self, inner: Row, y: Row) -> None:
        y, factor = self.reversed_if_sine(y), self.real(2 * self.scale)

        def rotate(by: Singly, k: Any) -> None:
            term = by.read_pair(inner, k) * self.root(by, k)
            by.write(y, self.n - k, term.imag * -factor, -1)
            by.write(y, k, term.real * factor)

        first_factor = self.real(2 * self.scale / self.recipe.end_factor)
        self.loops.each(1, (self.n >> 1) + 1, rotate)
        self.loops.once(lambda by: by.write(y, 0, by.read(inner, 0) * first_factor))


class _Third(_Method):
    """The second, backwards."""

    def enter(self, x: Row, inner: Row) -> None:
        x = self.reversed_if_sine(x)

        def rotate(by: Singly, k: Any) -> None:
            term = Split(by.read(x, k), by.read(x, self.n - k, -1)) * self.root(by, k)
            by.write_pair(inner, k, term.conj())

        def first(by: Singly) -> None:
            value = by.read(x, 0) * self.real(self.recipe.end_factor)
            by.write_pair(inner, 0, Split(value, value * 0))

        self.loops.each(1, (self.n >> 1) + 1, rotate)
        self.loops.once(first)

    def leave(self, inner: Row, y: Row) -> None:
        factor = self.real(self.scale)

        def merge(by: Singly, j: Any) -> None:
            pair = Split(by.read(inner, j), by.read(inner, self.n - 1 - j, -1))
            by.write_pair(y, j, pair.scaled(factor, factor * self.odd_sign))

        self.loops.each(0, self.n >> 1, merge)
        self.loops.once(
            lambda by: by.write(y, self.n - 1, by.read(inner, self.n >> 1) * factor), self.n & 1 == 1
        )


class _EvenFourth(_Method):
    """The complex transform of `x[2j] + i x[n - 1 - 2j]`, rotated by exp(-πi (j + 1/8) / n) on both sides."""

    def enter(self, x: Row, inner: Row) -> None:
        last = (self.n >> 1) - 1

        def rotate(by: Singly, j: Any) -> None:
            low, high = by.read_pair(x, j), by.read_pair(x, last - j, -1)
            for at, direction, even, odd in (
                (j, 1, low.real, high.imag),
                (last - j, -1, high.real, low.imag),
            ):
                value = Split(select(self.is_sine, odd, even), select(self.is_sine, even, odd))
                by.write_pair(inner, at, value * self.root(by, at, direction), direction)

        self.loops.each(0, (last >> 1) + 1, rotate)

    def leave(self, inner: Row, y: Row) -> None:
        last, factor = (self.n >> 1) - 1, self.real(2 * self.scale)

        def rotate(by: Singly, k: Any) -> None:
            low, high = (
                (by.read_pair(inner, at, way) * self.root(by, at, way)).scaled(
                    factor, -factor * self.odd_sign
                )
                for at, way in ((k, 1), (last - k, -1))
            )
            by.write_pair(y, k, Split(low.real, high.imag))
            by.write_pair(y, last - k, Split(high.real, low.imag), -1)

        self.loops.each(0, (last >> 1) + 1, rotate)


class _OddFourth(_Method):
    """The angles are multiples of 2π / 8n, and 8 and n have no common factor, so that no twiddles are needed.

    Every fourth element of a whole period, from the middle of `x` on, is each element of `x` once. Result `k`
    is the real part of term `2k + 1` of their transform, turned by as many eighths of a circle.
    """

    def enter(self, x: Row, inner: Row) -> None:
        x, n = self.reversed_if_sine(x), self.n

        def pick(by: Singly, j: Any) -> None:
            at, sign = (n >> 1) + 4 * j, self.real(1.0)
            for _ in range(2):
                at, sign = select(at < 2 * n, at, at - 2 * n), select(at < 2 * n, sign, -sign)
            by.write(inner, j, by.read(x, select(at < n, at, 2 * n - 1 - at)) * select(at < n, sign, -sign))

        self.loops.each(0, n, pick, is_regular=False)

    def leave(self, inner: Row, y: Row) -> None:
        n, factor = self.n, self.real(math.sqrt(2) * self.scale)

        def turn(by: Singly, k: Any) -> None:
            at = select(2 * k + 1 < n, 2 * k + 1, 2 * k + 1 - n)
            is_mirrored = 2 * at > n
            term = by.read_pair(inner, select(is_mirrored, n - at, at))
            is_sum = (k & 1 == 0) != is_mirrored
            is_negated = select(self.is_sine, k, k + 1) & 2 != 0
            value = select(is_sum, term.real + term.imag, term.real - term.imag)
            by.write(y, k, value * select(is_negated, -factor, factor))

        self.loops.each(0, n, turn, is_regular=False)


_METHODS = {FIRST: _First, SECOND: _Second, THIRD: _Third, EVEN_FOURTH: _EvenFourth, ODD_FOURTH: _OddFourth}


def emit_entering(recipe: Recipe, loops: LoopsAbreast, x: Row, inner: Row) -> None:
    for number, method in _METHODS.items():
        with when(recipe.method == number):
            method(recipe, loops, None).enter(x, inner)


def emit_leaving(recipe: Recipe, loops: LoopsAbreast, scale: Any, inner: Row, y: Row) -> None:
    for number, method in _METHODS.items():
        with when(recipe.method == number):
            method(recipe, loops, scale).leave(inner, y)
