"""Eigenvectors from the Schur form (S, T), which is scaled to about 1.

Each lane of a complex vector substitutes backwards in its own βS - αT. A conjugate pair takes one lane.
"""

from __future__ import annotations

from typing import Any

from numr.contract import complex64, complex128
from numr.cpu.dense.scaling import epsilon_of
from numr.cpu.gemm.copying import clear_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, loop, record, shared, staged
from numr.cpu.jit.values import from_pairs
from numr.cpu.simd import (
    any_lane,
    as_pointer,
    as_reals,
    cast,
    conj,
    holds_complex,
    lanes_of,
    load,
    multiply_add,
    quotient,
    select,
    size_of,
    splat,
    sqrt,
    squared_modulus,
    stack_array,
    store,
    taxicab_modulus,
)
from numr.cpu.simd.geometry import vector_type

#: Vectors that one product takes back to the pencil's own basis.
_PANEL = 48
#: A solution is scaled down when it passes this. No pivot is under epsilon, so one more row cannot overflow.
_LARGE = 2.0**30


@staged
def as_complex(pointer: Pointer) -> Any:
    return as_pointer(pointer, complex64 if size_of(as_reals(pointer)) == 4 else complex128)


@inline
def vectors_room(like: Pointer, order: int) -> int:
    """Return how many complex elements `find_vectors` needs."""
    return 2 * order * padded_length(as_complex(like), _PANEL)


@staged
def _lanes(like: Pointer) -> Const:
    return min(2 * lanes_of(as_complex(like)), 8)


@record
class _Group:
    """The eigenvalues of some lanes, where each one's block starts, and the solutions so far."""

    s: Matrix
    t: Matrix
    alpha: Any
    beta: Any
    starts: Any
    #: The rounding errors in an element of βS - αT.
    noise: Any
    x: Matrix


@shared
def find_vectors(
    s: Matrix,
    t: Matrix,
    basis: Matrix,
    values: Matrix,
    noises: Any,
    vectors: Matrix,
    room: Pointer,
    team: Team,
) -> None:
    """Fill `vectors` with `basis` times the right eigenvectors, of unit length. `values` has columns α, β.

    `noises` bounds the rounding errors in an element of S and of T.
    Each row of `basis` may lie at the start of that of `vectors`, as the last columns are written first.
    """
    alphas, betas, lanes = stack_array(room, _PANEL), stack_array(room, _PANEL), _lanes(room)
    starts, order, start = stack_array(as_reals(room), _PANEL), s.rows, s.rows
    while start > 0:
        stop, count = start, 0
        while count < _PANEL and (start > 0 or count % lanes):
            alphas[count], betas[count], starts[count] = 0, 0, -1
            if start > 0:
                start -= 2 if _starts_pair(s, start - 2) else 1
                alpha, beta, starts[count] = values[start, 0], values[start, 1], start
                size = max(taxicab_modulus(alpha), taxicab_modulus(beta))
                if size > 0:
                    alphas[count], betas[count] = quotient(alpha, size), quotient(beta, size)
            count += 1
        x = row_major(room, stop, count)
        clear_matrix(x)
        for first in range(0, count, lanes):
            solutions = x.block(0, first, int(starts[first - 1]) if first else stop, lanes)
            a, b = load(alphas + first, lanes), load(betas + first, lanes)
            noise = max(max(taxicab_modulus(b) * noises[0], taxicab_modulus(a) * noises[1]), epsilon_of(room))
            _substitute(_Group(s, t, a, b, load(starts + first, lanes), noise, solutions))
        product = row_major(x.at(stop, 0), order, count)
        multiply(viewed_as(product, s.data), SET, basis.column_range(0, stop), viewed_as(x, s.data), team)
        _write_normalised(vectors, product, starts, s)
        if team.should_stop(work_of(stop, stop, 4 * count)):
            return


@inline
def _starts_pair(s: Matrix, row: int) -> bool:
    return 0 <= row < s.rows - 1 and s[row + 1, row] != 0


@inline
def viewed_as(a: Matrix, like: Pointer) -> Matrix:
    """Return a row-major complex matrix as it is, or for a real `like` with two columns for each."""
    parts = 1 if holds_complex(like) else 2
    return Matrix(as_pointer(a.data, like), a.rows, parts * a.columns, parts * a.row_stride, 1)


@inline
def _substitute(group: _Group) -> None:
    x, lanes, stop = group.x, _lanes(group.x.data), group.x.rows
    while stop > 0:
        if _starts_pair(group.s, stop - 2):
            stop -= 2
            size = _solve_pair(group, stop)
        else:
            stop -= 1
            size = _solve_single(group, stop)
        if any_lane(size > _LARGE):
            divisor = select(size > _LARGE, size, 1)
            for row in range(stop, x.rows):
                store(x.at(row, 0), quotient(load(x.at(row, 0), lanes), divisor))


@kernel
def _right_side(group: _Group, row: int, start: int) -> Any:
    """Return minus a row of βS - αT times the solutions, from column `start`."""
    with_s, with_t = _row_products(group, row, start)
    return group.alpha * with_t - group.beta * with_s


@staged
def _row_products(group: Any, row: int, start: int) -> Any:
    x, lanes, is_complex = group.x, _lanes(group.x.data), holds_complex(group.s.data)
    zero = splat(0, as_reals(x.data), 2 * lanes)
    sums = [[Variable(zero) for _ in range(1 + is_complex)] for _ in range(2)]
    with loop(start, x.rows) as column:
        solved = load(as_reals(x.at(column, 0)), 2 * lanes)
        for matrix, parts in zip((group.s, group.t), sums, strict=True):
            for at, part in enumerate(parts):
                part.value = multiply_add(as_reals(matrix.at(row, column))[at], solved, part.value)
    totals = [[from_pairs(vector_type(x.data, lanes), part.value.ir) for part in parts] for parts in sums]
    if not is_complex:
        return tuple(real for (real,) in totals)
    unit = group.s.as_read(splat(1j, x.data, lanes))
    return tuple(multiply_add(unit, imag, real) for real, imag in totals)


def _element(group: Any, row: Any, column: Any) -> Any:
    return group.beta * group.s[row, column] - group.alpha * group.t[row, column]


def _raised(pivot: Any, group: Any) -> Any:
    """A repeated eigenvalue has a pivot that is only noise.

    Replacing it by the most that noise can be keeps the vectors independent, if they truly are.
    """
    return select(taxicab_modulus(pivot) < group.noise, cast(group.noise, pivot), pivot)


def _over(value: Any, pivot: Any) -> Any:
    return quotient(value * conj(pivot), squared_modulus(pivot))


@staged
def _solve_single(group: Any, row: int) -> Any:
    """Return the size of the new element."""
    solved = _over(_right_side(group, row, row + 1), _raised(_element(group, row, row), group))
    solved = select(group.starts == row, 1, solved)
    store(group.x.at(row, 0), solved)
    return taxicab_modulus(solved)


@staged
def _solve_pair(group: Any, row: int) -> Any:
    """As `_solve_single`, by elimination with row exchange. The block's own lane takes its null vector."""
    if holds_complex(group.s.data):
        return group.starts  # never reached
    upper, lower = (
        [_element(group, at, row), _element(group, at, row + 1), _right_side(group, at, row + 2)]
        for at in (row, row + 1)
    )
    is_own = group.starts == row
    lengths = [taxicab_modulus(a) + select(is_own, taxicab_modulus(b), 0) for a, b, _ in (upper, lower)]
    exchange = lengths[1] > lengths[0]
    a, b, p = (select(exchange, y, x) for x, y in zip(upper, lower, strict=True))
    c, d, q = (select(exchange, x, y) for x, y in zip(upper, lower, strict=True))
    pivot = _raised(a, group)
    factor = _over(c, pivot)
    second = _over(q - factor * p, _raised(d - factor * b, group))
    first = _over(p - b * second, pivot)
    length = select(exchange, lengths[1], lengths[0])
    first = select(is_own, select(length > 0, quotient(b, length), 1), first)
    second = select(is_own, select(length > 0, quotient(-a, length), 0), second)
    store(group.x.at(row, 0), first)
    store(group.x.at(row + 1, 0), second)
    return taxicab_modulus(first) + taxicab_modulus(second)


@inline
def _write_normalised(vectors: Matrix, product: Matrix, starts: Pointer, s: Matrix) -> None:
    lanes = _lanes(product.data)
    for first in range(0, product.columns, lanes):
        squares = splat(0, starts, lanes)
        for row in range(product.rows):
            squares += squared_modulus(load(product.at(row, first), lanes))
        length = sqrt(squares)
        for row in range(product.rows):
            store(product.at(row, first), quotient(load(product.at(row, first), lanes), length))
    for at in range(product.columns):
        column = int(starts[at])
        is_pair = _starts_pair(s, column)
        for row in range(product.rows if column >= 0 else 0):
            vectors[row, column] = product[row, at]
            if is_pair:
                vectors[row, column + 1] = conj(product[row, at])
