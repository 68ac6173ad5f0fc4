"""One pass of a reduction."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import int32
from numr.cuda.jit import (
    Arguments,
    Number,
    Value,
    Variable,
    Variables,
    barrier,
    block_index,
    block_size,
    evaluate,
    loop,
    minimum,
    shared,
    thread_index,
    when,
    while_,
    wide,
)
from numr.scalar.expression import Expression
from numr.scalar.folds import CLAMPED, TOO_FEW, Monoid


def fold(
    given: Arguments,
    monoid: Monoid,
    expression: Expression | None,
    kept_ndim: int,
    reduced_ndim: int,
    run: int,
    finishes: bool,
    reports: bool,
) -> None:
    """A team folds one span of one result's elements, or with no expression the states of an earlier pass.

    Its threads take elements in turn, and each loads `run` of them before it needs the first.
    """
    sources = given.pointers(expression.inputs if expression else monoid.state)
    parameters = given.pointers(monoid.parameters) if finishes else []
    targets = given.pointers((monoid.result,) if finishes else monoid.state)
    status = given.status() if finishes and reports else None
    results, length, count, span = given.integers(4)
    team, member_shift, result_shift = given.integers(3, int32)
    part, group = given.divisor().divmod(block_index())
    kept, reduced = given.walk(kept_ndim, len(sources) + 1), given.walk(reduced_ndim, len(sources))

    member, teams = thread_index() >> member_shift & team - 1, block_size() // team
    result = group * teams + (thread_index() >> result_shift & teams - 1)
    *offsets, place = kept.offsets(minimum(result, results - 1))
    starts = [source.shifted(offset) for source, offset in zip(sources, offsets, strict=True)]

    def load(position: Value) -> list[Number]:
        return [pointer[0] for pointer in reduced.pointers(starts, position)]

    def state_of(position: Value, loaded: Sequence[Number]) -> Sequence[Number]:
        return evaluate(monoid.lift, *evaluate(expression, *loaded), position) if expression else loaded

    join = monoid.extend if expression else monoid.combine
    state, end = Variables(evaluate(monoid.identity)), minimum((part + 1) * span, length)
    position, step = Variable(part * span + member), wide(team)
    if run > 1:
        with while_(lambda: position.value + (run - 1) * step < end):
            positions = [position.value + at * step for at in range(run)]
            loaded = [load(at) for at in positions]
            if expression:
                folded = _fold_run(monoid, [evaluate(expression, *x) for x in loaded], positions[-1], step)
                state.values = evaluate(join, *state.values, *folded)
            for earlier in () if expression else loaded:
                state.values = evaluate(join, *state.values, *earlier)
            position.value += run * step
    for at in loop(position.value, end, step):
        state.values = evaluate(join, *state.values, *state_of(at, load(at)))
    _join_team(monoid, state, team, member, member_shift)

    with when((member == 0) & (result < results)):
        if not finishes:
            for target, x in zip(targets, state.values, strict=True):
                target[part * results + place] = x
            return
        targets[0][place], *flags = evaluate(monoid.finish, *state.values, count, *(x[0] for x in parameters))
        for flag, bit in zip(flags, (CLAMPED, TOO_FEW), strict=False):
            if status:
                status.flag(flag, bit)


def _fold_run(monoid: Monoid, elements: Sequence[Sequence[Number]], last: Value, step: Value) -> list[Number]:
    brief = evaluate(monoid.run.identity)
    if survey := monoid.run.survey:
        for each in elements:
            brief = evaluate(survey.absorb, *brief, *each)
        brief = evaluate(survey.close, *brief)
    for each in elements:
        brief = evaluate(monoid.run.absorb, *brief, *each)
    return evaluate(monoid.run.close, *brief, last, step)


def _join_team(monoid: Monoid, state: Variables, team: Value, member: Value, member_shift: Value) -> None:
    """Halve the team until its first member has the state of all."""
    slots, half = [shared(dtype, block_size()) for dtype in monoid.state], Variable(team >> 1)
    with while_(lambda: half.value > 0):
        with when((member >= half.value) & (member < 2 * half.value)):
            for slot, x in zip(slots, state.values, strict=True):
                slot[thread_index()] = x
        barrier()
        with when(member < half.value):
            other = [slot[thread_index() + (half.value << member_shift)] for slot in slots]
            state.values = evaluate(monoid.combine, *state.values, *other)
        half.value >>= 1
