"""A product by tiles: copies run some stages ahead of the arithmetic, and loads of registers one step."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence

from numr.contract import int32, uint8, uint32
from numr.cuda.jit import (
    Arguments,
    Matrix,
    Number,
    Pointer,
    Value,
    Variable,
    Variables,
    barrier,
    block_index,
    block_size,
    constant,
    convert,
    keep_resident,
    leave_if,
    loop,
    minimum,
    select,
    shared,
    thread_index,
    when,
    wide,
)
from numr.cuda.jit.matrix_instructions import commit_copies, wait_for_copies
from numr.cuda.jit.memory import MOST_SHARED_BYTES
from numr.cuda.kernels.gemm.results import Results, clipped
from numr.cuda.kernels.gemm.staging import Feed, MatrixFeed
from numr.cuda.kernels.gemm.warps import Warp, warp_corner, warp_for
from numr.gpu.gemm.forms import BAND, Arithmetic, Ending, Reading, Tile

#: A thread finishes so many sums at once, or fewer if that would take more steps than the second number.
_MOST_AT_ONCE, _MOST_STEPS = 16, 200


def tiled_product(
    given: Arguments,
    arithmetic: Arithmetic,
    ending: Ending,
    ndim: int,
    tile: Tile,
    readings: tuple[Reading, ...],
) -> None:
    """A block sums one part of the depth for one tile of one matrix."""
    keep_resident(tile.resident)
    starts, results = given.pointers(arithmetic.words), Results(given, ending, ndim)
    depth, span, part_size, tile_rows, *strides = given.integers(6)
    rest, place = given.divisor().divmod(block_index())
    part, number = given.divisor().divmod(rest)
    band, place = given.divisor().divmod(place)
    place, height = convert(place, uint32), convert(minimum(tile_rows - band * BAND, BAND), uint32)
    corner = (band * BAND + wide(place % height)) * tile.rows, wide(place // height) * tile.columns
    leave_if(results.skips(*corner, tile.rows, tile.columns))

    warp = warp_for(arithmetic, tile, readings)
    feeds, first = [], part * span
    for side, offset in enumerate(results.choose(number, part * part_size)):
        run, along = (corner[side], first) if readings[side].is_along else (first, corner[side])
        source = starts[side].shifted(offset + run * strides[side]) + along
        lines = clipped((results.rows, results.columns)[side] - corner[side], tile[side])
        feeds.append(MatrixFeed(source, strides[side], lines, readings[side], warp.layouts[side]))
    terms = convert(minimum(depth - first, span), int32)
    multiply_tiles(arithmetic, ending, tile, warp, feeds, terms, results, corner)


def multiply_tiles(
    arithmetic: Arithmetic,
    ending: Ending,
    tile: Tile,
    warp: Warp,
    feeds: Sequence[Feed],
    depth: Value,
    results: Results,
    corner: Sequence[Value],
) -> None:
    """Sum so many terms of what the feeds bring, and write the tile of the results that has that corner."""
    row_bytes = (tile.columns + warp.padding) * sum(x.itemsize for x in arithmetic.sums)
    slab = tile.rows if tile.rows * row_bytes <= MOST_SHARED_BYTES else tile.rows // 2
    memory = shared(uint8, max(tile.stages * sum(x.size for x in warp.layouts), slab * row_bytes))
    _sum_terms(arithmetic, tile, warp, feeds, memory, depth)
    _write_sums(ending, tile, warp, results, memory, slab, corner)


def _sum_terms(
    arithmetic: Arithmetic, tile: Tile, warp: Warp, feeds: Sequence[Feed], memory: Pointer, depth: Value
) -> None:
    sizes, steps = [x.size for x in warp.layouts], tile.depth // warp.step
    bases = [memory.shifted(at).as_dtype(x) for at, x in zip((0, sizes[0]), arithmetic.words, strict=True)]
    stage_bytes, ahead = sum(sizes), tile.stages - 1

    def copies(stage: Value, remaining: Value) -> list[Callable[[], None]]:
        return [
            x
            for feed, base in zip(feeds, bases, strict=True)
            for x in feed.copies(base.shifted(stage), remaining)
        ]

    def load(k: int) -> list[list[Number]]:
        return [warp.load(side, base.shifted(reading.value), k) for side, base in enumerate(bases)]

    for stage in loop(0, ahead):
        for start in copies(stage * stage_bytes, depth - stage * tile.depth):
            start()
        commit_copies()
    wait_for_copies(ahead - 1)
    barrier()
    reading, writing = Variable(0), Variable(ahead * stage_bytes)
    loaded = [Variables(each) for each in load(0)]
    for remaining in loop(depth, 0, -tile.depth):
        starts = copies(writing.value, remaining - ahead * tile.depth)
        # Each batch of copies costs a few instructions, which only tensor cores leave time for.
        share = -(-len(starts) // (steps - 1)) if arithmetic.uses_tensor_cores else len(starts)
        for step in range(steps):
            if step == steps - 1:
                commit_copies()
                wait_for_copies(ahead - 1)
                barrier()
                writing.value = reading.value
                reading.value = select(reading.value == ahead * stage_bytes, 0, reading.value + stage_bytes)
            operands = [
                [x.conj() for x in each.values] if flag else each.values
                for each, flag in zip(loaded, arithmetic.conjugates, strict=True)
            ]
            for each, following in zip(loaded, load((step + 1) % steps * warp.step), strict=True):
                each.values = following
            for start in starts[step * share :][:share]:
                start()
            # Only in a plain sum do the zeros beyond the depth change nothing.
            with when(remaining > step) if arithmetic.fold else contextlib.nullcontext():
                warp.multiply(*operands)
    wait_for_copies(0)


def _write_sums(
    ending: Ending,
    tile: Tile,
    warp: Warp,
    results: Results,
    memory: Pointer,
    slab: int,
    corner: Sequence[Value],
) -> None:
    """The sums pass through shared memory, `slab` rows at a time, so that neighbours write side by side."""
    planes, pitch = [], tile.columns + warp.padding
    for dtype in ending.sums:
        planes.append(Matrix(memory.as_dtype(dtype), pitch * dtype.itemsize, dtype.itemsize))
        memory += slab * pitch * dtype.itemsize
    step, column = block_size() // tile.columns, thread_index() % tile.columns
    place = warp.place(column)
    weight = len(ending.finish.body.all_steps()) if ending.finish else ending.sums[0].itemsize
    at_once = min(_MOST_AT_ONCE, slab // step, 1 << max(_MOST_STEPS // (weight + 1), 1).bit_length() - 1)
    for top in loop(0, tile.rows, slab) if slab < tile.rows else [constant(int32, 0)]:
        barrier()
        with when(warp_corner(tile)[0] // slab * slab == top):
            for run in warp.runs():
                for plane, sums in zip(planes, zip(*run.states, strict=True), strict=True):
                    plane.at(run.row - top, run.place).store(sums)
        barrier()
        for row in loop(thread_index() // tile.columns, slab, step * at_once):
            states = [[plane[row + at * step, place] for plane in planes] for at in range(at_once)]
            results.write(corner[0] + top + row, corner[1] + column, step, states)
