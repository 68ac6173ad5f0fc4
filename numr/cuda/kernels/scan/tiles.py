"""An associative scan in one pass over memory, by Sklansky's tree.

Each aligned block of a line, of any power of two, joins the total of its lower half to all of its upper half.
The levels of that tree lie in a thread's run, then across its team, and then across tiles.
"""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import DType, bool_, int32, int64, uint8
from numr.cuda.jit import (
    WARP,
    Arguments,
    Number,
    Pointer,
    Value,
    Variable,
    Variables,
    Walk,
    all_of,
    atomic,
    barrier,
    block_index,
    block_size,
    constant,
    convert,
    evaluate,
    keep_resident,
    lane_index,
    minimum,
    select,
    shared,
    shuffle,
    thread_index,
    warp_barrier,
    warp_index,
    when,
)
from numr.cuda.jit.emitter import draft
from numr.cuda.kernels.scan.chain import Chain
from numr.cuda.kernels.team import Team
from numr.scalar.expression import Expression
from numr.scalar.folds import CLAMPED, Tree

State = Sequence[Number]
Place = tuple[Number, Number]
_BANKS_BYTES = 128


def scan_tiles(
    given: Arguments,
    tree: Tree,
    expression: Expression,
    ndim: int,
    run: int,
    depth: int,
    access: str,
    reports: bool,
    resident: int,
) -> None:
    """A team takes one tile of one line, and each member `run` neighbours: `2**depth` of each line."""
    # Before 9.0 a shuffle that might diverge is a call, which takes about twice the registers.
    keep_resident(resident if draft().capability >= (9, 0) else min(resident, 2))
    starts = given.pointers((*expression.inputs, tree.finish.outputs[0]))
    links = given.pointer(int64)
    status = given.status() if reports else None
    lines, length, tiles = given.integers(3)
    team, radix_bits = Team(*given.integers(2, int32)), given.integer(int32)
    steps = given.integers(len(starts))
    tile, group = given.divisor().divmod(_ticket(links, tiles > 1))
    walk = given.walk(ndim, len(starts))

    first_line, first = group * team.count * (run >> depth), tile << team.bits + depth
    places = _ACCESSES[access](walk, steps, team, run, depth, (lines - first_line, length - first))
    places.locate(
        [start.shifted(first * step) for start, step in zip(starts, steps, strict=True)], first_line
    )
    prefixes = (_Nested if tree.shares_roundings else _Carried)(tree, places.read(expression), 1 << depth)

    if run == 1 << depth:

        def meet(_: Value, is_upper: Value, other: State) -> None:
            with when(is_upper):
                prefixes.prepend(other)

        total = team.join(prefixes.total, prefixes.merge, meet)
        chain = Chain(links + 1, team, radix_bits, first_line + team.number, lines)
        chain.look_back(tile, tiles, total, prefixes.merge, prefixes.prepend)
    results, flags = zip(*(evaluate(tree.finish, *x) for x in prefixes.states()), strict=True)
    places.write(results)
    if status:
        is_clamped = constant(bool_, False)
        for at, flag in enumerate(flags):
            is_clamped |= flag & places.holds(*places.owned(at))
        status.flag(is_clamped, CLAMPED)


def _ticket(counter: Pointer, is_chained: Value) -> Value:
    """Blocks that wait for others are numbered as they start, so that those others are running."""
    ticket, slot = Variable(block_index()), shared(int64, 1)
    with when(is_chained):
        with when(thread_index() == 0):
            slot[0] = atomic("add", counter, 1)
        barrier()
        ticket.value = slot[0]
    return ticket.value


class _Places:
    """A thread's elements of a tile, which it reads and writes itself.

    A place is a line and a position in the tile. The distances from a thread's first are the same in all.
    """

    def __init__(
        self, walk: Walk, steps: Sequence[Value], team: Team, run: int, depth: int, extent: Sequence[Value]
    ) -> None:
        self.walk, self.steps, self.team, self.run, self.depth = walk, steps, team, run, depth
        self.line_steps, self.span_bits = [each[-1] for each in walk.strides], team.bits + depth
        self.extent = [convert(minimum(x, block_size() * run), int32) for x in extent]

    def owned(self, at: int) -> tuple[Place, Place]:
        """Return the thread's first place, and the distance from it to one of its elements."""
        first = self.team.number * (self.run >> self.depth), self.team.member << self.depth
        return first, divmod(at, 1 << self.depth)

    def moved(self, at: int) -> tuple[Place, Place]:
        """As `owned`, for the elements that the thread loads and stores."""
        return self.owned(at)

    def holds(self, first: Place, distance: Place) -> Value:
        return all_of(far < end - x for x, far, end in zip(first, distance, self.extent, strict=True))

    def locate(self, starts: Sequence[Pointer], first_line: Value) -> None:
        (line, position), _ = self.moved(0)
        pairs = zip(self.walk.pointers(starts, first_line + line), self.steps, strict=True)
        self.starts = [start.shifted(position * step) for start, step in pairs]

    def pointer(self, operand: int, at: int) -> Pointer:
        _, (lines, positions) = self.moved(at)
        return self.starts[operand].shifted(
            lines * self.line_steps[operand] + positions * self.steps[operand]
        )

    def read(self, expression: Expression) -> list[Number]:
        """What lies beyond the end is taken as zero, and reaches no result that is kept."""
        loaded = [
            [
                self.pointer(operand, at).get(0, self.holds(*self.moved(at)))
                for operand in range(len(expression.inputs))
            ]
            for at in range(self.run)
        ]
        return [evaluate(expression, *each)[0] for each in loaded]

    def write(self, results: Sequence[Number]) -> None:
        # A shuffle hides these from the compiler, which would keep all that `read` made of them in registers.
        self.span_bits, *self.extent = shuffle((self.span_bits, *self.extent), lane_index())
        for at, result in enumerate(results):
            with when(self.holds(*self.moved(at))):
                self.pointer(-1, at)[0] = result


class _Turned(_Places):
    """A warp moves neighbouring elements at once, and deals them to its threads through shared memory."""

    def moved(self, at: int) -> tuple[Place, Place]:
        first, distance = warp_index() * (self.run * WARP) + lane_index(), constant(int32, at * WARP)
        bits = self.span_bits
        return (first >> bits, first & (1 << bits) - 1), (distance >> bits, distance & (1 << bits) - 1)

    def read(self, expression: Expression) -> list[Number]:
        dtypes = expression.outputs[0], self.starts[-1].dtype
        self._room = max(_padded(WARP * self.run, self.run, x) * x.itemsize for x in dtypes)
        self._room += -self._room % 16
        self._own = shared(uint8, block_size() // WARP * self._room) + warp_index() * self._room
        return self._turn(super().read(expression), dtypes[0], (WARP, 1), (1, self.run))

    def write(self, results: Sequence[Number]) -> None:
        warp_barrier()
        super().write(self._turn(results, self.starts[-1].dtype, (1, self.run), (WARP, 1)))

    def _turn(
        self, elements: Sequence[Number], dtype: DType, put: tuple[int, int], taken: tuple[int, int]
    ) -> list[Number]:
        """`put` and `taken` are the steps between a thread's elements, and between threads."""
        slots = self._own.as_dtype(dtype)

        def place(at: int, steps: tuple[int, int]) -> Number:
            return _padded(lane_index() * steps[1], self.run, dtype) + _padded(at * steps[0], self.run, dtype)

        for at, element in enumerate(elements):
            slots[place(at, put)] = element
        warp_barrier()
        return [slots[place(at, taken)] for at in range(self.run)]


class _Streamed(_Turned):
    """As `_Turned`, where each warp has part of one contiguous line, so that addresses cost nothing."""

    def moved(self, at: int) -> tuple[Place, Place]:
        return super().moved(at)[0], (0, at * WARP)

    def pointer(self, operand: int, at: int) -> Pointer:
        return self.starts[operand] + at * WARP


_ACCESSES = {"direct": _Places, "turned": _Turned, "streamed": _Streamed}


def _padded(index: Number, run: int, dtype: DType) -> Number:
    """Spread the starts of the runs over the banks."""
    period = max(_BANKS_BYTES // max(dtype.itemsize, 4), run)
    return index + index // period * max(4 // dtype.itemsize, 1)


class _Prefixes:
    """A thread's run of results, to which the totals of ever larger blocks are prepended."""

    total: State

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def merge(self, earlier: State, later: State) -> State:
        return evaluate(self.tree.merge, *earlier, *later)


class _Nested(_Prefixes):
    """Each total joins each result by itself.

    A result is then a rising function of the one before it in its block, and the last of a block is the very
    total that the next block gets. So a float sum neither falls on a positive term nor moves on a zero.
    """

    def __init__(self, tree: Tree, elements: Sequence[Number], length: int) -> None:
        super().__init__(tree)
        states: list[State] = [evaluate(tree.lift, x) for x in elements]
        for half in (1 << level for level in range(length.bit_length() - 1)):
            states = [
                self.merge(states[(at & -half) - 1], x) if at & half else x for at, x in enumerate(states)
            ]
        self.total, self._states = states[-1], [Variables(x) for x in states]

    def prepend(self, earlier: State) -> None:
        for state in self._states:
            state.values = self.merge(earlier, state.values)

    def states(self) -> list[State]:
        return [state.values for state in self._states]


class _Carried(_Prefixes):
    """The totals are joined into one carry, from which the run is then stepped."""

    def __init__(self, tree: Tree, elements: Sequence[Number], length: int) -> None:
        super().__init__(tree)
        self._elements, self._length = elements, length
        self._has_carry = Variable(constant(bool_, False))
        self._carry = Variables(constant(x, 0) for x in tree.state)
        self.total = self.states()[-1]

    def prepend(self, earlier: State) -> None:
        joined = self.merge(earlier, self._carry.values)
        self._carry.values = select(self._has_carry.value, joined, earlier)
        self._has_carry.value = constant(bool_, True)

    def states(self) -> list[State]:
        found: list[State] = []
        for at, element in enumerate(self._elements):
            state: State = evaluate(self.tree.lift, element)
            if at == 0:
                state = select(self._has_carry.value, self.merge(self._carry.values, state), state)
            found.append(self.merge(found[-1], state) if at % self._length else state)
        return found
