"""The plain way to run a graph: each node by `apply`, so that an outer trace sees them all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numr.core.apply import apply
from numr.core.array import Array
from numr.core.op import View
from numr.ops.functional import take_view

if TYPE_CHECKING:
    from numr.graph.graph import Graph, Node


def run_node(node: Node, operands: Sequence[Array]) -> tuple[Array, ...]:
    if isinstance(node.op, View):
        return (take_view(node.op, node.options, *operands),)
    result = apply(node.op, node.options, *operands)
    return result if isinstance(result, tuple) else (result,)


def run(graph: Graph, inputs: Sequence[Array]) -> list[Array]:
    """Return the outputs. None shares memory with a constant."""
    values: dict[int, Any] = {**graph._constants, **dict(zip(graph.inputs, inputs, strict=True))}
    last_use = {number: at for at, node in enumerate(graph.nodes) for number in node.inputs}
    last_use.update(dict.fromkeys(outputs := graph.outputs, len(graph.nodes)))
    for at, node in enumerate(graph.nodes):
        values.update(zip(node.outputs, run_node(node, [values[x] for x in node.inputs]), strict=True))
        for number in (*node.inputs, *node.outputs):
            if last_use.get(number, at) == at:
                values.pop(number, None)
    return [values[x].copy() if x in graph._constants else values[x] for x in outputs]
