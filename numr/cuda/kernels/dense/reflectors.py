"""Householder reflectors with LAPACK's signs, and the QR of small matrices."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, int32, integer_dtype
from numr.cuda.jit import (
    Arguments,
    Complex,
    Matrix,
    Number,
    Pointer,
    Value,
    Variables,
    bitcast,
    constant,
    convert,
    fma,
    loop,
    minimum,
    parts_of,
    select,
    squared_size,
    warp_barrier,
    when,
)
from numr.cuda.kernels.dense.quotients import Denominator, powers_near, taxicab_size
from numr.cuda.kernels.dense.teams import Team, sliding, stages, streamed, walk


def total(terms: Sequence[Number]) -> Number:
    half = len(terms) // 2
    return total(terms[:half]) + total(terms[half:]) if half else terms[0]


def inner_product(a: Sequence[Number], b: Sequence[Number], most_chains: int = 4) -> Number:
    """Return `aᴴ b`. A long one is summed in a few chains, which do not wait for each other."""
    chains = max(min(len(a) // 8, most_chains), 1)
    sums = [x.conj() * y for x, y in zip(a[:chains], b, strict=False)]
    for at in range(chains, len(a)):
        sums[at % chains] = fma(a[at].conj(), b[at], sums[at % chains])
    return total(sums)


class Reflector(NamedTuple):
    """`(I - tau v vᴴ)ᴴ x = (beta, 0, ...)`, where `v` is 1 and then `factor` times the scaled tail of `x`."""

    tau: Number
    beta: Number
    factor: Number

    @classmethod
    def of(cls, head: Number, size: Value, squares: Value, power: Value, scale: Value) -> Reflector:
        """`size` is the tail's 1-norm. `scale`, the reciprocal of `power`, was applied before squaring."""
        scaled, dtype = head * scale, head.dtype
        root = Denominator.root_of(squares + squared_size(scaled))
        # Opposite in sign to the head, so that nothing cancels.
        is_negative = bitcast(head.real, integer_dtype(size.dtype.bits, signed=True)) < 0
        beta = Denominator(*select(is_negative, list(root), [-x for x in root]))
        gap, zero = scaled - beta.value, constant(dtype, 0)
        if isinstance(gap, Complex):
            factor = Denominator.of(squared_size(gap)).divide(gap.conj())
        else:
            factor = Denominator.of(gap).divide(constant(dtype, 1))
        found = [beta.divide(-gap), convert(beta.value * power, dtype), factor]
        return cls(*select((size == 0) & (head.imag == 0), [zero, head, zero], found))

    def multiple(self, head: Number, product: Number) -> Number:
        """Return how much of `v` a column loses, given its head and its product with the scaled tail."""
        return self.tau.conj() * fma(self.factor.conj(), product, head)


def small_qr(given: Arguments, dtype: DType, size: int, height: int) -> None:
    """A team of `size` threads takes a matrix, and each keeps a column of `height` rows in registers."""
    a, q, r = (given.stack(dtype) for _ in range(3))
    count, (rows, columns, r_rows, q_columns), team = given.integer(), given.integers(4, int32), Team(size)
    number, member, steps = team.task(count), team.member, minimum(rows, columns)
    source, upper, unitary = (x.matrix(number).from_(0, member) for x in (a, r, q))
    vectors, is_inside = team.shared(dtype, min(size, height) * height), member < columns
    places = walk(source.start, source.row_stride, height)
    column = Variables(x.get(0, is_inside & (at < rows)) for at, x in enumerate(places))
    for step, length in sliding(height, steps):
        own, vector, beta = column.values[:length], vectors + step * height, Variables([constant(dtype, 0)])
        with when(member == step):
            beta.values = [_store_reflector(own, vector)]
        team.wait()
        head, *rest = _reflected(own, vector, True)
        with when(is_inside):
            upper[step, 0] = select(member > step, head, beta.values[0])
        for at, x in enumerate([*rest, constant(dtype, 0)]):
            column[at].value = x
    with when(is_inside):
        for row in loop(steps, r_rows):
            upper[row, 0] = 0
    with when(q_columns > 0):
        _form_unitary(team, unitary, vectors, height, rows, q_columns, steps)


def _store_reflector(column: Sequence[Number], vector: Pointer) -> Number:
    """Keep tau in place of the vector's leading 1, and return beta."""
    head, *tail = column
    size = total([taxicab_size(x) for x in tail])
    power, scale = powers_near(size + taxicab_size(head))
    squares = constant(size.dtype, 0)
    for part in (part for x in tail for part in parts_of(x)):
        squares = fma(part * scale, part * scale, squares)
    reflector = Reflector.of(head, size, squares, power, scale)
    # With another scale the compiler multiplies again, rather than keep the scaled tail in registers.
    scale = select(reflector.tau == 0, 0, scale)
    for first in range(0, len(column), 4):
        entries = [x * scale * reflector.factor for x in column[first : first + 4]]
        (vector + first).store(entries if first else [reflector.tau, *entries[1:]])
    return reflector.beta


def _reflected(column: Sequence[Number], vector: Pointer, by_adjoint: bool) -> list[Number]:
    (head, *tail), entries = column, streamed(vector, len(column))
    tau, sums = next(entries), [head, constant(head.dtype, 0)]
    for at, (x, y) in enumerate(zip(entries, tail, strict=True)):
        sums[at % 2] = fma(x.conj(), y, sums[at % 2])
    multiple = (tau.conj() if by_adjoint else tau) * total(sums)
    if len(column) * head.dtype.itemsize > 128:
        warp_barrier()  # so that the vector is read again, rather than kept in registers
    entries = itertools.islice(streamed(vector, len(column)), 1, None)
    return [head - multiple, *(fma(-x, multiple, y) for x, y in zip(entries, tail, strict=True))]


def _form_unitary(
    team: Team, target: Matrix, vectors: Pointer, height: int, rows: Value, columns: Value, steps: Value
) -> None:
    """Apply the reflectors to the identity, last first. Each step brings in one more of its rows."""
    one = constant(vectors.dtype, 1)
    column = Variables(select(team.member == steps + row, one, 0) for row in range(height))
    for stage in reversed(stages(height)):
        for step in loop(minimum(steps, stage.stop) - 1, stage.start - 1, -1):
            own = [select(team.member == step, one, 0), *column.values[: height - stage.start - 1]]
            for at, x in enumerate(_reflected(own, vectors + step * height, False)):
                column[at].value = x
    for row, place in enumerate(walk(target.start, target.row_stride, height)):
        with when((row < rows) & (team.member < columns)):
            place[0] = column[row].value
