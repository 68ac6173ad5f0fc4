"""A graph as one operation of another trace, which a checkpoint or a custom derivative needs kept whole."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from numr.core.array import Array
from numr.core.derivative import Derivative
from numr.core.op import Op, View
from numr.graph import interpreter
from numr.graph.graph import Graph
from numr.graph.recording import record_call
from numr.graph.signatures import Signature


@dataclasses.dataclass(frozen=True, eq=False)
class Inner:
    """The options of a graph's call."""

    graph: Graph
    #: What its derivative needs to know.
    rule: Any = None


def graph_call(name: str, derivative: Derivative) -> Op:
    """Return an operation that runs an `Inner`, and has a tuple of results."""
    return Op(
        name,
        lambda inner, *_: tuple(
            inner.graph.specs[x].replace(inner.graph.specs[x].shape) for x in inner.graph.outputs
        ),
        lambda *_: None,
        composed=_run_inner,
        derivative=derivative,
    )


def _run_inner(inner: Inner, *operands: Array) -> tuple[Array, ...]:
    """An operation's results share memory with nothing."""
    graph, seen, results = inner.graph, set(), []
    fresh = {x for node in graph.nodes if not isinstance(node.op, View) for x in node.outputs}
    for number, x in zip(graph.outputs, interpreter.run(graph, operands), strict=True):
        results.append(x if number in fresh and number not in seen else x.copy())
        seen.add(number)
    return tuple(results)


def recorded_inner(
    name: str,
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
    static: Collection[int] = (),
) -> tuple[Graph, list[Array]]:
    """Return the call's graph and its operands. All that the function found elsewhere is among those."""
    signature, operands = Signature.of(name, arguments, keywords, static)
    graph = record_call(name, function, signature, borrows=True)
    closed = dataclasses.replace(graph, inputs=(*graph.inputs, *graph._constants), _constants={})
    return closed, [*operands, *graph._constants.values()]
