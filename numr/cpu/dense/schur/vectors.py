"""Eigenvectors from a Schur form.

A panel of them is solved at once, one in each lane, and most of the work is a product. The panel is complex.
A real matrix sees its parts as separate columns, and takes one lane for a conjugate pair.
"""

from __future__ import annotations

from typing import Any

from numr.contract import int64
from numr.cpu.dense.columns import scale_column
from numr.cpu.dense.qr.reflector import column_norm
from numr.cpu.dense.schur.blocks import block_eigenvalue, block_ending
from numr.cpu.dense.schur.sizes import EIGENVECTOR_PANEL, EIGENVECTOR_ROWS
from numr.cpu.dense.schur.substitution import group_lanes, solve_pair, solve_row
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Pointer, inline, kernel, record, shared, staged
from numr.cpu.simd import (
    as_pointer,
    as_reals,
    cast,
    conj,
    copysign,
    holds_complex,
    make_complex,
    quotient,
    size_of,
    sqrt,
    squared_modulus,
    stack_array,
)
from numr.cpu.threads.workspace import round_up

_WIDEST_PANEL = 128


@record
class Balancing:
    """Row `i` of the matrix that was reduced was row `order[i]`, and was divided by `scales[i]`."""

    order: Pointer
    scales: Pointer


@staged
def as_complex(pointer: Pointer) -> Any:
    return as_pointer(pointer, make_complex(*[cast(0, as_reals(pointer))] * 2))


@inline
def parts_of(like: Pointer) -> int:
    """Return how many of these elements make a complex number."""
    return 1 if holds_complex(like) else 2


@inline
def panel_columns(like: Pointer, order: int, team: Team) -> int:
    return min(order, min(team.tuning[EIGENVECTOR_PANEL], _WIDEST_PANEL))


@kernel
def vectors_room(like: Pointer, order: int, team: Team) -> int:
    width = round_up(panel_columns(like, order, team), group_lanes(like))
    solved = (order + 1) * padded_length(as_complex(like), width)
    return parts_of(like) * (solved + width * padded_length(like, order))


@inline
def _reversed_columns(a: Matrix) -> Matrix:
    return a.T.upside_down.T


@inline
def find_left_vectors(
    v: Matrix, t: Matrix, z: Matrix, balancing: Balancing, room: Pointer, team: Team
) -> None:
    """As `find_right_vectors`, given the reciprocal scales. In reverse order, Tᴴ is a Schur form too."""
    flipped = _reversed_columns(t.H.upside_down)
    find_right_vectors(_reversed_columns(v), flipped, _reversed_columns(z), balancing, room, team)


@shared
def find_right_vectors(
    v: Matrix, t: Matrix, z: Matrix, balancing: Balancing, room: Pointer, team: Team
) -> None:
    """Fill the complex, column-major `v`. Each column may share its memory with that of `z`."""
    most, stop, places = panel_columns(room, t.rows, team), t.rows, _places()
    while stop > 0 and not team.should_stop(0):
        values, start, count = as_complex(room), stop, 0
        while start > 0 and count < most:
            order = block_ending(t, start)
            start -= order
            places[count], values[count] = start, block_eigenvalue(t, start, order)
            count += 1
        with_values = row_major(values, stop + 1, round_up(count, group_lanes(room)))
        for spare in range(count, with_values.columns):
            values[spare] = values[0]
        x = with_values.corner(1, 0)
        _substitute(x, t.block(0, 0, stop, stop), values, places, count, team)
        product = row_major(as_pointer(x.at(stop, 0), room), parts_of(room) * count, t.rows)
        multiply(
            product, SET, seen_as(x, room).column_range(0, product.rows).T, z.column_range(0, stop).T, team
        )
        for lane in range(count):
            columns = v.column_range(places[lane], places[lane - 1] if lane else stop)
            _finish(columns, product.corner(parts_of(room) * lane, 0), balancing)
        stop = start


@staged
def _places() -> Pointer:
    return stack_array(int64, _WIDEST_PANEL)


@inline
def seen_as(x: Matrix, like: Pointer) -> Matrix:
    parts = size_of(x.data) // size_of(like)
    return Matrix(as_pointer(x.data, like), x.rows, parts * x.columns, parts * x.row_stride, 1)


@kernel
def _substitute(x: Matrix, t: Matrix, values: Pointer, places: Pointer, count: int, team: Team) -> None:
    """Solve for the eigenvectors of `t` whose blocks are at these descending places."""
    stop, lane, seen = t.rows, 0, seen_as(x, t.data)
    while stop > 0:
        start = max(stop - team.tuning[EIGENVECTOR_ROWS], 0)
        start -= block_ending(t, start + 1) - 1
        later = t.block(start, stop, stop - start, t.rows - stop)
        multiply(seen.row_range(start, stop), SET, later, seen.corner(stop, 0), team)
        at, live, square = stop, x.corner(start, 0), t.block(start, start, stop - start, stop - start)
        while at > start:
            order = block_ending(t, at)
            at -= order
            begun = live.column_range(0, lane)
            if order == 1:
                solve_row(begun, square, at - start, values)
            else:
                solve_pair(begun, square, at - start, values)
            if lane < count:
                _begin_vector(x.block(at, lane, order, 1), t.corner(at, at), values[lane].imag)
                lane += 1
        stop = start


@inline
def _begin_vector(x: Matrix, block: Matrix, imag: Any) -> None:
    """Write the eigenvector of a block itself, whose larger element is 1 or i."""
    x[0, 0] = 1
    if x.rows == 2:
        above, below = block[0, 1].real, block[1, 0].real
        if abs(above) >= abs(below):
            x[1, 0] = make_complex(0.0, imag / above)
        else:
            x[0, 0], x[1, 0] = -imag / below, make_complex(0.0, 1.0)


@staged
def _element(rows: Any, at: int) -> Any:
    return (
        rows.data[at]
        if holds_complex(rows.data)
        else make_complex(rows.data[at], rows.data[rows.row_stride + at])
    )


@kernel
def _finish(columns: Matrix, rows: Matrix, balancing: Balancing) -> None:
    """Undo the balancing, and give the vector length 1 and a real largest element. Add any conjugate."""
    vector, count = columns.data, columns.rows
    for at in range(count):
        vector[balancing.order[at]] = _element(rows, at) * balancing.scales[at]
    factor = cast(1 / column_norm(vector, count), as_reals(vector))
    if columns.columns == 1 and not holds_complex(rows.data):
        for at in range(count):
            vector[at] = vector[at].real * factor
        return
    largest, place = cast(0, factor), 0
    for at in range(count):
        size = squared_modulus(vector[at] * factor)
        if size > largest:
            largest, place = size, at
    head = vector[place] * factor
    length = sqrt(largest) if holds_complex(rows.data) else copysign(sqrt(largest), head.real)
    scale_column(vector, count, quotient(conj(head), length) * factor)
    vector[place] = length
    if columns.columns == 2:
        for at in range(count):
            columns[at, 1] = conj(vector[at])
        columns[place, 1] = length
