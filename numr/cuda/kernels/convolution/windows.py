"""Where the elements of a correlation's matrices lie. A line is a filter, or else a window."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, bool_, int32, integer_dtype
from numr.cuda.jit import (
    Arguments,
    Matrix,
    Pointer,
    Value,
    constant,
    convert,
    high_product,
    minimum,
    wide,
)
from numr.cuda.kernels.gemm.results import Results
from numr.gpu.convolution.forms import Numbering
from numr.gpu.gemm.forms import Ending


class Spot(NamedTuple):
    """What a line or a term adds to the place of an element. A filter's has no coordinates."""

    offset: Value
    coordinates: Sequence[Value] = ()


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

    Indices are unsigned and wrap, so one comparison finds the padding on both sides of an image.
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

    def index(self, number: Value) -> Value:
        return convert(number, self._dtype)

    def line(self, side: int, number: Value) -> Spot:
        """One beyond the edge repeats the last."""
        number = self.index(minimum(number, (self.rows, self.columns)[side] - 1))
        if side == 0:
            return Spot(number * self._filter_strides[0])
        image, *window = self._windows.coordinates(number)
        place = [x * step + at for x, step, at in zip(window, self._window_steps, self._origins, strict=True)]
        return Spot(_dot([image, *place], [self._image_strides[0], *self._image_strides[2:]]), place)

    def term(self, side: int, number: Value) -> Spot:
        found = self._terms.coordinates(self.index(number))
        layer, *tap = [found[2], *found[:2]] if self._has_layers_last else found
        if side == 0:
            return Spot(_dot([layer, *tap], self._filter_strides[1:]))
        place = [x * step for x, step in zip(tap, self._tap_steps, strict=True)]
        return Spot(_dot([layer, *place], self._image_strides[1:]), place)

    def element(self, start: Pointer, line: Spot, term: Spot) -> tuple[Pointer, Value]:
        """Return where an element is, and whether it is no padding."""
        is_inside = constant(bool_, True)
        for x, y, size in zip(line.coordinates, term.coordinates, self._sizes, strict=False):
            is_inside &= x + y < size
        return start.shifted(_signed(line.offset + term.offset)), is_inside

    def _corners(self, row: Value, column: Value) -> list[Matrix]:
        window = self._windows.coordinates(self.index(column))
        return [
            Matrix(x.start.shifted(row * x.row_stride + _signed(_dot(window, strides))), x.row_stride, 0)
            for x, strides in zip(self._matrices, self._column_strides, strict=True)
        ]
