"""The ways to vary any monoid: for `where=`, for NaNs that are left out, and for `initial=`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from numr.contract import bool_, int64
from numr.scalar import functions
from numr.scalar.casts import computable
from numr.scalar.elements import Element, record, where
from numr.scalar.expression import Expression
from numr.scalar.folds import Monoid
from numr.scalar.language import constant, convert
from numr.scalar.monoids import Brief, counter_beside, define
from numr.scalar.replay import replay


@cache
def counted(monoid: Monoid) -> Monoid:
    """Count the elements in the state, so that `filtered` lowers the count. None at all are too few."""
    size, run, room = len(monoid.state), monoid.run, len(monoid.run.identity.outputs)
    counter = counter_beside(run.identity.outputs[0])
    return define(
        monoid.elements,
        lambda: (*replay(monoid.identity), constant(int64, 0)),
        lambda *x: (*replay(monoid.lift, *x), constant(int64, 1)),
        lambda *x: (*replay(monoid.combine, *x[:size], *x[size + 1 : -1]), x[size] + x[-1]),
        lambda *x: (*replay(monoid.finish, *x[:-1]), x[size] == 0),
        run=Brief(
            run.length,
            lambda: (*replay(run.identity), constant(counter, 0)),
            lambda *x: (*replay(run.absorb, *x[:room], *x[room + 1 :]), x[room] + 1),
            lambda *x: (*replay(run.close, *x[:room], *x[room + 1 :]), convert(x[room], int64)),
        ),
    )


@cache
def filtered(monoid: Monoid, *, masked: bool = False, skip_nan: bool = False) -> Monoid:
    """Leave out the NaNs of the first element, or the elements where a further one, a bool, is false."""
    count, briefs = len(monoid.elements), monoid.run.identity.outputs

    def if_kept(
        elements: Sequence[Any], new: Sequence[Element], old: Sequence[Element]
    ) -> tuple[Element, ...]:
        kept = elements[count] if masked else constant(bool_, True)
        if skip_nan:
            kept &= ~functions.isnan(computable(elements[0]))
        return tuple(map(partial(where, kept), new, old))

    def lift(*given: Element) -> tuple[Element, ...]:
        return if_kept(given, replay(monoid.lift, *given[:count], given[-1]), replay(monoid.identity))

    def choosy(absorb: Expression) -> Expression:
        def absorb_if_kept(*given: Element) -> tuple[Element, ...]:
            brief, elements = given[: len(briefs)], given[len(briefs) :]
            return if_kept(elements, replay(absorb, *brief, *elements[:count]), brief)

        return record(absorb_if_kept, *briefs, *inputs)

    inputs, survey = (*monoid.elements, *[bool_] * masked), monoid.run.survey
    survey = survey and replace(survey, absorb=choosy(survey.absorb))
    run = replace(monoid.run, absorb=choosy(monoid.run.absorb), survey=survey)
    return replace(monoid, lift=record(lift, *inputs, int64), run=run)


@cache
def with_initial(monoid: Monoid) -> Monoid:
    """Take one more element, as a parameter."""

    def finish(*given: Element) -> tuple[Element, ...]:
        *state, count, initial = given
        first = replay(monoid.lift, initial, constant(int64, 0))
        return replay(monoid.finish, *replay(monoid.extend, *first, *state), count)

    return replace(monoid, finish=record(finish, *monoid.state, int64, *monoid.elements))
