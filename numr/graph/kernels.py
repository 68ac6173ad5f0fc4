"""`elementwise`: a user's function of numbers, as one kernel over arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.numerics import is_exact
from numr.core.op import Op, View
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.core.tracing import Traced, TracedScalar, recordings, tapes, tracer_of
from numr.graph.graph import Graph, Node
from numr.graph.interpreter import run_node
from numr.graph.planning import fusing, simplifying, views
from numr.graph.planning.forms import Mapped, Viewed
from numr.graph.planning.program import Program, Task
from numr.graph.recording import record_call
from numr.graph.signatures import Input, Signature, device_of
from numr.graph.trees import Tree
from numr.ops.casting import CAST, cast_expression
from numr.ops.conversion import asarray
from numr.ops.mapped import Keywords
from numr.ops.views import broadcast_to
from numr.scalar import Expression

_MOST_KERNELS = 256


@dataclass(frozen=True, eq=False)
class _Kernel:
    name: str
    expression: Expression
    #: The operands that follow the function's own.
    constants: tuple[Array, ...]
    result_tree: Tree


def _rule(kernel: _Kernel, *inputs: Spec) -> Specs:
    own = inputs[: len(inputs) - len(kernel.constants)]
    shape = broadcast_together(kernel.name, [x.shape for x in own])
    return tuple(inputs[0].replace(shape, dtype) for dtype in kernel.expression.outputs)


def _prepare(backend: Backend, kernel: _Kernel, inputs: Specs, outputs: Specs) -> Launch:
    return backend.map(kernel.expression, inputs, outputs)


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function of numbers as one of arrays, which broadcast. One kernel does all its work.

    It may use operators and numr's element-wise functions, choose by `where`, and return several numbers.

    >>> import numr as nr
    >>> @elementwise
    ... def huber(x, knee):
    ...     return nr.where(abs(x) < knee, x * x / 2, knee * (abs(x) - knee / 2))
    >>> huber([0.5, -3.0], 1.0)
    Array([0.125, 2.5  ])
    """
    if not callable(function):
        raise TypeError(f"elementwise: it takes a function, not a {type(function).__name__}")
    kernels = _Kernels(function)

    @functools.wraps(function, updated=())
    def mapped(*arguments: Any, **keywords: Any) -> Any:
        return kernels.call(arguments, keywords)

    return mapped


class _Kernels:
    """A function's kernels, one for each set of dtypes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._name = function, getattr(function, "__name__", type(function).__name__)
        # It needs no rule: a trace is shown the function's own operations.
        self._op = Op(self._name, _rule, _prepare)
        self._by_signature = functools.lru_cache(_MOST_KERNELS)(self._recorded)
        self._by_specs = functools.lru_cache(_MOST_KERNELS)(self._for_arrays)

    def _recorded(self, signature: Signature, _is_exact: bool) -> _Kernel:
        return _kernel(self._name, record_call("elementwise", self._function, signature))

    def _for_arrays(self, is_exact: bool, *specs: Spec) -> _Kernel:
        signature = Signature.of("elementwise", [Input(x, Traced) for x in specs], {})[0]
        return self._by_signature(_of_elements(signature), is_exact)

    def call(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        is_tracing = recordings.count or tapes.count
        if {*map(type, arguments)} == {Array} and not (keywords or is_tracing):
            return self._launch(self._by_specs(is_exact(), *[x._spec for x in arguments]), arguments)
        device = device_of([*arguments, *keywords.values()])

        def whole(x: Any) -> Any:
            return asarray(x, device=device) if type(x) in (list, tuple) else x

        arguments, keywords = tuple(map(whole, arguments)), {key: whole(x) for key, x in keywords.items()}
        signature, inputs = Signature.of("elementwise", arguments, keywords)
        if not inputs:
            raise TypeError(f"{self._name}: at least one argument must be an array or a float")
        if is_tracing or tracer_of(tuple(inputs)):
            if not any(x._is_mutable for x in inputs):
                return self._function(*arguments, **keywords)
            # On whole arrays, the function's `x += y` would write to its caller's.
            graph = record_call("elementwise", self._function, _of_elements(signature))
            return _on_arrays(self._name, graph, inputs)
        return self._launch(self._by_signature(_of_elements(signature), is_exact()), inputs)

    def _launch(self, kernel: _Kernel, inputs: Sequence[Array]) -> Any:
        return kernel.result_tree.build(apply(self._op, kernel, *inputs, *kernel.constants))


def _of_elements(signature: Signature) -> Signature:
    leaves = (
        Input(x.spec.replace(()), TracedScalar if x.kind is Traced else x.kind) if isinstance(x, Input) else x
        for x in signature.leaves
    )
    return signature._replace(leaves=tuple(leaves))


def _on_arrays(name: str, graph: Graph, inputs: Sequence[Array]) -> Any:
    """Run a graph of numbers. A result has the shape of all the inputs, whichever it depends on."""
    program, shape = _program(name, graph), broadcast_together(name, [x.shape for x in inputs])
    values = {**program.constants, **dict(zip(graph.inputs, inputs, strict=True))}
    for task in program.tasks:
        _as_map(name, program, task)
        node, operands = task.node, [values[x] for x in task.inputs]
        assert node
        made: Sequence[Array]
        if isinstance(node.op, View):
            made = operands if program.are_alike(*task.inputs, *task.outputs) else run_node(node, operands)
        else:
            own = broadcast_together(name, [x.shape for x in operands])
            made = run_node(node._replace(options=_widened(node, own)), operands)
        values.update(zip(task.outputs, made, strict=True))
    results = (broadcast_to(values[x], shape).copy() for x in graph.outputs)
    return graph.result_tree.build(x if shape else x[()] for x in results)


def _widened(node: Node, shape: Shape) -> Any:
    """Return the options, which name a shape if the operation wrote to a 0-d array."""
    options = node.options
    if isinstance(options, Spec):
        return options.replace(shape)
    if isinstance(options, Keywords) and options.out is not None:
        return options._replace(out=options.out.replace(shape))
    return (*options[:2], None) if node.op is CAST else options


def _program(name: str, graph: Graph) -> Program:
    if not graph.results or any(x.kind == "object" for x in graph.results):
        raise TypeError(f"elementwise: {name} must return numbers that it computes from its arguments")
    program = Program(graph, graph.outputs, is_exact())
    simplifying.remove_dead(program)
    if any(x.shape for x in program.constants.values()):
        raise TypeError(f"elementwise: {name} uses an array that is not among its arguments; pass it as one")
    return program


def _kernel(name: str, graph: Graph) -> _Kernel:
    program = _program(name, graph)
    simplifying.remove_repeats(program)
    simplifying.remove_dead(program)
    maps = [_as_map(name, program, task) for task in program.tasks]
    operands = [*program.inputs, *program.constants]
    operands = fusing.operands_within(program, operands, fusing.MOST_MAPPED - len(program.outputs))
    if (count := len(operands) + len(program.outputs)) > fusing.MOST_MAPPED:
        raise ValueError(
            f"elementwise: {name} has {count} arguments and results, and one kernel takes at most "
            f"{fusing.MOST_MAPPED}; use numr.compile"
        )
    constants = tuple(program.constants[x] for x in operands[len(program.inputs) :])
    expression = fusing.joined(program, maps, operands, program.outputs)
    return _Kernel(name, expression, constants, graph.result_tree)


def _as_map(name: str, program: Program, task: Task) -> Task:
    task = views.part_as_map(program, task)
    if not any(x.shape for x in program.specs_of(task.outputs)):
        if isinstance(task.form, Mapped):
            return task
        if isinstance(task.form, Viewed) and program.are_alike(task.inputs[0], task.outputs[0]):
            (dtype,) = program.dtypes_of(task.inputs)
            return task._replace(form=Mapped(cast_expression(dtype, dtype)))
    raise TypeError(
        f"elementwise: {name} uses {task.names[0]}, which cannot be part of one element-wise kernel; "
        "use numr.compile, which takes any operation"
    )
