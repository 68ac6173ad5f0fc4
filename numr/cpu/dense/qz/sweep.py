"""One implicit QZ step on an unreduced block: a double shift if the pencil is real, else a single one.

The pencil has been scaled to about 1 and T's diagonal is not negligible, so no quotient here overflows.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qz.pencil import Pencil, finish_columns, open_runs, reach_of
from numr.cpu.dense.qz.runs import band_height, mix_columns, mix_rows
from numr.cpu.dense.qz.transforms import clearing, gathering, transformed, widened, write_transform
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Variable, inline, kernel, loop, shared, staged, when
from numr.cpu.simd import (
    call_libm,
    conj,
    holds_complex,
    make_complex,
    quotient,
    select,
    sqrt,
    squared_modulus,
    taxicab_modulus,
)

#: After so many sweeps without a deflation the shifts may be in a cycle, which an unrelated one breaks.
EXCEPTIONAL_PERIOD = 10


@shared
def sweep(pencil: Pencil, top: int, bottom: int, stalled: int, team: Team) -> None:
    """`stalled` counts the sweeps since the last deflation, this one included."""
    _chase_bulge(pencil, top, bottom, _first_column(pencil.h, pencil.t, top, bottom, stalled), team)


@staged
def _first_column(h: Any, t: Any, top: int, bottom: int, stalled: int) -> Any:
    """Return a multiple of the first column of the shifts' polynomial in H T⁻¹."""
    return (_for_single_shift if holds_complex(h.data) else _for_double_shift)(h, t, top, bottom, stalled)


@kernel
def _quotient_block(h: Matrix, t: Matrix, at: int) -> Any:
    """Return the elements of H T⁻¹, by rows, for the pencil of order 2 that starts here."""
    first, above, second = widened(t[at, at]), widened(t[at, at + 1]), widened(t[at + 1, at + 1])
    a, c = quotient(widened(h[at, at]), first), quotient(widened(h[at + 1, at]), first)
    b, d = widened(h[at, at + 1]) - a * above, widened(h[at + 1, at + 1]) - c * above
    return a, quotient(b, second), c, quotient(d, second)


@kernel
def _shift(h: Matrix, t: Matrix, bottom: int, stalled: int) -> Any:
    """Return Wilkinson's shift: the eigenvalue of the last block of order 2 that is nearer its corner."""
    a, b, c, d = _quotient_block(h, t, bottom - 1)
    if stalled % EXCEPTIONAL_PERIOD == 0:
        # Whole radians never come round to the same direction.
        direction = make_complex(call_libm("cos", stalled), call_libm("sin", stalled))
        return d + direction * taxicab_modulus(c)
    size = taxicab_modulus(a - d) + taxicab_modulus(b) + taxicab_modulus(c)
    half, product = quotient(a - d, 2 * size), quotient(b, size) * quotient(c, size)
    root = _complex_root(half * half + product)
    larger = half + (root if (conj(root) * half).real >= 0 else -root)
    step = larger if larger == 0 else quotient(product + 0j, larger)
    return d - step * size


@inline
def _complex_root(value: Any) -> Any:
    """Return either square root of a number that is not large."""
    real, imag = value.real, value.imag if holds_complex(value) else 0.0
    radius = sqrt(squared_modulus(value)) if holds_complex(value) else abs(real)
    larger = sqrt((radius + abs(real)) / 2)
    smaller = imag / (2 * larger) if holds_complex(value) and larger > 0 else 0.0
    return make_complex(larger, smaller) if real >= 0 else make_complex(smaller, larger)


@inline
def _for_single_shift(h: Matrix, t: Matrix, top: int, bottom: int, stalled: int) -> Any:
    return widened(h[top, top]) - _shift(h, t, bottom, stalled) * t[top, top], widened(h[top + 1, top])


@inline
def _for_double_shift(h: Matrix, t: Matrix, top: int, bottom: int, stalled: int) -> Any:
    """The shifts are a conjugate pair, or one real number twice."""
    shift = _shift(h, t, bottom, stalled)
    a, b, c, d = _quotient_block(h, t, top)
    gap, below = a - shift.real, widened(h[top + 2, top + 1]) / t[top + 1, top + 1]
    scale = 1 / (abs(gap) + abs(shift.imag) + abs(c))
    first = gap * scale * gap + shift.imag * scale * shift.imag + c * scale * b
    return first, c * scale * (gap + (d - shift.real)), c * scale * below


@staged
def _chase_bulge(pencil: Any, top: int, bottom: int, column: Any, team: Any) -> None:
    """A real sweep's last reflectors have a zero third element, so they leave the next line alone."""
    h, t, width = pencil.h, pencil.t, len(column)
    lefts, rights = open_runs(pencil, top, top, bottom, width, bottom, team)
    bulge, reach = [Variable(x) for x in column], reach_of(pencil, bottom)
    with loop(top, bottom) as at:
        left, length = gathering([x.value for x in bulge], h.data)
        with when(at > top, likely=True):
            for row in range(width):
                h[at + row, at - 1] = 0 if row else length
        h_rows, t_rows = (_mixed_block(left, x, at, width) for x in (h, t))
        h_rows.append([h[at + width, at + k] for k in range(width)])
        lower = [list(row) for row in t_rows[1:]]
        if width == 3:
            lower[1][2] = select(at + 1 == bottom, 1, lower[1][2])
        right = clearing(lower)
        for matrix, rows in ((h, h_rows), (t, t_rows)):
            for row, values in enumerate(transformed(right, x) for x in rows):
                for k, value in enumerate(values):
                    matrix[at + row, at + k] = 0 if matrix is t and row and not k else value
                if matrix is h and row:
                    bulge[row - 1].value = values[0]
        write_transform(lefts, at, left)
        write_transform(rights, at, right)
        mix_rows(left, (h.at(at, 0), t.at(at, 0)), h.row_stride, at + width, reach)
        mix_columns(right, (h.at(0, at), t.at(0, at)), h.row_stride, at & -band_height(h.data), at)
    finish_columns(pencil, rights, top, top, bottom, width)


def _mixed_block(left: Any, matrix: Any, at: Any, width: int) -> list[Any]:
    """Return the rows of a square on the diagonal, transformed from the left, in registers."""
    columns = [transformed(left, [matrix[at + row, at + k] for row in range(width)]) for k in range(width)]
    return list(zip(*columns, strict=True))
