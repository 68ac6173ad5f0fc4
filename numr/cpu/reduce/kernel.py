"""The part of a reduction that is compiled for each monoid and expression: four loops and an entry point."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from numr.contract import DType, int64
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, loop, when
from numr.cpu.jit.values import as_value
from numr.cpu.map.loops import (
    describe,
    load_element,
    native_function,
    on_vectors,
    store_element,
    work_per_element,
)
from numr.cpu.map.tiles import ADDRESS, COLUMN_STEP, CURSOR_WORDS, ROW_STEP
from numr.cpu.map.vocabulary import Vectors, assign, values_of
from numr.cpu.reduce.driver import MOST_OPERANDS, run_reduction
from numr.cpu.reduce.plan import LANES, RUN, Loops
from numr.cpu.simd import any_lane, first_lanes, from_lanes, load, pointer_at, select, shuffle, splat, store
from numr.scalar.expression import Expression, machine_parts
from numr.scalar.monoids import Monoid


def reduce_entry(monoid: Monoid, expression: Expression) -> Entry:
    """Return the entry point that takes the mask of reduced axes, the expression's inputs, and the output."""
    writer, dtypes = _Writer(monoid, expression), (*expression.inputs, monoid.result)
    if len(dtypes) > MOST_OPERANDS:
        raise ValueError(f"a reduction takes at most {MOST_OPERANDS - 1} inputs, not {len(dtypes) - 1}")
    work = sum(x.itemsize for x in expression.inputs) + work_per_element(
        expression, monoid.lift, monoid.combine
    )

    def enter(mask: int, *tensors: Tensor) -> int:
        loops = Loops(
            native_function(writer.fold_along, 6),
            native_function(writer.fold_across, 6),
            native_function(writer.merge, 3),
            native_function(writer.finish, 4),
            writer.state_bytes,
            work,
            monoid.uses_position,
        )
        return run_reduction(loops, describe(tensors, dtypes, len(expression.inputs)), mask)

    return Entry(enter, int, *dtypes)


class _Writer:
    """Staged code. In memory, the states of `LANES` outputs are one vector for each of their parts."""

    def __init__(self, monoid: Monoid, expression: Expression) -> None:
        self.monoid, self.inputs = monoid, expression.inputs
        self.parts = [part for dtype in monoid.identity.outputs for part in machine_parts(dtype)]
        self.state_bytes = LANES * sum(part.itemsize for part in self.parts)
        self.element, self.identity, self.lift, self.combine = (
            on_vectors(x, LANES) for x in (expression, monoid.identity, monoid.lift, monoid.combine)
        )
        self.extend = on_vectors(monoid.extend, LANES)

    def fold_across(
        self, cursors: Any, states: Any, rows: Any, columns: Any, position: Any, step: Any
    ) -> None:
        """Fold each column of a tile into a state. `position` is that of row 0, and grows by `step`."""
        tile = self._tile(cursors)
        with loop(0, columns, LANES) as column:
            total = self._empty()
            with loop(0, rows) as row:
                self._absorb(
                    total, self._lifted(tile, row, column, splat(position + row * step, int64, LANES))
                )
            self._store(states, column, values_of(total))

    def fold_along(
        self, cursors: Any, states: Any, rows: Any, columns: Any, position: Any, step: Any
    ) -> None:
        """Fold each row of a tile into a state. A row must have room for at least one vector."""
        tile, whole = self._tile(cursors), columns & -LANES
        positions = position + step * from_lanes([as_value(lane) for lane in range(LANES)])
        with loop(0, rows) as row:
            total = self._empty()
            with loop(0, whole, LANES * RUN) as start:
                run, end = self._empty(), start + LANES * RUN
                with loop(start, select(end < whole, end, whole), LANES) as column:
                    self._absorb(run, self._lifted(tile, row, column, positions + column * step))
                self._absorb(total, values_of(run))
            with when(whole < columns):
                # The last vector ends with the row, and its lanes that were already folded are left out.
                column = select(whole > 0, columns - LANES, 0)
                fresh = first_lanes(columns - column, LANES) & ~first_lanes(whole - column, LANES)
                self._absorb(total, self._lifted(tile, row, column, positions + column * step), fresh)
            for pointer, part in zip(
                self._pointers(states, row), self._collapse(values_of(total)), strict=True
            ):
                pointer[row & (LANES - 1)] = part[0]

    def merge(self, states: Any, others: Any, outputs: Any) -> None:
        """Combine each of the other states into its counterpart."""
        with loop(0, outputs, LANES) as at:
            self._store(states, at, self.combine(*self._load(states, at), *self._load(others, at)))

    def finish(self, states: Any, target: Any, outputs: Any, count: Any) -> Any:
        """Write whole vectors of results, and return whether any that counts was clamped."""
        result, any_clamped = self.monoid.result, Variable(False)
        finish = on_vectors(self.monoid.finish, LANES)
        with loop(0, outputs, LANES) as at:
            *parts, clamped = finish(*self._load(states, at), splat(count, int64, LANES))
            store_element(target + at * result.itemsize, result, parts)
            any_clamped.value |= any_lane(clamped & first_lanes(outputs - at, LANES))
        return any_clamped.value

    def _tile(self, cursors: Any) -> list[tuple[DType, Any, Any, Any]]:
        words = [pointer_at(cursors, int64) + CURSOR_WORDS * at for at in range(len(self.inputs))]
        return [
            (x, at[ADDRESS], at[ROW_STEP], at[COLUMN_STEP]) for x, at in zip(self.inputs, words, strict=True)
        ]

    def _lifted(self, tile: Sequence[Any], row: Any, column: Any, positions: Any) -> Vectors:
        parts: list[Any] = []
        for dtype, start, down, across in tile:
            parts += load_element(start + row * down + column * across, dtype, LANES)
        return self.lift(*self.element(*parts), positions)

    def _empty(self) -> list[Variable]:
        return [Variable(part) for part in self.identity()]

    def _absorb(self, total: list[Variable], state: Vectors, where: Any = None) -> None:
        assign(total, self.extend(*values_of(total), *state), where)

    def _collapse(self, state: Vectors) -> Vectors:
        """Combine the lower half of the lanes with the upper, until one is left."""
        while half := state[0].type.lanes // 2:
            halves = [shuffle(x, x, range(start, start + half)) for start in (0, half) for x in state]
            state = on_vectors(self.monoid.combine, half)(*halves)
        return state

    def _pointers(self, states: Any, output: Any) -> Iterator[Pointer]:
        address = states + (output >> (LANES.bit_length() - 1)) * self.state_bytes
        for part in self.parts:
            yield pointer_at(address, part)
            address += LANES * part.itemsize

    def _load(self, states: Any, output: Any) -> Vectors:
        return [load(pointer, LANES) for pointer in self._pointers(states, output)]

    def _store(self, states: Any, output: Any, state: Vectors) -> None:
        for pointer, part in zip(self._pointers(states, output), state, strict=True):
            store(pointer, part)
