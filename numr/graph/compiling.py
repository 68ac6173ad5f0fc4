"""`compile`: a function that is recorded and planned once for each kind of call."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from numr.core.array import Array, Scalar
from numr.core.errors import warn
from numr.core.numerics import is_exact
from numr.core.tracing import recordings, tapes, tracer_of
from numr.graph.graph import Graph
from numr.graph.guards import Guard
from numr.graph.plan import Plan
from numr.graph.recording import record_call
from numr.graph.signatures import Input, Signature
from numr.graph.state import is_original
from numr.graph.trees import LEAF
from numr.ops.operands import from_number

#: For each function. The oldest is dropped first.
MOST_PLANS = 64
#: For each kind of call. Training and evaluation are two.
_MOST_MODES = 4
#: So many modes are dropped before the user is told.
_QUIET_DROPS = 4


def compile(
    function: Callable[..., Any] | None = None, /, *, static_argnums: int | Sequence[int] = ()
) -> Callable[..., Any]:
    """Return the function as a `Plan`, made once for each set of shapes, dtypes and devices that it meets.

    Arrays and floats may change from call to call. Any other argument, and one at `static_argnums`, is part
    of the program. So is whatever the function finds elsewhere, such as `self.weights`, as it was when the
    function was recorded; but the arrays of an `nn.Module` or an optimiser are read, and changed, by each
    call. Under a derivative or another recording, the function simply runs.
    `.plan(*arguments)` returns the plan for such a call.

    >>> import numr as nr
    >>> @compile
    ... def spread(x, centre):
    ...     return ((x - centre) * (x - centre)).sum()
    >>> spread(nr.asarray([1.0, 3.0]), 2.0), len(spread.plan(nr.zeros(2), 0.5).steps)
    (Array(2.), 1)
    """
    places = [static_argnums] if isinstance(static_argnums, int) else list(static_argnums)
    if not all(type(x) is int for x in places):
        raise TypeError(f"compile: static_argnums must be the positions of arguments, not {static_argnums!r}")
    if function is None:
        return functools.partial(compile, static_argnums=places)
    if not callable(function):
        raise TypeError(f"compile: the first argument must be a function, not a {type(function).__name__}")
    plans = _Plans(function, places)
    shortcuts = plans.shortcuts

    @functools.wraps(function, updated=())
    def compiled(*arguments: Any, **keywords: Any) -> Any:
        # An array that the function finds elsewhere may be traced now, though it was not when recorded.
        if recordings.count or tapes.count:
            return function(*arguments, **keywords)
        key = is_exact(), *[x._spec if type(x) is Array else _summary(x) for x in arguments]
        for guards, run in () if keywords else shortcuts.get(key, ()):
            if not guards or _hold(guards):
                return run(arguments)
        return plans.call(key, arguments, keywords)

    compiled.plan = plans.plan  # type: ignore[attr-defined]
    return compiled


def _summary(x: Any) -> Any:
    """Return what tells one call's argument from another's, or None if that takes a `Signature`."""
    kind: Any = type(x)
    if kind is float:
        return float
    if kind is Scalar:
        return Scalar, x._spec
    return (kind, x) if kind in (int, bool, str) or kind.__hash__ is object.__hash__ else None


class _Plans:
    """Each step is one operation on a dict, so there is no lock. Two threads may both compile a new call."""

    def __init__(self, function: Callable[..., Any], static: Sequence[int]) -> None:
        self._function, self._static, self._drops = function, static, 0
        #: For each kind of call, a plan for each mode that its modules have been in, the latest first.
        self._plans: dict[tuple[Signature, bool], tuple[Plan, ...]] = {}
        #: What runs a call of plain arguments, none of them nested, without working out its signature.
        self.shortcuts: dict[Hashable, list[tuple[Sequence[Guard], Callable[[Sequence[Any]], Any]]]] = {}

    def _signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> tuple[Signature, list[Array]]:
        static = {at + len(arguments) if at < 0 else at for at in self._static}
        return Signature.of("compile", arguments, keywords, static, whole=is_original)

    def _found(self, signature: Signature) -> Plan | None:
        return next((x for x in self._plans.get((signature, is_exact()), ()) if _hold(x.graph._guards)), None)

    def _recorded(self, signature: Signature) -> Graph:
        if len(older := self._plans.get((signature, is_exact()), ())) == _MOST_MODES:
            self._drops += 1
            if self._drops == _QUIET_DROPS:
                causes = ", ".join([x.label for x in older[0].graph._guards if not x.holds()][:3])
                warn(
                    f"compile: {older[0].graph.name} is recorded again and again, which is slow, because "
                    f"{causes} keeps changing. Hold it in an array that is written in place, or elsewhere",
                    RuntimeWarning,
                )
        return record_call("compile", self._function, signature, keeps_state=True)

    def plan(self, *arguments: Any, **keywords: Any) -> Plan:
        signature = self._signature(arguments, keywords)[0]
        return self._found(signature) or self._kept(Plan(self._recorded(signature)))

    def _kept(self, plan: Plan) -> Plan:
        key = plan.graph.signature, is_exact()
        older = self._plans.get(key, ())
        self._plans[key] = (plan, *older[: _MOST_MODES - 1])
        if older:
            self.shortcuts.clear()
        for key in list(self._plans)[:-MOST_PLANS]:
            self._plans.pop(key, None)
            self.shortcuts.clear()
        return plan

    def call(self, key: tuple[Hashable, ...], arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        signature, inputs = self._signature(arguments, keywords)
        if tracer_of(tuple(inputs)):  # of another thread's trace
            return self._function(*arguments, **keywords)
        if (plan := self._found(signature)) is None:
            graph = self._recorded(signature)
            if tracer_of(tuple(graph._constants.values())):
                return self._function(*arguments, **keywords)
            plan = self._kept(Plan(graph))
        if not keywords and None not in key and (run := _shortcut(plan, arguments)):
            self.shortcuts[key] = [(plan.graph._guards, run), *self.shortcuts.get(key, ())][:_MOST_MODES]
        return _runner(plan)(inputs)


def _hold(guards: Sequence[Guard]) -> bool:
    return all(guard.holds() for guard in guards)


def _runner(plan: Plan) -> Callable[[Sequence[Array]], Any]:
    assignments = plan.graph._assignments

    def assign_and_run(inputs: Sequence[Array]) -> Any:
        for owner, name, value in assignments:
            object.__setattr__(owner, name, value)
        return plan.run(inputs)

    return assign_and_run if assignments else plan.run


def _shortcut(plan: Plan, arguments: Sequence[Any]) -> Callable[[Sequence[Any]], Any] | None:
    tree, leaves, _ = plan.graph.signature
    if any(x != LEAF for x in tree.children[0].children):
        return None
    varied = [at for at, x in enumerate(arguments) if type(x) in (Array, Scalar, float)]
    places = [(at, x.spec) for at, x in enumerate(leaves) if isinstance(x, Input)]
    if varied != [at for at, _ in places]:
        return None
    run = _runner(plan)
    if len(places) == len(arguments) and float not in map(type, arguments):
        return run
    return lambda given: run(
        [from_number(x, spec, Scalar) if type(x := given[at]) is float else x for at, spec in places]
    )
