"""Computing elements where they are read, if that costs less than storing them.

This is how slices pass through maps, how a cheap map reaches several kernels, and how a chain of writes or a
join becomes one pass.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import TypeAlias

from numr.graph.planning import fusing, regions
from numr.graph.planning.addresses import (
    Address,
    Source,
    broadcast_address,
    index_at,
    own_address,
    shape_at,
    sources_of,
    through,
    whole,
)
from numr.graph.planning.forms import Mapped, Reduced, Viewed
from numr.graph.planning.formulas import Applied, Formula, Read, Recipe, TooLongError
from numr.graph.planning.program import Program, Task, bytes_of
from numr.graph.planning.speculating import unmended
from numr.ops.casting import cast_expression
from numr.ops.views import SLICE

#: For less, launches take longer than passes do.
LEAST_BYTES = 32 << 10
#: A value is stored if more uses than this read it, or if it would take more tasks than this to compute.
_MOST_USES, _MOST_TASKS = 16, 80
#: Times, as multiples of that to fetch an element from memory: to store one, to load it from the cache, to
#: repeat it along a row that is too short to be a vector loop, and to do one operation on it.
_STORE, _LOAD, _SPREAD, _OPERATION = 2.0, 0.25, 1.0, 0.06
_SHORT_ROW = 48

#: A kernel, and the address at which its loop reads a value.
_Use: TypeAlias = tuple[Hashable, Address]


def recompute(program: Program) -> None:
    if any(bytes_of(spec) >= LEAST_BYTES for spec in program.specs):
        choice = _Choice(program, set())
        if choice.too_dear:  # what they are computed from has fewer uses than it seemed to have
            choice = _Choice(program, choice.too_dear)
        _Rewriter(program, choice).run()


def _elements(program: Program, task: Task) -> tuple[tuple[int, ...], list[Source]]:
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


class _Choice:
    """It finds every use of each value, backward, and then decides from the first value on."""

    def __init__(self, program: Program, stored: set[int]) -> None:
        self._program, self._bases = program, program.memories()[0]
        self._given = {*program.inputs, *program.constants}
        #: The values that something other than a loop over their elements needs.
        self._stored = {*program.outputs, *stored}
        #: How many elements each use reads.
        self._uses: defaultdict[int, dict[_Use, int]] = defaultdict(dict)
        #: The place of the last task by which a kernel reads some memory.
        self._last_reads: dict[tuple[Hashable, int], int] = {}
        self._reductions: set[Hashable] = set()
        self._sources = [sources_of(program, task) for task in program.tasks]
        #: Of the values that are not to be stored.
        self.recipes: dict[int, Recipe] = {}
        #: Those of them whose readers `fuse_maps` could not give them to.
        self.changing: set[int] = set()
        #: The results of maps among them that have several uses.
        self.shared: set[int] = set()
        #: The values that would cost more to compute for each use than to store.
        self.too_dear: set[int] = set()
        self._find_uses()
        self._decide()

    def _only_moved(self) -> dict[int, frozenset[int]]:
        """Return, for pads, rolls and the like, the arrays whose elements they move.

        Nothing is saved where a map could as well write straight into its place.
        """
        program, readers = self._program, self._program.readers()
        moved: dict[int, frozenset[int]] = {}
        computed: set[int] = set()
        for task, sources in zip(program.tasks, self._sources, strict=True):
            (value, *_), inputs = task.outputs, task.inputs
            if isinstance(task.form, Mapped):
                computed.update([value] * (readers[value] == 1 and self._is_large(value)))
            elif sources is not None:
                origins = frozenset[int]().union(*(moved.get(x, {x}) for x in inputs))
                if computed.isdisjoint(inputs) and len(origins) <= _MOST_USES:
                    moved[value] = origins
                else:
                    computed.add(value)
        return moved

    def _find_uses(self) -> None:
        program, stretch, moved = self._program, 0, self._only_moved()
        for at, task in reversed(list(enumerate(program.tasks))):
            sources, result = self._sources[at], task.outputs[0]
            shape = program.specs[result].shape
            stretch += not isinstance(task.form, Mapped | Viewed)
            uses = self._uses[result]
            has_layers = sources is not None and not isinstance(task.form, Mapped | Viewed)
            if len(uses) > _MOST_USES or (has_layers and self._is_reduced(result)):
                self._stored.add(result)
            elif has_layers and len(uses) > 1:
                # The steps of a stencil stay apart, or each depth of them would need kernels of its own.
                self._stored.update(moved.get(result, [result]))
            if sources is None:
                shape, sources = _elements(program, task)
                self._stored.update(task.inputs[len(sources) :])
                self._reductions.update([at] * isinstance(task.form, Reduced))
                uses = {(at, own_address(shape)): program.specs[result].replace(shape).size}
            elif result in self._stored:
                # Neighbouring maps of one shape will be one kernel.
                kernel = (stretch, shape) if isinstance(task.form, Mapped) else at
                uses = {(kernel, own_address(shape)): program.specs[result].size}
                if isinstance(task.form, Viewed):
                    self._stored.update(task.inputs)
            for source in sources:
                self._note(at, source, shape, uses)

    def _is_reduced(self, value: int) -> bool:
        return any(kernel in self._reductions for kernel, _ in self._uses[value])

    def _note(self, at: int, source: Source, shape: tuple[int, ...], uses: dict[_Use, int]) -> None:
        value, box = source.value, source.box or whole(shape)
        if shape_at(source.address, box) != tuple(map(len, box)):
            self._stored.add(value)  # a broadcast would repeat its work
        own, size = self._uses[value], self._program.specs[value].size
        for (kernel, address), count in uses.items():
            own[kernel, through(source.address, address)] = min(count, size)
            if not isinstance(self._program.tasks[at].form, Viewed):
                self._last_reads.setdefault((kernel, self._bases.get(value, value)), at)

    def _decide(self) -> None:
        program, cones = self._program, dict[int, frozenset[int]]()
        for at, (task, sources) in enumerate(zip(program.tasks, self._sources, strict=True)):
            value = task.outputs[0]
            if sources is None or value in self._stored:
                continue
            recipe, uses = Recipe(task, sources), len(self._uses[value])
            cone = frozenset({value}).union(*(cones.get(x, ()) for x in task.inputs))
            if len(cone) > _MOST_TASKS:
                continue
            if isinstance(task.form, Viewed):
                is_worthwhile = task.inputs[0] in self.recipes or self._is_large(task.inputs[0])
            elif len(cone) == 1 and not self._is_large(value):
                is_worthwhile = False
            elif uses > 1 and any(x in self.too_dear and len(self._uses[x]) == uses for x in task.inputs):
                is_worthwhile = False  # its operand need not be stored, if it is
            else:
                is_worthwhile = uses == 1 or self._is_cheap(at, recipe)
            if not is_worthwhile:
                self.too_dear.update([value] * (uses > 1 and self._is_large(value)))
                continue
            self.recipes[value] = recipe
            if uses > 1 and isinstance(task.form, Mapped):
                self.shared.add(value)
            if len(cone) > 1 or not isinstance(task.form, Viewed):
                cones[value] = cone
            if value in cones and (
                uses > 1 or not isinstance(task.form, Mapped) or not self.changing.isdisjoint(task.inputs)
            ):
                self.changing.add(value)

    def _is_large(self, value: int) -> bool:
        return bytes_of(self._program.specs[value]) >= LEAST_BYTES

    def _is_cheap(self, at: int, recipe: Recipe) -> bool:
        """Return whether to compute a value for each of its uses is quicker, and takes no more memory."""
        specs, (value,) = self._program.specs, recipe.task.outputs
        spec, uses = specs[value], self._uses[value]
        formula = Formula(self._program, self.recipes, whole(spec.shape))
        try:
            formula.following(recipe, own_address(spec.shape))
        except TooLongError:
            return False
        if formula.boxes() and len({address for _, address in uses}) > 1:
            return False  # each shift would cut more regions
        arrays = sum(x.value not in self._program.numbers for x in formula.reads())
        if arrays >= (fusing.MOST_REDUCED if self._is_reduced(value) else fusing.MOST_MAPPED):
            return False
        work, fetched = self._costs(formula, all(kernel in self._reductions for kernel, _ in uses))
        # The edges of a slice are no reason to store it.
        if sum(bytes_of(specs[x]) for x in fetched if x not in self._given) > 1.25 * bytes_of(spec):
            return False
        shares = {kernel: 0.0 for kernel, _ in uses}
        for (kernel, _), count in uses.items():
            shares[kernel] = max(shares[kernel], count / spec.size)
        size, repeats = spec.dtype.itemsize, sum(uses.values()) / spec.size
        storing = work + sum(fetched.values()) + size * (_STORE + sum(shares.values()) + _LOAD * repeats)
        fetching = sum(
            share * cost
            for kernel, share in shares.items()
            for memory, cost in fetched.items()
            if self._last_reads.get((kernel, memory), at) <= at
        )
        return work * repeats + fetching <= storing

    def _costs(self, formula: Formula, is_only_reduced: bool) -> tuple[float, dict[int, float]]:
        """Return the time that an element takes once its operands are cached, and to fetch each memory."""
        shape = tuple(map(len, formula.loop))
        work, fetched = 0.0, dict[int, float]()
        for term, dtype in zip(formula.terms, formula.dtypes, strict=True):
            if isinstance(term, Applied):
                widest = max(x.itemsize for x in (dtype, *term.expression.inputs))
                work += _OPERATION * widest * fusing.usual_cost(unmended(term.expression)[0])
            elif isinstance(term, Read) and any(axis is not None for axis, _ in term.address):
                memory = self._bases.get(term.value, term.value)
                is_whole = shape_at(term.address, formula.loop) == shape
                is_spread = not (is_whole or is_only_reduced) and shape[-1] < _SHORT_ROW
                work += dtype.itemsize * (_SPREAD if is_spread else _LOAD)
                if is_whole and self._is_large(memory):
                    fetched[memory] = dtype.itemsize
        return work, fetched


class _Rewriter:
    """It works backward, so it knows of each value whether anything still reads it."""

    def __init__(self, program: Program, choice: _Choice) -> None:
        self._program, self._recipes = program, choice.recipes
        self._changing, self._shared = choice.changing, choice.shared
        self._views: dict[tuple[Read, tuple[int, ...]], Task] = {}

    def run(self) -> None:
        program, needed, done = self._program, set(self._program.outputs), list[Task]()
        for task in reversed(program.tasks):
            if not needed.isdisjoint(task.outputs) or task.may_report:
                tasks = self._rewritten(task) or [task]
                for x in (x for each in tasks for x in each.inputs):
                    needed.add(x)
                    self._recipes.pop(x, None)
                done += reversed(tasks)
        # A view that several kernels read is taken for the first.
        program.tasks = list({task.outputs: task for task in reversed(done)}.values())

    def _rewritten(self, task: Task) -> list[Task] | None:
        wanted = self._changing if isinstance(task.form, Mapped | Reduced) else self._recipes.keys()
        if isinstance(task.form, Viewed) or wanted.isdisjoint(task.inputs):
            return None
        try:
            shape, sources = _elements(self._program, task)
            if not sources:
                return self._assembled(task)
            formula = Formula(self._program, self._recipes, whole(shape))
            places = [formula.of(x.value, x.address) for x in sources]
            if formula.boxes():
                return self._assembled(task)
        except TooLongError:
            return None
        tasks, values = self._tasks(formula, task.outputs[0])
        inputs = [values[at] for at in places]
        if isinstance(task.form, Reduced) and self._program.shape_of(inputs) != shape:
            return None
        return [*tasks, task._replace(inputs=(*inputs, *task.inputs[len(inputs) :]))]

    def _assembled(self, task: Task) -> list[Task] | None:
        """Return the tasks that fill an array whose formula may differ from place to place."""
        program, shape = self._program, self._program.specs[task.outputs[0]].shape
        if (sources := sources_of(program, task)) is None:
            return None
        root, formula = Recipe(task, sources), Formula(program, self._recipes, whole(shape))
        place = formula.following(root, own_address(shape))
        if formula.boxes():
            if found := regions.pieced(program, self._recipes, root, formula):
                return [found]
            # Each write is now a pass of its own, so what they share is better stored.
            # If they save nothing together, a shorter chain will not either.
            is_hopeless = regions.saved_bytes(program, root, formula) <= 0
            for value in formula.followed.keys() & (formula.followed if is_hopeless else self._shared):
                self._recipes.pop(value, None)
            return None
        tasks, values = self._tasks(formula, task.outputs[0])
        copying = Mapped(cast_expression(formula.dtypes[place], formula.dtypes[place]))
        return [*tasks, Task(("copy",), copying, (values[place],), task.outputs)]

    def _tasks(self, formula: Formula, like: int) -> tuple[list[Task], list[int]]:
        """Return tasks for the terms of a formula that makes no choices, and the value of each term."""
        program, shape = self._program, tuple(map(len, formula.loop))
        tasks, values = list[Task](), list[int]()
        for term, dtype in zip(formula.terms, formula.dtypes, strict=True):
            if isinstance(term, Applied):
                operands = tuple(values[at] for at in term.operands)
                made = program.fresh(like, shape, dtype)
                tasks.append(Task(term.names, Mapped(term.expression), operands, (made,)))
            else:
                assert isinstance(term, Read)
                made, own, lengths = (
                    term.value,
                    program.specs[term.value].shape,
                    shape_at(term.address, formula.loop),
                )
                if (1,) * (len(shape) - len(own)) + own != lengths:
                    if (term, shape) not in self._views:
                        form = Viewed(SLICE, index_at(term.address, formula.loop))
                        view = Task((SLICE.name,), form, (made,), (program.fresh(made, lengths),))
                        self._views[term, shape] = view
                    tasks.append(self._views[term, shape])
                    (made,) = tasks[-1].outputs
            values.append(made)
        return tasks, values
