"""The part of a map that is compiled for each expression: one vector loop, and its entry point."""

from __future__ import annotations

from typing import Any

from numr.contract import int64, uint8
from numr.cpu.jit import Entry, Tensor, loop
from numr.cpu.map.driver import MOST_LANES, run_map
from numr.cpu.map.loops import (
    describe,
    lanes_per_register,
    load_element,
    native_function,
    on_vectors,
    store_element,
    work_per_element,
)
from numr.cpu.map.tiles import ADDRESS, COLUMN_STEP, CURSOR_WORDS, ROW_STEP
from numr.cpu.simd import CACHE_LINE_BYTES, pointer_at, prefetch
from numr.scalar.expression import Expression, machine_parts

#: Asking for lines early, the outputs' too, saves up to a quarter where the operands miss the L1 cache.
_BYTES_AHEAD = 1024


def map_entry(expression: Expression) -> Entry:
    """Return the entry point that takes the expression's inputs, then its outputs."""
    dtypes, inputs = (*expression.inputs, *expression.outputs), len(expression.inputs)
    body = expression.body
    copies = inputs == 1 and expression.inputs == expression.outputs and body.results == body.parameters

    def enter(*tensors: Tensor) -> None:
        operands = describe(tensors, dtypes, inputs)
        run_map(*_map_loop(expression), work_per_element(expression), copies, operands)

    return Entry(enter, *dtypes)


def loop_entry(expression: Expression) -> Entry:
    """Return the entry point that writes down the loop and its lanes, for a kernel to give to `run_map`."""

    def enter(words: Tensor) -> None:
        words.data[0], words.data[1] = _map_loop(expression)

    return Entry(enter, int64)


def _map_loop(expression: Expression) -> tuple[Any, int]:
    dtypes, inputs = (*expression.inputs, *expression.outputs), len(expression.inputs)
    # Two registers at a time, so that two chains of latency overlap.
    lanes = min(2 * lanes_per_register(expression), MOST_LANES)

    def map_loop(cursors: Any, rows: Any, columns: Any) -> None:
        words = pointer_at(cursors, int64)
        starts, column_steps, row_steps = (
            [words[CURSOR_WORDS * operand + field] for operand in range(len(dtypes))]
            for field in (ADDRESS, COLUMN_STEP, ROW_STEP)
        )
        with loop(0, rows) as row, loop(0, columns, lanes) as column:
            places = zip(starts, row_steps, column_steps, strict=True)
            addresses = [start + row * down + column * across for start, down, across in places]
            for address, dtype in zip(addresses, dtypes, strict=True):
                for line in range(0, lanes * dtype.itemsize, CACHE_LINE_BYTES):
                    prefetch(pointer_at(address + (_BYTES_AHEAD + line), uint8))
            parts = [x for at in range(inputs) for x in load_element(addresses[at], dtypes[at], lanes)]
            results = iter(on_vectors(expression, lanes)(*parts))
            for address, dtype in zip(addresses[inputs:], expression.outputs, strict=True):
                store_element(address, dtype, [next(results) for _ in machine_parts(dtype)])

    return native_function(map_loop, 3), lanes
