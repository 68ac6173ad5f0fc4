"""LU of a panel with partial pivoting. See `strips`.

Rows stay where they are until `move_rows`. A panel is no wider than a block has threads, so the rows that
pivots displace are all in the first slot, and only those need to keep track of their position.
"""

from __future__ import annotations

from numr.contract import DType, int32, uint32, uint64
from numr.cuda.jit import (
    Arguments,
    Pointer,
    Value,
    Variable,
    bitcast,
    block_size,
    constant,
    convert,
    loop,
    select,
    thread_index,
    when,
    wide,
)
from numr.cuda.kernels.dense.pivots import (
    FAULTLESS,
    Election,
    better,
    elimination_pivot,
    exchanged,
    pivot_key,
)
from numr.cuda.kernels.dense.quotients import taxicab_size
from numr.cuda.kernels.dense.relay import advance, take_ticket, wait_beyond
from numr.cuda.kernels.dense.strips import Handed, Strip
from numr.cuda.kernels.dense.teams import Team


class _Progress:
    """What has become of a thread's rows."""

    def __init__(self, slots: int, width: int) -> None:
        self.rank_bits = width.bit_length() - 1
        #: The position of the first slot's row.
        self.position = Variable(thread_index())
        #: A bit for each slot that has been a pivot row, and the steps at which those of one strip were.
        self.chosen = Variable(constant(uint32, 0))
        self.ranks = Variable(constant(uint32 if slots * self.rank_bits <= 32 else uint64, 0))

    def is_waiting(self, slot: int) -> Value:
        return self.chosen.value >> slot & 1 == 0

    def note(self, step: Value, rank: int, chosen: Value, is_mine: Value, slot: Value) -> None:
        mark = convert(is_mine, uint32)
        self.chosen.value |= mark << slot
        self.ranks.value |= convert(mark * rank, self.ranks.dtype) << slot * self.rank_bits
        self.position.value = exchanged(self.position.value, step, chosen)

    def write(self, place: Pointer) -> None:
        ranks = convert(self.ranks.value, uint64)
        halves = (convert(x, uint32) for x in (ranks, ranks >> 32))
        place.store([bitcast(self.position.value, uint32), self.chosen.value, *halves])

    def read(self, place: Pointer) -> Value:
        """Take over an earlier strip's, and return the bits of the slots that it chose."""
        position, chosen, low, high = place.load(4)
        self.ranks.value = convert(convert(high, uint64) << 32 | low, self.ranks.dtype)
        fresh = chosen & ~self.chosen.value
        self.position.value, self.chosen.value = bitcast(position, int32), chosen
        return fresh


def lu_strips(given: Arguments, dtype: DType, slots: int, width: int) -> None:
    """`moves` gets, for each of the top rows, the row that comes there and then where it goes itself."""
    a, counters, swaps, moves = given.stack(dtype), *given.pointers([int32] * 3)
    all_strips, records = Handed(*given.pointers([dtype] * 2)), given.pointer(uint32)
    steps, (rows, columns, offset, count) = given.integer(), given.integers(4, int32)
    ticket, thread = take_ticket(counters)[0], thread_index()
    number, own = wide(ticket % count), ticket // count
    first, finished = own * width, counters + 1 + number
    part, records = a.matrix(number).from_(offset, offset + first), records + 4 * thread
    strip, progress = Strip(part, rows, columns - first, slots, width), _Progress(slots, width)
    for earlier in loop(0, own):
        wait_beyond(earlier, finished)
        its_ticket = number + earlier * count
        _apply(strip, progress, strip.handed(all_strips, its_ticket), records + its_ticket * 4 * block_size())
    handed, election = strip.handed(all_strips, wide(ticket)), Election(Team(block_size()), dtype, width)
    swaps, moves, progress.ranks.value = swaps + (number * steps + offset), moves + 2 * number * columns, 0
    for at in range(width):
        step = first + at
        chosen, is_mine, slot, pivot_row = _choose(strip, progress, election, at)
        progress.note(step, at, chosen, is_mine, slot)
        _eliminate(strip, progress, at, pivot_row, handed)
        with when(is_mine & (step < columns)):
            swaps[step], moves[2 * step] = offset + chosen, slot * block_size() + thread
    progress.write(records + wide(ticket) * 4 * block_size())
    advance(finished)
    strip.write(part)
    with when((first + width >= columns) & (thread < columns)):
        moves[2 * thread + 1] = progress.position.value


def _apply(strip: Strip, progress: _Progress, earlier: Handed, record: Pointer) -> None:
    width, fresh, columns = strip.width, progress.read(record), strip.read_ahead(earlier)
    with when(fresh != 0):
        for slot, row in enumerate(strip.rows):
            with when(fresh >> slot & 1 != 0):
                rank = convert(progress.ranks.value >> slot * progress.rank_bits, int32) & width - 1
                (strip.multiples + rank * width).store(row.values)
    # A pivot row's multipliers are zero from its own step on, so the same update makes it a row of U.
    strip.subtract(columns, lambda row: strip.multiples[row * width + thread_index()])


def _choose(
    strip: Strip, progress: _Progress, election: Election, at: int
) -> tuple[Value, Value, Value, Pointer]:
    """Return the pivot's position, whether this thread has it and in which slot, and a copy of its row."""
    head, *others = strip.column(at)
    # The row at the step's own position is in a first slot, and wins over any zero or NaN.
    largest, slot = constant(head.real.dtype, 0), constant(int32, 0)
    for number, x in enumerate(others, 1):
        size = taxicab_size(x)
        largest, slot = select(
            progress.is_waiting(number) & (size > largest), [size, number], [largest, slot]
        )
    key, position, best = better(
        [
            pivot_key(largest, slot > 0),
            select(slot > 0, slot * block_size() + thread_index(), FAULTLESS),
            slot,
        ],
        [pivot_key(head, progress.is_waiting(0)), progress.position.value, constant(int32, 0)],
    )

    def offer(place: Pointer) -> None:
        for number, row in enumerate(strip.rows):
            with when(best == number):
                place.store(row.values)

    chosen, pivot_row = election.hold(at, key, position, offer)
    return chosen, position == chosen, best, pivot_row


def _eliminate(strip: Strip, progress: _Progress, at: int, pivot_row: Pointer, handed: Handed) -> None:
    upper = pivot_row.load(strip.width)
    pivot = elimination_pivot(upper[at])
    for slot, x in enumerate(strip.column(at)):
        kept = strip.rows[slot][at].value = select(progress.is_waiting(slot), pivot.divide(x), x)
        # With a second `select` the compiler would put off the first, and hold both of its operands.
        multiplier = kept * select(progress.is_waiting(slot), constant(x.real.dtype, 1), 0)
        strip.element(handed, slot, at)[0] = multiplier
        strip.update(slot, multiplier, upper, at + 1)
    with when(thread_index() < strip.width):
        handed.triangle[at * strip.width + thread_index()] = pivot_row[thread_index()]
