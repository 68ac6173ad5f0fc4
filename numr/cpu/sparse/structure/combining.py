"""Kernels that apply a scalar function of two values along canonical lines. They compile for each one."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float32, float64, int32, int64
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, kernel, loop, staged
from numr.cpu.map.loops import load_element, on_vectors, store_element
from numr.cpu.simd import (
    address_of,
    as_pointer,
    cast,
    first_lanes,
    fold_lanes,
    load_first,
    select,
    splat,
    stack_array,
)
from numr.cpu.sparse.structure.parts import (
    ITEM_OF_SIZE,
    Lines,
    Stretches,
    close_gaps,
    first_line,
    lines_of,
    new_stretches,
    parts_for,
)
from numr.cpu.sparse.structure.selecting import position_of
from numr.cpu.threads.pool import parallel_for
from numr.scalar.expression import Expression, machine_parts

_LANES = 8


def merge(index: DType, expression: Expression) -> Entry:
    """`(*a, *b, *outputs)`: apply the function on the union of two patterns, and return the entries written.

    The expression gives a value and whether to keep it. The outputs have room for both operands.
    """
    items = [ITEM_OF_SIZE[x.itemsize] for x in (*expression.inputs, expression.outputs[0])]
    function = _on_addresses(expression)

    def enter(*arrays: Tensor) -> int:
        a, b, out = (lines_of(*arrays[at : at + 3]) for at in (0, 3, 6))
        return _merge(a, b, out, function)

    return Entry(enter, *(x for item in items for x in (index, index, item)))


def fold_lines(index: DType, expression: Expression) -> Entry:
    """`(indptr, data, width, out)`: fold each line, with a zero unless it is full. `out` holds zeros."""
    dtype = expression.outputs[0]
    item = ITEM_OF_SIZE[dtype.itemsize]
    fold = (_fold_in_lanes if dtype in (float32, float64, int32, int64) else _fold_in_turn)(expression)

    def enter(indptr: Tensor, data: Tensor, width: int, out: Tensor) -> None:
        _fold_lines(lines_of(indptr, indptr, data), width, out.data, fold)

    return Entry(enter, index, item, int, item)


def fold_across(index: DType, expression: Expression) -> Entry:
    """`(*lines, out)`: as `fold_lines`, for the entries of each index. There is at least one line."""
    item, function = ITEM_OF_SIZE[expression.outputs[0].itemsize], _on_addresses(expression)

    def enter(indptr: Tensor, indices: Tensor, data: Tensor, out: Tensor) -> None:
        _fold_across(lines_of(indptr, indices, data), out.data, function)

    return Entry(enter, index, index, item, item)


def _on_addresses(expression: Expression) -> Any:
    @staged
    def function(x: Pointer, y: Pointer, out: Pointer) -> int:
        """Write the first result, and return the second if there is one."""
        operands = zip((x, y), expression.inputs, strict=True)
        parts = [part for item, dtype in operands for part in load_element(address_of(item), dtype, 1)]
        results, dtype = on_vectors(expression, 1)(*parts), expression.outputs[0]
        store_element(address_of(out), dtype, list(results[: len(machine_parts(dtype))]))
        return cast(results[-1][0] != 0, int64)

    return function


def _fold_in_turn(expression: Expression) -> Any:
    function = _on_addresses(expression)

    @staged
    def fold(total: Pointer, values: Pointer, count: int) -> None:
        with loop(0, count) as at:
            function(total, values + at, total)

    return fold


def _fold_in_lanes(expression: Expression) -> Any:
    """The function chooses one of two values, so the total can stand in for those beyond the end."""
    dtype = expression.outputs[0]

    def choose(a: Any, b: Any) -> Any:
        return on_vectors(expression, a.type.lanes)(a, b)[0]

    @staged
    def fold(total: Pointer, values: Pointer, count: int) -> None:
        total, values = as_pointer(total, dtype), as_pointer(values, dtype)
        best = Variable(splat(total[0], total, _LANES))
        with loop(0, count, _LANES) as at:
            given = load_first(values + at, count - at, _LANES)
            best.value = choose(best.value, select(first_lanes(count - at, _LANES), given, best.value))
        total[0] = fold_lanes(best.value, choose)

    return fold


@staged
def _zero_like(data: Pointer) -> Any:
    zero = stack_array(data, 1)
    zero[0] = 0
    return zero


@kernel
def _merge(a: Lines, b: Lines, out: Lines, function: Any) -> int:
    fuller = a.indptr if a.entries > b.entries else b.indptr
    stretches = new_stretches(fuller, a.height, parts_for(2 * (a.entries + b.entries) + a.height))
    out.indptr[0] = 0
    parallel_for(stretches.parts, stretches.parts, _merge_part, a, b, out, stretches, function)
    return close_gaps(stretches, out)


@kernel
def _merge_part(
    part: int, _: int, a: Lines, b: Lines, out: Lines, stretches: Stretches, function: Any
) -> None:
    zero_a, zero_b = _zero_like(a.data), _zero_like(b.data)
    i, j = a.start(stretches.first[part]), b.start(stretches.first[part])
    kept = stretches.start[part] = i + j
    for line in range(stretches.first[part], stretches.first[part + 1]):
        end_a, end_b = a.start(line + 1), b.start(line + 1)
        # Selects stand in for branches, which irregular patterns would mispredict half of the time.
        while i < end_a and j < end_b:
            left, right = a.index(i), b.index(j)
            x, y = select(left <= right, a.data + i, zero_a), select(right <= left, b.data + j, zero_b)
            out.indices[kept] = min(left, right)
            kept += function(x, y, out.data + kept)
            i, j = i + (left <= right), j + (right <= left)
        while i < end_a:
            out.indices[kept] = a.indices[i]
            kept += function(a.data + i, zero_b, out.data + kept)
            i += 1
        while j < end_b:
            out.indices[kept] = b.indices[j]
            kept += function(zero_a, b.data + j, out.data + kept)
            j += 1
        out.indptr[line + 1] = kept
    stretches.end[part] = kept


@kernel
def _fold_lines(lines: Lines, width: int, out: Pointer, fold: Any) -> None:
    parts = parts_for(lines.entries + lines.height)
    parallel_for(parts, parts, _fold_part, lines, width, parts, out, fold)


@kernel
def _fold_part(part: int, _: int, lines: Lines, width: int, parts: int, out: Pointer, fold: Any) -> None:
    total, last = _zero_like(out), first_line(lines.indptr, lines.height, part + 1, parts)
    for line in range(first_line(lines.indptr, lines.height, part, parts), last):
        start, end = lines.start(line), lines.start(line + 1)
        total[0] = lines.data[start] if end - start == width else out[line]
        fold(total, lines.data + start, end - start)
        out[line] = total[0]


@kernel
def _fold_across(lines: Lines, out: Pointer, function: Any) -> None:
    for at in range(lines.start(1)):
        if _is_in_every_line(lines, lines.index(at)):
            out[lines.index(at)] = lines.data[at]
    for at in range(lines.entries):
        total = out + lines.index(at)
        function(total, lines.data + at, total)


@kernel
def _is_in_every_line(lines: Lines, index: int) -> bool:
    for line in range(1, lines.height):
        if position_of(lines, line, index) < 0:
            return False
    return True
