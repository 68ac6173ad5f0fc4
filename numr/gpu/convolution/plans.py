"""From the shapes and strides of a correlation to its launches."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from numr.contract import uint32, uint64
from numr.core.shapes import Shape
from numr.gpu.convolution.correlations import Correlation
from numr.gpu.convolution.forms import Numbering, Strip
from numr.gpu.gemm.forms import WARP, Arithmetic, Ending, Reading
from numr.gpu.gemm.plans import FEW_TERMS, THREADS, Call, Geometry, Plan, joining, update_words
from numr.gpu.gemm.recipes import DEEPEST, Recipe
from numr.gpu.gemm.tiles import Tiling
from numr.gpu.runtime import Runtime
from numr.gpu.views import VECTOR_BYTES, Strides, View, row_major_strides
from numr.gpu.words import Axes, blocks_for, divisor_words

#: So few filters use each element of a window too seldom to repay a tile.
FEW_FILTERS = 4
#: Positions and offsets below this take 32 bits.
SHORT_REACH = 1 << 31
#: Indices of 64 bits leave no registers for a larger tile.
_MOST_SUMS_BESIDE_LONG_INDICES = 128 * 64
#: A thread of the direct kernel should have so many terms before it shares a sum with others.
LEAST_TERMS = 32
_STRIP_HEIGHT, _MOST_STRIP_TAPS, _MOST_STRIP_STEP, _MOST_STRIP_DEPTH = 8, 7, 2, 256
#: The threads that keep a processor busy, and the bytes that memory serves at once.
_BUSY_THREADS, _SECTOR_BYTES = 1024, 32


class _Route(NamedTuple):
    """A kernel, and how it divides the work."""

    name: tuple[str, str]
    threads: int
    arithmetic: Arithmetic
    form: tuple[Hashable, ...]
    #: The filters and the windows of one unit of work, its threads, and the most terms that it sums.
    rows: int
    columns: int
    team: int
    span: int


def is_direct(sizes: tuple[int, int, int, int]) -> bool:
    """The sizes are a `Correlation`'s."""
    count, rows, columns, depth = sizes
    return rows <= FEW_FILTERS or count * rows * columns * depth <= FEW_TERMS


def plan_correlation(
    runtime: Runtime, tiling: Tiling, recipe: Recipe, correlation: Correlation, is_tiled: bool
) -> Plan:
    """If tiles copy narrow floats, each pixel's layers must be whole, aligned vectors."""
    is_tiled &= 0 not in correlation.filters.shape
    by_vectors = is_tiled and takes_vectors(tiling, recipe)
    numbering = _numbering(correlation, by_vectors)
    if not is_tiled and numbering.index_dtype is uint32 and (strip := _strip_for(correlation)):
        return Plan(_sliding(runtime, recipe, correlation, strip))
    readings = _readings(correlation, numbering, by_vectors)
    if is_tiled:
        tile, span = tiling.choose_tile(recipe.tiled, runtime.processors, correlation.sizes, 1.0)
        if numbering.index_dtype is uint64 and tile.rows * tile.columns > _MOST_SUMS_BESIDE_LONG_INDICES:
            tiles = tiling.tiles_for(recipe.tiled)
            tile = next(x for x in tiles if x.rows * x.columns <= _MOST_SUMS_BESIDE_LONG_INDICES)
        name, team = tiling.kernel_for(recipe.tiled), tile.threads
        route = _Route(name, team, recipe.tiled, (tile, readings), tile.rows, tile.columns, team, span)
    else:
        route = _direct(runtime, recipe, correlation, readings[1].is_along)
    if (parts := blocks_for(correlation.sizes[-1], route.span)) <= 1:
        return Plan(_summing(runtime, route, numbering, correlation, recipe.tiled_ending))

    (dtype,), shape = route.arithmetic.sums, correlation.results[-1].shape
    sums = View(None, None, 0, shape, row_major_strides(shape, dtype.itemsize), dtype.storage)
    part = _summing(runtime, route, numbering, correlation._replace(results=(sums,)), Ending((dtype,)))
    part = part._replace(words=(*update_words(dtype, 1.0, False), *part.words))
    return Plan(part, (), _joining(runtime, recipe, correlation, parts), parts * sums.size, (dtype,))


def _summing(
    runtime: Runtime, route: _Route, numbering: Numbering, correlation: Correlation, ending: Ending
) -> Call:
    """Each part of the depth writes a whole result, after that of the part before."""
    (count, rows, columns, depth), stack = correlation.sizes, _few_axes(correlation.stack)
    form = route.arithmetic, ending, stack.ndim, numbering, *route.form
    down, across = blocks_for(rows, route.rows), blocks_for(columns, route.columns)
    # A column's place in a view is no multiple of one stride, so the kernel adds it.
    matrices = Geometry(stack, rows, columns, depth, tuple((x.strides[-4], 0) for x in correlation.views), 0)
    words = (
        *matrices.result_words(),
        *_window_words(correlation, numbering),
        *(route.span, matrices.results),
        *(word for x in (down, across, count) for word in divisor_words(x)),
    )
    threads = max(blocks_for(depth, route.span), 1) * count * down * across * route.team
    return Call(runtime.kernel(*route.name, route.threads, *form), blocks_for(threads, route.threads), words)


def takes_vectors(tiling: Tiling, recipe: Recipe) -> bool:
    """Asynchronous copies take four bytes at least, so narrow floats cannot be gathered one by one."""
    return tiling.copies_asynchronously and recipe.tiled.words[0].itemsize < 4


def _few_axes(axes: Axes) -> Axes:
    """Return one axis or at least three, so that few kernels serve all shapes."""
    merged = axes.merged()
    return merged.padded(3) if merged.ndim > 1 else merged


def _numbering(correlation: Correlation, by_vectors: bool) -> Numbering:
    filters, images, results, slides = correlation
    columns, depth = correlation.sizes[2:]
    reaches = [(x.extent()[1] - x.extent()[0]) // x.itemsize for x in correlation.views]
    for slide, windows, taps in zip(slides, results[-1].shape[-2:], filters.shape[-2:], strict=True):
        reaches.append(abs(slide.origin) + windows * slide.window_step + taps * slide.tap_step)
    is_short = max(*reaches, *images.shape, columns, depth) < SHORT_REACH
    (layers, _, width), (layer, _, column) = images.shape[-3:], images.strides[-3:]
    are_close = min(layers, width) > 1 and abs(layer) < abs(column)
    return Numbering(uint32 if is_short else uint64, by_vectors or are_close)


def _in_order_of_terms(values: Sequence[int], numbering: Numbering) -> tuple[int, ...]:
    layers, rows, columns = values[-3:]
    return (rows, columns, layers) if numbering.has_layers_last else (layers, rows, columns)


def _readings(correlation: Correlation, numbering: Numbering, by_vectors: bool) -> tuple[Reading, ...]:
    """Neighbouring threads take neighbouring terms or neighbouring lines, whichever lie closer in memory."""
    filters, images, results, (down, across) = correlation
    if by_vectors:
        return (Reading(True, VECTOR_BYTES // images.itemsize),) * 2
    image, layer, row, column = images.strides[-4:]
    lines = (
        _scatter(filters.shape[-4:-3], filters.strides[-4:-3]),
        _scatter(results[-1].shape[-3:], (image, row * down.window_step, column * across.window_step)),
    )
    terms = (
        _scatter(_in_order_of_terms(filters.shape, numbering), _in_order_of_terms(strides, numbering))
        for strides in (filters.strides, (layer, row * down.tap_step, column * across.tap_step))
    )
    return tuple(Reading(along < across, 1) for along, across in zip(terms, lines, strict=True))


def _scatter(shape: Shape, strides: Strides) -> float:
    """Return the sectors of memory for each of the first elements, which a warp would read at once."""
    places = itertools.islice(itertools.product(*(range(min(x, WARP)) for x in shape)), WARP)
    sectors = [sum(map(int.__mul__, place, strides)) // _SECTOR_BYTES for place in places]
    return len(set(sectors)) / max(len(sectors), 1)


def _direct(runtime: Runtime, recipe: Recipe, correlation: Correlation, is_along: bool) -> _Route:
    """A warp shares a long sum whose terms are neighbours, as those of a gradient of weights are."""
    count, rows, columns, depth = correlation.sizes
    team = WARP if is_along and depth >= WARP * LEAST_TERMS // 4 else 1
    if count * rows * columns * depth <= FEW_TERMS:
        height, width = 1, 1
    else:  # the commonest filters have nine taps
        height, width = FEW_FILTERS if rows > 1 else 1, 9 if team > 1 and columns % 9 == 0 else 4
    threads = count * blocks_for(rows, height) * blocks_for(columns, width) * team
    wanted = min(runtime.processors * _BUSY_THREADS // threads, depth // (team * LEAST_TERMS))
    span = min(blocks_for(max(depth, 1), max(wanted, 1) * team), DEEPEST) * team
    name = "convolution.direct", "direct_correlation"
    return _Route(name, THREADS, recipe.direct, (height, width, team), height, width, team, span)


def _window_words(correlation: Correlation, numbering: Numbering) -> tuple[int, ...]:
    filters, images, results, slides = correlation
    lengths = *results[-1].shape[-2:], *_in_order_of_terms(filters.shape, numbering)[1:]
    return (
        correlation.sizes[-1],
        *(word for x in lengths for word in divisor_words(x, numbering.index_dtype.bits)),
        *_steps(filters, 4),
        *_steps(images, 4),
        *images.shape[-2:],
        *(word for slide in slides for word in slide),
        *(step for x in results for step in _steps(x, 3)),
    )


def _steps(view: View, axes: int) -> list[int]:
    """Return the last strides in elements, of which one instruction makes an address."""
    return [stride // view.itemsize for stride in view.strides[-axes:]]


def _joining(runtime: Runtime, recipe: Recipe, correlation: Correlation, parts: int) -> Call:
    """The join takes each result as a matrix of one element, so any strides serve."""
    shape = correlation.results[-1].shape
    strides = (0,) * len(shape), (0,) * len(shape), *(x.strides for x in correlation.results)
    elements = Geometry(_few_axes(Axes(shape, strides)), 1, 1, 0, ((0, 0),) * len(strides), 0)
    return joining(runtime, recipe, elements, parts)


def _strip_for(correlation: Correlation) -> Strip | None:
    """Return None unless windows overlap down the image, in a depthwise convolution or one like it."""
    filters, _, results, (down, _) = correlation
    count, rows, columns, depth = correlation.sizes
    taps, height = filters.shape[-2], results[-1].shape[-2]
    is_worthwhile = count * rows * columns * depth > FEW_TERMS and depth <= _MOST_STRIP_DEPTH
    is_compact = down.window_step <= min(taps, _MOST_STRIP_STEP) and taps <= _MOST_STRIP_TAPS
    if is_worthwhile and is_compact and (down.tap_step == 1 or taps == 1) and height >= _STRIP_HEIGHT // 2:
        return Strip(_STRIP_HEIGHT, taps, down.window_step)
    return None


def _sliding(runtime: Runtime, recipe: Recipe, correlation: Correlation, strip: Strip) -> Call:
    """Each image of the result is a matrix here."""
    filters, images, results, (down, across) = correlation
    *shape, rows, columns = results[-1].shape
    strides = (*filters.strides[:-3], 0), (*images.strides[:-4], 0, images.strides[-4])
    planes = Axes(tuple(shape), (*strides, *(x.strides[:-2] for x in results)))
    stack, strips = _few_axes(planes.in_memory_order(-1)), blocks_for(rows, strip.height)
    matrices = Geometry(stack, rows, columns, 0, tuple(x.strides[-2:] for x in correlation.views), 0)
    words = (
        *matrices.result_words(),
        *(stack.size, *divisor_words(columns), *divisor_words(strips), filters.shape[-1]),
        *(*images.shape[-3:], down.origin, *across, *_steps(filters, 3), *_steps(images, 3)),
    )
    form = recipe.direct, recipe.direct_ending, stack.ndim, strip
    kernel = runtime.kernel("convolution.sliding", "sliding_correlation", THREADS, *form)
    return Call(kernel, blocks_for(stack.size * strips * columns, THREADS), words)
