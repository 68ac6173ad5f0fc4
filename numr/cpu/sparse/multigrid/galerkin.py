"""The coarse matrix Pᴴ A P, a row at a time and within a budget.

Two general products would store A P, which is the largest of all, and could not give up when it fills in.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.jit import Const, Entry, Pointer, Variable, kernel, loop, record, staged
from numr.cpu.simd import cast, conj, modulus, multiply_add, squared_modulus, taxicab_modulus
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry
from numr.cpu.threads.workspace import interrupted

_SIGNAL_TERMS = 1 << 27


@record
class _Sums:
    """A dense row that is zero but at the columns `met`. One whose sum came back to zero is listed again."""

    values: Pointer
    met: Pointer

    def clear(self, width: int) -> None:
        for column in range(width):
            self.values[column] = 0


def triple_product(dtype: DType) -> Entry:
    def enter(*given: Any) -> Any:
        return _triple_product(_Sums(*given[:2]), _Sums(*given[2:4]), *given[4:])

    return entry(enter, dtype, int32, dtype, int32, *[RowsOf(dtype)] * 4, int, dtype, float)


def transpose(dtype: DType) -> Entry:
    return entry(_transpose, RowsOf(dtype), RowsOf(dtype))


def coarse_sizes(dtype: DType, is_orthonormal: bool) -> Entry:
    return entry(lambda *given: _coarse_sizes(is_orthonormal, *given), RowsOf(dtype), dtype, int, dtype)


@kernel
def _transpose(a: Rows, out: Rows) -> None:
    """Each start begins at its row's end, and moves down as the row fills."""
    for row in range(out.count + 1):
        out.starts[row] = 0
    for at in range(a.starts[a.count]):
        out.starts[a.columns[at]] += 1
    for row in range(out.count):
        out.starts[row + 1] += out.starts[row]
    for row in range(a.count - 1, -1, -1):
        for at in range(a.first(row), a.last(row)):
            place = out.starts[a.columns[at]] - 1
            out.starts[a.columns[at]], out.columns[place], out.values[place] = place, row, a.values[at]


@staged
def _add_row(sums: _Sums, count: int, factor: Any, a: Rows, row: int) -> int:
    """Add a multiple of a row, and return the new count of columns. No branch waits on the pattern."""
    met = Variable(count)
    with loop(a.starts[row], a.starts[row + 1]) as at:
        column = a.columns[at]
        old = sums.values[column]
        sums.values[column], sums.met[met.value] = multiply_add(factor, a.values[at], old), column
        met.value += cast(old == 0, int64)
    return met.value


@kernel
def _triple_product(
    fine: _Sums,
    coarse: _Sums,
    pt: Rows,
    a: Rows,
    p: Rows,
    out: Rows,
    most_terms: int,
    sizes: Pointer,
    noise: float,
) -> int:
    """Return whether the product was given up. `pt` is the transpose of P.

    A diagonal entry under `noise` times its size is all rounding: its unknown is a whole null vector, such as
    a component of a graph. It gets that size instead, so that nothing divides by it.
    """
    fine.clear(a.count)
    coarse.clear(pt.count)
    end = out.starts[0] = 0
    terms, next_look = 0, _SIGNAL_TERMS
    for row in range(pt.count):
        reached, length, coarse.met[0] = 0, 1, row
        for at in range(pt.first(row), pt.last(row)):
            middle = pt.columns[at]
            reached = _add_row(fine, reached, conj(pt.values[at]), a, middle)
            terms += a.last(middle) - a.first(middle)
        for at in range(reached):
            middle = fine.met[at]
            factor, fine.values[middle] = fine.values[middle], 0
            if factor != 0:
                length = _add_row(coarse, length, factor, p, middle)
                terms += p.last(middle) - p.first(middle)
        if taxicab_modulus(coarse.values[row]) <= noise * taxicab_modulus(sizes[row]):
            coarse.values[row] = sizes[row]
        for at in range(length):
            column = coarse.met[at]
            if coarse.values[column] != 0:
                if end == out.capacity:
                    return 1
                out.columns[end], out.values[end], coarse.values[column] = column, coarse.values[column], 0
                end += 1
        out.starts[row + 1] = end
        if terms > min(next_look, most_terms):
            next_look = terms + _SIGNAL_TERMS
            if terms > most_terms or interrupted():
                return 1
    return 0


@kernel
def _coarse_sizes(is_orthonormal: Const, p: Rows, sizes: Pointer, width: int, coarse: Pointer) -> None:
    """Carry down what the diagonal would be if nothing cancelled, which is the scale of rounding errors.

    Either the columns of P are orthonormal, or its rows add up to about 1.
    """
    for column in range(width):
        coarse[column] = 0
    for row in range(p.count):
        for at in range(p.first(row), p.last(row)):
            weight = squared_modulus(p.values[at]) if is_orthonormal else modulus(p.values[at])
            coarse[p.columns[at]] += weight * sizes[row]
