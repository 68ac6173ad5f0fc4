"""Choosing a pivot, and judging it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from numr.contract import DType, bool_, int32, integer_dtype, real_dtype, uint32
from numr.cuda.jit import (
    WARP,
    Arguments,
    Number,
    Pointer,
    Status,
    Value,
    bitcast,
    constant,
    convert,
    is_finite,
    lane_index,
    select,
    warp_reduce,
    when,
)
from numr.cuda.kernels.dense.quotients import Pivot, taxicab_size
from numr.cuda.kernels.dense.teams import Team, warp_greatest, warp_least

#: The fault of a diagonal that has none. Others are twice the place, plus one if the pivot is not zero.
FAULTLESS = 2**31 - 1


def elimination_pivot(pivot: Number) -> Pivot:
    """Under a zero pivot the column is kept as it is."""
    return Pivot.of(select(pivot == 0, 1, pivot))


def key_dtype(dtype: DType) -> DType:
    return integer_dtype(real_dtype(dtype).bits, signed=False)


def pivot_key(x: Number, is_candidate: Value) -> Value:
    """Return an integer that grows with LAPACK's measure of size. NaN counts as zero."""
    size = taxicab_size(x)
    return select(is_candidate, bitcast(select(size > 0, size, 0), key_dtype(x.dtype)) + 1, 0)


def better(a: Sequence[Number], b: Sequence[Number]) -> list[Number]:
    """Choose between candidates that start with a key and a position. The earlier wins a tie."""
    return select((a[0] > b[0]) | ((a[0] == b[0]) & (a[1] < b[1])), list(a), list(b))


def _best_position(key: Value, position: Value, lanes: int) -> Value:
    if lanes < WARP:
        return warp_reduce([key, position], better, lanes)[1]
    is_best = constant(bool_, True)
    for shift in range(key.dtype.bits - 32, -1, -32):
        word = select(is_best, convert(key >> shift, uint32), 0)
        is_best &= word == warp_greatest(word)
    return warp_least(select(is_best, position, FAULTLESS))


class Election:
    """A team's choice of a pivot row. Each warp offers its best row, so that one barrier is enough."""

    def __init__(self, team: Team, dtype: DType, width: int) -> None:
        self._team, self._width, self._warps = team, width, max(team.size // WARP, 1)
        # Steps take turns at two sets of offers: one may be written while the other is still read.
        self._rows = team.shared(dtype, 2 * self._warps * width)
        if self._warps > 1:
            self._keys, self._tags = (team.shared(x, 2 * self._warps) for x in (key_dtype(dtype), int32))

    def hold(
        self, step: Number, key: Value, position: Value, offer: Callable[[Pointer], None]
    ) -> tuple[Value, Pointer]:
        """Return the winner's position, and the row that its `offer` wrote. Positions must all differ."""
        team, warps = self._team, self._warps
        best, first, warp = _best_position(key, position, team.lanes), (step & 1) * warps, team.member >> 5
        with when(position == best):
            offer(self._rows + (first + warp) * self._width)
            if warps > 1:
                self._keys[first + warp], self._tags[first + warp] = key, position * warps + warp
        team.wait()
        if warps == 1:
            return best, self._rows + first * self._width
        at = first + (lane_index() & warps - 1)
        tag = _best_position(self._keys[at], self._tags[at], WARP if warps > 2 else warps)
        return tag >> warps.bit_length() - 1, self._rows + (first + (tag & warps - 1)) * self._width


def exchanged(position: Value, step: Number, chosen: Value) -> Value:
    """Return where a row is, once those at `step` and `chosen` have changed places."""
    return select(position == chosen, step, select(position == step, chosen, position))


def fault_of(pivot: Number, place: Value) -> Value:
    return select(pivot == 0, 2 * place, select(is_finite(pivot), FAULTLESS, 2 * place + 1))


class Verdict(NamedTuple):
    """What becomes of a matrix whose diagonal has a fault."""

    status: Status
    #: What multiplies the status for a zero pivot, and for NaN or infinity. With 0 the result is just NaN.
    zero_weight: Value
    other_weight: Value

    def report(self, fault: Value, number: Value, order: Value, is_reporter: Value) -> None:
        weight = select(fault & 1 == 0, self.zero_weight, self.other_weight)
        with when(is_reporter & (fault != FAULTLESS) & (weight != 0)):
            self.status.report_least(weight * (1 + number * order + (fault >> 1)))


def read_verdict(given: Arguments) -> Verdict:
    return Verdict(given.status(), *given.integers(2, int32))


def not_a_number(dtype: DType) -> Number:
    return constant(dtype, complex("nan+nanj") if dtype.kind == "c" else float("nan"))
