"""The driver of the weights' gradient. A task sums some weights over one part of the blocks.

With many filters they are the lanes of a tile, so the gradient of the result is transposed into panels. With
few, the lanes are pixels, and each weight is an inner product.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.convolution.channels.moving import (
    THREAD_WORK,
    count_blocks,
    cut_for_threads,
    fields_at,
    fill_band,
    find_block,
    plan_of,
    run_tasks,
)
from numr.cpu.convolution.channels.records import Weighing
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, staged
from numr.cpu.map.loops import call_native
from numr.cpu.simd import lanes_of, load_first, store_first
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div, open_workspace, round_up

#: The weights whose parts one task adds up.
_JOINED = 4096
#: A task with fewer would spend too long on transposing its panels.
_FEWEST_TERMS = 96


@record
class Job:
    words: Pointer
    images: Pointer
    gradient: Pointer
    #: The sums of the first part, and those of the others.
    result: Pointer
    parts: Slots
    block_channels: int
    bands: Slots
    panels: Slots
    sums: Slots


@record
class Share:
    """What a task does. With several groups it has all their channels and filters."""

    first_block: int
    stop_block: int
    #: These count from the first of all groups.
    first_channel: int
    first_filter: int
    groups: int
    channels: int
    #: Its sums: a row for each filter, and a column for each tap of each channel.
    sums: Matrix


def weigh(dtype: DType, lanes_are_filters: bool) -> Entry:
    """Return the entry point for row-major `images, gradient, result`."""

    def enter(scratch: Tensor, words: Tensor, x: Tensor, gradient: Tensor, result: Tensor) -> Any:
        task = _sum_by_panels if lanes_are_filters else _sum_by_dots
        return _weigh(scratch, words.data, x.data, gradient.data, result.data, task)

    return Entry(enter, Scratch, int64, dtype, dtype, dtype)


@staged
def _own_plan(words: Pointer) -> Any:
    return fields_at(Weighing, words + plan_of(words).own)


@kernel
def _weigh(scratch: Tensor, words: Pointer, x: Pointer, gradient: Pointer, result: Pointer, task: Any) -> int:
    plan, own = plan_of(words), _own_plan(words)
    space = open_workspace(scratch).with_threads(plan.work // THREAD_WORK)
    size = plan.groups * plan.filters * plan.channels * own.taps
    band_size = plan.block_groups * plan.block_channels * plan.band_stride
    sums_size = round_up(plan.block_filters, plan.tile_filters) * plan.block_channels * own.taps
    parts, space = space.take_each(x, size if own.parts > 1 else 0, max(1, own.parts - 1))
    bands, space = space.take_each(x, band_size + lanes_of(x), space.threads)
    panels, space = space.take_each(x, own.most_pixels * plan.tile_filters, space.threads)
    sums, space = space.take_each(x, sums_size if own.most_pixels else 0, space.threads)
    if space.is_short:
        return space.request
    tasks = own.parts * ceil_div(plan.groups, plan.block_groups) * ceil_div(plan.filters, plan.block_filters)
    channels = plan.block_channels
    if plan.block_groups == 1:
        fewest = ceil_div(_FEWEST_TERMS, own.taps)
        channels = min(channels, cut_for_threads(plan.channels, fewest, tasks, space.threads))
    job = Job(words, x, gradient, result, parts, channels, bands, panels, sums)
    run_tasks(tasks * ceil_div(plan.channels, channels), space.threads, plan.work, task, job)
    if own.parts > 1:
        parallel_for(ceil_div(size, _JOINED), space.threads, _join_parts, result, parts, own.parts - 1, size)
    return 0


@kernel
def _join_parts(task: int, seat: int, result: Pointer, parts: Slots, count: int, size: int) -> None:
    stop = min(size, (task + 1) * _JOINED)
    for at in range(task * _JOINED, stop, lanes_of(result)):
        total = load_first(result + at, stop - at)
        for part in range(count):
            total += load_first(parts[part] + at, stop - at)
        store_first(result + at, total, stop - at)


@inline
def _share_of(job: Job, task: int) -> Share:
    plan, own, blocks = plan_of(job.words), _own_plan(job.words), count_blocks(job.words)
    rest, some_filters = divmod(task, ceil_div(plan.filters, plan.block_filters))
    rest, some_channels = divmod(rest, ceil_div(plan.channels, job.block_channels))
    part, some_groups = divmod(rest, ceil_div(plan.groups, plan.block_groups))
    group, channel = some_groups * plan.block_groups, some_channels * job.block_channels
    first = some_filters * plan.block_filters
    groups = min(plan.block_groups, plan.groups - group)
    channels = min(job.block_channels, plan.channels - channel)
    start = (job.parts[part - 1] if part else job.result) + group * plan.filters * plan.channels * own.taps
    whole = Matrix(start, 0, 0, plan.channels * own.taps, 1)
    filters = min(plan.block_filters, plan.filters - first)
    sums = whole.block(first, channel * own.taps, groups * filters, channels * own.taps)
    start_block, stop_block = blocks * part // own.parts, blocks * (part + 1) // own.parts
    channel, first = group * plan.channels + channel, group * plan.filters + first
    return Share(start_block, stop_block, channel, first, groups, channels, sums)


@inline
def _open_block(job: Job, share: Share, index: int, seat: int) -> Any:
    """Return the block's outline, its band, and the start of its gradient."""
    plan = plan_of(job.words)
    image, block, outline = find_block(job.words, index)
    channel = image * plan.groups * plan.channels + share.first_channel
    band = job.images + (channel * plan.source_pixels + block.source_start)
    if plan.band_stride:
        source, band, count = band, job.bands[seat], share.groups * share.channels
        fill_band(band, source, count, job.words, outline.source_pieces, outline.source_count)
    row = image * plan.groups * plan.filters + share.first_filter
    return outline, band, job.gradient + (row * plan.target_pixels + block.target_start)


@kernel
def _sum_by_panels(task: int, seat: int, job: Job, first_task: int) -> None:
    words, share = job.words, _share_of(job, first_task + task)
    plan, own, panel, sums = plan_of(words), _own_plan(words), job.panels[seat], job.sums[seat]
    filters, terms, width, plane = share.sums.rows, share.sums.columns, plan.tile_filters, plan.target_pixels
    if filters % lanes_of(panel):  # idle lanes must hold no subnormals, which are slow
        clear_matrix(Matrix(panel, 1, own.most_pixels * width, 0, 1))
    for index in range(share.first_block, share.stop_block):
        outline, band, gradient = _open_block(job, share, index, seat)
        pixels, adds = outline.rows * outline.columns, index - share.first_block
        for first in range(0, filters, width):
            count = min(width, filters - first)
            for image in range(outline.images):
                source = gradient + (image * plan.groups * plan.filters + first) * plane
                rows = Matrix(panel + image * pixels * width, pixels, count, width, 1)
                copy_matrix(rows, Matrix(source, pixels, count, 1, plane))
            into = sums + first * terms
            rest = panel, words + outline.target_pieces, outline.target_count, adds, 0, 0
            call_native(plan.multiply, into, width, terms, count, band, words + own.terms, *rest)
    step = lanes_of(panel)  # so that the writes are a few long streams
    for first in range(0, filters, step):
        count, start = min(step, filters - first), first // width * width * terms + first % width
        copy_matrix(share.sums.row_range(first, first + count), Matrix(sums + start, count, terms, 1, width))


@kernel
def _sum_by_dots(task: int, seat: int, job: Job, first_task: int) -> None:
    words, share = job.words, _share_of(job, first_task + task)
    plan, own, sums = plan_of(words), _own_plan(words), share.sums
    filters = sums.rows // share.groups
    clear_matrix(sums)
    for index in range(share.first_block, share.stop_block):
        outline, band, gradient = _open_block(job, share, index, seat)
        for group in range(share.groups):
            into = sums.at(group * filters, 0), sums.row_stride, filters, sums.columns
            rows = gradient + group * filters * plan.target_pixels, plan.target_pixels
            windows = band + group * share.channels * plan.band_stride, words + own.terms
            pieces = words + outline.target_pieces, outline.target_count
            call_native(plan.multiply, *(into + rows + windows + pieces))
