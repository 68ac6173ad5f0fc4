"""Swapping two neighbouring blocks of a window in Schur form, after Bai and Demmel."""

from __future__ import annotations

from numr.contract import float64, int64
from numr.cpu.dense.scaling import epsilon_of, unit_scale
from numr.cpu.dense.schur.blocks import rotate, standardise
from numr.cpu.dense.schur.reflectors import (
    REFLECTOR_SIZE,
    reflect_columns,
    reflect_elements,
    reflect_rows,
    reflected,
    save_reflector,
    saved_reflector,
    small_reflector,
)
from numr.cpu.dense.schur.scalars import widened
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, kernel, shared, staged
from numr.cpu.simd import holds_complex, lanes_of, load, splat, stack_array, store

#: A swap may leave so many epsilons of the blocks' largest element below them.
_TOLERANCE = 20
#: The side of the scratch squares, in which a block of up to four rows has zeros beyond it.
_SIDE = 8
_LEAST_PIVOT = 1e-100
_TWO_REFLECTORS = 2 * REFLECTOR_SIZE


@shared
def swap_blocks(w: Matrix, at: int, upper: int, lower: int) -> bool:
    """Swap blocks of these orders, from row `at`. If that is unstable, do nothing and return false."""
    if upper + lower > 2:
        return _swap_with_pair(w, at, upper, lower)
    first, second = w[at, at], w[at + 1, at + 1]
    if first != second:
        gap = 0.5 * widened(second) - 0.5 * widened(first)
        if gap == 0:  # halving has lost a subnormal's last bit
            rotate(w, w.row_range(0, 0), at, widened(w[at, at + 1]), widened(second - first))
        else:
            rotate(w, w.row_range(0, 0), at, 0.5 * widened(w[at, at + 1]), gap)
        w[at, at], w[at + 1, at], w[at + 1, at + 1] = second, 0, first
    return True


@staged
def _swap_with_pair(w: Matrix, at: int, upper: int, lower: int) -> bool:
    return False if holds_complex(w.data) else _swap_real(w, at, upper, lower)


@staged
def _doubles() -> Pointer:
    return stack_array(float64, _SIDE * _SIDE)


@staged
def _places() -> Pointer:
    return stack_array(int64, 4)


@kernel
def _swap_real(w: Matrix, at: int, upper: int, lower: int) -> bool:
    order, saved = upper + lower, stack_array(w.data, _TWO_REFLECTORS)
    blocks, basis = _scaled_copy(_doubles(), w.block(at, at, order, order)), _cleared(_doubles())
    _find_subspace(basis, blocks, upper, lower)
    head, tail = blocks[0, 0], blocks[order - 1, order - 1]
    for step in range(lower):
        column = basis.block(step, step, 3, 1)
        reflector = small_reflector(column[0, 0], column[1, 0], column[2, 0], basis.data)[0]
        basis[0, 1], basis[1, 1], basis[2, 1] = reflected(reflector, basis[0, 1], basis[1, 1], basis[2, 1])
        save_reflector(saved + step * REFLECTOR_SIZE, reflector)
        reflect_rows(blocks, step, 0, order, reflector)
        for row in range(order):
            reflect_elements(blocks.at(row, step), reflector)
    error = max(
        abs(blocks[0, 0] - tail) * (lower == 1), abs(blocks[order - 1, order - 1] - head) * (upper == 1)
    )
    for row in range(lower, order):
        error = max(error, max(abs(blocks[row, 0]), abs(blocks[row, lower - 1])))
    if not error <= _TOLERANCE * epsilon_of(w.data):
        return False
    _apply_swap(w, at, upper, lower, saved)
    return True


@inline
def _apply_swap(w: Matrix, at: int, upper: int, lower: int, saved: Pointer) -> None:
    last = at + upper + lower - 1
    head, tail = w[at, at], w[last, last]
    for step in range(lower):
        reflector = saved_reflector(saved + step * REFLECTOR_SIZE)
        reflect_rows(w, at + step, at & -lanes_of(saved), w.columns, reflector)
        reflect_columns(w, at + step, 0, last + 1, reflector)
    for row in range(at + lower, last + 1):
        w[row, at] = w[row, at + lower - 1] = 0
    if lower == 1:
        w[at, at] = tail
    else:
        standardise(w, w.row_range(0, 0), at)
    if upper == 1:
        w[last, last] = head
    else:
        standardise(w, w.row_range(0, 0), at + lower)


@inline
def _cleared(room: Pointer) -> Matrix:
    for at in range(0, 5 * _SIDE, lanes_of(room)):
        store(room + at, splat(0, room))
    return Matrix(room, 4, 4, _SIDE, 1)


@inline
def _scaled_copy(room: Pointer, source: Matrix) -> Matrix:
    """Return a copy in float64 whose largest element is about 1."""
    copy, largest = _cleared(room), 0.0
    for row in range(source.rows):
        for column in range(source.rows):
            largest = max(largest, abs(source[row, column]))
    scale = unit_scale(largest, room)
    for row in range(source.rows):
        for column in range(source.rows):
            copy[row, column] = scale * source[row, column]
    return copy


@inline
def _find_subspace(basis: Matrix, blocks: Matrix, upper: int, lower: int) -> None:
    """For the blocks [[A, C], [0, B]], make `basis` X on top of I, where X B - A X = C."""
    system, count = _cleared(_doubles()), upper * lower
    for row in range(upper):
        for column in range(lower):
            equation = system.at(row * lower + column, 0)
            for inner in range(lower):
                equation[row * lower + inner] = blocks[upper + inner, upper + column]
            for inner in range(upper):
                equation[inner * lower + column] -= blocks[row, inner]
            equation[4] = blocks[row, upper + column]
    solution = system.at(4, 0)
    _solve(solution, system, count)
    for column in range(lower):
        basis[upper + column, column] = 1
        for row in range(upper):
            basis[row, column] = solution[row * lower + column]


@inline
def _solve(solution: Pointer, system: Matrix, count: int) -> None:
    """Eliminate with complete pivoting, raising tiny pivots. The right side is column 4."""
    columns = _places()
    for step in range(count):
        best, pivot_row, pivot_column = -1.0, step, 0
        for row in range(step, count):
            for column in range(count):
                if abs(system[row, column]) > best and solution[column] == 0:
                    best, pivot_row, pivot_column = abs(system[row, column]), row, column
        if best < _LEAST_PIVOT:
            system[pivot_row, pivot_column] = _LEAST_PIVOT
        pivot, equation = system[pivot_row, pivot_column], load(system.at(pivot_row, 0), _SIDE)
        store(system.at(pivot_row, 0), load(system.at(step, 0), _SIDE))
        store(system.at(step, 0), equation)
        for row in range(step + 1, count):
            store(
                system.at(row, 0),
                load(system.at(row, 0), _SIDE) - system[row, pivot_column] / pivot * equation,
            )
        columns[step], solution[pivot_column] = pivot_column, 1  # marks the column as taken
    for step in range(count - 1, -1, -1):
        total = system[step, 4]
        for later in range(step + 1, count):
            total -= system[step, columns[later]] * solution[columns[later]]
        solution[columns[step]] = total / system[step, columns[step]]
