"""What the Jacobi kernels read from a user's matrix, and how they order and report their results."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType, bool_, integer_dtype, real_dtype
from numr.cuda.jit import (
    Arguments,
    Matrix,
    Number,
    Stack,
    Status,
    Value,
    bitcast,
    constant,
    convert,
    guarded,
    is_finite,
    select,
    when,
    wide,
)
from numr.cuda.kernels.dense.jacobi_scalars import not_a_number, polar, scales


def element(
    source: Matrix, row: Value, column: Value, is_inside: Value, is_hermitian: Value | bool
) -> Number:
    """Return an element, or zero outside. A Hermitian matrix is known by its lower triangle."""
    dtype, is_mirrored = source.start.dtype, (row < column) & is_hermitian
    place = select(is_mirrored, (column, row), (row, column))
    x = guarded(is_inside, lambda: source[place[0], place[1]], constant(dtype, 0))
    return select((row == column) & is_hermitian, convert(x.real, dtype), select(is_mirrored, x.conj(), x))


def size_from_bits(bits: Value, dtype: DType) -> Value:
    real = real_dtype(dtype)
    return bitcast(convert(bits, integer_dtype(real.bits, signed=True)), real)


def scaled(x: Number, largest: Value) -> Number:
    """A matrix with NaN or infinity is solved as zero, which takes no time."""
    return select(is_finite(largest), x * scales(largest)[0], 0)


def sort_key(diagonal: Number, is_padding: Value, is_hermitian: bool) -> Value:
    """Eigenvalues ascend, singular values descend, and padding comes last."""
    return select(is_padding, float("inf"), diagonal.real if is_hermitian else -polar(diagonal)[0])


def precedes(key: Value, index: Value, other_key: Value, other_index: Value) -> Value:
    """The order is total even with NaN, so that ranks are always a permutation."""
    is_tie = (key == other_key) | (key != key) & (other_key != other_key)
    return (key < other_key) | (key == key) & (other_key != other_key) | is_tie & (index < other_index)


class Outcome(NamedTuple):
    """How one matrix fared."""

    number: Value
    #: The size of its largest element, before it was scaled.
    largest: Value
    has_converged: Value

    def checked(self, x: Number) -> Number:
        """Adding zero drops the sign of a zero, which may depend on the other matrices of a warp."""
        is_good = self.has_converged & is_finite(self.largest)
        return select(is_good, x + constant(x.dtype, 0), not_a_number(x.dtype))


class Results(NamedTuple):
    """The values as rows of one, and the vectors of each side as columns."""

    values: Stack
    sides: list[Stack]
    status: Status
    is_lenient: Value
    is_hermitian: bool

    @classmethod
    def read(cls, given: Arguments, dtype: DType, is_hermitian: bool, with_vectors: bool) -> Results:
        """`result_words`."""
        values = given.stack(real_dtype(dtype))
        sides = [given.stack(dtype) for _ in range(with_vectors * (1 if is_hermitian else 2))]
        return cls(values, sides, given.status(), given.integer(bool_), is_hermitian)

    def put_value(self, outcome: Outcome, rank: Value, key: Value) -> None:
        value = (key if self.is_hermitian else -key) * scales(outcome.largest)[1]
        self.values.matrix(outcome.number)[0, rank] = outcome.checked(value)

    def put_vector(self, outcome: Outcome, side: int, row: Value, rank: Value, x: Number) -> None:
        """The right side is the transpose of `Vh`."""
        self.sides[side].matrix(outcome.number)[row, rank] = outcome.checked(x.conj() if side else x)

    def report(self, outcome: Outcome) -> None:
        is_valid = is_finite(outcome.largest)
        with when(~self.is_lenient & ~(is_valid & outcome.has_converged)):
            self.status.report_least(1 + 2 * outcome.number + wide(is_valid))
