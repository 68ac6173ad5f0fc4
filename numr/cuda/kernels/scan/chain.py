"""The levels of a scan's tree that lie across tiles.

A tile reads the totals of earlier tiles, and of aligned groups of them, whose last tiles publish them. Its
number alone says which, never their being ready, so every run has the same bits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from numr.contract import DType, bool_, int32, int64, integer_dtype, uint32, uint64
from numr.cuda.jit import (
    Number,
    Pointer,
    Value,
    Variable,
    Variables,
    all_of,
    atomic,
    ballot,
    barrier,
    bitcast,
    block_size,
    constant,
    convert,
    count_ones,
    from_parts,
    load_fresh,
    parts_of,
    select,
    shared,
    when,
    while_,
)
from numr.cuda.jit.threads import Combine
from numr.cuda.kernels.team import Team
from numr.scalar.expression import machine_parts

#: A word holds 32 bits of a state and this mark, so that no fence need order the two.
_WRITTEN = 1 << 32


class Chain:
    """`links` starts as zeros. It has the totals of all lines for each tile, and then for each group.

    A group has `2**radix_bits` parts, which the first so many members of a team read.
    """

    def __init__(self, links: Pointer, team: Team, radix_bits: Value, line: Value, lines: Value) -> None:
        self._links, self._team, self._line, self._lines = links, team, line, lines
        self._readers = Team(radix_bits, team.shift)

    def look_back(
        self,
        tile: Value,
        tiles: Value,
        state: Sequence[Number],
        merge: Combine,
        prepend: Callable[[Sequence[Number]], None],
    ) -> None:
        """Prepend the totals before this tile, nearest first."""
        team, readers, total = self._team, self._readers, Variables(state)
        number, count = (Variable(convert(x, int32)) for x in (tile, tiles))
        base, is_last = Variable(constant(int64, 0)), Variable(self._line < self._lines)
        halves = [shared(x.dtype, block_size() // 2) + team.number for x in state]
        with while_(lambda: count.value > 1):
            digit = number.value & readers.size - 1

            def keep(level: Value, _: Value, other: Sequence[Number]) -> None:
                with when(team.member == digit):
                    for slots, x in zip(halves, other, strict=True):
                        slots[level * team.count] = x

            barrier()
            with when(team.member < readers.size):
                place = base.value + (number.value - digit + team.member)
                with when((team.member == digit) & is_last.value):
                    self._publish(place, total.values)
                self._await(place, (team.member < digit) & (self._line < self._lines), total)
                total.values = readers.join(total.values, merge, keep)
            barrier()
            left = Variable(digit)
            with while_(lambda: left.value != 0):
                prepend([x[count_ones(~left.value & left.value - 1) * team.count] for x in halves])
                left.value &= left.value - 1
            is_last.value &= digit == readers.size - 1
            base.value += count.value
            number.value, count.value = number.value >> readers.bits, (count.value - 1 >> readers.bits) + 1

    def _words(self, place: Value, count: int) -> list[Pointer]:
        return [self._links + ((place * self._lines + self._line) * count + at) for at in range(count)]

    def _publish(self, place: Value, state: Sequence[Number]) -> None:
        pieces = [piece for x in state for part in parts_of(x) for piece in _pieces(part)]
        for word, piece in zip(self._words(place, len(pieces)), pieces, strict=True):
            atomic("xchg", word, convert(piece, int64) | _WRITTEN)

    def _await(self, place: Value, is_wanted: Value, total: Variables) -> None:
        dtypes = [x.dtype for x in total.values]
        words = self._words(place, sum(-(-x.itemsize // 4) for x in dtypes))
        seen, is_missing = Variables(constant(int64, 0) for _ in words), Variable(is_wanted)
        with while_(lambda: ballot(is_missing.value) != 0), when(is_missing.value):
            seen.values = map(load_fresh, words)
            is_missing.value = ~all_of(x >= _WRITTEN for x in seen.values)
        pieces = (convert(x, uint32) for x in seen.values)
        found = [from_parts([_joined(pieces, part) for part in machine_parts(x)]) for x in dtypes]
        total.values = select(is_wanted, found, total.values)


def _pieces(part: Value) -> list[Value]:
    bits = part if part.dtype is bool_ else bitcast(part, integer_dtype(part.dtype.bits, signed=False))
    return [convert(bits, uint32), *([convert(bits >> 32, uint32)] if bits.dtype is uint64 else [])]


def _joined(pieces: Iterator[Value], dtype: DType) -> Value:
    if dtype is bool_:
        return next(pieces) != 0
    bits = convert(next(pieces), integer_dtype(dtype.bits, signed=False))
    return bitcast(bits | convert(next(pieces), uint64) << 32 if dtype.bits == 64 else bits, dtype)
