"""Where the elements of a correlation's matrices lie. A line is a filter, or else a window."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from numr.contract import DType, bool_, int32, integer_dtype
from numr.cuda.jit import (
    Arguments,
    Matrix,
    Number,
    Pointer,
    Value,
    convert,
    high_product,
    minimum,
    wide,
)
from numr.cuda.kernels.gemm.results import Results, clipped
from numr.gpu.convolution.forms import Numbering
from numr.gpu.gemm.forms import Ending


class Spot(NamedTuple):
    """What a line or a term adds to the place of an element. A filter's has no coordinates."""

    offset: Value
    coordinates: Sequence[Value] = ()
    exists: Value | bool = True


class _Grid:
    """The last two lengths of three axes, as `divisor_words` of the index's width."""

    def __init__(self, given: Arguments, dtype: DType) -> None:
        self._divisors = [(*given.integers(2, dtype), given.integer(int32)) for _ in range(2)]

    def coordinates(self, number: Value) -> list[Value]:
        found: list[Value] = []
        for length, multiplier, shift in reversed(self._divisors):
            quotient = high_product(number << 1, multiplier) >> shift
            found.insert(0, number - quotient * length)
            number = quotient
        return [number, *found]


def _dot(coordinates: Sequence[Value], strides: Sequence[Value]) -> Value:
    first, *rest = (x * stride for x, stride in zip(coordinates, strides, strict=True))
    return sum(rest, first)


def _signed(offset: Value) -> Value:
    return wide(convert(offset, integer_dtype(offset.dtype.bits, signed=True)))


class Windows(Results):
    """The results, and the words of `numr.gpu.convolution.plans._window_words` that follow theirs.

    Indices count elements. They are unsigned and wrap, so one comparison finds the padding on both sides.
    """

    def __init__(self, given: Arguments, ending: Ending, ndim: int, numbering: Numbering) -> None:
        super().__init__(given, ending, ndim)
        self._dtype, self._has_layers_last = dtype, _ = numbering
        self.depth = given.integer()
        self._windows, self._terms = _Grid(given, dtype), _Grid(given, dtype)
        self._filter_strides, self._image_strides = given.integers(4, dtype), given.integers(4, dtype)
        self._sizes = given.integers(2, dtype)
        self._origins, self._window_steps, self._tap_steps = zip(
            *(given.integers(3, dtype) for _ in range(2)), strict=True
        )
        self._column_strides = [given.integers(3, dtype) for _ in (*ending.extras, *ending.results)]
        self._firsts: list[Value] = []

    def _index(self, number: Value) -> Value:
        return convert(number, self._dtype)

    def turn_to(self, number: Value, skipped: Value, operands: Sequence[Pointer]) -> None:
        """As `choose`. The lines take the operands' offsets, so that an address is one instruction."""
        offsets = zip(self.choose(number, skipped), operands, strict=True)
        self._firsts = [self._index(offset // x.dtype.itemsize) for offset, x in offsets]

    def lines(self, side: int, first: Value, steps: Iterable[Number]) -> list[Spot]:
        """Return the lines so far beyond the first. Windows beyond the edge repeat the last."""
        if side == 1:
            return [self._window(self._index(minimum(first + step, self.columns - 1))) for step in steps]
        stride, left = self._filter_strides[0], clipped(self.rows - first, 2**31 - 1)
        offset = self._firsts[0] + self._index(first) * stride
        return [Spot(offset + step * stride, (), left > step) for step in steps]

    def _window(self, number: Value) -> Spot:
        image, *window = self._windows.coordinates(number)
        place = [x * step + at for x, step, at in zip(window, self._window_steps, self._origins, strict=True)]
        offset = _dot([image, *place], [self._image_strides[0], *self._image_strides[2:]])
        return Spot(self._firsts[1] + offset, place)

    def term(self, side: int, number: Value) -> Spot:
        found = self._terms.coordinates(self._index(number))
        layer, *tap = [found[2], *found[:2]] if self._has_layers_last else found
        if side == 0:
            return Spot(_dot([layer, *tap], self._filter_strides[1:]))
        place = [x * step for x, step in zip(tap, self._tap_steps, strict=True)]
        return Spot(_dot([layer, *place], self._image_strides[1:]), place)

    def element(self, start: Pointer, line: Spot, term: Spot) -> tuple[Pointer, Value]:
        """Return where an element is, and whether it is no padding."""
        is_inside = convert(line.exists, bool_)
        for x, y, size in zip(line.coordinates, term.coordinates, self._sizes, strict=False):
            is_inside &= x + y < size
        return start + _signed(line.offset + term.offset), is_inside

    def _corners(self, row: Value, column: Value) -> list[Matrix]:
        window = self._windows.coordinates(self._index(column))
        return [
            Matrix(x.at(row, 0) + _signed(_dot(window, strides)), x.row_stride, 0)
            for x, strides in zip(self._matrices, self._column_strides, strict=True)
        ]
