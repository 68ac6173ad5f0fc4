"""How a warp multiplies its share of a staged tile: by its lanes' own arithmetic, or on tensor cores."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from numr.contract import float32, float64
from numr.cuda.jit import (
    Complex,
    Number,
    Pointer,
    Value,
    Variables,
    constant,
    lane_index,
    maximum,
    minimum,
    select,
    warp_index,
)
from numr.cuda.jit.emitter import call_symbol
from numr.cuda.jit.matrix_instructions import load_matrices, multiply_matrices, round_to_tf32
from numr.cuda.jit.memory import VECTOR_BYTES
from numr.cuda.kernels.gemm.direct import no_terms, with_term
from numr.cuda.kernels.gemm.staging import BANK_BYTES, Layout
from numr.gpu.gemm.forms import Arithmetic, Reading, Tile
from numr.scalar.contractions import SELECTIVE


class Run(NamedTuple):
    """Sums that a thread stores side by side in shared memory."""

    row: Value
    place: Value
    states: Sequence[Sequence[Number]]


class Warp(Protocol):
    #: The terms that one step takes.
    step: int
    layouts: list[Layout]
    #: The elements to add to a row of sums, so that a warp's runs fall on different banks.
    padding: int

    def load(self, side: int, stage: Pointer, k: int) -> list[Number]:
        """Return what this lane needs of one operand for the step that starts at term `k`."""

    def multiply(self, a: Sequence[Number], b: Sequence[Number]) -> None:
        """Add a step to the sums."""

    def place(self, column: Number) -> Number:
        """Return where in its row of shared memory a column's sum is stored."""

    def runs(self) -> Iterator[Run]: ...


def warp_for(arithmetic: Arithmetic, tile: Tile, readings: Sequence[Reading]) -> Warp:
    if arithmetic.uses_tensor_cores:
        return TensorWarp(arithmetic, tile, readings)
    return PickingWarp(arithmetic, tile) if arithmetic.picking else LaneWarp(arithmetic, tile)


def warp_corner(tile: Tile) -> tuple[Value, Value]:
    across = tile.columns // tile.warp_columns
    return warp_index() // across * tile.warp_rows, warp_index() % across * tile.warp_columns


def _winding(outer: int, inner: int) -> Iterator[tuple[int, int]]:
    """Each pair shares an operand with the last, which the processor then need not fetch again."""
    return ((x, inner - 1 - y if x % 2 else y) for x in range(outer) for y in range(inner))


class LaneWarp:
    """The lanes are 4 x 8, and each sums an outer product of short runs of rows and of columns."""

    step, padding, _LANES = 1, 2, (4, 8)

    def __init__(self, arithmetic: Arithmetic, tile: Tile) -> None:
        self._arithmetic = arithmetic
        longest = [VECTOR_BYTES // x.itemsize for x in arithmetic.words]
        self.layouts = [
            Layout(dtype, lines, tile.depth, False, padding)
            for dtype, lines, padding in zip(arithmetic.words, tile[:2], longest, strict=True)
        ]
        # Lanes that are one or two apart read the same run, which lets shared memory serve twice as many.
        places = lane_index() & 1 | lane_index() >> 4 << 1, lane_index() >> 1 & 7
        counts = tile.warp_rows // self._LANES[0], tile.warp_columns // self._LANES[1]
        self._lengths = [min(pair) for pair in zip(longest, counts, strict=True)]
        self._firsts = [x + at * n for x, at, n in zip(warp_corner(tile), places, self._lengths, strict=True)]
        self._lines = [
            [at // length * length * lanes + at % length for at in range(count)]
            for count, length, lanes in zip(counts, self._lengths, self._LANES, strict=True)
        ]
        self._sums = [[Variables(no_terms(arithmetic)) for _ in range(counts[1])] for _ in range(counts[0])]

    def load(self, side: int, stage: Pointer, k: int) -> list[Number]:
        layout, length = self.layouts[side], self._lengths[side]
        first = layout.offset(self._firsts[side], 0)
        places = [layout.beyond(stage, first, line, k) for line in self._lines[side][::length]]
        return [x for place in places for x in place.load(length)]

    def multiply(self, a: Sequence[Number], b: Sequence[Number]) -> None:
        for column, row in _winding(len(b), len(a)):
            state = self._sums[row][column]
            state.values = self._with_term(state.values, a[row], b[column])

    def _with_term(self, state: Sequence[Number], x: Number, y: Number) -> list[Number]:
        return with_term(self._arithmetic, state, x, y)

    def place(self, column: Number) -> Number:
        """A lane's sums lie apart. Stored as vectors, they would be tied to registers whose banks clash."""
        length, lanes = self._lengths[1], self._LANES[1]
        return (column & -length * lanes) + column % length * lanes + column // length % lanes

    def runs(self) -> Iterator[Run]:
        (top, left), (rows, columns) = self._firsts, self._lines
        first = self.place(left)
        for row, states in zip(rows, self._sums, strict=True):
            for column, state in zip(columns, states, strict=True):
                yield Run(top + row, first + self.place(column), [state.values])


class PickingWarp(LaneWarp):
    """A selective semiring of floats. Picking passes over NaN, so that is watched for once in each line."""

    def __init__(self, arithmetic: Arithmetic, tile: Tile) -> None:
        super().__init__(arithmetic, tile)
        self._semiring = SELECTIVE[arithmetic.picking]
        #: Each line's sum of sizes, which is NaN only if an element is.
        self._sizes = [Variables([constant(arithmetic.sums[0], 0)] * len(lines)) for lines in self._lines]

    def multiply(self, a: Sequence[Number], b: Sequence[Number]) -> None:
        super().multiply(a, b)
        for sizes, elements in zip(self._sizes, (a, b), strict=True):
            sizes.values = [size + abs(x) for size, x in zip(sizes.values, elements, strict=True)]

    def _with_term(self, state: Sequence[Number], x: Number, y: Number) -> list[Number]:
        picks_least, adds = self._semiring
        return [_extreme(picks_least, x + y if adds else _extreme(not picks_least, x, y), state[0])]

    def runs(self) -> Iterator[Run]:
        pairs = itertools.product(*([x != x for x in sizes.values] for sizes in self._sizes))
        for run, (in_row, in_column) in zip(super().runs(), pairs, strict=True):
            yield run._replace(states=[[select(in_row | in_column, math.nan, run.states[0][0])]])


def _extreme(is_least: bool, x: Value, y: Value) -> Value:
    """If `x` is NaN this is `y`. Only float32 has one instruction for it."""
    if x.dtype is not float32:
        return minimum(x, y) if is_least else maximum(x, y)
    return Value(
        float32, call_symbol(f"llvm.{'minnum' if is_least else 'maxnum'}.f32", x.ir.type, x.ir, y.ir)
    )


class TensorWarp:
    """The warp's share is cut into matrices of 16 x 8. A complex product is four real ones."""

    padding = 8

    def __init__(self, arithmetic: Arithmetic, tile: Tile, readings: Sequence[Reading]) -> None:
        self._words, self._corner = arithmetic.words, warp_corner(tile)
        self._lines, self._size = (tile.warp_rows, tile.warp_columns), self._words[0].itemsize
        self.step = max(32 // self._size, 4)
        self.layouts = [
            Layout(dtype, lines, tile.depth, x.is_along, piece=self._piece(x.is_along))
            for dtype, lines, x in zip(self._words, tile[:2], readings, strict=True)
        ]
        zeros = [constant(arithmetic.sums[0], 0)] * 4
        self._sums = [
            [Variables(zeros) for _ in range(self._lines[1] // 8)] for _ in range(self._lines[0] // 16)
        ]

    def _piece(self, is_along: bool) -> int:
        """Return the bytes of one run that shared memory serves at once."""
        if self._size < 4:
            return VECTOR_BYTES
        return 4 * self._size if is_along else BANK_BYTES // 4

    def load(self, side: int, stage: Pointer, k: int) -> list[Number]:
        layout, lane, lines = self.layouts[side], lane_index(), self._lines[side]
        if self._size < 4:
            # Of the four matrices, those of `a` go down the lines first, and those of `b` along them.
            halves = lane >> 3 & 1, lane >> 4
            line, term = 8 * halves[side], self.step // 2 * halves[1 - side]
            line, term = (line + (lane & 7), term) if layout.is_along else (line, term + (lane & 7))
            first = layout.offset(self._corner[side] + line, term)
            rows = [layout.beyond(stage, first, at, k) for at in range(0, lines, 16)]
            return [x for row in rows for x in load_matrices(row, transposed=not layout.is_along)]
        first, each = layout.offset(self._corner[side] + (lane >> 2), lane & 3), (16, 8)[side]
        loaded = [
            layout.beyond(stage, first, top + line, k + term)[0]
            for top in range(0, lines, each)
            for term in range(0, self.step, 4)
            for line in range(0, each, 8)
        ]
        return [round_to_tf32(x) for x in loaded] if layout.dtype is float32 else loaded

    def multiply(self, a: Sequence[Number], b: Sequence[Number]) -> None:
        rows, columns = len(self._sums), len(self._sums[0])
        each = len(b) // columns
        for row, column in _winding(rows, columns):
            state = self._sums[row][column]
            x, y = a[2 * each * row :][: 2 * each], b[each * column :][:each]
            is_complex = self._words[0].kind == "c"
            state.values = (
                _complex(x, y, state.values)
                if is_complex
                else multiply_matrices(self._words, x, y, state.values)
            )

    def place(self, column: Number) -> Number:
        return column

    def runs(self) -> Iterator[Run]:
        top, left = self._corner[0] + (lane_index() >> 2), self._corner[1] + 2 * (lane_index() & 3)
        for row, states in enumerate(self._sums):
            for column, state in enumerate(states):
                for half in range(2):
                    pair = [[x] for x in state.values[2 * half : 2 * half + 2]]
                    yield Run(top + (16 * row + 8 * half), left + 8 * column, pair)


def _complex(a: Sequence[Number], b: Sequence[Number], c: Sequence[Number]) -> list[Number]:
    (a_real, a_imag), (b_real, b_imag), (real, imag) = (
        ([x.real for x in each], [x.imag for x in each]) for each in (a, b, c)
    )
    dtypes = float64, float64
    real, imag = (
        multiply_matrices(dtypes, a_real, b_real, real),
        multiply_matrices(dtypes, a_real, b_imag, imag),
    )
    real = multiply_matrices(dtypes, a_imag, [-x for x in b_imag], real)
    return [
        Complex(*pair) for pair in zip(real, multiply_matrices(dtypes, a_imag, b_real, imag), strict=True)
    ]
