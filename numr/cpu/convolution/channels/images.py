"""The driver of a convolution and of its transpose. The lanes of a tile are pixels, and its rows filters."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.convolution.channels.moving import (
    THREAD_WORK,
    count_blocks,
    cut_for_threads,
    drain_sums,
    fields_at,
    fill_band,
    find_block,
    plan_of,
    run_tasks,
)
from numr.cpu.convolution.channels.records import ADDS_BIAS, Convolving, Strip
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.general.stages import Grid, open_call
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared, staged, when
from numr.cpu.map.loops import call_native
from numr.cpu.simd import address_of, lanes_of, size_of, stack_array
from numr.cpu.threads.workspace import Slots, ceil_div, open_workspace

#: An extra's address, its item size, and its four strides in bytes.
_EXTRA_WORDS = 6
#: The most terms that are summed one after another.
_DEEPEST = 1024


@record
class Ending:
    #: A map's loop and its lanes, or else 0 or `ADDS_BIAS`.
    stage: Pointer
    extras: Pointer
    count: int


@record
class Job:
    words: Pointer
    source: Pointer
    weights: Pointer
    target: Pointer
    ending: Ending
    block_filters: int
    bands: Slots
    sums: Slots
    copies: Slots


@record
class Share:
    """What a task does of a block. With several groups it has all their filters."""

    block: int
    group: int
    groups: int
    first_filter: int
    filters: int


def convolve(dtype: DType, *extra_dtypes: DType) -> Entry:
    """Return the entry point for row-major `source, weights, *extras, target`."""

    def enter(scratch: Tensor, words: Tensor, stage: Tensor, *arrays: Tensor) -> Any:
        source, weights, *extras, target = arrays
        table = stack_array(int64, _EXTRA_WORDS * len(extras) + 1)
        for at, (extra, kind) in enumerate(zip(extras, extra_dtypes, strict=True)):
            _describe(table + _EXTRA_WORDS * at, extra, kind.itemsize)
        ending = Ending(stage.data, table, len(extras))
        return _convolve(scratch, words.data, source.data, weights.data, target.data, ending)

    return Entry(enter, Scratch, int64, int64, dtype, dtype, *extra_dtypes, dtype)


def _describe(words: Pointer, extra: Tensor, itemsize: int) -> None:
    words[0], words[1] = address_of(extra.data), itemsize
    for axis in range(4):
        words[2 + axis], own = 0, extra.ndim - 4 + axis
        with when(own >= 0), when(extra.shape[own] > 1):
            words[2 + axis] = extra.strides[own]


@staged
def _own_plan(words: Pointer) -> Any:
    return fields_at(Convolving, words + plan_of(words).own)


@staged
def _strip_at(table: Pointer, index: int) -> Any:
    return fields_at(Strip, table, index)


@shared
def _convolve(
    scratch: Tensor, words: Pointer, source: Pointer, weights: Pointer, target: Pointer, ending: Ending
) -> int:
    plan, own = plan_of(words), _own_plan(words)
    space = open_workspace(scratch).with_threads(plan.work // THREAD_WORK)
    tasks, filters = count_blocks(words) * ceil_div(plan.groups, plan.block_groups), plan.block_filters
    if plan.block_groups == 1:
        filters = min(filters, cut_for_threads(plan.filters, plan.tile_filters, tasks, space.threads))
    band_size = plan.block_groups * plan.block_channels * plan.band_stride
    sums_size = plan.block_groups * filters * own.sums_stride
    bands, space = space.take_each(source, band_size + lanes_of(source), space.threads)
    sums, space = space.take_each(source, sums_size + lanes_of(source), space.threads)
    copies, space = space.take_each(source, plan.block_channels * own.copied_stride, space.threads)
    if space.is_short:
        return space.request
    job = Job(words, source, weights, target, ending, filters, bands, sums, copies)
    run_tasks(tasks * ceil_div(plan.filters, filters), space.threads, plan.work, _fill_share, job)
    return 0


@kernel
def _fill_share(task: int, seat: int, job: Job, first_task: int) -> None:
    words, share = job.words, _share_of(job, first_task + task)
    plan, own = plan_of(words), _own_plan(words)
    image, block, outline = find_block(words, share.block)
    group = image * plan.groups + share.group
    source = job.source + (group * plan.channels * plan.source_pixels + block.source_start)
    row = group * plan.filters + share.first_filter
    target = job.target + (row * plan.target_pixels + block.target_start)
    sums = job.sums[seat] if own.sums_stride else target
    for first in range(0, plan.channels, plan.block_channels):
        count = min(plan.block_channels, plan.channels - first)
        pieces, some = outline.source_pieces, source + first * plan.source_pixels
        fill_band(job.bands[seat], some, share.groups * count, words, pieces, outline.source_count)
        _multiply(job, share, first, count, seat, sums, outline)
    if own.sums_stride:
        drain_sums(target, sums, share.groups * share.filters, words, own, outline)
    if job.ending.stage[0] > ADDS_BIAS:
        _finish(job, share, target)


@inline
def _share_of(job: Job, task: int) -> Share:
    plan = plan_of(job.words)
    rest, some_filters = divmod(task, ceil_div(plan.filters, job.block_filters))
    block, some_groups = divmod(rest, ceil_div(plan.groups, plan.block_groups))
    group, first = some_groups * plan.block_groups, some_filters * job.block_filters
    groups = min(plan.block_groups, plan.groups - group)
    return Share(block, group, groups, first, min(job.block_filters, plan.filters - first))


@inline
def _multiply(job: Job, share: Share, first: int, count: int, seat: int, sums: Pointer, outline: Any) -> None:
    """Add the terms of `count` channels of each group, and after the last of all the bias."""
    words, band = job.words, job.bands[seat]
    plan, own = plan_of(words), _own_plan(words)
    stride, starts = own.sums_stride or plan.target_pixels, words + own.filter_starts
    adds_bias = job.ending.stage[0] == ADDS_BIAS and first + count == plan.channels
    bias_step = job.ending.extras[3] // size_of(band) if adds_bias else 0
    for at in range(share.groups):
        group = share.group + at
        weights = job.weights + (group * own.group_stride + first * own.channel_stride)
        weights += starts[share.first_filter]
        if own.copied_stride:
            given = Matrix(weights, count, starts[share.filters], own.channel_stride, 1)
            weights = job.copies[seat]
            copy_matrix(Matrix(weights, count, given.columns, own.copied_stride, 1), given)
        bias = job.ending.extras[0] + (group * plan.filters + share.first_filter) * bias_step * size_of(band)
        panel = band + at * count * plan.band_stride
        for index in range(outline.strip_count):
            strip = _strip_at(words + outline.strips, index)
            depth, terms = count * strip.taps, words + strip.terms
            into = sums + (at * share.filters * stride + strip.sums_start), stride, share.filters, strip.width
            for term in range(0, max(depth, 1), _DEEPEST):
                last = bias if adds_bias and term + _DEEPEST >= depth else 0
                some = terms + 2 * term, min(_DEEPEST, depth - term), first + term, last, bias_step
                call_native(plan.multiply, *(into + (weights, starts, panel + strip.band_start) + some))


@kernel
def _finish(job: Job, share: Share, target: Pointer) -> None:
    """Run the epilogue over what the task has just written."""
    plan, size = plan_of(job.words), size_of(target)
    first_image, block, outline = find_block(job.words, share.block)
    row, column = divmod(block.target_start, plan.target_columns)
    first_filter, plane = share.group * plan.filters + share.first_filter, plan.target_pixels * size
    for image in range(outline.images):
        start = address_of(target) + image * plan.groups * plan.filters * plane
        results = Grid(start, size, plan.target_columns * size, size)
        call = open_call(share.groups * share.filters, outline.rows, outline.columns).reading(results, plane)
        for at in range(job.ending.count):
            extra = job.ending.extras + _EXTRA_WORDS * at
            start = extra[0] + (first_image + image) * extra[2] + first_filter * extra[3]
            call = call.reading(Grid(start, extra[1], extra[4], extra[5]).corner(row, column), extra[3])
        call.writing(results, plane).run(job.ending.stage)
