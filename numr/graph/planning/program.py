"""A graph while it is being compiled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType
from numr.core.backend import Specs
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.graph.graph import Graph, Node
from numr.graph.planning.forms import Filling, Form, Viewed, forms_of, may_report
from numr.graph.state import Held
from numr.ops.views import RESHAPE


class Task(NamedTuple):
    """One launch, or one view."""

    #: Of the operations whose work it does.
    names: tuple[str, ...]
    form: Form
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    #: The operation, as it was recorded, that explains its statuses.
    node: Node | None = None

    @property
    def may_report(self) -> bool:
        return may_report(self.node.op if self.node else None, self.form)


class Program:
    """Values keep the numbers that the graph gave them, and new ones follow."""

    def __init__(self, graph: Graph, outputs: Sequence[int], is_exact: bool) -> None:
        self.specs, self.constants = list(graph.specs), dict(graph._constants)
        self.inputs, self.outputs, self.is_exact = graph.inputs, list(outputs), is_exact
        #: The last of the inputs. The new values of those that change are the last of the outputs.
        self.state = graph._state
        self.tasks = [
            Task((node.name,), form, node.inputs, node.outputs, node)
            for node, form in zip(graph.nodes, forms_of(graph), strict=True)
        ]
        #: The bytes of the 0-d constants, which may become part of a kernel.
        self.numbers: dict[int, bytes] = {}
        #: For each constant that only repeats a number, that number.
        self.repeated: dict[int, int] = {}

    def changes(self) -> list[tuple[Held, int]]:
        """Return each array of state that changes, with its new value."""
        changed = [x for x in self.state if x.after is not None]
        return list(zip(changed, self.outputs[len(self.outputs) - len(changed) :], strict=True))

    def fresh(self, like: int, shape: Shape | None = None, dtype: DType | None = None) -> int:
        spec = self.specs[like]
        self.specs.append(spec.replace(spec.shape if shape is None else shape, dtype))
        return len(self.specs) - 1

    def specs_of(self, values: Sequence[int]) -> Specs:
        return tuple(self.specs[x] for x in values)

    def dtypes_of(self, values: Sequence[int]) -> tuple[DType, ...]:
        return tuple(self.specs[x].dtype for x in values)

    def shape_of(self, values: Sequence[int]) -> Shape:
        """Return the shape to which they broadcast."""
        return broadcast_together("fuse", [self.specs[x].shape for x in values])

    def are_alike(self, a: int, b: int) -> bool:
        x, y = self.specs[a], self.specs[b]
        return x.shape == y.shape and x.dtype is y.dtype and x.device is y.device

    def makers(self) -> dict[int, Task]:
        return {x: task for task in self.tasks for x in task.outputs}

    def readers(self) -> Counter[int]:
        """Count the tasks that read each value. Being an output counts as one."""
        return Counter([*self.outputs, *(x for task in self.tasks for x in set(task.inputs))])

    def memories(self) -> tuple[dict[int, int], set[int]]:
        """Return the value whose memory each view shows, and the values that fill theirs in row-major order.

        Only memory that the plan allocates is ever said to be filled.
        """
        bases: dict[int, int] = {}
        filled: set[int] = set()
        for task in self.tasks:
            if isinstance(task.form, Viewed):
                bases[task.outputs[0]] = bases.get(source := task.inputs[0], source)
                if task.form.view is RESHAPE and source in filled:
                    filled.update(task.outputs)
            elif isinstance(task.form, Filling):
                filled.update(task.outputs)
        return bases, filled


def bytes_of(spec: Spec) -> int:
    return spec.size * spec.dtype.itemsize
