"""A graph compiled for speed."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from numr.core.array import Array, Scalar
from numr.core.numerics import is_exact
from numr.core.op import enrol
from numr.core.tracing import recordings, tapes, tracer_of
from numr.graph.graph import Graph, Node, Result
from numr.graph.planning import forms
from numr.graph.planning.keeping import guarding, keeping
from numr.graph.planning.launching import Runner, runner_of
from numr.graph.planning.replaying import replayed
from numr.graph.planning.scheduling import Turn, schedule_of
from numr.graph.printing import card, returned_text, type_text
from numr.graph.trees import LEAF, Tree

_KINDS = {
    forms.Mapped: "map",
    forms.Reduced: "reduce",
    forms.Multiplied: "gemm",
    forms.Launched: "kernel",
    forms.Viewed: "view",
    forms.Written: "write",
    forms.Pieced: "regions",
    forms.Called: "call",
    forms.Composed: "composed",
}
_PLAIN = frozenset({Array, Scalar})
_MOST_NAMES_SHOWN = 12
#: It holds one token, which is replaced whenever prepared launches are forgotten.
_era: dict[None, object] = {}
enrol(_era)


class Step(NamedTuple):
    """One line of a plan's schedule. Values have the graph's numbers, and those that the plan adds follow."""

    #: "map", "reduce", "gemm", "kernel" (any other), "view", "write", "regions", "call" or "composed".
    kind: str
    #: The operations whose work it does, in order.
    operations: tuple[str, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    #: The values whose memory its outputs take. For one of its inputs, it works in place.
    reuses: tuple[int, ...]
    #: What the call has allocated and still holds, as this step runs.
    live_bytes: int


class Plan:
    """A graph with its work simplified, fused and given memory. `Graph.compile` makes one.

    It is called as the graph is, from any number of threads, and each result has memory of its own.

    >>> import numr as nr
    >>> plan = nr.graph.record(lambda x: (x * x + x).sum(), nr.zeros(1000)).compile()
    >>> print(plan.describe())
    Plan of <lambda>: 1 step for 3 operations, with a peak of 8 bytes
      reduce   %3: float64[] = multiply, add, sum (%0)
    >>> plan(nr.ones(1000))
    Array(2000.)
    """

    def __init__(self, graph: Graph, observe: Iterable[int | Node] | int | Node | None = None) -> None:
        if tracer_of(tuple(graph._constants.values())):
            raise TypeError(
                f"compile: {graph.name} uses a traced array that is not among its arguments; pass it as one"
            )
        self.graph = graph
        #: The values that a call returns as well, if it does.
        self.observed = None if observe is None else _numbers(graph, observe)
        returned = [x for x in graph.results if x.kind != "object"]
        self._count = len(returned)
        #: The graph, with what is observed among its results.
        self._widened = dataclasses.replace(
            graph, results=(*returned, *(Result("array", x) for x in self.observed or ()))
        )
        self._schedule = schedule_of(graph, self._widened.outputs, is_exact())
        #: The shape, dtype and device of each value that the steps name.
        self.specs = tuple(self._schedule.program.specs)
        self.steps = tuple(map(_step, self._schedule.turns))
        #: The most that a call holds at once, but for its inputs, its constants and each kernel's scratch.
        self.peak_bytes = self._schedule.peak_bytes
        self._bound: tuple[object, Any] = object(), None
        self._returned = self._nesting()
        self._flat_specs = _flat_specs(graph)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        is_watched = self.graph._state and (recordings.count or tapes.count)
        specs = [x._spec if type(x) in _PLAIN else None for x in arguments]
        if specs == self._flat_specs and not (keywords or is_watched):
            return self.run(arguments)
        inputs = self.graph.signature.arrays(self.graph.name, arguments, keywords)
        return self._traced(inputs) if is_watched or tracer_of(tuple(inputs)) else self.run(inputs)

    def run(self, inputs: Sequence[Array]) -> Any:
        """Return the result for plain arrays that are known to be the graph's inputs."""
        era, run = self._bound
        if era is not _era.get(None):
            run = self._bind()
        return self._returned(run(*inputs))

    def _bind(self) -> Runner:
        era = _era.setdefault(None, object())
        kinds: list[type[Array]] = [
            Scalar if kind == "scalar" else Array for kind, _ in self.graph.results if kind != "object"
        ]
        kinds += [Array if self.specs[x].shape else Scalar for x in self.observed or ()]
        state = self.graph._state
        kinds += [Array for x in state if x.after is not None]
        run = keeping(state, runner_of(self._schedule, kinds))
        run = guarding(state, replayed(self._schedule, run))
        self._bound = era, run
        return run

    def _nesting(self) -> Callable[[Sequence[Array]], Any]:
        graph, observed, count = self.graph, self.observed, self._count
        if observed is not None:
            return lambda found: (graph.returned(found), dict(zip(observed, found[count:], strict=True)))
        if count == 1 and graph.result_tree == LEAF:
            return operator.itemgetter(0)
        return tuple if graph.result_tree == _flat(count) and count == len(graph.results) else graph.returned

    def _traced(self, inputs: Sequence[Array]) -> Any:
        """A trace must see each operation."""
        graph, count = self.graph, self._count
        found = [x.copy() for x in self._widened._interpreted(inputs)]
        if self.observed is None:
            return graph.returned(found)
        return graph.returned(found), dict(zip(self.observed, found[count:], strict=True))

    def describe(self) -> str:
        """Return the schedule, a step to a line, and the peak memory."""
        return "\n".join([repr(self), *(f"  {step.kind:<9}{self._line(step)}" for step in self.steps)])

    def _line(self, step: Step) -> str:
        made = ", ".join(f"%{x}: {type_text(self.specs[x])}" for x in step.outputs)
        names = list(step.operations)
        if len(names) > _MOST_NAMES_SHOWN:
            names[_MOST_NAMES_SHOWN - 2 : -1] = [f"{len(names) - _MOST_NAMES_SHOWN + 1} more"]
        notes = (f"; {'overwrites' if x in step.inputs else 'reuses'} %{x}" for x in step.reuses)
        return f"{made} = {', '.join(names)} ({', '.join(f'%{x}' for x in step.inputs)}){''.join(notes)}"

    def _repr_html_(self) -> str:
        cells = [(x.kind, self._line(x), f"{x.live_bytes:,}") for x in self.steps]
        return card(f"numr {self!r}", ("kind", "step", "bytes held"), cells, returned_text(self.graph))

    def __repr__(self) -> str:
        steps, operations = _counted(len(self.steps), "step"), _counted(len(self.graph.nodes), "operation")
        peak = _counted(self.peak_bytes, "byte")
        return f"Plan of {self.graph.name}: {steps} for {operations}, with a peak of {peak}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _step(turn: Turn) -> Step:
    names, form, inputs, outputs, _ = turn.task
    return Step(_KINDS[type(form)], names, inputs, outputs, tuple(turn.heirs.values()), turn.live_bytes)


def _flat(count: int) -> Tree:
    return Tree(tuple, None, (LEAF,) * count)


def _flat_specs(graph: Graph) -> list[Any] | None:
    """Return the specs of the arguments, if each is one array."""
    tree, leaves, _ = graph.signature
    specs = [x.spec for x in graph.signature.inputs]
    is_flat = tree.children[0] == _flat(len(specs)) and not tree.children[1].children
    return specs if is_flat and len(leaves) == len(specs) else None


def _numbers(graph: Graph, observe: Any) -> tuple[int, ...]:
    numbers: list[int] = []
    for x in [observe] if isinstance(observe, int | Node) else observe:
        if isinstance(x, Node):
            if not any(x is node for node in graph.nodes):
                raise ValueError(f"compile: the {x.name} to observe is not one of the nodes of {graph.name}")
            numbers += x.outputs
        elif type(x) is bool or not hasattr(x, "__index__"):
            raise TypeError(
                f"compile: observe takes nodes and the numbers of values, not a {type(x).__name__}"
            )
        elif 0 <= x < len(graph.specs):
            numbers.append(operator.index(x))
        else:
            raise ValueError(f"compile: {graph.name} has the values 0 to {len(graph.specs) - 1}, and not {x}")
    return tuple(dict.fromkeys(numbers))
