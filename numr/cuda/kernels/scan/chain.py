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
    barrier,
    bitcast,
    block_size,
    constant,
    convert,
    from_parts,
    load_fresh,
    loop,
    parts_of,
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
    """`links` starts as zeros. It has the totals of all lines for each tile, and then for each group."""

    def __init__(self, links: Pointer, team: Team, line: Value, lines: Value) -> None:
        self._links, self._team, self._line, self._lines = links, team, line, lines

    def look_back(
        self,
        tile: Value,
        tiles: Value,
        state: Sequence[Number],
        merge: Combine,
        prepend: Callable[[Value, Sequence[Number]], None],
    ) -> None:
        """Prepend the totals before this tile, nearest first. Each member reads one part of a group."""
        team, total, is_real = self._team, Variables(state), self._line < self._lines
        number, count, base = Variable(tile), Variable(tiles), Variable(constant(int64, 0))
        is_last, halves = Variable(is_real), [shared(x.dtype, block_size() // 2) for x in state]
        with while_(lambda: count.value > 1):
            digit = convert(number.value & team.size - 1, int32)
            place = base.value + number.value + (team.member - digit)
            with when((team.member == digit) & is_last.value):
                self._publish(place, total.values)
            with when((team.member < digit) & is_real):
                total.values = self._await(place, [x.dtype for x in state])

            def keep(level: Value, _: Value, other: Sequence[Number]) -> None:
                with when(team.member == digit):
                    for slots, x in zip(halves, other, strict=True):
                        slots[level * team.count + team.number] = x

            barrier()
            total.values = team.join(total.values, merge, keep)
            barrier()
            for level in loop(0, team.bits):
                prepend(digit >> level & 1 != 0, [x[level * team.count + team.number] for x in halves])
            is_last.value &= digit == team.size - 1
            base.value += count.value
            number.value, count.value = number.value >> team.bits, (count.value - 1 >> team.bits) + 1

    def _words(self, place: Value, count: int) -> list[Pointer]:
        return [self._links + ((place * self._lines + self._line) * count + at) for at in range(count)]

    def _publish(self, place: Value, state: Sequence[Number]) -> None:
        pieces = [piece for x in state for part in parts_of(x) for piece in _pieces(part)]
        for word, piece in zip(self._words(place, len(pieces)), pieces, strict=True):
            atomic("xchg", word, convert(piece, int64) | _WRITTEN)

    def _await(self, place: Value, dtypes: Sequence[DType]) -> list[Number]:
        words = self._words(place, sum(-(-x.itemsize // 4) for x in dtypes))
        seen = Variables(map(load_fresh, words))
        with while_(lambda: ~all_of(x >= _WRITTEN for x in seen.values)):
            seen.values = map(load_fresh, words)
        pieces = (convert(x, uint32) for x in seen.values)
        return [from_parts([_joined(pieces, part) for part in machine_parts(x)]) for x in dtypes]


def _pieces(part: Value) -> list[Value]:
    bits = part if part.dtype is bool_ else bitcast(part, integer_dtype(part.dtype.bits, signed=False))
    return [convert(bits, uint32), *([convert(bits >> 32, uint32)] if bits.dtype is uint64 else [])]


def _joined(pieces: Iterator[Value], dtype: DType) -> Value:
    if dtype is bool_:
        return next(pieces) != 0
    bits = convert(next(pieces), integer_dtype(dtype.bits, signed=False))
    return bitcast(bits | convert(next(pieces), uint64) << 32 if dtype.bits == 64 else bits, dtype)
