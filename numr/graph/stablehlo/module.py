"""A graph's module. Each node is written as the backend primitive that it would run."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from numr import ops, special
from numr.core.array import Array
from numr.core.op import Op, View
from numr.core.spec import Spec
from numr.core.tracing import Traced, TracedScalar
from numr.graph.graph import Graph, Node
from numr.graph.recording import record_call
from numr.graph.signatures import Input, Signature
from numr.graph.stablehlo import folds, networks, places
from numr.graph.stablehlo.scalars import MAY_UNFUSE, cast, evaluate, native
from numr.graph.stablehlo.text import Tensor, Unsupported, Writer
from numr.ops.casting import cast_expression
from numr.ops.checks import CHECK
from numr.ops.creation.triangles import BAND
from numr.ops.functional import TRANSFER, WRITE
from numr.ops.host import HOST_OPERATIONS
from numr.ops.manipulation.joining import Join
from numr.ops.mapped import Elementwise

_PRIMITIVES: dict[str, Callable[..., Tensor]] = {
    **{x.__name__: x for x in (folds.reduce, folds.scan, folds.sort, folds.argsort, folds.gemm, folds.fft)},
    **{x.__name__: x for x in (folds.cholesky, folds.triangular_solve, places.gather, places.scatter)},
}


class _Asked:
    """Stands in for a launch, and says which primitive was asked for."""

    def __init__(self, primitive: str, *arguments: Any) -> None:
        self.primitive, (*self.options, self.inputs, self.outputs) = primitive, arguments


class _Asking:
    """A backend with no overrides, that only notes what it is asked."""

    def __getattr__(self, name: str) -> Any:
        if name not in _PRIMITIVES and name != "map":
            raise AttributeError(name)
        return partial(_Asked, name)


def to_stablehlo(graph: Graph) -> str:
    write = Writer()
    inputs = [write.fresh(graph.specs[x].shape, graph.specs[x].dtype) for x in graph.inputs]
    outputs = _written_graph(write, graph, inputs, True)
    names, types = ", ".join(x.name for x in outputs), ", ".join(x.type for x in outputs)
    lines = [
        f"module @numr_{re.sub(r'[^A-Za-z0-9_]+', '_', graph.name).strip('_')} {{",
        f"  func.func public @main({', '.join(f'{x.name}: {x.type}' for x in inputs)}) -> ({types}) {{",
        *(f"    {line}" for line in (*write.lines, f'"func.return"({names}) : ({types}) -> ()')),
        "  }",
        "}",
    ]
    return "\n".join(lines) + "\n"


def _written_graph(write: Writer, graph: Graph, inputs: Sequence[Tensor], is_outermost: bool) -> list[Tensor]:
    needed, nodes = set(graph.outputs), []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.outputs):
            needed.update(node.inputs)
            nodes.append(node)
    values = dict(zip(graph.inputs, inputs, strict=True))
    values.update((number, _constant(write, x)) for number, x in graph._constants.items() if number in needed)
    for node in reversed(nodes):
        try:
            made = _written_node(write, graph, node, [values[x] for x in node.inputs])
        except Unsupported:
            if not is_outermost:
                raise
            dtypes = " and ".join(dict.fromkeys(str(graph.specs[x].dtype) for x in node.inputs))
            raise NotImplementedError(
                f"to_stablehlo: {node.name} of {dtypes} has no equivalent in StableHLO; "
                "do that step outside the recorded function, and pass in its result"
            ) from None
        values.update(zip(node.outputs, made, strict=True))
    return [values[x] for x in graph.outputs]


def _constant(write: Writer, x: Array) -> Tensor:
    distinct = x[(*(slice(None) if stride else slice(1) for stride in x.strides), ...)]
    return write.broadcast(write.literal(distinct.tobytes(), distinct.shape, x.dtype), x.shape)


def _written_node(write: Writer, graph: Graph, node: Node, operands: list[Tensor]) -> list[Tensor]:
    op, options = node.op, node.options
    inputs, outputs = (tuple(graph.specs[x] for x in each) for each in (node.inputs, node.outputs))
    if isinstance(op, View):
        return [places.view(write, op, options, operands[0], inputs[0], outputs[0])]
    if op is WRITE:
        return [places.written(write, options.steps, operands[0], operands[1], inputs[0])]
    if isinstance(options, Join):
        return [_joined(write, options, operands, outputs[0])]
    if op is BAND:
        return [_banded(write, options[0], options[1], write.broadcast(operands[0], outputs[0].shape))]
    if op is CHECK:  # a module cannot raise
        return operands[:1]
    if made := networks.written(write, op, options, operands, outputs):
        return made
    if (found := _elementary(write, op, options, operands, inputs, outputs[0])) is not None:
        return [found]
    try:
        asked: Any = op.prepare(_Asking(), options, inputs, outputs)
    except AttributeError:  # a primitive that StableHLO lacks
        asked = None
    is_a_move = op.name in HOST_OPERATIONS or op is TRANSFER
    if not isinstance(asked, _Asked) and op.composed and not is_a_move:
        return _written_graph(write, _composed(op, options, inputs), operands, False)
    if not isinstance(asked, _Asked) or len(asked.inputs) != len(inputs):
        raise Unsupported
    # An operation may describe its operands in other shapes that they broadcast to.
    operands = [write.broadcast(x, spec.shape) for x, spec in zip(operands, asked.inputs, strict=True)]
    if asked.primitive != "map":
        return [_PRIMITIVES[asked.primitive](write, *asked.options, operands, outputs[0])]
    if asked.options[0] == cast_expression(inputs[0].dtype, outputs[0].dtype):
        return [write.broadcast(cast(write, operands[0], outputs[0].dtype), outputs[0].shape)]
    return evaluate(write, asked.options[0], operands, outputs[0].shape, op.name in MAY_UNFUSE)


def _elementary(
    write: Writer, op: Op, options: Any, operands: list[Tensor], inputs: tuple[Spec, ...], out: Spec
) -> Tensor | None:
    # Other operations share a public function's name, for their errors.
    function = special.expit if op.name == "expit" else getattr(ops, op.name, None)
    if not isinstance(op, Elementwise) or op.results > 1 or getattr(function, "_op", None) is not op:
        return None
    signature = op.signature(options, inputs)
    own = [write.broadcast(x, out.shape) for x in operands]
    count = len(signature.operands)
    if (found := native(write, op.name, own[:count], signature.operands)) is None:
        return None
    found = cast(write, cast(write, found, signature.result), out.dtype)
    if len(own) == count:
        return found
    mask, *old = own[count:]
    return write("select", mask, found, *(old or [write.like(0, found)]))


def _banded(write: Writer, first: int | None, last: int | None, x: Tensor) -> Tensor:
    diagonal = write.positions(x.shape, [*[0] * (len(x.shape) - 2), -1, 1])
    for direction, end in (("GE", first), ("LE", last)):
        if end is not None:
            bound = write.like(min(max(end, -x.shape[-2]), x.shape[-1]), diagonal)
            x = write("select", write.compare(direction, diagonal, bound), x, write.like(0, x))
    return x


def _joined(write: Writer, join: Join, pieces: Sequence[Tensor], out: Spec) -> Tensor:
    axis, parts = join.axis % out.ndim, [cast(write, x, out.dtype) for x in pieces]
    if join.is_new_axis:
        parts = [write.reshape(x, (*out.shape[:axis], 1, *out.shape[axis + 1 :])) for x in parts]
    return write.concatenate(parts, axis)


def _composed(op: Op, options: Any, inputs: Sequence[Spec]) -> Graph:
    assert op.composed
    examples = [Input(x, Traced if x.shape else TracedScalar) for x in inputs]
    try:
        return record_call(op.name, partial(op.composed, options), Signature.of(op.name, examples, {})[0])
    except TypeError:  # it reads values
        raise Unsupported from None
