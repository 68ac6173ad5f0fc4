"""One level's part of a cycle, with a symmetric Gauss-Seidel sweep on the way down and on the way up.

Each pass reads one triangle and leaves what the next needs, so that both sweeps and the residual cost three
products, where the plain formulas take five. The passes alternate in direction, which suits the cache.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DType
from numr.cpu.jit import Entry, Pointer, Variable, loop, record, staged, when
from numr.cpu.simd import cast, conj, multiply_add
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry


@record
class _Triangle:
    """Of -A. A row waits on the last unknown, which stays in a register; its entry is `near`."""

    far: Rows
    near: Pointer


@record
class _Diagonal:
    """The D of the sweeps. If it is larger than A's own, `excess` is by how much."""

    inverse: Pointer
    is_raised: bool
    excess: Pointer


def descend(dtype: DType, vectors: DType) -> Entry:
    return _entry(_descend, dtype, int, *[vectors] * 4)


def ascend(dtype: DType, vectors: DType) -> Entry:
    return _entry(_ascend, dtype, *[vectors] * 4)


def _entry(half: Callable[..., None], dtype: DType, *parameters: DType | type) -> Entry:
    def enter(*given: Any) -> None:
        diagonal = _Diagonal(given[0], given[1] != 0, given[2])
        half(diagonal, _Triangle(*given[3:5]), _Triangle(*given[5:7]), *given[7:])

    triangle = RowsOf(dtype), dtype
    return entry(enter, dtype, int, dtype, *triangle, *triangle, RowsOf(dtype), *parameters)


def _with_excess(diagonal: _Diagonal, row: Any, x: Pointer, value: Any) -> Any:
    total = Variable(value)
    with when(diagonal.is_raised):
        total.value = multiply_add(diagonal.excess[row], x[row], value)
    return total.value


def _row_times(a: Rows, row: Any, x: Pointer, initial: Any) -> Any:
    total = Variable(cast(initial, x))
    with loop(a.starts[row], a.starts[row + 1]) as at:
        total.value = multiply_add(a.values[at], x[a.columns[at]], total.value)
    return total.value


def _solved(diagonal: _Diagonal, triangle: _Triangle, row: Any, known: Any, last: Any) -> Any:
    """Only one multiply-add waits on the `last` unknown."""
    inverse = diagonal.inverse[row]
    return multiply_add(inverse * triangle.near[row], last, inverse * known)


@staged
def _descend(
    diagonal: _Diagonal,
    lower: _Triangle,
    upper: _Triangle,
    p: Rows,
    coarse_count: int,
    b: Pointer,
    x: Pointer,
    change: Pointer,
    coarse: Pointer,
) -> None:
    """Sweep from x = 0, and write Pᴴ (b - A x) in `coarse`."""
    count, last = p.count, Variable(cast(0, x))
    with loop(0, count) as row:
        x[row] = last.value = _solved(diagonal, lower, row, _row_times(lower.far, row, x, b[row]), last.value)
    # That left b - L x = D x, so the backward half does not read L.
    last.value = 0
    with loop(0, count) as step:
        row = count - 1 - step
        old, inverse = x[row], diagonal.inverse[row]
        known = multiply_add(inverse, _row_times(upper.far, row, x, 0), old)
        x[row] = last.value = multiply_add(inverse * upper.near[row], last.value, known)
        change[row] = last.value - old
    # The residual is -L times the change.
    with loop(0, coarse_count) as at:
        coarse[at] = 0
    last.value = 0
    with loop(0, count) as row:
        near = _with_excess(diagonal, row, x, lower.near[row] * last.value)
        residual = _row_times(lower.far, row, change, near)
        last.value = change[row]
        with loop(p.starts[row], p.starts[row + 1]) as at:
            target = coarse + p.columns[at]
            target[0] = multiply_add(conj(p.values[at]), residual, target[0])


@staged
def _ascend(
    diagonal: _Diagonal,
    lower: _Triangle,
    upper: _Triangle,
    p: Rows,
    b: Pointer,
    x: Pointer,
    other_side: Pointer,
    coarse: Pointer,
) -> None:
    """Add `P @ coarse` to x, and sweep. `other_side` holds what the triangle that is not being read gives."""
    count, last = p.count, Variable(cast(0, x))
    with loop(0, count) as step:
        row = count - 1 - step
        other_side[row] = _row_times(upper.far, row, x, upper.near[row] * last.value)
        x[row] = last.value = _row_times(p, row, coarse, x[row])
    last.value = 0
    with loop(0, count) as row:
        known = _row_times(lower.far, row, x, _with_excess(diagonal, row, x, b[row]))
        before = last.value
        x[row] = last.value = _solved(diagonal, lower, row, known + other_side[row], before)
        other_side[row] = multiply_add(lower.near[row], before, known)
    last.value = 0
    with loop(0, count) as step:
        row = count - 1 - step
        known = _row_times(upper.far, row, x, other_side[row])
        x[row] = last.value = _solved(diagonal, upper, row, known, last.value)
