"""The part of a scan that is compiled for each scan and expression: two loops and an entry point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numr.contract import bool_, int64
from numr.cpu.jit import Entry, Tensor, Variable, loop, when
from numr.cpu.map.loops import describe, native_function, store_element, work_per_element
from numr.cpu.map.vocabulary import Vectors, assign, values_of
from numr.cpu.reduce.plan import LANES
from numr.cpu.reduce.staging import (
    AHEAD_ALONG,
    Cursor,
    Elements,
    States,
    call,
    least,
    pick_lanes,
    variables,
)
from numr.cpu.scan.driver import MOST_OPERANDS, run_scan
from numr.cpu.scan.plan import BLOCK, Loops, Segments
from numr.cpu.simd import address_of, any_lane, first_lanes, pointer_at, select, shuffle, splat, stack_array
from numr.scalar.expression import Expression
from numr.scalar.folds import Leap, Scan


def scan_entry(scan: Scan, expression: Expression) -> Entry:
    """Return the entry point that takes the axis, counted back from the last, the inputs and the output."""

    def enter(back: int, *tensors: Tensor) -> int:
        none = Segments(tensors[0].shape, 0, 0)
        return _Writer(scan, expression, folds=False).run(tensors, none, back)

    return Entry(enter, int, *expression.inputs, scan.result)


def segments_entry(scan: Scan, expression: Expression) -> Entry:
    """As `scan_entry`, with the starts of the segments before the output."""

    def enter(back: int, *tensors: Tensor) -> int:
        *inputs, starts, output = tensors
        segments = Segments(starts.data, starts.strides[0] // int64.itemsize, starts.shape[0])
        return _Writer(scan, expression, folds=True).run((*inputs, output), segments, back)

    return Entry(enter, int, *expression.inputs, int64, scan.result)


def _prefixes(combine: Expression, partials: Vectors) -> Vectors:
    """Join the last lane of each lower half to all of the upper, for ever larger halves.

    Neighbouring lanes then share all the roundings they can, so a sum of positive terms cannot fall.
    """
    for half in (1 << level for level in range(LANES.bit_length() - 1)):
        ends = pick_lanes(partials, [(lane & -2 * half) + half - 1 for lane in range(LANES)])
        upper = [lane + LANES * bool(lane & half) for lane in range(LANES)]
        joined = call(combine, *ends, *partials)
        partials = [shuffle(old, new, upper) for old, new in zip(partials, joined, strict=True)]
    return partials


def _total(combine: Expression, partials: Vectors) -> Vectors:
    while half := partials[0].type.lanes // 2:
        lower, upper = (pick_lanes(partials, range(first, first + half)) for first in (0, half))
        partials = call(combine, *lower, *upper)
    return partials


class _Writer:
    """Staged code. A loop takes `count` lines over `depth` elements, the first of which is at `position`.

    It returns whether a result was clamped. One that `folds` writes only the last result of each line.
    """

    def __init__(self, scan: Scan, expression: Expression, *, folds: bool) -> None:
        self.scan, self.expression, self.folds = scan, expression, folds
        self.carries = States(scan.identity.outputs)

    def run(self, tensors: Sequence[Tensor], segments: Segments, back: int) -> int:
        scan, inputs = self.scan, self.expression.inputs
        if len(inputs) >= MOST_OPERANDS:
            raise ValueError(f"a scan takes at most {MOST_OPERANDS - 1} inputs, not {len(inputs)}")
        identity = address_of(stack_array(int64, 2))
        store_element(identity, scan.result, call(scan.of_none, lanes=1))
        loops = Loops(
            native_function(self.along, 6),
            native_function(self.across, 6),
            identity,
            self.carries.vector_bytes,
            work_per_element(self.expression, scan.step),
            scan.leap is not None,
        )
        return run_scan(loops, describe(tensors, (*inputs, scan.result), len(inputs)), segments, back)

    def across(self, cursors: Any, carries: Any, count: Any, depth: Any, position: Any, _: Any) -> Any:
        """Scan down each column of a tile."""
        self._open(cursors)
        with loop(0, depth, BLOCK) as first, loop(0, count, LANES) as column:
            carry = self._resume(carries, column, position + first, LANES)
            real, ahead = first_lanes(count - column, LANES), self.tile.ahead(column, count, BLOCK)
            with loop(first, least(first + BLOCK, depth)) as row:
                self.tile.prefetch(row + ahead.rows, ahead.column, LANES)
                self._step(carry, row, column, position + row == 0, real)
            self.carries.store(carries, column, call(self.scan.settle, *values_of(carry)))
        if self.folds:
            with loop(0, count, LANES) as column:
                self._write(self.carries.load(carries, column), 0, column, first_lanes(count - column, LANES))
        return self.clamped.value

    def along(self, cursors: Any, carries: Any, count: Any, depth: Any, position: Any, bounds: Any) -> Any:
        """Scan along each row of a tile. If there are `bounds`, a pair of them gives each row's columns."""
        self._open(cursors)
        with loop(0, count) as row:
            carry, first, end = self._resume(carries, row, position, 1), Variable(0), Variable(depth)
            if self.folds:
                with when(bounds != 0):
                    first.value, end.value = (pointer_at(bounds, int64)[2 * row + at] for at in (0, 1))
            origin, stop = first.value - position, end.value
            with loop(first.value, stop, BLOCK * LANES) as block:
                with loop(block, least(block + BLOCK * LANES, stop), LANES) as start:
                    self._advance(carry, row, start, least(start + LANES, stop), start == origin)
                assign(carry, call(self.scan.settle, *values_of(carry)))
            self.carries.store(carries, row, values_of(carry))
            if self.folds:
                self._write(values_of(carry), row, 0)
        return self.clamped.value

    def _advance(self, carry: list[Variable], row: Any, start: Any, stop: Any, is_first: Any) -> None:
        """Take up to a vector of elements: in one leap if that is possible, and otherwise in steps."""
        stepwise = Variable(True)
        if self.scan.leap:
            with when(stop - start == LANES, likely=True):
                stepwise.value = self._leap(self.scan.leap, carry, row, start, is_first)
        with when(stepwise.value):
            with when(is_first):  # apart, or the choice would lengthen the chain of every step
                self._step(carry, row, start, True)
            with loop(select(is_first, start + 1, start), stop) as column:
                self._step(carry, row, column, False)

    def _open(self, cursors: Any) -> None:
        self.tile, self.output = (
            Elements(self.expression, cursors),
            Cursor(cursors, len(self.expression.inputs)),
        )
        self.clamped = Variable(False)

    def _resume(self, carries: Any, line: Any, position: Any, lanes: int) -> list[Variable]:
        carry = variables(call(self.scan.identity, lanes=lanes))
        with when(position > 0):
            assign(carry, self.carries.load(carries, line, lanes))
        return carry

    def _step(self, carry: list[Variable], row: Any, column: Any, is_first: Any, real: Any = None) -> None:
        lanes = carry[0].value.type.lanes
        elements = self.tile.read(row, column, lanes)
        assign(carry, call(self.scan.step, *values_of(carry), *elements, splat(is_first, bool_, lanes)))
        if not self.folds:
            self._write(values_of(carry), row, column, real)

    def _leap(self, leap: Leap, carry: list[Variable], row: Any, column: Any, is_first: Any) -> Any:
        """Take a vector of elements at once; or else return true, having changed nothing."""
        self.tile.prefetch(row, column, LANES, AHEAD_ALONG)
        *partials, unfit = call(leap.lift, *self.tile.read(row, column, LANES))
        joining, lanes = (_total, 1) if self.folds else (_prefixes, LANES)
        before, joined = pick_lanes(values_of(carry), [0] * lanes), joining(leap.combine, partials)
        *after, unsure = call(leap.join, *before, *joined, splat(is_first, bool_, lanes))
        in_doubt = any_lane(unfit) | any_lane(unsure)
        with when(~in_doubt, likely=True):
            assign(carry, pick_lanes(after, [lanes - 1]))
            if not self.folds:
                self._write(after, row, column)
        return in_doubt

    def _write(self, carry: Vectors, row: Any, column: Any, real: Any = None) -> None:
        *parts, clamped = call(self.scan.finish, *carry)
        store_element(self.output.address(row, column), self.scan.result, parts)
        self.clamped.value |= any_lane(clamped if real is None else clamped & real)
