"""The part of a reduction that is compiled for each monoid and expression: four loops and an entry point."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import int64
from numr.cpu.jit import Entry, Tensor, Variable, loop, when
from numr.cpu.jit.values import as_value
from numr.cpu.map.loops import describe, load_element, native_function, store_element, work_per_element
from numr.cpu.map.vocabulary import Vectors, assign, values_of
from numr.cpu.reduce.driver import MOST_OPERANDS, run_reduction
from numr.cpu.reduce.plan import LANES, Loops
from numr.cpu.reduce.staging import (
    AHEAD_ALONG,
    Elements,
    States,
    call,
    least,
    pick_lanes,
    variables,
)
from numr.cpu.simd import (
    LEVEL,
    address_of,
    any_lane,
    first_lanes,
    from_lanes,
    pointer_at,
    select,
    shuffle,
    splat,
    stack_array,
)
from numr.scalar.expression import Expression
from numr.scalar.folds import Monoid

_MOST_LANES = 64
#: The bytes of brief state that a loop keeps in registers.
_BRIEF_BYTES = 256
#: A loop of more steps than this hides its own latency.
_LIGHT_STEPS = 20


def reduce_entry(monoid: Monoid, expression: Expression) -> Entry:
    """Return the entry point that takes the mask of reduced axes, the inputs, and the output."""
    writer, inputs = _Writer(monoid, expression), len(expression.inputs)
    if inputs >= MOST_OPERANDS:
        raise ValueError(f"a reduction takes at most {MOST_OPERANDS - 1} inputs, not {inputs}")
    work = sum(x.itemsize for x in expression.inputs) + work_per_element(expression, monoid.run.absorb)

    def enter(mask: int, *tensors: Tensor) -> int:
        parameters = stack_array(int64, len(monoid.parameters) + 1)
        for at, tensor in enumerate(tensors[inputs:-1]):
            parameters[at] = address_of(tensor.data)
        loops = Loops(
            native_function(writer.fold_along, 7),
            native_function(writer.fold_across, 7),
            native_function(writer.merge, 4),
            native_function(writer.finish, 5),
            address_of(parameters),
            writer.along_lanes,
            writer.across_lanes,
            writer.states.vector_bytes,
            work,
            monoid.uses_position,
            monoid.decided is not None,
        )
        operands = describe((*tensors[:inputs], tensors[-1]), (*expression.inputs, monoid.result), inputs)
        return run_reduction(loops, operands, mask)

    return Entry(enter, int, *expression.inputs, *monoid.parameters, monoid.result)


def _along_lanes(monoid: Monoid, expression: Expression) -> int:
    """Return the lanes of a run along a row. They may follow the SIMD level only if order cannot matter."""
    if len(expression.body.all_steps()) + len(monoid.run.absorb.body.all_steps()) > _LIGHT_STEPS:
        return LANES
    room = 8 * LEVEL.vector_bytes if monoid.uses_position else _BRIEF_BYTES
    lanes = _MOST_LANES
    while lanes > LANES and lanes * sum(x.itemsize for x in monoid.run.identity.outputs) > room:
        lanes //= 2
    return lanes


def _lane_numbers() -> Any:
    return from_lanes([as_value(lane) for lane in range(LANES)])


class _Writer:
    """Staged code. `position` is that of a tile's first element, and grows by `step` with each."""

    def __init__(self, monoid: Monoid, expression: Expression) -> None:
        self.monoid, self.expression, self.states = monoid, expression, States(monoid.state)
        self.along_lanes = _along_lanes(monoid, expression)
        # Across, a second loop is worth compiling only where the first would leave registers nearly empty.
        self.across_lanes = self.along_lanes if expression.inputs[0].itemsize == 1 else LANES

    def fold_across(
        self, cursors: Any, states: Any, rows: Any, columns: Any, position: Any, step: Any, run_rows: Any
    ) -> None:
        """Fold each column of a tile into a state, reading `run_rows` rows at a time."""
        tile, monoid, steps = Elements(self.expression, cursors), self.monoid, splat(step, int64, LANES)
        # Even no rows are one run, which leaves the identity.
        with loop(0, select(rows > 0, rows, 1), run_rows) as top:
            height = least(rows - top, run_rows)
            positions = splat(position + (top + height - 1) * step, int64, LANES)
            for lanes, start, stop in self._stretches(columns):
                with loop(start, stop, lanes) as column:
                    brief = self._run_down(tile, top, height, column, columns, lanes)
                    for first in range(0, lanes, LANES):
                        some = pick_lanes(brief, range(first, first + LANES))
                        state = variables(call(monoid.run.close, *some, positions, steps))
                        with when(top > 0):
                            earlier = self.states.load(states, column + first)
                            assign(state, call(monoid.extend, *earlier, *values_of(state)))
                        self.states.store(states, column + first, values_of(state))

    def fold_along(
        self, cursors: Any, states: Any, rows: Any, columns: Any, position: Any, step: Any, _: Any
    ) -> Any:
        """Fold each row of a tile into a state, and return whether all are decided."""
        tile, all_decided = Elements(self.expression, cursors), Variable(True)
        totals = address_of(stack_array(int64, LANES * self.states.vector_bytes // 8))
        positions = position + step * _lane_numbers()
        with loop(0, rows, LANES) as first:
            count = least(rows - first, LANES)
            with loop(0, count) as row:
                total, decided = self._fold_row(tile, first + row, columns, positions, step)
                self.states.store(totals, row * LANES, total)
                all_decided.value &= decided
            self._collapse(totals, count)
            self.states.store(states, first, self.states.load(totals, 0))
        return all_decided.value

    def merge(self, target: Any, states: Any, others: Any, outputs: Any) -> None:
        """Combine each state with its counterpart among the others. The target may be either."""
        with loop(0, outputs, LANES) as at:
            both = *self.states.load(states, at), *self.states.load(others, at)
            self.states.store(target, at, call(self.monoid.combine, *both))

    def finish(self, states: Any, target: Any, outputs: Any, count: Any, parameters: Any) -> Any:
        """Write whole vectors of results, and return a bit for each flag that one which counts has raised."""
        result, status, extra = self.monoid.result, Variable(0), [splat(count, int64, LANES)]
        for at, dtype in enumerate(self.monoid.parameters):
            extra += pick_lanes(load_element(pointer_at(parameters, int64)[at], dtype, 1), [0] * LANES)
        flags = len(self.monoid.finish.outputs) - 1
        with loop(0, outputs, LANES) as at:
            parts = call(self.monoid.finish, *self.states.load(states, at), *extra)
            store_element(target + at * result.itemsize, result, parts[:-flags])
            for bit, flag in enumerate(parts[-flags:]):
                status.value |= select(any_lane(flag & first_lanes(outputs - at, LANES)), 1 << bit, 0)
        return status.value

    def _stretches(self, columns: Any) -> list[tuple[int, Any, Any]]:
        """Return the lanes, the first column and the end of each loop across a tile."""
        if self.across_lanes == LANES:
            return [(LANES, 0, columns)]
        whole = columns & -self.across_lanes
        return [(self.across_lanes, 0, whole), (LANES, whole, columns)]

    def _run_down(
        self, tile: Elements, top: Any, height: Any, column: Any, columns: Any, lanes: int
    ) -> Vectors:
        ahead = tile.ahead(column, columns, height)
        return self._run(
            (top, top + height),
            lanes,
            lambda row: tile.read(row, column, lanes),
            lambda row: tile.prefetch(row + ahead.rows, ahead.column, lanes),
        )

    def _fold_row(self, tile: Elements, row: Any, columns: Any, positions: Any, step: Any) -> Any:
        """Return a vector of states, and whether it is decided. The row has room for at least one vector."""
        monoid, lanes = self.monoid, self.along_lanes
        total, decided = variables(call(monoid.identity, lanes=LANES)), Variable(False)
        whole, span = columns & -lanes, lanes * monoid.run.length
        with loop(0, whole, span) as start, when(~decided.value):
            end = least(start + span, whole)
            brief = self._run(
                (start, end, lanes),
                lanes,
                lambda column: tile.read(row, column, lanes),
                lambda column: tile.prefetch(row, column, lanes, AHEAD_ALONG),
            )
            run = self._closed(brief, positions + (end - lanes) * step, step)
            assign(total, call(monoid.extend, *values_of(total), *run))
            if monoid.decided:
                decided.value = any_lane(*call(monoid.decided, *values_of(total)))
        with loop(whole, columns, LANES) as start:
            # The last vector ends with the row, and its lanes that were already folded are left out.
            column = select(columns < LANES, 0, least(start, columns - LANES))
            fresh = first_lanes(columns - column, LANES) & ~first_lanes(start - column, LANES)
            lifted = call(monoid.lift, *tile.read(row, column, LANES), positions + column * step)
            assign(total, call(monoid.extend, *values_of(total), *lifted), fresh)
        return values_of(total), decided.value

    def _run(
        self, span: tuple[Any, ...], lanes: int, read: Callable[[Any], Vectors], fetch: Callable[[Any], None]
    ) -> Vectors:
        """Return the brief of the vectors that `read` gives for each index in a span."""
        run = self.monoid.run
        brief = variables(call(run.identity, lanes=lanes))
        if run.survey:
            with loop(*span) as at:
                assign(brief, call(run.survey.absorb, *values_of(brief), *read(at)))
            assign(brief, call(run.survey.close, *values_of(brief)))
        with loop(*span) as at:
            fetch(at)
            assign(brief, call(run.absorb, *values_of(brief), *read(at)))
        return values_of(brief)

    def _closed(self, brief: Vectors, positions: Any, step: Any) -> Vectors:
        """Return the `LANES` states of a run, which may be wider, and ends at `positions`."""
        half = brief[0].type.lanes // 2
        if half < LANES:
            return call(
                self.monoid.run.close, *brief, positions, splat(step * self.along_lanes, int64, LANES)
            )
        lower, upper = (
            self._closed(pick_lanes(brief, range(first, first + half)), positions + first * step, step)
            for first in (0, half)
        )
        return call(self.monoid.combine, *lower, *upper)

    def _collapse(self, totals: Any, count: Any) -> None:
        """Combine neighbouring lanes of pairs of vectors, until lane `i` of the first holds vector `i`."""
        remaining = Variable(count)
        with loop(0, LANES.bit_length() - 1):
            with loop(0, remaining.value, 2) as at:
                pair = (self.states.load(totals, x * LANES) for x in (at, least(at + 1, remaining.value - 1)))
                parts = list(zip(*pair, strict=True))
                sides = (shuffle(a, b, range(side, 2 * LANES, 2)) for side in (0, 1) for a, b in parts)
                self.states.store(totals, at * (LANES // 2), call(self.monoid.combine, *sides))
            remaining.value = (remaining.value + 1) >> 1
