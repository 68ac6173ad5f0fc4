"""Reverse mode: a list of the operations that ran, walked backwards."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeGuard

from numr.autograd.saving import Saver, restored
from numr.autograd.totals import Totals
from numr.core.apply import apply
from numr.core.array import Array, Owner
from numr.core.derivative import (
    COMPOSED,
    FLAT,
    NO_FLOAT_RESULTS,
    RESULT,
    Call,
    Derivative,
    Fresh,
    Gradient,
    Update,
    no_derivative,
)
from numr.core.op import Op, View
from numr.core.spec import Spec
from numr.core.tracing import Memory, Traced, plain_spec, tracer_of
from numr.graph.trace import Trace, Value, Variable
from numr.ops.casting import assign
from numr.ops.functional import WRITE, Place, follow, take_view
from numr.ops.gradients import kept_by_mask
from numr.ops.mapped import Elementwise, Keywords


class Tracked(Variable):
    __slots__ = ("number", "primal")

    def __init__(self, primal: Array, number: int) -> None:
        self._spec, self.primal, self.number = plain_spec(primal._spec), primal, number


class _Entry(NamedTuple):
    """An operation that ran. A value that has no gradient has the number -1."""

    op: Any
    rule: Callable[[Any, Call], Sequence[Gradient]] | None
    options: Any
    inputs: Sequence[int]
    needs: Sequence[bool]
    specs: tuple[Spec, ...]
    #: What the rule reads, saved, and specs for the rest.
    operands: Sequence[Any]
    outputs: Sequence[int]
    results: Sequence[Any]
    is_tuple: bool


class _CustomCalls(threading.local):
    #: How often this thread has traced a function with a rule of the user's.
    count = 0


custom_calls = _CustomCalls()


class Tape(Trace):
    def __init__(self, name: str, is_transposing: bool = False) -> None:
        super().__init__(name)
        #: Its arguments are the cotangents of another's pullback.
        self.is_transposing = is_transposing
        self._argument_owners: set[Owner] = set()
        self._entries: list[_Entry] = []
        self._count, self.saver = 0, Saver()

    def track(self, primal: Array) -> Tracked:
        self._count += 1
        return Tracked(primal, self._count - 1)

    def argument(self, value: Variable, kind: type[Traced]) -> Traced:
        if (primal := self.outer_value(value))._is_mutable:
            self._argument_owners.add(primal._owned())
        return super().argument(value, kind)

    def adopt(self, target: Array) -> None:
        if target._owner in self._argument_owners:
            raise ValueError(
                f"assignment: a function under {self.name} cannot change its arguments, whose memory the "
                "target shares; write to a copy()"
            )
        super().adopt(target)

    def outer_value(self, value: Variable) -> Array:
        assert isinstance(value, Tracked)
        return value.primal

    def primal_of(self, x: Any) -> Any:
        """Return what anything is outside the trace."""
        value = self.value_of(x) if isinstance(x, Array) else x
        if isinstance(x, Traced) and x.tracer is self:
            x._owner.is_private = False
            primal = self.outer_value(value) if isinstance(value, Variable) else value
            return (
                primal
                if primal._is_mutable == x._is_mutable
                else primal.copy()
                if x._is_mutable
                else primal[()]
            )
        return value

    def explain_reading(self, value: Value, function: str) -> str:
        return (
            f"{function}: a traced array's values cannot leave {self.name}, or its gradient would be "
            "lost. Use numr's functions on it, or take stop_gradient() of it first if it is to be a constant"
        )

    def process(self, op: Op, options: Any, operands: tuple[Array, ...]) -> Any:
        if form := op.composed if op.derivative is COMPOSED else op.derivative and op.derivative.form:
            op.rule(options, *[plain_spec(x._spec) for x in operands])
            return form(options, *operands)
        return super().process(op, options, operands)

    def compute(self, op: Op | View, options: Any, values: Sequence[Value], view: Spec | None = None) -> Any:
        primals: Any = [x.primal if type(x) is Tracked else x for x in values]
        result = take_view(op, options, *primals) if isinstance(op, View) else apply(op, options, *primals)
        derivative = op.derivative
        if isinstance(op, Elementwise) and (derivative is FLAT or derivative is NO_FLOAT_RESULTS):
            # With out=, even a comparison may give floats.
            derivative = kept_by_mask if type(options) is Keywords and options.added_operands == 2 else FLAT
        return result if derivative is FLAT else self.note(op, derivative, options, values, result)

    def note(
        self, op: Any, derivative: Derivative | None, options: Any, values: Sequence[Value], result: Any
    ) -> Any:
        """Enter an operation that has run, and return its results as values."""
        is_tuple, first = isinstance(result, tuple), self._count
        results = result if is_tuple else (result,)
        made = [self.track(x) if x._spec.dtype.kind in "fc" else x for x in results]
        if self._count > first:
            outputs = [x.number if type(x) is Tracked else -1 for x in made]
            inputs, needs, operands = [], [], list[Any]()
            for x in values:
                needs.append(type(x) is Tracked)
                inputs.append(x.number if type(x) is Tracked else -1)
                operands.append(plain_spec(x._spec))
            specs, save = tuple(operands), self.saver.save
            rule, read = (derivative.rule, derivative.reads(options, needs)) if derivative else (None, ())
            for at in {*read}:
                if at != RESULT:
                    operands[at] = save(getattr(values[at], "primal", values[at]))  # type: ignore[arg-type]
            kept = [*map(save, results)] if RESULT in read else [plain_spec(x._spec) for x in results]
            self._entries.append(
                _Entry(op, rule, options, inputs, needs, specs, operands, outputs, kept, is_tuple)
            )
        return tuple(made) if is_tuple else made[0]

    def overwritten(self, memory: Memory, place: Place, value: Value) -> Value:
        """An array that is filled in a loop is not copied for each element."""
        values = memory.value, value
        base, new = (x.primal if type(x) is Tracked else x for x in values)
        if not memory.is_private or type(base) is not Array or tracer_of((new,)) or base._owned().savers:
            return super().overwritten(memory, place, value)
        assign(follow(place.steps, base), new)  # type: ignore[arg-type]
        return self.note(WRITE, WRITE.derivative, place, values, base)

    def pull_back(
        self, seeds: Sequence[tuple[Tracked, Array]], wanted: Sequence[Tracked], keeps: bool
    ) -> list[Array]:
        """Return the wanted values' gradients, from the seeds'. Unless it `keeps`, the tape is used up."""
        totals = Totals()
        for value, g in seeds:
            totals.add(value.number, g, value._spec)
        entries = list(self._entries) if keeps else self._entries
        while entries:
            _pull_through(entries.pop(), totals)
        given = {id(g) for _, g in seeds}
        return [totals.finished(x.number, x._spec, given) for x in wanted]


def _pull_through(entry: _Entry, totals: Totals) -> None:
    op, rule, options, inputs, needs, specs, saved, outputs, kept, is_tuple = entry
    is_owned, gradients = totals.owns(outputs[0]), tuple(map(totals.take, outputs))
    if gradients[0] is None and all(x is None for x in gradients):
        return
    if rule is None:
        raise no_derivative(op.name)
    operands, results = restored(saved, op.name), restored(kept, op.name)
    g, result = (gradients, results) if is_tuple else (gradients[0], results[0])
    found = rule(g, Call(op, options, operands, result, tuple(needs), specs, is_owned))
    for number, gradient, spec in zip(inputs, found, specs, strict=True):
        if number >= 0 and gradient is not None:
            totals.add(number, Fresh(gradient) if _is_fresh(gradient, gradients, found) else gradient, spec)


def _is_fresh(x: Any, given: Sequence[Any], found: Sequence[Gradient]) -> TypeGuard[Array]:
    """An array with no owner has no views and is not saved, so only the rule could have shared it."""
    if type(x) is not Array or x._owner is not None:
        return False
    holders = 0
    for each in (*given, *found):
        holders += (each.values if type(each) is Update else each) is x
    return holders == 1
