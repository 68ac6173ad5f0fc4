"""From shapes and strides to the launches of a product."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from numr.contract import DType, real_dtype
from numr.core.shapes import Shape
from numr.gpu.gemm.forms import BAND, Arithmetic, Ending, Reading, Tile
from numr.gpu.gemm.recipes import Recipe
from numr.gpu.gemm.tiles import Tiling
from numr.gpu.runtime import Kernel, Runtime
from numr.gpu.views import VECTOR_BYTES, Strides, View, row_major_strides
from numr.gpu.words import Axes, blocks_for, divisor_words, number_words
from numr.scalar import record

THREADS = 128
#: Up to so many terms in all, and so many in a sum, one launch of the direct kernel should be quickest.
FEW_TERMS, SHALLOW = 1 << 18, 64
#: So short sides would leave most of any tile empty.
SHORT_SIDE = 16
#: Below so many terms, a kernel of its own for aligned operands is not worth compiling.
MANY_TERMS = 1 << 24
#: A team of lanes shares the parts of a sum, so that each has at most so many if it can.
_TEAMS, _PARTS_EACH = (1, 4, 32), 16


class Call(NamedTuple):
    kernel: Kernel
    blocks: int
    words: tuple[int, ...]


class Packing(NamedTuple):
    """A copy of an operand that the tiled kernel can read."""

    dtypes: tuple[DType, DType]
    #: Of the operand, without the matrices that repeat.
    shape: Shape
    source_strides: Strides
    target_strides: Strides
    #: Of the memory, whose rows are whole vectors.
    padded: Shape
    #: Whether the padding adds terms, which must be zero.
    clears: bool


class Plan(NamedTuple):
    product: Call
    packings: tuple[Packing | None, ...] = ()
    #: If the depth is cut, the product leaves this many of each of these for the join.
    join: Call | None = None
    partial_sums: int = 0
    partial_dtypes: tuple[DType, ...] = ()


class Geometry(NamedTuple):
    """The operands are `a`, the transpose of `b`, the extras and the result."""

    batch: Axes
    rows: int
    columns: int
    depth: int
    strides: tuple[Strides, ...]
    #: 1 if only the lower triangle is wanted, and -1 if only the upper.
    triangle: int

    @classmethod
    def of(cls, views: Sequence[View], triangle: int) -> Geometry:
        (*batch, rows, columns), depth = views[-1].shape, views[0].shape[-1]
        strides = [x.strides_as(views[-1].shape) for x in views]
        stack = Axes(tuple(batch), tuple(x[:-2] for x in strides)).merged()
        whole = cls(stack, rows, columns, depth, tuple(x[-2:] for x in strides), triangle)
        return whole if triangle else whole._taller()

    def _taller(self) -> Geometry:
        """A stack times one matrix is a single product, if the rows of the stack lie evenly in memory."""
        steps = [each[-1] for each in self.batch.strides]
        strides: list[Strides] = [
            (step if self.rows == 1 else x, y) for step, (x, y) in zip(steps, self.strides, strict=True)
        ]
        strides[1] = self.strides[1]
        is_even = all(step == self.rows * strides[at][0] for at, step in enumerate(steps) if at != 1)
        if steps[1] or not is_even or self.batch.size == 1:
            return self
        outer = self.batch.taken(range(self.batch.ndim - 1)).padded(1)
        return self._replace(batch=outer, rows=self.rows * self.batch.shape[-1], strides=tuple(strides))

    @property
    def results(self) -> int:
        return self.batch.size * self.rows * self.columns

    @property
    def share(self) -> float:
        """About how much of each matrix lies in the triangle."""
        along, across = (self.rows, self.columns)[:: self.triangle or 1]
        return 1.0 if not self.triangle else 1 - across / along / 2 if along > across else along / across / 2

    def result_words(self) -> tuple[int, ...]:
        strides = (stride for each in self.strides[2:] for stride in each)
        return self.rows, self.columns, self.triangle, *strides, *self.batch.words()

    def into_parts(self, sums: Sequence[DType]) -> Geometry:
        """Return the same product with a row-major result for each of the sums."""
        strides = [row_major_strides((*self.batch.shape, self.rows, self.columns), x.itemsize) for x in sums]
        batch = self.batch._replace(strides=(*self.batch.strides[:2], *(x[:-2] for x in strides)))
        return self._replace(batch=batch, strides=(*self.strides[:2], *(x[-2:] for x in strides)))


def plan_product(
    runtime: Runtime, tiling: Tiling, recipe: Recipe, views: Sequence[View], triangle: int = 0
) -> Plan:
    """The views are those of a `Geometry`."""
    geometry = Geometry.of(views, triangle)
    rows, columns, depth = geometry[1:4]
    is_small = geometry.results * depth <= FEW_TERMS or max(rows, columns) <= SHORT_SIDE
    is_narrow = max(min(rows, columns), depth) <= SHORT_SIDE // 2
    if depth == 0 or is_narrow or (is_small and depth <= SHALLOW):
        return Plan(_direct(runtime, recipe, geometry))
    # Alignment decides what is packed, and must not change the order of the sums.
    sizes = geometry.batch.size, rows, columns, depth
    tile, span = tiling.choose_tile(recipe.tiled, runtime.processors, sizes, geometry.share)
    operands, packings = list(views[:2]), []
    for side, dtypes in enumerate(zip(recipe.direct.words, recipe.tiled.words, strict=True)):
        packings.append(packing := _packing(tiling, operands[side], dtypes, geometry, side))
        if packing:
            operands[side] = View(None, None, 0, packing.shape, packing.target_strides, dtypes[1].storage)
    if any(packings):
        geometry = Geometry.of([*operands, *views[2:]], triangle)
    readings = _readings(tiling, recipe.tiled, geometry, operands)
    plan = _tiled(runtime, tiling, recipe, geometry, tile, span, readings)
    return plan._replace(packings=tuple(packings)) if any(packings) else plan


def _direct(runtime: Runtime, recipe: Recipe, geometry: Geometry) -> Call:
    rows, columns, depth = geometry[1:4]
    height, width = patch_for(recipe, geometry)
    down, across, count = blocks_for(rows, height), blocks_for(columns, width), geometry.batch.size
    form = recipe.direct, recipe.direct_ending, geometry.batch.ndim, height, width
    a_strides, b_strides = geometry.strides[:2]
    words = count, depth, *divisor_words(across), *divisor_words(down), *a_strides, *b_strides
    kernel = runtime.kernel("gemm.direct", "direct_product", THREADS, *form)
    return Call(kernel, blocks_for(count * down * across, THREADS), (*geometry.result_words(), *words))


def patch_for(recipe: Recipe, geometry: Geometry) -> tuple[int, int]:
    """Return the rows and the columns that one thread of the direct kernel sums."""
    if geometry.results * geometry.depth <= FEW_TERMS or len(recipe.direct.sums) > 1:
        return 1, 1
    return min(geometry.rows, 4), 2 if geometry.columns > SHORT_SIDE // 2 else 1


def _is_along(strides: Strides, depth: int, itemsize: int) -> bool:
    """An axis of length 1 has the stride 0 here, and counts as contiguous unless the other is."""
    return strides[1] == itemsize or (depth == 1 and strides[0] != itemsize)


def _has_vectors(view: View, is_along: bool) -> bool:
    runs = view if is_along else view.mT
    return runs.is_aligned(VECTOR_BYTES) and not runs.shape[-1] * view.itemsize % VECTOR_BYTES


def _packing(
    tiling: Tiling, view: View, dtypes: tuple[DType, DType], geometry: Geometry, side: int
) -> Packing | None:
    """Return None if the kernel can read the operand where it is."""
    (*batch, lines, depth), size = view.shape, dtypes[1].itemsize
    strides, is_one_line = geometry.strides[side], (geometry.rows, geometry.columns)[side] == 1
    is_along = _is_along(strides, depth, size)
    is_readable = is_along or strides[0] == size or is_one_line
    if tiling.copies_asynchronously:
        is_aligned = view[..., None].is_aligned(size) if size >= 4 else _has_vectors(view, is_along)
        is_readable &= is_aligned and (is_along or size > 1)
    if dtypes[0] is dtypes[1] and is_readable:
        return None
    # Tensor cores take bytes only along the depth. Others keep their order, which is quicker to copy.
    is_along = size == 1 or lines == 1 or abs(view.strides[-1]) <= abs(view.strides[-2])
    distinct = [length if stride else 1 for length, stride in zip(batch, view.strides, strict=False)]
    runs, length = (lines, depth) if is_along else (depth, lines)
    padded = *distinct, runs, blocks_for(length * size, VECTOR_BYTES) * VECTOR_BYTES // size
    *outer, slow, fast = row_major_strides(padded, size)
    target = (*outer, slow, fast) if is_along else (*outer, fast, slow)
    clears = is_along and padded[-1] != depth and size < 4 and tiling.copies_asynchronously
    return Packing(dtypes, (*distinct, lines, depth), view.strides, target, padded, clears)


def _readings(
    tiling: Tiling, arithmetic: Arithmetic, geometry: Geometry, operands: Sequence[View]
) -> tuple[Reading, ...]:
    readings, is_aligned = [], geometry.results * geometry.depth >= MANY_TERMS
    for view, strides in zip(operands, geometry.strides, strict=False):
        is_along = _is_along(strides, geometry.depth, view.itemsize)
        # The lanes' own arithmetic wants tiles across the lines, so others are turned element by element.
        is_turned = is_along and tiling.copies_asynchronously and not arithmetic.uses_tensor_cores
        readings.append(Reading(is_along, 1 if is_turned else VECTOR_BYTES // view.itemsize))
        is_aligned &= is_turned or _has_vectors(view, is_along)
    if (operands[0].itemsize < 4 and tiling.copies_asynchronously) or (is_aligned and not arithmetic.fold):
        return tuple(readings)
    return tuple(x._replace(width=1) for x in readings)


def _tiled(
    runtime: Runtime,
    tiling: Tiling,
    recipe: Recipe,
    geometry: Geometry,
    tile: Tile,
    span: int,
    readings: tuple[Reading, ...],
) -> Plan:
    (rows, columns, depth), count, arithmetic = geometry[1:4], geometry.batch.size, recipe.tiled
    parts, down, across = (
        blocks_for(depth, span),
        blocks_for(rows, tile.rows),
        blocks_for(columns, tile.columns),
    )
    strides = (each[not x.is_along] for each, x in zip(geometry.strides, readings, strict=False))
    divisors = (word for x in (down * across, count, BAND * across) for word in divisor_words(x))
    words = depth, span, geometry.results, down, *strides, *divisors
    ending, first = recipe.tiled_ending, geometry.result_words()
    if parts > 1:
        ending = _leaving_parts(arithmetic.sums, ending.is_gated)
        update = () if ending.finish else update_words(ending.sums[0], 1.0, False)
        first = *update, *geometry.into_parts(ending.sums).result_words()
    form = arithmetic, ending, geometry.batch.ndim, tile, readings
    kernel = runtime.kernel(*tiling.kernel_for(arithmetic), tile.threads, *form)
    product = Call(kernel, parts * count * down * across, (*first, *words))
    if parts == 1:
        return Plan(product)
    join = joining(runtime, recipe, geometry, parts)
    return Plan(product, (), join, parts * geometry.results, ending.sums)


@cache
def _leaving_parts(sums: tuple[DType, ...], is_gated: bool) -> Ending:
    """Floats end as a plain product's do, so that one kernel serves both."""
    return Ending(sums, None if sums[0].kind in "fc" else record(lambda *x: x, *sums), is_gated=is_gated)


def joining(runtime: Runtime, recipe: Recipe, geometry: Geometry, parts: int) -> Call:
    team, size = next((x for x in _TEAMS if parts <= x * _PARTS_EACH), _TEAMS[-1]), geometry.results
    form = recipe.join, recipe.join_ending, geometry.batch.ndim, team
    words = size, parts, *divisor_words(geometry.columns), *divisor_words(geometry.rows)
    kernel = runtime.kernel("gemm.direct", "join_parts", THREADS, *form)
    return Call(kernel, blocks_for(size * team, THREADS), (*geometry.result_words(), *words))


@lru_cache(maxsize=256)
def update_words(dtype: DType, scale: float, adds: bool) -> tuple[int, ...]:
    """What an `Ending` without a `finish` takes."""
    return *number_words(scale, real_dtype(dtype)), adds
