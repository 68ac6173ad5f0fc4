"""The passes of a `Schedule`. Every lane is a transform of its own, so no pass shuffles between cells.

The first pass reads from wherever the data is and reverses its digits; the others work in place, which
halves the cache they need, except that the last may write straight to the result. All transforms
are forward ones: an inverse conjugates on the way in and out.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.cpu.fft.butterflies import Outputs, butterfly
from numr.cpu.fft.layout import Schedule
from numr.cpu.fft.registers import strided_rows
from numr.cpu.fft.split import (
    Split,
    broadcast,
    cell_size,
    load_cell,
    load_pairs,
    prefetch_cell,
    store_cell,
    store_pairs,
)
from numr.cpu.fft.tuning import LARGEST_RADIX, PASS_COSTS
from numr.cpu.jit import Const, Pointer, Variable, kernel, loop, record, shared, staged, when
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    LEVEL,
    lanes_of,
    pointer_at,
    prefetch,
    select,
    skip_bytes,
    splat,
    stack_array,
)

LARGEST_BUTTERFLY = max(PASS_COSTS)
_ROOM_CELLS = LARGEST_RADIX + 1


@record
class Stream:
    """Memory to bring into the second cache: `pace` bytes for each cell of each pass, or none if 0."""

    memory: Pointer
    pace: int

    def after(self, cells: int) -> Stream:
        return Stream(skip_bytes(self.memory, cells * self.pace), self.pace)


@shared
def open_pairs(
    schedule: Schedule, source: Pointer, step: int, sign: int, cells: Pointer, groups: int
) -> None:
    """Run the first pass on adjacent groups of interleaved columns, whose rows are `step` reals apart."""
    if sign > 0:
        _open(schedule, source, step, cells, groups, "pairs")
    else:
        _open(schedule, source, step, cells, groups, "conjugates")


@shared
def open_cells(schedule: Schedule, source: Pointer, cells: Pointer) -> None:
    """Run the first pass on one group of cells."""
    _open(schedule, source, cell_size(source), cells, 1, "cells")


@shared
def combine(schedule: Schedule, cells: Pointer, passes: int) -> None:
    """Run the passes after the first and before number `passes`, on one group."""
    span = schedule.radices[0]
    for index in range(1, passes):
        radix, twiddles = schedule.radices[index], pointer_at(schedule.twiddles[index], cells)
        if radix <= LARGEST_BUTTERFLY:
            _combine(cells, schedule.length, radix, span, twiddles, None)
        else:
            _combine_prime(cells, schedule.length, radix, span, twiddles)
        span *= radix


@shared
def close_pairs(
    schedule: Schedule, cells: Pointer, groups: int, target: Pointer, step: int, scale: float, sign: int
) -> None:
    """Run the last pass into adjacent groups of interleaved columns."""
    if scale == 1 and sign > 0:
        _close(schedule, cells, groups, target, step, None)
    else:
        _close(schedule, cells, groups, target, step, (scale, scale * sign))


@shared
def transform_in_place(schedule: Schedule, cells: Pointer, stream: Stream) -> None:
    """Run all the passes on cells that are already in their `places`, and fetch a stream meanwhile."""
    span, length = 1, schedule.length
    for index in range(schedule.passes):
        radix, twiddles = schedule.radices[index], pointer_at(schedule.twiddles[index], cells)
        rest = stream.after(index * length)
        if index == 0:
            _open_in_place(cells, length, radix, rest)
        elif radix <= LARGEST_BUTTERFLY:
            _combine(cells, length, radix, span, twiddles, rest)
        else:
            _combine_prime(cells, length, radix, span, twiddles)
        span *= radix


@kernel
def transform_cells(schedule: Schedule, source: Pointer, cells: Pointer) -> None:
    open_cells(schedule, source, cells)
    combine(schedule, cells, schedule.passes)


def _for_radix(radix: Any, emit: Callable[[int], None], least: int = 1) -> None:
    for candidate in PASS_COSTS:
        if candidate >= least:
            with when(radix == candidate):
                emit(candidate)


def _twiddled_butterfly(rows: Callable[[int], Pointer], twiddles: Pointer, index: Any, radix: int) -> Outputs:
    own = twiddles + index * (2 * radix - 2)
    return butterfly(lambda j: load_cell(rows(j)) * broadcast(own, j - 1) if j else load_cell(rows(0)), radix)


@staged
def _open(schedule: Schedule, source: Pointer, step: int, cells: Pointer, groups: int, form: Const) -> None:
    places, pitch, size = schedule.places, schedule.pitch, cell_size(cells)

    def read(row: Pointer) -> Split:
        if form == "cells":
            return load_cell(row)
        prefetch_cell(row + step)
        return load_pairs(row) if form == "pairs" else load_pairs(row).conj()

    def emit(radix: int) -> None:
        count = schedule.length // radix
        with loop(0, count) as index:
            place = cells + places[index] * size
            with loop(0, groups) as group:
                rows = strided_rows(source + index * step + group * size, count * step)
                for k, term in butterfly(lambda j: read(rows(j)), radix):
                    store_cell(place + group * pitch, k, term)

    _for_radix(schedule.radices[0], emit)


def _fetch(stream: Stream, done: Any, radix: int) -> None:
    """Fetch a butterfly's share, supposing that there are three passes."""
    with when(stream.pace > 0):
        first, cell_bytes = skip_bytes(stream.memory, done * stream.pace), 2 * LEVEL.vector_bytes
        for offset in range(0, -(-radix * cell_bytes // 3), CACHE_LINE_BYTES):
            prefetch(skip_bytes(first, offset), 2)


@staged
def _open_in_place(cells: Pointer, length: int, radix: int, stream: Stream) -> None:
    def emit(radix: int) -> None:
        with loop(0, length, radix) as block:
            _fetch(stream, block, radix)
            first = cells + block * cell_size(cells)
            for k, term in butterfly(lambda j: load_cell(first, j), radix):
                store_cell(first, k, term)

    _for_radix(radix, emit, least=2)


@staged
def _combine(
    cells: Pointer, length: int, radix: int, span: int, twiddles: Pointer, stream: Stream | None
) -> None:
    def emit(radix: int) -> None:
        with loop(0, length, radix * span) as block, loop(0, span) as index:
            if stream is not None:
                _fetch(stream, block + index * radix, radix)
            rows = strided_rows(cells + (block + index) * cell_size(cells), span * cell_size(cells))
            for k, term in _twiddled_butterfly(rows, twiddles, index, radix):
                store_cell(rows(k), 0, term)

    _for_radix(radix, emit, least=2)


@staged
def _close(schedule: Schedule, cells: Pointer, groups: int, target: Pointer, step: int, factors: Any) -> None:
    last, pitch, size = schedule.passes - 1, schedule.pitch, cell_size(cells)
    twiddles = pointer_at(schedule.twiddles[last], cells)

    def emit(radix: int) -> None:
        span = schedule.length // radix
        with loop(0, span) as index, loop(0, groups) as group:
            rows, results = strided_rows(cells + index * size + group * pitch, span * size), None
            for k, term in _twiddled_butterfly(rows, twiddles, index, radix):
                results = results or strided_rows(target + index * step + group * size, span * step)
                prefetch_cell(results(k) + step)
                store_pairs(results(k), term.scaled(*factors) if factors else term)

    _for_radix(schedule.radices[last], emit)


@shared
def _combine_prime(cells: Pointer, length: int, radix: int, span: int, twiddles: Pointer) -> None:
    _prime_pass(cells, length, radix, span, twiddles)


@staged
def _prime_pass(cells: Pointer, length: int, radix: int, span: int, twiddles: Pointer) -> None:
    """A pass for any odd radix, by the method of the odd butterflies."""
    folded = stack_array(cells, _ROOM_CELLS * 2 * lanes_of(cells))
    roots, half = twiddles + span * (2 * radix - 2), radix >> 1
    with loop(0, length, radix * span) as block, loop(0, span) as index:
        first = cells + (block + index) * cell_size(cells)
        own = twiddles + index * (2 * radix - 2)
        head = load_cell(first)
        total = _Sum(head)
        with loop(1, half + 1) as j:
            a, b = (load_cell(first, at * span) * broadcast(own, at - 1) for at in (j, radix - j))
            store_cell(folded, 2 * j, a + b)
            store_cell(folded, 2 * j + 1, a - b)
            total.set(total.get() + (a + b))
        store_cell(first, 0, total.get())
        # Two pairs of outputs at once hide the multiply-add's latency. One too many only repeats a pair.
        with loop(1, half + 1, 2) as k:
            for at, (even, odd) in zip((k, k + 1), _prime_sums(folded, roots, radix, k), strict=True):
                store_cell(first, at * span, head + even + odd.times_i())
                store_cell(first, (radix - at) * span, head + even - odd.times_i())


def _prime_sums(folded: Pointer, roots: Pointer, radix: Any, k: Any) -> list[tuple[Split, Split]]:
    """Return the sums of cosine terms and of sine terms, for outputs `k` and `k + 1`."""
    zero = Split(splat(0, folded), splat(0, folded))
    outputs = [(at, Variable(at), _Sum(zero), _Sum(zero)) for at in (k, k + 1)]
    with loop(1, (radix >> 1) + 1) as j:
        for at, power, even, odd in outputs:
            root = broadcast(roots, power.value)
            even.set(even.get().plus_scaled(load_cell(folded, 2 * j), root.real))
            odd.set(odd.get().plus_scaled(load_cell(folded, 2 * j + 1), root.imag))
            following = power.value + at
            power.value = select(following < radix, following, following - radix)
    return [(even.get(), odd.get()) for _, _, even, odd in outputs]


class _Sum:
    """A `Split` that a loop changes."""

    def __init__(self, initial: Split) -> None:
        self._real, self._imag = Variable(initial.real), Variable(initial.imag)

    def get(self) -> Split:
        return Split(self._real.value, self._imag.value)

    def set(self, value: Split) -> None:
        self._real.value, self._imag.value = value.real, value.imag
