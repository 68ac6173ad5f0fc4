"""Reductions, each as the few scalar functions that a backend arranges in a tree of its choice."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from numr.contract import (
    DType,
    ExactInteger,
    bool_,
    compute_dtype,
    int64,
    integer_range,
    is_inexact,
    real_dtype,
)
from numr.scalar import functions, wide
from numr.scalar.casts import cast, computable, truth
from numr.scalar.elements import Complex, Element, Number, from_parts, record, where
from numr.scalar.expression import Expression, machine_parts
from numr.scalar.language import Value, constant, convert, select


@dataclass(frozen=True)
class Monoid:
    """A reduction. Its state is one or more elements, and `combine` is commutative and associative."""

    #: () -> the state of no elements
    identity: Expression
    #: (element, its int64 position among the reduced elements, in C order) -> state
    lift: Expression
    #: (*state, *state) -> state
    combine: Expression
    #: As `combine`, where all the elements of the second state come after those of the first.
    extend: Expression
    #: (*state, the int64 number of elements) -> (result, whether it was clamped)
    finish: Expression

    @property
    def result(self) -> DType:
        return self.finish.outputs[0]

    @property
    def uses_position(self) -> bool:
        body = self.lift.body
        return body.parameters[-1] in body._replace(parameters=()).captured()


def float_sum(element: DType, result: DType, *, mean: bool = False) -> Monoid:
    """Add in the precision of `result`, or in float32 if that is narrow."""
    total = compute_dtype(result)

    def finish(state: Number, count: Value) -> tuple[Element, Value]:
        if mean:
            divisor = convert(count, real_dtype(total))
            is_complex = isinstance(state, Complex)
            real, imag = functions.real(state) / divisor, functions.imag(state) / divisor
            state = Complex(real, imag) if is_complex else real
        return _unclamped(cast(state, result))

    return _monoid(element, lambda: _filled(total, 0.0), lambda x, _: cast(x, total), functions.add, finish)


def exact_sum(element: DType, result: DType, accumulator: ExactInteger, *, mean: bool = False) -> Monoid:
    """Add integers or bools exactly, then clamp once to an integer `result` or round to a float."""
    limbs = accumulator.limbs

    def finish(*state_and_count: Value) -> tuple[Element, Value]:
        *state, count = state_and_count
        total = wide.signed_magnitude(state)
        if is_inexact(result):
            rounded = wide.to_float(total, real_dtype(compute_dtype(result)))
            return _unclamped(cast(rounded / convert(count, rounded.dtype) if mean else rounded, result))
        return wide.clamp(wide.divide(total, count) if mean else total, result)

    return _monoid(
        element,
        lambda: wide.extend(constant(int64, 0), limbs),
        lambda x, _: wide.extend(x, limbs),
        lambda *both: wide.add(both[:limbs], both[limbs:]),
        finish,
    )


def extreme(element: DType, which: Literal["max", "min"]) -> Monoid:
    """Find the greatest or the least element. NaN wins."""
    return _monoid(
        element,
        lambda: _loses_to_all(element, which),
        lambda x, _: computable(x),
        functions.maximum if which == "max" else functions.minimum,
        lambda best, _: _unclamped(cast(best, element)),
    )


def position_of_extreme(element: DType, which: Literal["max", "min"]) -> Monoid:
    """Find the first greatest or least element, or the first NaN."""
    no_better = functions.less_equal if which == "max" else functions.greater_equal

    def displaces(later: Number, earlier: Number) -> Value:
        return ~no_better(later, earlier) & ~functions.isnan(earlier)

    def extend(a: Number, a_position: Value, b: Number, b_position: Value) -> tuple[Element, Value]:
        return where(displaces(b, a), b, a), select(displaces(b, a), b_position, a_position)

    def combine(a: Number, a_position: Value, b: Number, b_position: Value) -> tuple[Element, Value]:
        take_b = select(b_position < a_position, ~displaces(a, b), displaces(b, a))
        return where(take_b, b, a), select(take_b, b_position, a_position)

    return _monoid(
        element,
        # If nothing displaces this, all the elements equal it, and the first is the answer.
        lambda: (_loses_to_all(element, which), constant(int64, 0)),
        lambda x, position: (computable(x), position),
        combine,
        lambda _, position, __: _unclamped(position),
        extend,
    )


def logical(element: DType, which: Literal["any", "all"]) -> Monoid:
    """Find whether any element, or every one, is not zero."""
    return _monoid(
        element,
        lambda: constant(bool_, which == "all"),
        lambda x, _: truth(x),
        functions.bitwise_and if which == "all" else functions.bitwise_or,
        lambda state, _: _unclamped(state),
    )


def _monoid(
    element: DType,
    identity: Callable[..., Any],
    lift: Callable[..., Any],
    combine: Callable[..., Any],
    finish: Callable[..., Any],
    extend: Callable[..., Any] | None = None,
) -> Monoid:
    empty = record(identity)
    state = empty.outputs
    return Monoid(
        identity=empty,
        lift=record(lift, element, int64),
        combine=record(combine, *state, *state),
        extend=record(extend or combine, *state, *state),
        finish=record(finish, *state, int64),
    )


def _unclamped(result: Element) -> tuple[Element, Value]:
    return result, constant(bool_, False)


def _filled(dtype: DType, number: bool | int | float) -> Element:
    return from_parts(dtype, [constant(part, number) for part in machine_parts(dtype)])


def _loses_to_all(element: DType, which: str) -> Element:
    dtype = compute_dtype(element)
    limits = (
        (-math.inf, math.inf) if is_inexact(dtype) else (0, 1) if dtype is bool_ else integer_range(dtype)
    )
    return _filled(dtype, limits[which == "min"])
