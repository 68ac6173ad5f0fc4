"""The kernels that would read each value, and at which addresses, if nothing were stored that need not be."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from numr.core.shapes import Shape
from numr.graph.planning.addresses import (
    Address,
    Source,
    broadcast_address,
    own_address,
    shape_at,
    sources_of,
    through,
    whole,
)
from numr.graph.planning.forms import Mapped, Reduced, Viewed, Written
from numr.graph.planning.program import Program, Task

#: A value with more uses than this is stored.
_MOST_USES = 16
#: A use reads only an edge if so many like it would fit in the value.
_EDGE_SHARE = 8


class Use(NamedTuple):
    kernel: Hashable
    #: In the kernel's loop.
    address: Address


def loop_of(program: Program, task: Task) -> tuple[Shape, list[Source]]:
    """Return the shape of the loop of a map or a reduction, and the operands that it could compute itself."""
    if isinstance(task.form, Reduced) and not program.is_exact:
        values = task.inputs[: len(task.form.expression.inputs)]
        shape = program.shape_of(values)
    elif isinstance(task.form, Mapped):
        values, shape = task.inputs, program.specs[task.outputs[0]].shape
    else:
        return (), []
    sources = [Source(x, broadcast_address(program.specs[x].shape, len(shape))) for x in values]
    return shape, sources if all(shape) else []


class Uses:
    """They are found from the last task back. A stored value is one kernel to what it is computed from."""

    def __init__(self, program: Program, stored: Iterable[int]) -> None:
        self._program, self.bases = program, program.memories()[0]
        #: Of each task.
        self.sources = [sources_of(program, task) for task in program.tasks]
        self.stored = {*program.outputs, *stored}
        #: For each value, how many elements each of its uses reads.
        self.counts: defaultdict[int, dict[Use, int]] = defaultdict(dict)
        #: The values at which different uses meet.
        self.forks: set[int] = set()
        #: The place of the last task by which a kernel reads some memory.
        self.last_reads: dict[tuple[Hashable, int], int] = {}
        self.reductions: set[Hashable] = set()
        self._moved, stretch = self._only_moved(), 0
        for at, task in reversed(list(enumerate(program.tasks))):
            stretch += not isinstance(task.form, Mapped | Viewed)
            self._visit(at, task, stretch)

    def is_reduced(self, value: int) -> bool:
        return any(use.kernel in self.reductions for use in self.counts[value])

    def _only_moved(self) -> dict[int, frozenset[int]]:
        """Return, for pads, rolls and the like, the arrays whose elements they move.

        Those are left out into which a map could as well write its results.
        """
        program, readers = self._program, self._program.readers()
        moved: dict[int, frozenset[int]] = {}
        computed: set[int] = set()
        for task, sources in zip(program.tasks, self.sources, strict=True):
            if sources is None:
                continue
            origins = frozenset[int]().union(*(moved.get(x, {x}) for x in task.inputs))
            base = task.inputs[0] if isinstance(task.form, Written) else None
            is_fresh = any(x in computed and (readers[x] == 1 or x == base) for x in task.inputs)
            if is_fresh or isinstance(task.form, Mapped) or len(origins) > _MOST_USES:
                computed.update(task.outputs)
            else:
                moved[task.outputs[0]] = origins
        return moved

    def _visit(self, at: int, task: Task, stretch: int) -> None:
        """`stretch` numbers the runs of maps, in each of which those of one shape will be one kernel."""
        sources, result = self.sources[at], task.outputs[0]
        spec, counts = self._program.specs[result], self.counts[result]
        shape, has_layers = spec.shape, sources is not None and not isinstance(task.form, Mapped | Viewed)
        if len(counts) > _MOST_USES or (has_layers and self.is_reduced(result)):
            self.stored.add(result)
        elif has_layers and sum(count * _EDGE_SHARE >= spec.size for count in counts.values()) > 1:
            # The steps of a stencil stay apart, or each depth of them would need kernels of its own.
            self.stored.update(self._moved.get(result, [result]))
        if sources is None:
            shape, sources = loop_of(self._program, task)
            self.stored.update(task.inputs[len(sources) :])
            counts = {Use(at, own_address(shape)): math.prod(shape)}
            if isinstance(task.form, Reduced):
                self.reductions.add(at)
        elif result in self.stored:
            kernel = (stretch, shape) if isinstance(task.form, Mapped) else at
            counts = {Use(kernel, own_address(shape)): spec.size}
            if isinstance(task.form, Viewed):
                self.stored.update(task.inputs)
        for source in sources:
            self._pass_on(at, source, shape, counts)

    def _pass_on(self, at: int, source: Source, shape: Shape, counts: dict[Use, int]) -> None:
        value, box = source.value, source.box or whole(shape)
        if shape_at(source.address, box) != tuple(map(len, box)):
            self.stored.add(value)  # a broadcast would repeat its work
        own, size = self.counts[value], self._program.specs[value].size
        more = {Use(x.kernel, through(source.address, x.address)): min(n, size) for x, n in counts.items()}
        if own and not own.keys() >= more.keys():
            self.forks.add(value)
        own.update(more)
        if not isinstance(self._program.tasks[at].form, Viewed):
            for use in counts:
                self.last_reads.setdefault((use.kernel, self.bases.get(value, value)), at)
