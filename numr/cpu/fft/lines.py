"""The lines of an array along one axis, and moving them into and out of the lanes."""

from __future__ import annotations

from typing import Any

from numr.cpu.fft.registers import strided_rows
from numr.cpu.fft.split import load_cell, load_pairs, part, prefetch_cell, store_cell, store_pairs, weave
from numr.cpu.fft.tuning import ROWS_AHEAD
from numr.cpu.jit import Pointer, Tensor, Variable, kernel, loop, record, staged, when
from numr.cpu.simd import (
    cast,
    from_lanes,
    lanes_of,
    load,
    prefetch,
    select,
    shuffle,
    size_of,
    store,
    transpose,
)


@record
class Lines:
    """Lines are numbered in row-major order of the other axes. Every distance is in reals."""

    array: Tensor
    axis: int
    #: The reals in an element, the elements to use of each line, and the distance between them.
    parts: int
    count: int
    step: int


@record
class Batch:
    """All that one call transforms. `sign` is -1 for an inverse."""

    source: Lines
    target: Lines
    lines: int
    scale: float
    sign: int


@staged
def lines_of(array: Tensor, axis: int, parts: int, most: int) -> Any:
    count = select(array.shape[axis] < most, array.shape[axis], most)
    return Lines(array, axis, parts, count, array.strides[axis] // size_of(array.data))


@kernel
def locate(array: Tensor, axis: int, line: int) -> tuple[int, int, int]:
    """Return where a line starts, how many from it on are evenly spaced, and that spacing."""
    offset, run, gap, merged = 0, 0, 0, 0
    for other in range(array.ndim - 1, -1, -1):
        length = array.shape[other]
        if other != axis and length > 1:
            stride = array.strides[other] // size_of(array.data)
            index = line % length if line >= length else line
            line = line // length if line >= length else 0
            offset += index * stride
            if run == 0:
                run, gap, merged = length - index, stride, length
            elif stride == merged * gap:
                run, merged = run + (length - 1 - index) * merged, merged * length
            else:
                merged = 0
    return offset, max(run, 1), gap


@kernel
def locate_lanes(array: Tensor, axis: int, parts: int, line: int, last: int, offsets: Pointer) -> bool:
    """Find a line for each lane, and return whether they are adjacent. Spare lanes repeat the `last`."""
    offset, run, gap = locate(array, axis, line)
    adjacent = gap == parts and run >= lanes_of(array.data)
    for lane in range(lanes_of(array.data)):
        offsets[lane] = offset
        if line + lane < last:
            offset, run = offset + gap, run - 1
            if run == 0:
                offset, run, gap = locate(array, axis, line + lane + 1)
    return adjacent


def _choose_way(lines: Lines, adjacent: Any) -> tuple[Any, Any, Any, Any]:
    """Return which applies: contiguous lines, adjacent real lines, adjacent complex lines, or none."""
    contiguous = (lines.step == lines.parts) & (lines.count * lines.parts >= lanes_of(lines.array.data))
    beside = ~contiguous & adjacent
    return contiguous, beside & (lines.parts == 1), beside & (lines.parts == 2), ~contiguous & ~adjacent


@staged
def gather(lines: Lines, offsets: Pointer, adjacent: bool, vectors: Pointer, spacing: int) -> None:
    """Put each real of the lines in a vector of its own, at every `spacing`-th vector."""
    lanes, reals = lanes_of(vectors), lines.count * lines.parts
    starts = [lines.array.data + offsets[lane] for lane in range(lanes)]
    contiguous, real_rows, complex_rows, scattered = _choose_way(lines, adjacent)
    with when(contiguous), loop(0, reals, lanes) as whole:
        at = select(whole < reals - lanes, whole, reals - lanes)
        rows = strided_rows(vectors + at * spacing * lanes, spacing * lanes)
        for row, vector in enumerate(transpose([load(start + at) for start in starts])):
            store(rows(row), vector)
    with when(real_rows), loop(0, lines.count) as index:
        prefetch(starts[0] + (index + ROWS_AHEAD) * lines.step + (lanes - 1))
        store(vectors + index * spacing * lanes, load(starts[0] + index * lines.step))
    with when(complex_rows), loop(0, lines.count) as index:
        prefetch_cell(starts[0] + (index + ROWS_AHEAD) * lines.step + (lanes - 1))
        store_cell(vectors, index, load_pairs(starts[0] + index * lines.step, list(range(lanes))))
    with when(scattered & (lines.parts == 1)), loop(0, lines.count) as index:
        store(vectors + index * spacing * lanes, from_lanes([start[index * lines.step] for start in starts]))
    with when(scattered & (lines.parts == 2)), loop(0, lines.count) as index:
        pieces = [load(start + index * lines.step, 2) for start in starts]
        while len(pieces) > 2:
            pairs = zip(pieces[::2], pieces[1::2], strict=True)
            pieces = [shuffle(a, b, range(2 * a.type.lanes)) for a, b in pairs]
        store_cell(vectors, index, part(pieces[0], pieces[1], list(range(lanes))))


@staged
def scatter(
    vectors: Pointer, spacing: int, scale: float, sign: int, lines: Lines, offsets: Pointer, adjacent: bool
) -> None:
    """Undo `gather`, multiplying each real by `scale`, and every second one by `sign` too."""
    lanes, reals = lanes_of(vectors), lines.count * lines.parts
    starts = [lines.array.data + offsets[lane] for lane in range(lanes)]
    factors = cast(scale, vectors), cast(scale * sign, vectors)

    def read(index: Any) -> Any:
        return load(vectors + index * spacing * lanes) * select(index & 1 == 0, *factors)

    contiguous, real_rows, complex_rows, scattered = _choose_way(lines, adjacent)
    with when(contiguous), loop(0, reals, lanes) as whole:
        # An odd count of reals can shift the last tile by one, but has no use for `sign`.
        at = select(whole < reals - lanes, whole, reals - lanes)
        rows = strided_rows(vectors + at * spacing * lanes, spacing * lanes)
        columns = transpose([load(rows(row)) * factors[row % 2] for row in range(lanes)])
        for start, vector in zip(starts, columns, strict=True):
            store(start + at, vector)
    with when(real_rows), loop(0, lines.count) as index:
        prefetch(starts[0] + (index + ROWS_AHEAD) * lines.step + (lanes - 1))
        store(starts[0] + index * lines.step, read(index))
    with when(complex_rows), loop(0, lines.count) as index:
        prefetch_cell(starts[0] + (index + ROWS_AHEAD) * lines.step + (lanes - 1))
        store_pairs(
            starts[0] + index * lines.step, load_cell(vectors, index).scaled(*factors), list(range(lanes))
        )
    with when(scattered & (lines.parts == 1)), loop(0, lines.count) as index:
        vector = read(index)
        for lane, start in enumerate(starts):
            start[index * lines.step] = vector[lane]
    with when(scattered & (lines.parts == 2)), loop(0, lines.count) as index:
        low, high = weave(load_cell(vectors, index).scaled(*factors), list(range(lanes)))
        for lane, start in enumerate(starts):
            store(start + index * lines.step, shuffle(low, high, (2 * lane, 2 * lane + 1)))


@staged
def count_lines(array: Tensor, axis: int) -> Any:
    count = Variable(1)
    with loop(0, array.ndim) as other:
        count.value *= select(other == axis, 1, array.shape[other])
    return count.value
