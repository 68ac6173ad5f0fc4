"""What a matrix product does with its elements: how they are multiplied, summed and finished."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from numr.contract import (
    DType,
    ExactInteger,
    bool_,
    int32,
    int64,
    integer_dtype,
    integer_range,
    uint64,
)
from numr.scalar import functions, monoids, wide
from numr.scalar.casts import cast, computable, truth
from numr.scalar.elements import Element, record, where
from numr.scalar.expression import Expression
from numr.scalar.floats import is_nan
from numr.scalar.language import Value, Values, branch, constant, convert, select

#: An exact sum reaches an epilogue as this many limbs, which hold any.
LIMBS = 3


class Contraction(NamedTuple):
    """The options of `gemm`."""

    #: A float of 32 bits or more is what the operands are cast to and summed in. An integer means the
    #: exact sum, and the result's own dtype is what it is clamped to.
    dtype: DType
    #: "plus_times", "or_and" (for which `dtype` is bool), or one of `SELECTIVE`.
    semiring: str = "plus_times"
    #: `(sum, *extras) -> result`, or for an exact sum `(*limbs, *extras) -> (result, whether clamped)`.
    epilogue: Expression | None = None


def least(a: Value, b: Value) -> Value:
    """Return the lesser, or `b` if either is NaN: one instruction."""
    return select(a < b, a, b)


def greatest(a: Value, b: Value) -> Value:
    return select(a > b, a, b)


class Selective(NamedTuple):
    """A semiring whose sum picks the least of its terms, or else the greatest."""

    picks_least: bool
    #: Whether a term is `a + b`, rather than the opposite extreme of the two.
    adds: bool

    def identity(self, dtype: DType) -> int | float:
        limits = (-math.inf, math.inf) if dtype.kind == "f" else (0, 1) if dtype is bool_ else None
        return (limits or integer_range(dtype))[self.picks_least]

    def term(self, a: Value, b: Value) -> Value:
        return a + b if self.adds else greatest(a, b) if self.picks_least else least(a, b)

    def pick(self, term: Value, total: Value) -> Value:
        """A term that is NaN is passed over, so the identity absorbs even the opposite infinity."""
        return least(term, total) if self.picks_least else greatest(term, total)

    def step(self, a: Value, b: Value, total: Value) -> Value:
        return self.pick(self.term(a, b), total)

    def step_with_nan(self, a: Value, b: Value, total: Value) -> Value:
        return select(is_nan(a) | is_nan(b), math.nan, self.step(a, b, total))


SELECTIVE = {
    "min_plus": Selective(picks_least=True, adds=True),
    "max_plus": Selective(picks_least=False, adds=True),
    "max_min": Selective(picks_least=False, adds=False),
    "min_max": Selective(picks_least=True, adds=False),
}


def saturating_add(a: Value, b: Value) -> Value:
    if a.dtype.kind == "u":
        return a + least(b, ~a)
    total = a + b
    limit = (a >> (a.dtype.bits - 1)) ^ integer_range(a.dtype)[1]
    return select((total ^ a) & (total ^ b) < 0, limit, total)


class Terms(NamedTuple):
    """A product as a reduction: `elements` turns one of each operand into what the monoid takes."""

    monoid: monoids.Monoid
    elements: Expression


@cache
def terms_of(
    contraction: Contraction, a: DType, b: DType, result: DType, conjugates: tuple[bool, ...] = (False, False)
) -> Terms:
    """Return the reduction that does a contraction without an epilogue. A selective one must be of floats."""
    monoid, term = monoid_and_term(contraction.dtype, contraction.semiring, a, b, result)

    def elements(*pair: Any) -> Any:
        return term(*(functions.conj(x) if flag else x for x, flag in zip(pair, conjugates, strict=True)))

    return Terms(monoid, record(elements, a, b))


def monoid_and_term(
    dtype: DType, semiring: str, a: DType, b: DType, result: DType
) -> tuple[monoids.Monoid, Callable[..., Any]]:
    def lifted(x: Element) -> Any:
        return computable(cast(x, dtype))

    if dtype is bool_:
        return monoids.logical(bool_, "any"), lambda x, y: truth(x) & truth(y)
    if selective := SELECTIVE.get(semiring):

        def candidate(x: Element, y: Element) -> Element:
            identity = constant(dtype, selective.identity(dtype))
            return cast(selective.step_with_nan(lifted(x), lifted(y), identity), result)

        return monoids.extreme(result, "min" if selective.picks_least else "max"), candidate
    if dtype.kind in "fc":
        return monoids.float_sum(dtype, result), lambda x, y: functions.multiply(lifted(x), lifted(y))
    if max(a.bits, b.bits) == 64:
        return _sum_of_long_products(a, b, result), lambda x, y: (x, y)
    room = integer_dtype(2 * max(a.bits, b.bits), signed="i" in (a.kind, b.kind))
    return monoids.exact_sum(
        room, result, ExactInteger(128)
    ), lambda x, y: convert(x, room) * convert(y, room)


def kept_term(position: Value, four: Sequence[Element]) -> Element:
    """Return the one of four elements that the lowest two bits of `position` name."""
    is_odd = position & 1 != 0
    return where(position & 2 != 0, where(is_odd, four[3], four[2]), where(is_odd, four[1], four[0]))


def _sum_of_long_products(a: DType, b: DType, result: DType) -> monoids.Monoid:
    """Most 64-bit integers fit 32 bits. Their products are summed without carries, the others in limbs."""

    def nothing() -> Values:
        return wide.extend(constant(int64, 0), LIMBS)

    def absorb(wrapped: Value, high_halves: Value, *rest: Value) -> Values:
        *limbs, x, y = rest
        is_long = _beyond_int32(x) | _beyond_int32(y)
        short = select(is_long, 0, convert(convert(x, int32), int64) * convert(convert(y, int32), int64))
        carried = branch(is_long, lambda: wide.add(limbs, wide.full_product(x, y)), tuple(limbs))
        return wrapped + short, high_halves + (short >> 32), *carried

    def close(wrapped: Value, high_halves: Value, *rest: Value) -> Values:
        upper = wide.shifted(high_halves, constant(int64, 32))
        lower = wide.extend(convert(wrapped, uint64) - upper[0], LIMBS)
        return wide.add(wide.add(upper, lower), rest[:LIMBS])

    return monoids.define(
        (a, b),
        nothing,
        lambda x, y, _: wide.full_product(x, y),
        lambda *both: wide.add(both[:LIMBS], both[LIMBS:]),
        lambda *state: wide.clamp_limbs(state[:LIMBS], result),
        run=monoids.Brief(
            monoids.EXACT_RUN, lambda: (constant(int64, 0), constant(int64, 0), *nothing()), absorb, close
        ),
    )


def _beyond_int32(x: Value) -> Value:
    return (convert(x, uint64) + (1 << 31 if x.dtype.kind == "i" else 0)) >> (31 + (x.dtype.kind == "i")) != 0
