"""The monoids of sums, products, extremes and truth."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, reduce
from typing import Any, Literal, NamedTuple

from numr.contract import (
    DType,
    ExactInteger,
    bool_,
    compute_dtype,
    int64,
    integer_dtype,
    integer_range,
    is_inexact,
    real_dtype,
    uint8,
    uint64,
)
from numr.scalar import functions, wide
from numr.scalar.casts import cast, computable, truth
from numr.scalar.elements import Element, Number, from_parts, parts_of, record, where
from numr.scalar.expression import machine_parts
from numr.scalar.floats import FORMATS, at_least, at_most, from_bits, to_bits
from numr.scalar.folds import Monoid as Monoid
from numr.scalar.folds import Run, Survey
from numr.scalar.language import Value, Values, branch, constant, convert, select
from numr.scalar.replay import replay

Function = Callable[..., Any]
Which = Literal["max", "min"]

#: The length of a run that rounds, and of one that does not. A byte counts the elements of either.
ROUNDED_RUN, EXACT_RUN = 16, 128


class Brief(NamedTuple):
    """A `Run`, before it is recorded."""

    length: int
    identity: Function
    absorb: Function
    close: Function
    survey: tuple[Function, Function] | None = None


def define(
    elements: tuple[DType, ...],
    identity: Function,
    lift: Function,
    combine: Function,
    finish: Function,
    *,
    extend: Function | None = None,
    run: Brief | int = ROUNDED_RUN,
    decided: Function | None = None,
    parameters: tuple[DType, ...] = (),
) -> Monoid:
    """Record a monoid's functions. If `run` is only a length, a run is folded in the monoid's own state."""
    empty = record(identity)
    state, count = empty.outputs, len(empty.outputs)
    lifted, extended = record(lift, *elements, int64), record(extend or combine, *state, *state)
    if isinstance(run, int):

        def absorb(*given: Element) -> tuple[Element, ...]:
            return replay(extended, *given[:count], *replay(lifted, *given[count:], constant(int64, 0)))

        run = Brief(run, identity, absorb, lambda *brief: brief[:-2])
    brief, survey = record(run.identity), None
    if run.survey:
        look, conclude = run.survey
        survey = Survey(record(look, *brief.outputs, *elements), record(conclude, *brief.outputs))
    return Monoid(
        identity=empty,
        lift=lifted,
        combine=record(combine, *state, *state),
        extend=extended,
        finish=record(finish, *state, int64, *parameters),
        run=Run(
            run.length,
            brief,
            record(run.absorb, *brief.outputs, *elements),
            record(run.close, *brief.outputs, int64, int64),
            survey,
        ),
        decided=record(decided, *state) if decided else None,
    )


@cache
def float_sum(element: DType, result: DType, *, mean: bool = False) -> Monoid:
    """Add in the precision of `result`, or in float32 if that is narrow."""
    total = compute_dtype(result)

    def finish(state: Element, count: Value) -> tuple[Element, Value]:
        if mean:
            state = from_parts(total, [part / convert(count, part.dtype) for part in parts_of(state)])
        return unclamped(cast(state, result))

    return define((element,), lambda: filled(total, 0.0), lambda x, _: cast(x, total), functions.add, finish)


@cache
def exact_sum(element: DType, result: DType, accumulator: ExactInteger, *, mean: bool = False) -> Monoid:
    """Add integers or bools exactly, then clamp once to an integer `result` or round to a float."""
    limbs = accumulator.limbs

    def finish(*state_and_count: Value) -> tuple[Element, ...]:
        *state, count = state_and_count
        total = wide.signed_magnitude(state)
        if is_inexact(result):
            rounded = wide.to_float(total, real_dtype(compute_dtype(result)))
            return unclamped(cast(rounded / convert(count, rounded.dtype) if mean else rounded, result))
        return wide.clamp(wide.divide(total, count), result) if mean else wide.clamp_limbs(state, result)

    return define(
        (element,),
        lambda: wide.extend(constant(int64, 0), limbs),
        lambda x, _: wide.extend(x, limbs),
        lambda *both: wide.add(both[:limbs], both[limbs:]),
        finish,
        run=_sum_without_carries(element, limbs),
    )


def _sum_without_carries(element: DType, limbs: int) -> Brief:
    if element.bits < 64:
        room = integer_dtype(8 if element is bool_ else 2 * element.bits, signed=element.kind == "i")
        return Brief(
            EXACT_RUN,
            lambda: constant(room, 0),
            lambda total, x: total + convert(x, room),
            lambda total, *_: wide.extend(total, limbs),
        )

    def close(wrapped: Value, high_halves: Value, *_: Value) -> Values:
        upper = convert(high_halves << 32, uint64), convert(high_halves >> 32, uint64)
        return wide.add(upper[:limbs], wide.extend(convert(wrapped, uint64) - upper[0], limbs))

    return Brief(
        EXACT_RUN,
        lambda: (constant(element, 0), constant(element, 0)),
        lambda wrapped, high_halves, x: (wrapped + x, high_halves + (x >> 32)),
        close,
    )


@cache
def exact_product(element: DType, result: DType) -> Monoid:
    """Multiply integers or bools exactly, then clamp once."""
    return define(
        (element,),
        lambda: wide.factor(constant(uint64, 1)),
        lambda x, _: wide.factor(x),
        lambda *both: wide.multiply(both[:3], both[3:]),
        lambda *state: wide.clamp_product(state[:3], result),
        run=EXACT_RUN,
    )


@cache
def float_product(element: DType, result: DType) -> Monoid:
    """Multiply with the exponent kept apart, or a subtree could overflow where the whole does not."""
    work = compute_dtype(result)
    form, signed = FORMATS[real_dtype(work)], integer_dtype(real_dtype(work).bits, signed=True)

    def times_power_of_two(x: Element, biased: Value) -> Element:
        return from_parts(work, [part * from_bits(biased << form.fraction_bits) for part in parts_of(x)])

    def size_bits(x: Element) -> Value:
        return reduce(at_least, [to_bits(abs(part)) for part in parts_of(x)])

    def split(x: Element) -> tuple[Element, Value]:
        biased = at_most(at_least(size_bits(x) >> form.fraction_bits, 1), 2 * form.bias - 1)
        return times_power_of_two(x, 2 * form.bias - biased), convert(biased, signed) - form.bias

    def absorb(product: Number, exponent: Value, x: Element) -> tuple[Element, Value]:
        """Multiply plainly, for as long as the product keeps to the middle half of the exponents."""

        def rescaled() -> Values:
            fraction, shift = split(cast(x, work))
            normal, further = split(functions.multiply(product, computable(fraction)))
            return *parts_of(normal), exponent + shift + further

        plain = functions.multiply(product, computable(cast(x, work)))
        strays = (
            size_bits(plain) - ((form.bias // 2) << form.fraction_bits) >= form.bias << form.fraction_bits
        )
        *parts, total = branch(strays, rescaled, (*parts_of(plain), exponent))
        return from_parts(work, parts), total

    def state(x: Element, exponent: Value) -> tuple[Element, Value]:
        fraction, shift = split(x)
        return fraction, convert(exponent, int64) + convert(shift, int64)

    def finish(fraction: Element, exponent: Value, _: Value) -> tuple[Element, Value]:
        exponent = at_most(at_least(exponent, 2 - 2 * form.bias), 2 * form.bias)
        for half in (exponent >> 1, exponent - (exponent >> 1)):
            fraction = times_power_of_two(fraction, convert(half + form.bias, form.unsigned))
        return unclamped(cast(fraction, result))

    return define(
        (element,),
        lambda: (cast(constant(real_dtype(work), 1.0), work), constant(int64, 0)),
        lambda x, _: state(cast(x, work), constant(int64, 0)),
        lambda a, a_exponent, b, b_exponent: state(functions.multiply(a, b), a_exponent + b_exponent),
        finish,
        run=Brief(
            ROUNDED_RUN,
            lambda: (cast(constant(real_dtype(work), 1.0), work), constant(signed, 0)),
            absorb,
            lambda product, exponent, *_: state(product, exponent),
        ),
    )


@cache
def extreme(element: DType, which: Which, *, skip_nan: bool = False) -> Monoid:
    """Find the greatest or the least element. NaN wins, unless it is skipped: then it means too few."""
    if element is bool_:
        return logical(element, "any" if which == "max" else "all")
    better = functions.maximum if which == "max" else functions.minimum

    def better_number(a: Number, b: Number) -> Element:
        return where(functions.isnan(b), a, where(_no_better(which, b, a), a, b))

    return define(
        (element,),
        lambda: _loses_to_all(element, which, skip_nan),
        lambda x, _: computable(x),
        better_number if skip_nan else better,
        lambda best, _: _found(cast(best, element), best, skip_nan),
        run=EXACT_RUN,
    )


@cache
def spread(element: DType) -> Monoid:
    """Find the greatest element less the least."""
    return define(
        (element,),
        lambda: (_loses_to_all(element, "max"), _loses_to_all(element, "min")),
        lambda x, _: (computable(x), computable(x)),
        lambda *both: (functions.maximum(*both[::2]), functions.minimum(*both[1::2])),
        lambda greatest, least, _: unclamped(cast(functions.subtract(greatest, least), element)),
        run=EXACT_RUN,
    )


@cache
def position_of_extreme(element: DType, which: Which, *, skip_nan: bool = False) -> Monoid:
    """Find the first greatest or least element, or else the first NaN, unless that is skipped."""
    counter = counter_beside(compute_dtype(element))

    def displaces(later: Number, earlier: Number) -> Value:
        return ~_no_better(which, later, earlier) & ~functions.isnan(later if skip_nan else earlier)

    def extend(a: Number, a_position: Value, b: Number, b_position: Value) -> tuple[Element, Value]:
        return where(displaces(b, a), b, a), select(displaces(b, a), b_position, a_position)

    def combine(a: Number, a_position: Value, b: Number, b_position: Value) -> tuple[Element, Value]:
        take_b = select(b_position < a_position, ~displaces(a, b), displaces(b, a))
        return where(take_b, b, a), select(take_b, b_position, a_position)

    def absorb(best: Number, age: Value, x: Element) -> tuple[Element, Value]:
        """Count the elements since the best, which takes one instruction."""
        return extend(best, age + 1, computable(x), constant(counter, 0))

    run = Brief(
        EXACT_RUN,
        lambda: (_loses_to_all(element, which, skip_nan), ~constant(counter, 0)),
        absorb,
        lambda best, age, last, step: (best, last - convert(age, int64) * step),
    )
    return define(
        (element,),
        # If nothing displaces this, all the elements equal it, and the first is the answer.
        lambda: (_loses_to_all(element, which, skip_nan), constant(int64, 0)),
        lambda x, position: (computable(x), position),
        combine,
        lambda best, position, _: _found(position, best, skip_nan),
        extend=extend,
        run=_first_that_is(which == "max") if element is bool_ else run,
        decided=(lambda best, _: best == (which == "max")) if element is bool_ else None,
    )


@cache
def logical(element: DType, which: Literal["any", "all"]) -> Monoid:
    """Find whether any element, or every one, is not zero."""
    decisive = which == "any"
    return define(
        (element,),
        lambda: constant(bool_, not decisive),
        lambda x, _: truth(x),
        functions.bitwise_or if decisive else functions.bitwise_and,
        lambda state, _: unclamped(state),
        run=_tally(element, decisive, lambda count: (count != 0) == decisive),
        decided=lambda state: state == decisive,
    )


@cache
def parity() -> Monoid:
    """Find whether an odd number of bools are true."""
    return define(
        (bool_,),
        lambda: constant(bool_, False),
        lambda x, _: x,
        functions.bitwise_xor,
        lambda state, _: unclamped(state),
        run=_tally(bool_, True, lambda count: (count & 1) == 1),
    )


@cache
def nonzero_count(element: DType) -> Monoid:
    return define(
        (element,),
        lambda: constant(int64, 0),
        lambda x, _: convert(truth(x), int64),
        functions.add,
        lambda count, _: unclamped(count),
        run=_tally(element, True, lambda count: convert(count, int64)),
    )


@cache
def of_function(function: Function, element: DType, identity: bool | int | float) -> Monoid:
    """Reduce by an associative and commutative function of two numbers."""
    work = compute_dtype(element)
    return define(
        (element,),
        lambda: filled(work, identity),
        lambda x, _: computable(x),
        function,
        lambda state, _: unclamped(cast(state, element)),
        run=ROUNDED_RUN if is_inexact(element) else EXACT_RUN,
    )


def unclamped(result: Element) -> tuple[Element, Value]:
    return result, constant(bool_, False)


def filled(dtype: DType, number: bool | int | float) -> Any:
    """Return the element of a machine or complex type that has `number` in each part."""
    return from_parts(dtype, [constant(part, number) for part in machine_parts(dtype)])


def _found(result: Element, best: Number, skip_nan: bool) -> tuple[Element, ...]:
    return (*unclamped(result), functions.isnan(best)) if skip_nan else unclamped(result)


def _no_better(which: Which, a: Number, b: Number) -> Value:
    return functions.less_equal(a, b) if which == "max" else functions.less_equal(b, a)


def counter_beside(dtype: DType) -> DType:
    """Return the integer whose lanes line up with those of a dtype."""
    return integer_dtype(machine_parts(dtype)[0].bits, signed=False)


def _tally(element: DType, wanted: bool, close: Function) -> Brief:
    """Count the elements whose truth is `wanted`."""
    counter = counter_beside(compute_dtype(element))
    return Brief(
        EXACT_RUN,
        lambda: constant(counter, 0),
        lambda count, x: count + convert(truth(x) == wanted, counter),
        lambda count, *_: close(count),
    )


def _first_that_is(wanted: bool) -> Brief:
    """Find a bool, by counting the elements from it onward. If there is none, position 0 stands."""

    def absorb(seen: Value, count: Value, x: Value) -> Values:
        seen |= convert(x == wanted, uint8)
        return seen, count + seen

    def close(seen: Value, count: Value, last: Value, step: Value) -> Values:
        return (seen != 0) == wanted, select(seen != 0, last - convert(count - 1, int64) * step, 0)

    return Brief(EXACT_RUN, lambda: (constant(uint8, 0), constant(uint8, 0)), absorb, close)


def _loses_to_all(element: DType, which: Which, skip_nan: bool = False) -> Element:
    dtype = compute_dtype(element)
    limits = (
        (-math.inf, math.inf) if is_inexact(dtype) else (0, 1) if dtype is bool_ else integer_range(dtype)
    )
    return filled(dtype, math.nan if skip_nan else limits[which == "min"])
