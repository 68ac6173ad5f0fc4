"""The scans: running sums, products, and folds of any function of two numbers."""

from __future__ import annotations

from functools import cache
from typing import Any

from numr.contract import DType, ExactInteger, bool_, compute_dtype, int32, int64, uint64
from numr.scalar import functions, wide
from numr.scalar.casts import cast, computable
from numr.scalar.elements import Element, Number, from_parts, parts_of, record, where
from numr.scalar.floats import is_finite, is_nan, two_sum
from numr.scalar.folds import LONGEST_LEAP, Leap, Scan, Tree
from numr.scalar.language import Value, Values, branch, constant, convert, select
from numr.scalar.monoids import Function, filled, unclamped


@cache
def running_float_sum(result: DType, *, overflows_in_order: bool = True) -> Scan:
    """Add floats, with an error that does not grow with their number.

    Each part of the carry is a settled total and a recent one, which starts from what rounding the other
    lost. A result is their sum: so it never falls when a term is positive, nor moves when one is zero.
    Both start from -0.0, which alone leaves the sign of any zero as it is.
    """
    work = compute_dtype(result)

    def by_parts(function: Function, *elements: Element) -> list[tuple[Any, ...]]:
        return list(zip(*map(function, *map(parts_of, elements)), strict=True))

    def carry(function: Function, *elements: Element) -> tuple[Element, ...]:
        return tuple(from_parts(work, parts) for parts in by_parts(function, *elements))

    def join(settled: Number, recent: Number, partial: Number, _: Value) -> tuple[Element, ...]:
        recent = functions.add(recent, partial)
        (doubts,) = by_parts(_may_overflow, settled, recent)
        return settled, recent, doubts[0] | doubts[-1] if overflows_in_order else _never()

    def step(settled: Number, recent: Number, x: Number, _: Value) -> tuple[Element, ...]:
        return (
            carry(_add_one, settled, recent, x) if overflows_in_order else (settled, functions.add(recent, x))
        )

    return _define(
        (work,),
        lambda: (filled(work, -0.0), filled(work, -0.0)),
        step,
        lambda settled, recent: unclamped(cast(functions.add(settled, recent), result)),
        settle=lambda settled, recent: carry(_settle, settled, recent),
        leap=(lambda x: (x, _never()), functions.add, join),
        tree=Tree(
            record(lambda x: x, work),
            record(functions.add, work, work),
            record(lambda total: unclamped(cast(total, result)), work),
            shares_roundings=True,
        ),
    )


def _add_one(settled: Value, recent: Value, x: Value) -> Values:
    """Near overflow the carry acts as one float would, so infinities come and stay where that one's do."""
    in_doubt = ~is_finite(settled + (recent + x))
    return branch(in_doubt, lambda: (settled + recent + x, constant(x.dtype, 0.0)), (settled, recent + x))


def _may_overflow(settled: Value, recent: Value) -> Values:
    """Return whether the total has just stopped being finite, or turned from infinite to NaN."""
    total = settled + recent
    return (~is_finite(total) & ~is_nan(settled) & (total != settled),)


def _settle(settled: Value, recent: Value) -> Values:
    total, lost = two_sum(settled, recent)
    return total, select(is_finite(lost) & (lost != 0), lost, -0.0)


@cache
def running_exact_sum(element: DType, result: DType, accumulator: ExactInteger) -> Scan:
    """Add integers or bools exactly, and clamp each result."""
    limbs, room = accumulator.limbs, int32 if element.bits <= 16 else int64
    safe = (1 << 63) // LONGEST_LEAP

    def lift(x: Value) -> Values:
        if element.bits < 64:
            return convert(x, room), _never()
        return convert(x, room), (x >= safe if element is uint64 else convert(x + safe, uint64) >= 2 * safe)

    def step(*given: Value) -> Values:
        return wide.add(given[:limbs], wide.extend(given[limbs], limbs))

    return _define(
        (element,),
        lambda: wide.extend(constant(int64, 0), limbs),
        step,
        lambda *total: wide.clamp_limbs(total, result),
        leap=(lift, functions.add, lambda *given: (*step(*given), _never())),
        tree=(lambda x: wide.extend(x, limbs), lambda *both: wide.add(both[:limbs], both[limbs:])),
    )


@cache
def running_exact_product(element: DType, result: DType) -> Scan:
    """Multiply integers or bools exactly, and clamp each result."""

    def multiply(*both: Value) -> Values:
        return wide.multiply(both[:3], both[3:6])

    return _define(
        (element,),
        lambda: wide.factor(constant(uint64, 1)),
        lambda *given: multiply(*given[:3], *wide.factor(given[3])),
        lambda *product: wide.clamp_product(product, result),
        leap=(lambda x: (*wide.factor(x), _never()), multiply, lambda *given: (*multiply(*given), _never())),
        tree=(wide.factor, multiply),
        of_none=1,
    )


@cache
def running(function: Function, result: DType, *, associative: bool, of_none: int = 0) -> Scan:
    """Fold by a function of two numbers, from the first element."""
    work = compute_dtype(result)

    def step(carry: Number, x: Number, is_first: Value) -> Element:
        return where(is_first, x, function(carry, x))

    leap = (lambda x: (x, _never()), function, lambda *given: (step(*given), _never()))
    return _define(
        (work,),
        lambda: filled(work, 0),
        step,
        lambda carry: unclamped(cast(carry, result)),
        leap=leap if associative else None,
        tree=(lambda x: x, function) if associative else None,
        of_none=of_none,
    )


@cache
def running_from(function: Function, result: DType) -> Scan:
    """Fold the first element by a function, where the second is true, starting from the third."""
    work = compute_dtype(result)

    def step(carry: Number, x: Number, kept: Value, initial: Number, is_first: Value) -> Element:
        before = computable(where(is_first, initial, carry))
        return where(kept, function(before, x), before)

    return _define(
        (work, bool_, work), lambda: filled(work, 0), step, lambda carry: unclamped(cast(carry, result))
    )


def _never() -> Value:
    return constant(bool_, False)


def _define(
    elements: tuple[DType, ...],
    identity: Function,
    step: Function,
    finish: Function,
    *,
    settle: Function = lambda *carry: carry,
    leap: tuple[Function, Function, Function] | None = None,
    tree: Tree | tuple[Function, Function] | None = None,
    of_none: int = 0,
) -> Scan:
    """A `tree` whose state is the carry needs only its `lift` and its `merge`."""
    empty, leaping = record(identity), None
    carry = empty.outputs
    if leap:
        lift = record(leap[0], *elements)
        partial = lift.outputs[:-1]
        leaping = Leap(lift, record(leap[1], *partial, *partial), record(leap[2], *carry, *partial, bool_))
    finishing = record(finish, *carry)
    if isinstance(tree, tuple):
        tree = Tree(record(tree[0], *elements), record(tree[1], *carry, *carry), finishing)
    return Scan(
        identity=empty,
        step=record(step, *carry, *elements, bool_),
        settle=record(settle, *carry),
        finish=finishing,
        of_none=record(lambda: cast(constant(int32, of_none), finishing.outputs[0])),
        leap=leaping,
        tree=tree,
    )
