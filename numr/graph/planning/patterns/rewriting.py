"""Replacing a task by others, which are written as a function of arrays."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

from numr.core.op import Op
from numr.core.tracing import Traced, TracedScalar, plain_spec
from numr.graph.graph import Node
from numr.graph.planning.forms import form_of
from numr.graph.planning.program import Program, Task
from numr.graph.recording import record_call
from numr.graph.signatures import Input, Signature


def op_of(task: Task | None) -> Any:
    return task.node.op if task and task.node else None


def options_of(task: Task) -> Any:
    assert task.node
    return task.node.options


class Rewriter:
    """What it knows of makers and readers stays as the program was, until `replace` has returned."""

    def __init__(self, program: Program) -> None:
        self.program, self.makers, self._counts = program, program.makers(), program.readers()
        self._readers = {x: task for task in program.tasks for x in task.inputs}

    def replace(self, rule: Callable[[Rewriter, Task], Sequence[Task] | None]) -> bool:
        """Put the rule's tasks, where it has any, in place of each. Return whether it had."""
        found = [(task, rule(self, task)) for task in self.program.tasks]
        self.program.tasks = [x for old, new in found for x in ([old] if new is None else new)]
        return any(new is not None for _, new in found)

    def only_reader(self, value: int) -> Task | None:
        return self._readers.get(value) if self._counts[value] == 1 else None

    def made_by(self, value: int, ops: Collection[Any]) -> Task | None:
        """Return the value's maker, if that is one of these operations and only one task reads the value."""
        maker = self.makers.get(value)
        return maker if op_of(maker) in ops and self._counts[value] == 1 else None

    def task(self, op: Op, options: Any, inputs: Sequence[int], outputs: Sequence[int]) -> Task:
        return self._task(Node(op, options, tuple(inputs), tuple(outputs)))

    def _task(self, node: Node) -> Task:
        form = form_of(node, self.program.specs_of(node.inputs), self.program.specs_of(node.outputs))
        return Task((node.name,), form, node.inputs, node.outputs, node)

    def recorded(
        self, function: Callable[..., Any], inputs: Sequence[int], outputs: Sequence[int] = ()
    ) -> tuple[list[Task], list[int]]:
        """Return the tasks and the results of a function of these values. It must compute any `outputs`."""
        program = self.program
        examples = [
            Input(plain_spec(x), Traced if x.shape else TracedScalar) for x in program.specs_of(inputs)
        ]
        graph = record_call("compile", function, Signature.of("compile", examples, {})[0])
        numbers = dict(zip((*graph.inputs, *graph.outputs), (*inputs, *outputs), strict=False))
        for own, spec in enumerate(graph.specs):
            if own not in numbers:
                numbers[own] = len(program.specs)
                program.specs.append(spec)
        program.constants.update((numbers[own], x) for own, x in graph._constants.items())
        nodes = (
            Node(op, options, *(tuple(numbers[x] for x in values) for values in ends))
            for op, options, *ends in graph.nodes
        )
        return list(map(self._task, nodes)), [numbers[x] for x in graph.outputs]
