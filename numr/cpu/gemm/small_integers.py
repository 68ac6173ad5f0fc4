"""Small integer matrices, alone or in stacks, on the bet that the elements are modest and nothing clamps."""

from __future__ import annotations

from functools import partial
from typing import Any

from numr.contract import DType, int32, int64, integer_range
from numr.cpu.jit import Entry, Scratch, Tensor, Variable, loop
from numr.cpu.lanes.runs import Run, for_each_run, product_of
from numr.cpu.simd import any_lane, as_pointer, cast, lanes_of, load, skip_bytes, splat, store, store_first

#: Elements of fewer bits multiply in one instruction, and 64 of their products sum within an int64.
_MODEST_BITS = 28


def small_integers(a: DType, b: DType, result: DType) -> Entry:
    """Return the entry for sums of at most 64 terms. Its status is 1 if the bet was lost."""

    def enter(scratch: Tensor, tuning: Tensor, x: Tensor, y: Tensor, out: Tensor) -> Any:
        axes = out.ndim - 2
        rows, columns, depth = out.shape[axes], out.shape[axes + 1], x.shape[x.ndim - 1]
        work, room = 8 * (rows + 8) * (columns + 8) * depth, 8 * depth * (columns + lanes_of(int64))
        count = product_of(out.shape, 0, axes)
        return for_each_run(scratch, tuning, count, work, room, partial(_run, result), x, y, out)

    return Entry(enter, Scratch, int64, a, b, result)


def _run(result: DType, run: Run, a: Tensor, b: Tensor, out: Tensor) -> Any:
    axes, lanes, wide_b = out.ndim - 2, lanes_of(int64), as_pointer(run.memory, int64)
    rows, columns, depth = out.shape[axes], out.shape[axes + 1], a.shape[a.ndim - 1]
    pitch, (least, greatest) = (columns + lanes - 1) & -lanes, integer_range(result)
    is_lost = Variable(False)

    def reader(x: Tensor) -> Any:
        offsets, down, across = run.locate(x, out.shape, axes), x.strides[x.ndim - 2], x.strides[x.ndim - 1]

        def read(index: Any, row: Any, column: Any) -> Any:
            element = skip_bytes(x.data, offsets[index] + row * down + column * across)[0]
            value = cast(element, int64)
            offset = 1 << _MODEST_BITS if getattr(element.type, "signed", False) else 0
            is_lost.value |= (value + offset) >> (_MODEST_BITS + 1 if offset else _MODEST_BITS) != 0
            return value

        return read

    read_a, read_b = reader(a), reader(b)
    with loop(0, run.count) as index:
        with loop(0, depth) as term:
            store(wide_b + (term * pitch + pitch - lanes), splat(0, int64))
            with loop(0, columns) as column:
                wide_b[term * pitch + column] = read_b(index, term, column)
        with loop(0, rows) as row, loop(0, columns, lanes) as column:
            total = Variable(splat(0, int64))
            with loop(0, depth) as term:
                factors = splat(read_a(index, row, term), int64), load(wide_b + (term * pitch + column))
                x, y = (cast(cast(factor, int32), int64) for factor in factors)
                total.value += x * y
            is_lost.value |= any_lane((total.value < least) | (total.value > min(greatest, (1 << 63) - 1)))
            target = out.data + (((run.first + index) * rows + row) * columns + column)
            store_first(target, cast(total.value, result), columns - column)
    return cast(is_lost.value, int64)
