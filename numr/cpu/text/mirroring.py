"""Completing a matrix of which one triangle was read. Values are rows of one or two words.

Bit `part` of `flips` says whether that word changes sign in the mirror. A zero that does becomes +0.
"""

from __future__ import annotations

from numr.contract import DType, int64
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel
from numr.cpu.simd import select
from numr.cpu.text.layout import REAL
from numr.cpu.text.words import SIGN
from numr.cpu.threads.pool import parallel_for, thread_count

_BAND_ROWS = 16


def mirror_entries(index: DType) -> Entry:
    """Append the images of those of the first `count` entries that are off the diagonal.

    The arrays have room for twice as many. `sides` gets how many lay below the diagonal, and above it.
    """
    return Entry(_mirror_entries, index, index, int64, int, int, int, int64)


def unfold_triangle() -> Entry:
    """Fill a square from the columns of its lower triangle, which start `gap` rows below the diagonal."""
    return Entry(_unfold_triangle, int64, int64, int, int, int)


@inline
def _copy(target: Pointer, source: Pointer, parts: int, kind: int, flips: int) -> None:
    target[0] = _image(source[0], kind, flips & 1 != 0)
    if parts == 2:
        target[1] = _image(source[1], kind, flips & 2 != 0)


@inline
def _image(word: int, kind: int, flips: bool) -> int:
    return select(flips, select(kind == REAL and word != 0, word ^ SIGN, -word), word)


@kernel
def _mirror_entries(
    rows: Tensor, columns: Tensor, values: Tensor, count: int, kind: int, flips: int, sides: Tensor
) -> None:
    parts, end, above = values.shape[1], count, 0
    for entry in range(count):
        row, column = rows.data[entry], columns.data[entry]
        rows.data[end], columns.data[end] = column, row
        _copy(values.data + parts * end, values.data + parts * entry, parts, kind, flips)
        end += int(row != column)
        above += int(row < column)
    sides.data[0], sides.data[1] = end - count - above, above


@kernel
def _unfold_triangle(triangle: Tensor, square: Tensor, gap: int, kind: int, flips: int) -> None:
    bands = (square.shape[0] + _BAND_ROWS - 1) // _BAND_ROWS
    parallel_for(bands, thread_count(), _unfold_band, triangle.data, square, gap, kind, flips)


@kernel
def _unfold_band(
    band: int, seat: int, triangle: Pointer, square: Tensor, gap: int, kind: int, flips: int
) -> None:
    order, parts = square.shape[0], square.shape[2]
    top, bottom = band * _BAND_ROWS, min(order, (band + 1) * _BAND_ROWS)
    start = -gap  # of the column, were it to begin at row 0
    for column in range(bottom):
        for row in range(max(top, column + gap), bottom):
            _copy(
                square.data + parts * (row * order + column), triangle + parts * (start + row), parts, kind, 0
            )
        if column >= top:
            line = square.data + parts * column * order
            for word in range(parts * column, parts * (column + gap)):
                line[word] = 0
            for row in range(column + 1, order):
                _copy(line + parts * row, triangle + parts * (start + row), parts, kind, flips)
        start += order - column - 1 - gap
