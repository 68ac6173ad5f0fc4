"""A schedule as one straight-line Python function, which calls prepared launches on bare storage.

Its source has only numbered names. What it allocates is in its local variables, so calls share nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

from numr.core.apply import report_status
from numr.core.array import Array, wrap
from numr.core.backend import Launch, Specs
from numr.core.op import Op
from numr.core.spec import Spec
from numr.graph.graph import Node
from numr.graph.interpreter import run_node
from numr.graph.planning import regions
from numr.graph.planning.forms import (
    Called,
    Filling,
    Launched,
    Mapped,
    Multiplied,
    Pieced,
    Reduced,
    Viewed,
    Written,
)
from numr.graph.planning.program import Program, Task
from numr.graph.planning.scheduling import Schedule, Turn
from numr.graph.planning.writes import part_of
from numr.ops.casting import cast_expression
from numr.ops.functional import take_view

#: From a graph's inputs to its outputs.
Runner: TypeAlias = Callable[..., tuple[Array, ...]]


def runner_of(schedule: Schedule, kinds: Sequence[type[Array]]) -> Runner:
    """`kinds` are the classes of the outputs."""
    program, source = schedule.program, _Source(schedule.program)
    source.lines += [f"v{x} = a{x}._storage" for x in program.inputs]
    for turn in schedule.turns:
        source.add(turn)
    for x, kind in zip(program.outputs, kinds, strict=True):
        spec = program.specs[x].replace(program.specs[x].shape)
        source.lines += [
            f"r{x} = {source.name(object.__new__)}({source.name(kind)})",
            f"r{x}._storage, r{x}._spec, r{x}._owner = v{x}, {source.name(spec)}, None",
        ]
    header, last = f"def run({_listed(program.inputs, 'a')}):", f"return ({_listed(program.outputs, 'r')})"
    exec(compile("\n    ".join([header, *source.lines, last]), "<plan>", "exec"), source.names)
    return source.names.pop("run")  # with no cycle, the constants die with the plan


def _listed(values: Iterable[int], letter: str = "v") -> str:
    return "".join(f"{letter}{x}, " for x in values)


class _Source:
    def __init__(self, program: Program) -> None:
        self._program, self.lines = program, list[str]()
        self.names: dict[str, Any] = {f"v{number}": x._storage for number, x in program.constants.items()}

    def name(self, value: Any) -> str:
        self.names[name := f"n{len(self.names)}"] = value
        return name

    def add(self, turn: Turn) -> None:
        task, program, lines = turn.task, self._program, self.lines
        lines += [f"v{x} = v{old}" for x, old in turn.heirs.items()]
        lines += [f"del v{x}" for x in turn.freed]
        if isinstance(task.form, Viewed):
            view = _viewing(task.form, program.specs[task.inputs[0]])
            lines.append(f"v{task.outputs[0]} = {self.name(view)}(v{task.inputs[0]})")
        elif isinstance(task.form, Pieced) and not turn.heirs:
            allocate = regions.allocator_of(program.specs_of(task.inputs), program.specs[task.outputs[0]])
            lines.append(f"v{task.outputs[0]} = {self.name(allocate)}({_listed(task.inputs)})")
            self._launch(task)
        elif isinstance(task.form, Filling):
            for x in task.outputs:
                if x not in turn.heirs:
                    spec = program.specs[x]
                    lines.append(f"v{x} = {self.name(spec.device._backend.allocator(spec))}()")
            self._launch(task)
        else:
            lines.append(
                f"{_listed(task.outputs)}= {self.name(_on_arrays(program, task))}({_listed(task.inputs)})"
            )

    def _launch(self, task: Task) -> None:
        call = f"{self.name(_launch_of(self._program, task))}({_listed(task.inputs + task.outputs)})"
        if task.node is None or isinstance(task.form, Mapped | Written):
            self.lines.append(call)
        else:
            report = partial(_report, task.node, self._program.specs_of(task.node.inputs))
            operands = _listed(task.inputs if isinstance(task.form, Launched) else ())
            self.lines.append(f"if status := {call}: {self.name(report)}(status, {operands})")


def _report(node: Node, specs: Specs, status: int, *storage: Any) -> None:
    """The operands of a fused reduction were never made, but its statuses need only their specs."""
    assert isinstance(node.op, Op)
    report_status(node.op, status, node.options, tuple(map(wrap, storage or [None] * len(specs), specs)))


def _launch_of(program: Program, task: Task) -> Launch:
    inputs, outputs = program.specs_of(task.inputs), program.specs_of(task.outputs)
    backend = outputs[0].device._backend
    match task.form:
        case Mapped(expression):
            return backend.map(expression, inputs, outputs)
        case Reduced(monoid, expression, axes):
            return backend.reduce(monoid, expression, axes, inputs, outputs)
        case Multiplied(contraction):
            return backend.gemm(contraction, inputs, outputs)
        case Written():
            return _writing(task.form, *inputs)
        case Pieced():
            return regions.launch_of(task.form, inputs, outputs[0])
    assert task.node
    assert isinstance(task.node.op, Op)
    launch = task.node.op.prepare(backend, task.node.options, program.specs_of(task.node.inputs), outputs)
    return launch or _declined(task.node, inputs, outputs)


def _declined(node: Node, inputs: Specs, outputs: Specs) -> Launch:
    """The backend has no kernel for this call after all, so the results of the composed form are copied."""
    backend = outputs[0].device._backend
    copies = [backend.map(cast_expression(x.dtype, x.dtype), (x,), (x,)) for x in outputs]

    def launch(*storage: Any) -> int:
        results = run_node(node, list(map(wrap, storage, inputs)))
        for copy, result, target in zip(copies, results, storage[len(inputs) :], strict=True):
            copy(result._storage, target)
        return 0

    return launch


def _viewing(form: Viewed, source: Spec) -> Callable[[Any], Any]:
    take, options, backend = form.view.take, form.options, source.device._backend

    def view(storage: Any) -> Any:
        try:
            return take(backend, storage, options)
        except ValueError:
            return take_view(form.view, options, wrap(storage, source))._storage

    return view


def _writing(form: Written, base: Spec, *operands: Spec) -> Launch:
    backend, part = base.device._backend, part_of(base, form.steps)[1]
    copy = backend.map(cast_expression(base.dtype, base.dtype), (base,), (base,))
    expression = form.expression or cast_expression(operands[0].dtype, part.dtype)
    assign = backend.map(expression, (part, *operands) if form.reads_place else operands, (part,))

    def launch(old: Any, *others: Any) -> int:
        *values, new = others
        if new is not old:
            copy(old, new)
        for view, options in form.steps:
            new = view.take(backend, new, options)
        return assign(new, *values, new) if form.reads_place else assign(*values, new)

    return launch


def _on_arrays(program: Program, task: Task) -> Callable[..., list[Any]]:
    specs: Specs = program.specs_of(task.inputs)
    if isinstance(task.form, Called):
        run = runner_of(task.form.schedule, [Array] * len(task.outputs))
    else:
        assert task.node
        run = partial(_composed, task.node)
    return lambda *storage: [x._storage for x in run(*map(wrap, storage, specs))]


def _composed(node: Node, *operands: Array) -> tuple[Array, ...]:
    """Where there is nothing to do, a result may be an operand, whose memory the plan will use again."""
    seen = list(operands)
    for x in run_node(node, operands):
        overlap = x.device._backend.overlap
        is_shared = any(y.device is x.device and overlap(x._storage, y._storage) != "none" for y in seen)
        seen.append(x.copy() if is_shared or not x._is_writable() else x)
    return tuple(seen[len(operands) :])
