"""The order of the passes, and the memory that each result is given."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from numr.graph.graph import Graph
from numr.graph.planning import (
    fusing,
    patterns,
    products,
    recomputing,
    simplifying,
    speculating,
    sums,
    views,
    writes,
)
from numr.graph.planning.forms import Called, Filling, Launched, Mapped, Pieced, Viewed, Written
from numr.graph.planning.program import Program, Task, bytes_of


class Turn(NamedTuple):
    task: Task
    #: For each output that does not need new memory, the value whose memory it takes.
    heirs: dict[int, int]
    #: The values to let go of first.
    freed: tuple[int, ...]
    #: What the call holds while the task runs.
    live_bytes: int


class Schedule(NamedTuple):
    program: Program
    turns: tuple[Turn, ...]

    @property
    def peak_bytes(self) -> int:
        return max((turn.live_bytes for turn in self.turns), default=0)


def schedule_of(graph: Graph, outputs: Sequence[int], is_exact: bool) -> Schedule:
    program = Program(graph, outputs, is_exact)
    for step in (
        simplifying.remove_dead,
        simplifying.remove_repeats,
        *([] if is_exact else [patterns.recognise]),
        *([] if is_exact else [products.turn_products]),
        simplifying.remove_copies,
        simplifying.separate_outputs,
        simplifying.separate_writes,
        views.skip_broadcasts,
        simplifying.remove_dead,
        views.move_views,
        simplifying.shrink_constants,
        *([] if is_exact else [sums.pair_sums]),
        recomputing.recompute,
        fusing.fuse_maps,
        *([] if is_exact else [products.fuse_epilogues, patterns.fuse]),
        writes.fuse_writes,
        *([] if is_exact else [simplifying.save_overwritten]),  # a copy may have other strides
        speculating.speculate,
        _compile_calls,
        simplifying.remove_dead,
    ):
        step(program)
    return Schedule(program, _Lives(program).turns())


def _compile_calls(program: Program) -> None:
    """An inner graph shares no work with the rest, or a checkpoint would keep what it is meant to drop."""
    for at, task in enumerate(program.tasks):
        if isinstance(task.form, Called):
            graph = task.form.graph
            given = dict(zip(graph.inputs, task.inputs, strict=True))
            fixed = {own: program.constants[x] for own, x in given.items() if x in program.constants}
            varied = {own: x for own, x in given.items() if own not in fixed}
            inner = dataclasses.replace(graph, inputs=tuple(varied), _constants={**graph._constants, **fixed})
            form = Called(inner, schedule_of(inner, inner.outputs, program.is_exact))
            program.tasks[at] = task._replace(form=form, inputs=tuple(varied.values()))


class _Lives:
    """Memory lives until the last use of any view of it. Then the next result may have it, or it is freed."""

    def __init__(self, program: Program) -> None:
        self._program, (self._bases, self._filled) = program, program.memories()
        self._ends: dict[int, int] = {}
        for at, values in enumerate(
            [*(task.inputs + task.outputs for task in program.tasks), program.outputs]
        ):
            self._ends.update((each, at) for x in values for each in (x, self._base(x)))
        #: For a new value of state, the old one, whose memory is the best place for it.
        self._homes = {new: x.before for x, new in program.changes() if x.array.flags.c_contiguous}

    def _base(self, value: int) -> int:
        return self._bases.get(value, value)

    def turns(self) -> tuple[Turn, ...]:
        program, ending = self._program, defaultdict[int, list[int]](list)
        held: dict[int, int] = {}
        turns, dead, live = [], list[int](), 0
        for at, task in enumerate(program.tasks):
            if isinstance(task.form, Viewed):
                turns.append(Turn(task, {}, (), live))
            else:
                heirs = self._heirs(task, at, [x for x in dead if x in held and x in self._filled])
                live -= sum(held.pop(x, 0) for x in (*dead, *map(self._base, heirs.values())))
                new = (x for x in task.outputs if heirs.get(x) not in program.inputs)
                made = {x: bytes_of(program.specs[x]) for x in new}
                working = (
                    task.form.schedule.peak_bytes if isinstance(task.form, Called) else sum(made.values())
                )
                turns.append(Turn(task, heirs, tuple(dead), live + working))
                held.update(made)
                dead, live = [], live + sum(made.values())
            for x in task.outputs:
                ending[self._ends[x]].append(x)
            dead += ending.pop(at, ())
        return tuple(turns)

    def _heirs(self, task: Task, at: int, idle: list[int]) -> dict[int, int]:
        if not isinstance(task.form, Filling):
            return {}
        heirs, overwritable = {}, self._overwritable(task, at)
        offered = [*(x for x in overwritable if x in self._filled), *idle]
        if isinstance(task.form, Pieced):  # it chooses where its result starts
            offered = []
        for x in task.outputs:
            home = self._homes.get(x)
            if home is not None and (home in overwritable or self._ends.get(home, -1) < at):
                heirs[x] = home
            elif (found := next((y for y in offered if self._program.are_alike(x, y)), None)) is not None:
                offered.remove(found)
                heirs[x] = found
        return heirs

    def _overwritable(self, task: Task, at: int) -> list[int]:
        """Return the operands that nothing reads later, nor this task in any other order."""
        if isinstance(task.form, Mapped):
            operands = list(dict.fromkeys(task.inputs))
            candidates = operands
        elif isinstance(task.form, Written) or task.form == Launched(works_in_place=True):
            operands = list(task.inputs)
            candidates = operands[:1]
        else:
            return []
        bases = list(map(self._base, operands))
        return [
            x
            for x, base in zip(candidates, bases, strict=False)
            if self._ends[base] == at and bases.count(base) == 1
        ]
