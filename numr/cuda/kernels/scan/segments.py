"""Associative folds of segments, which may overlap and differ in length without limit.

A pyramid holds the totals of aligned chunks, of chunks of those, and so on. At each level a segment takes
only its ragged ends, so no team has more than two chunks to read there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from numr.contract import bool_, int32, int64
from numr.cuda.jit import (
    Arguments,
    Number,
    Pointer,
    Value,
    Variable,
    Variables,
    constant,
    convert,
    evaluate,
    global_index,
    leave_if,
    loop,
    maximum,
    minimum,
    select,
    when,
    while_,
)
from numr.cuda.kernels.team import Team
from numr.scalar.expression import Expression
from numr.scalar.folds import CLAMPED, OUT_OF_RANGE, Tree

State = Sequence[Number]


class Segments(NamedTuple):
    starts: Pointer
    stride: Value
    number: Value
    length: Value

    @classmethod
    def read(cls, given: Arguments) -> Segments:
        return cls(given.pointer(int64), *given.integers(3))

    def bounds(self, segment: Value) -> tuple[Value, Value, Value]:
        """Return a start and a stop that are in range, and whether the start that was given is not."""
        given, following = (
            self.starts.shifted(x * self.stride)[0] for x in (segment, minimum(segment + 1, self.number - 1))
        )
        start = minimum(maximum(given, 0), self.length - 1)
        stop = minimum(maximum(following, start + 1), self.length)
        return start, select(segment + 1 < self.number, stop, self.length), start != given


def find_long_segment(given: Arguments) -> None:
    """Set a zeroed flag if any segment needs the pyramid."""
    segments, flag, longest = Segments.read(given), given.pointer(int32), given.integer()
    start, stop, _ = segments.bounds(minimum(global_index(), segments.number - 1))
    with when(stop - start > longest):
        flag[0] = 1


def total_chunks(given: Arguments, tree: Tree, expression: Expression | None, ndim: int, run: int) -> None:
    """A team totals one chunk of one line: of elements, or with no expression of the level below."""
    sources = given.pointers(expression.inputs if expression else tree.state)
    targets, flag = given.pointers(tree.state), given.pointer(int32)
    items, chunk = given.integers(2)
    team, steps = Team(*given.integers(2, int32)), given.integers(len(sources))
    *offsets, place = given.walk(ndim, len(sources) + 1).offsets(minimum(team.number_in_grid, items - 1))
    leave_if(flag[0] == 0)
    total = _Total(tree, team, run)
    total.take(_Line(sources, offsets, steps), expression, chunk, lambda at: at)
    state = total.of_team()
    with when((team.member == 0) & (team.number_in_grid < items)):
        for target, x in zip(targets, state, strict=True):
            target[place] = x


def fold_segments(given: Arguments, tree: Tree, expression: Expression, ndim: int, run: int) -> None:
    """A team folds one segment of one line."""
    sources, target = given.pointers(expression.inputs), given.pointer(tree.finish.outputs[0])
    pyramid, status, segments = given.pointers(tree.state), given.status(), Segments.read(given)
    items, lines, chunk_bits = given.integers(3)
    team, steps = Team(*given.integers(2, int32)), given.integers(len(sources))
    walk = given.walk(ndim, len(sources) + 3)
    *offsets, place, line, segment = walk.offsets(minimum(team.number_in_grid, items - 1))
    *bounds, is_outside = segments.bounds(segment)
    span, total = Variables(bounds), _Total(tree, team, run)

    def take_ends(source: _Line, reader: Expression | None) -> None:
        """Take what fills no chunk, and leave the span of the whole chunks."""
        start, stop = span.values
        is_long = stop - start > constant(int64, 2) << chunk_bits
        first, last = (start - 1 >> chunk_bits) + 1, stop >> chunk_bits
        head = select(is_long, first << chunk_bits, stop) - start
        skipped = select(is_long, last - first << chunk_bits, 0)
        count = stop - start - skipped
        total.take(source, reader, count, lambda at: start + at + select(at < head, 0, skipped))
        span.values = first, select(is_long, last, first)

    take_ends(_Line(sources, offsets, steps), expression)
    base, chunks = Variable(line), Variable(segments.length >> chunk_bits)
    with while_(lambda: span[0].value < span[1].value):
        sizes = [x.itemsize for x in tree.state]
        take_ends(_Line(pyramid, [base.value * x for x in sizes], [lines * x for x in sizes]), None)
        base.value += chunks.value * lines
        chunks.value >>= chunk_bits
    state = total.of_team()
    with when((team.member == 0) & (team.number_in_grid < items)):
        target.shifted(place)[0], is_clamped = evaluate(tree.finish, *state)
        status.flag(is_clamped, CLAMPED)
        status.flag(is_outside, OUT_OF_RANGE)


class _Line(NamedTuple):
    starts: Sequence[Pointer]
    offsets: Sequence[Value]
    steps: Sequence[Value]

    def load(self, position: Value) -> list[Number]:
        return [start.shifted(offset + position * step)[0] for start, offset, step in zip(*self, strict=True)]


class _Total:
    """A member's share of a fold. A tree has no identity, so a last flag says whether there is a state."""

    def __init__(self, tree: Tree, team: Team, run: int) -> None:
        self._tree, self._team, self._run = tree, team, run
        self._state = Variables(constant(x, 0) for x in (*tree.state, bool_))

    def take(
        self, line: _Line, expression: Expression | None, count: Value, position: Callable[[Value], Value]
    ) -> None:
        team, count = self._team, convert(count, int32)
        for first in loop(team.member, count, team.size * self._run):
            numbers = [first + at * team.size for at in range(self._run)]
            states: list[State] = [line.load(position(minimum(x, count - 1))) for x in numbers]
            if expression:
                states = [evaluate(self._tree.lift, *evaluate(expression, *x)) for x in states]
            for half in (1 << level for level in range(self._run.bit_length() - 1)):
                for at in range(0, self._run, 2 * half):
                    joined = evaluate(self._tree.merge, *states[at], *states[at + half])
                    states[at] = select(numbers[at + half] < count, joined, states[at])
            self._state.values = self._merge(self._state.values, [*states[0], constant(bool_, True)])

    def of_team(self) -> State:
        return self._team.join(self._state.values, self._merge)[:-1]

    def _merge(self, earlier: State, later: State) -> State:
        (*a, has_a), (*b, has_b) = earlier, later
        joined = evaluate(self._tree.merge, *a, *b)
        return [*select(has_a, select(has_b, joined, a), b), has_a | has_b]
