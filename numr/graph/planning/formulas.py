"""An element as a formula of stored ones, followed back through maps, slices, writes and joins."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from numr.contract import DType
from numr.graph.planning.addresses import Address, Box, Source, reaching, through
from numr.graph.planning.forms import Mapped
from numr.graph.planning.program import Program, Task
from numr.ops.casting import cast_expression
from numr.scalar import Expression

#: Planning gives up on a formula that looks at more elements than this.
_MOST_VISITS = 400


class Read(NamedTuple):
    value: int
    address: Address


class Applied(NamedTuple):
    expression: Expression
    #: The places of earlier terms.
    operands: tuple[int, ...]
    names: tuple[str, ...]


class Chosen(NamedTuple):
    """One term within a part of the loop, and another elsewhere."""

    box: Box
    inside: int
    outside: int


Term: TypeAlias = Read | Applied | Chosen


class Recipe(NamedTuple):
    """How to get the elements of a value that need not be stored."""

    task: Task
    sources: list[Source]


class TooLongError(Exception):
    """Stops a formula that no kernel could hold."""


class Formula:
    """Terms in the order of their use, for a loop over a box. Each is there once."""

    def __init__(self, program: Program, recipes: Mapping[int, Recipe], loop: Box) -> None:
        self._program, self._recipes, self.loop = program, recipes, loop
        self.terms, self.dtypes = list[Term](), list[DType]()
        self._places: dict[Term, int] = {}
        self._visited: dict[Read, int] = {}
        #: The recipes that it has followed, by their values.
        self.followed: dict[int, Recipe] = {}

    def of(self, value: int, address: Address) -> int:
        """Return the place of the term for that element."""
        if value in self._program.repeated:
            value, address = self._program.repeated[value], ()
        if (read := Read(value, address)) not in self._visited:
            if len(self._visited) >= _MOST_VISITS:
                raise TooLongError
            recipe = self._recipes.get(value)
            self._visited[read] = (
                self.following(recipe, address)
                if recipe
                else self._add(read, self._program.specs[value].dtype)
            )
        return self._visited[read]

    def following(self, recipe: Recipe, address: Address) -> int:
        task, sources = recipe
        self.followed[task.outputs[0]] = recipe
        dtype = self._program.specs[task.outputs[0]].dtype
        if isinstance(task.form, Mapped):
            operands = tuple(self.of(x.value, through(x.address, address)) for x in sources)
            return self._add(Applied(task.form.expression, operands, task.names), dtype)
        (bottom, _), *others = self._showing(sources, address)
        place = self._layer(bottom, address, dtype)
        for source, box in others:
            place = self._add(Chosen(box, self._layer(source, address, dtype), place), dtype)
        return place

    def _showing(self, layers: Sequence[Source], address: Address) -> list[tuple[Source, Box]]:
        """Return the layers that the loop meets, and where it does."""
        showing: list[tuple[Source, Box]] = []
        for layer in layers:
            if (
                box := self.loop if layer.box is None else reaching(layer.box, address, self.loop)
            ) is not None:
                showing = [*(showing if box != self.loop else ()), (layer, box)]
        return showing

    def _layer(self, source: Source, address: Address, dtype: DType) -> int:
        place = self.of(source.value, through(source.address, address))
        if self.dtypes[place] is dtype:
            return place
        return self._add(Applied(cast_expression(self.dtypes[place], dtype), (place,), ("copy",)), dtype)

    def _add(self, term: Term, dtype: DType) -> int:
        if term not in self._places:
            self._places[term] = len(self.terms)
            self.terms.append(term)
            self.dtypes.append(dtype)
        return self._places[term]

    def reads(self) -> list[Read]:
        return [x for x in self.terms if isinstance(x, Read)]

    def applied(self) -> Iterator[Applied]:
        return (x for x in self.terms if isinstance(x, Applied))

    def boxes(self) -> list[Box]:
        """Return the parts of the loop that it tells from the rest."""
        return list(dict.fromkeys(x.box for x in self.terms if isinstance(x, Chosen)))
