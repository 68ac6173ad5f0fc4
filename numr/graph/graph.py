"""A recorded program: numbered values, and the operations that make them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from numr.core.array import Array
from numr.core.op import Op, View
from numr.core.spec import Spec
from numr.graph import interpreter, printing
from numr.graph.guards import Assignment, Guard
from numr.graph.signatures import Signature
from numr.graph.state import Held, current, write_back
from numr.graph.trees import Tree

if TYPE_CHECKING:
    from numr.graph.plan import Plan


class Node(NamedTuple):
    """One operation. Its inputs and outputs are the numbers of values."""

    op: Op | View
    options: Any
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @property
    def name(self) -> str:
        return self.op.name


class Result(NamedTuple):
    """A leaf of what the function returns: the number of a value, or else a Python object."""

    kind: Literal["array", "scalar", "object"]
    value: Hashable


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """What `record` returns. Calling it runs each operation in turn, as the function did.

    >>> import numr as nr
    >>> graph = nr.graph.record(lambda x: nr.sin(x) * x, nr.zeros(3))
    >>> [node.name for node in graph.nodes], graph(nr.asarray([0.0, 1.0, 2.0])).round(2)
    (['sin', 'multiply'], Array([0.  , 0.84, 1.82]))
    """

    name: str
    signature: Signature
    #: The shape, dtype and device of each value.
    specs: tuple[Spec, ...]
    inputs: tuple[int, ...]
    _constants: Mapping[int, Array]
    nodes: tuple[Node, ...]
    results: tuple[Result, ...]
    result_tree: Tree
    _state: tuple[Held, ...] = ()
    _guards: tuple[Guard, ...] = ()
    _assignments: tuple[Assignment, ...] = ()

    @property
    def outputs(self) -> tuple[int, ...]:
        """The values that are returned, and then the new values of the `state` that changes."""
        returned: Any = (x.value for x in self.results if x.kind != "object")
        return (*returned, *(x.after for x in self._state if x.after is not None))

    @property
    def state(self) -> dict[int, Array]:
        """The last of the inputs, by number: the arrays of modules and optimisers that were no arguments."""
        return {x.before: x.array for x in self._state}

    @property
    def constants(self) -> dict[int, Array]:
        """Copies of the arrays that the function used but was not given."""
        return {number: x.copy() for number, x in self._constants.items()}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        inputs = self.signature.arrays(self.name, arguments, keywords)
        return self.returned(self._interpreted(inputs))

    def _interpreted(self, inputs: Sequence[Array]) -> list[Array]:
        """Update the state, and return the other outputs."""
        found = interpreter.run(self, [*inputs, *(current(x.array) for x in self._state)])
        if changes := sum(x.after is not None for x in self._state):
            found = [x.copy() for x in found]  # any might be a view of what is about to change
            write_back(self._state, found[-changes:])
        return found[: len(found) - changes]

    def __repr__(self) -> str:
        return printing.as_text(self)

    def _repr_html_(self) -> str:
        return printing.graph_card(self)

    def to_stablehlo(self) -> str:
        """Return a StableHLO module, whose `main` takes the inputs in order and returns the outputs.

        An operation that has no equivalent raises NotImplementedError.
        """
        from numr.graph.stablehlo.module import to_stablehlo  # it is built on this module

        return to_stablehlo(self)

    def compile(self, observe: Iterable[int | Node] | int | Node | None = None) -> Plan:
        """Return the `Plan` that does this work quickly.

        `observe` names values, by number or by the nodes that make them. The plan then returns a pair: its
        result, and a dict of those values by number.

        >>> import numr as nr
        >>> graph = nr.graph.record(lambda x: (x * x + x).sum(), nr.zeros(2))
        >>> graph.compile(observe=[graph.nodes[0]])(nr.asarray([2.0, 3.0]))
        (Array(18.), {1: Array([4., 9.])})
        """
        from numr.graph.plan import Plan  # which is built on this module

        return Plan(self, observe)

    def returned(self, outputs: Sequence[Array]) -> Any:
        """Return the outputs, nested as the function's were."""
        found = iter(outputs)
        return self.result_tree.build(
            value if kind == "object" else _as_kind(next(found), kind) for kind, value in self.results
        )


def _as_kind(x: Array, kind: str) -> Array:
    if kind == "scalar":
        return x[()] if x._is_mutable else x
    return x if x._is_mutable else x.copy()
