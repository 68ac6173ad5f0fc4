"""Choosing which values to store, by the bytes that would be moved and the operations that would be done."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from numr.graph.planning import fusing
from numr.graph.planning.addresses import own_address, shape_at, through, whole
from numr.graph.planning.forms import Mapped, Viewed
from numr.graph.planning.formulas import Applied, Formula, Read, Recipe, TooLongError
from numr.graph.planning.program import Program, bytes_of
from numr.graph.planning.speculating import unmended
from numr.graph.planning.uses import Uses
from numr.ops.views import BROADCAST, RESHAPE

#: For less, launches take longer than passes do.
LEAST_BYTES = 32 << 10
#: A value is stored if it would take more tasks than this to compute.
_MOST_TASKS = 80
#: Times, as multiples of that to fetch an element from memory: to store one, to load it from the cache, to
#: repeat it along a row too short for a vector loop, to gather it from strides, and to operate on it once.
_STORE, _LOAD, _SPREAD, _GATHER, _OPERATION = 2.0, 0.25, 1.0, 2.0, 0.06
_SHORT_ROW = 48
#: How much more memory a value's operands may keep alive than it would, as they do by a slice's edges.
_MOST_GROWTH = 1.25


def is_large(program: Program, value: int) -> bool:
    return bytes_of(program.specs[value]) >= LEAST_BYTES


def choose(program: Program) -> Choice:
    """Once a value is stored, what it is computed from has fewer uses, so all is decided a second time."""
    choice = Choice(program, ())
    stored = choice.too_dear & choice.uses.forks
    return Choice(program, stored) if stored else choice


class Choice:
    """It decides from the first value on, so it knows what each would be computed from."""

    def __init__(self, program: Program, stored: Iterable[int]) -> None:
        self._program, self.uses = program, Uses(program, stored)
        self._given = {*program.inputs, *program.constants}
        #: Of the values that are not to be stored.
        self.recipes: dict[int, Recipe] = {}
        #: Those of them that `fuse_maps` could not give to their readers.
        self.changing: set[int] = set()
        #: The results of maps among them that have several uses.
        self.shared: set[int] = set()
        #: The values that would cost more to compute for each use than to store.
        self.too_dear: set[int] = set()
        #: The values that computing one takes. A plain slice of a stored array takes none.
        self._cones: dict[int, frozenset[int]] = {}
        #: The views whose neighbouring elements may lie apart.
        self._strided: set[int] = set()
        for at, (task, sources) in enumerate(zip(program.tasks, self.uses.sources, strict=True)):
            if isinstance(task.form, Viewed):
                skips = sources is None and task.form.view not in (RESHAPE, BROADCAST)
                if skips or task.inputs[0] in self._strided:
                    self._strided.update(task.outputs)
            if sources is not None and task.outputs[0] not in self.uses.stored:
                self._decide(at, Recipe(task, sources))

    def _decide(self, at: int, recipe: Recipe) -> None:
        task, program, counts = recipe.task, self._program, self.uses.counts
        (value,), is_map = task.outputs, isinstance(task.form, Mapped)
        cone = frozenset({value}).union(*(self._cones.get(x, ()) for x in task.inputs))
        count = len(counts[value])
        if len(cone) > _MOST_TASKS:
            return
        if len(cone) == 1 and isinstance(task.form, Viewed):
            if task.inputs[0] in self.recipes or is_large(program, task.inputs[0]):
                self.recipes[value] = self._direct(recipe)
            return
        if len(cone) == 1 and not is_large(program, value):
            return
        if count > 1 and not isinstance(task.form, Viewed):
            # An operand with the same uses need not be stored, if this is.
            relieves = any(x in self.too_dear and len(counts[x]) == count for x in task.inputs)
            if relieves or not self._is_cheap(at, recipe):
                if is_large(program, value):
                    self.too_dear.add(value)
                return
            if is_map:
                self.shared.add(value)
        self.recipes[value], self._cones[value] = recipe, cone
        if count > 1 or not is_map or not self.changing.isdisjoint(task.inputs):
            self.changing.add(value)

    def _direct(self, plain: Recipe) -> Recipe:
        """Take a plain slice straight from the stored array, since `x = x[1:]` nests to any depth."""
        (source,) = plain.sources
        if source.value not in self.recipes:
            return plain
        (stored,) = self.recipes[source.value].sources
        return plain._replace(sources=[stored._replace(address=through(stored.address, source.address))])

    def _is_cheap(self, at: int, recipe: Recipe) -> bool:
        """Return whether to compute a value for each of its uses is quicker, and takes no more memory."""
        specs, (value,) = self._program.specs, recipe.task.outputs
        spec, counts = specs[value], self.uses.counts[value]
        if (formula := self._formula(recipe)) is None:
            return False
        work, fetched = self._costs(formula, all(use.kernel in self.uses.reductions for use in counts))
        if sum(bytes_of(specs[x]) for x in fetched if x not in self._given) > _MOST_GROWTH * bytes_of(spec):
            return False
        # However often a kernel reads an array, it fetches that once.
        shares: dict[Hashable, float] = {}
        for (kernel, _), count in counts.items():
            shares[kernel] = max(shares.get(kernel, 0), count / spec.size)
        size, repeats = spec.dtype.itemsize, sum(counts.values()) / spec.size
        storing = work + sum(fetched.values()) + size * (_STORE + sum(shares.values()) + _LOAD * repeats)
        fetching = sum(
            share * cost
            for kernel, share in shares.items()
            for memory, cost in fetched.items()
            if self.uses.last_reads.get((kernel, memory), at) <= at
        )
        return work * repeats + fetching <= storing

    def _formula(self, recipe: Recipe) -> Formula | None:
        """Return the formula of a value, if the kernels that use it could take that in."""
        program, uses, (value,) = self._program, self.uses, recipe.task.outputs
        formula = Formula(program, self.recipes, whole(shape := program.specs[value].shape))
        try:
            formula.following(recipe, own_address(shape))
        except TooLongError:
            return None
        is_shifted = value in uses.forks and len({use.address for use in uses.counts[value]}) > 1
        if is_shifted and formula.boxes() and isinstance(recipe.task.form, Mapped):
            return None  # each shift would cut more regions
        room = fusing.MOST_REDUCED if uses.is_reduced(value) else fusing.MOST_MAPPED
        return formula if sum(x.value not in program.numbers for x in formula.reads()) < room else None

    def _costs(self, formula: Formula, is_only_reduced: bool) -> tuple[float, dict[int, float]]:
        """Return the time that an element takes once its operands are cached, and to fetch each memory."""
        shape = tuple(map(len, formula.loop))
        work, fetched = 0.0, dict[int, float]()
        for term, dtype in zip(formula.terms, formula.dtypes, strict=True):
            if isinstance(term, Applied):
                widest = max(x.itemsize for x in (dtype, *term.expression.inputs))
                work += _OPERATION * widest * fusing.usual_cost(unmended(term.expression)[0])
            elif isinstance(term, Read) and any(axis is not None for axis, _ in term.address):
                memory = self.uses.bases.get(term.value, term.value)
                is_whole = shape_at(term.address, formula.loop) == shape
                is_spread = not (is_whole or is_only_reduced) and shape[-1] < _SHORT_ROW
                own = self._program.specs[term.value].shape
                is_column = term.address[-1][0] is None and own[-1] > 1
                is_strided = is_whole and (is_column or term.value in self._strided)
                work += dtype.itemsize * (_GATHER if is_strided else _SPREAD if is_spread else _LOAD)
                if is_whole and is_large(self._program, memory):
                    fetched[memory] = dtype.itemsize
        return work, fetched
