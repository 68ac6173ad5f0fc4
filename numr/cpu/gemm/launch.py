"""The backend's matrix products: which driver takes which. Nothing here imports Numba."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial

from numr.core.launch import HostArray, Launch, Specs
from numr.core.numerics import is_exact
from numr.core.spec import Spec
from numr.cpu.drivers import driver
from numr.cpu.gemm.general.integers import exact_launch
from numr.cpu.gemm.general.recipes import casting, launch_of, of_floats
from numr.cpu.gemm.general.semirings import semiring_launch
from numr.cpu.gemm.reproducible import reproducible
from numr.cpu.gemm.sizes import PACKED_BYTES, THREAD_WORK
from numr.cpu.gemm.thin import by_reduction, sparse_by_reduction
from numr.cpu.lanes.alone import product_alone
from numr.cpu.lanes.launch import in_lanes
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import SMALL_TUNING, TUNING
from numr.scalar.contractions import Contraction
from numr.store.loader import load_entry

#: Up to this many multiply-adds in a matrix, setting up its packing would be most of the work.
_TINY_WORK = 256
_SMALL_SIDE = 32
#: Setting up so many small products takes less time than fetching working memory for them all.
_FEW_MATRICES = 2
#: Each shape of so tiny a B has its own kernel, which is worth compiling for so many rows of A.
_SHORT_ROW, _MANY_ROWS = 6, 256
#: A result of up to this size is still in the level 2 cache when a separate epilogue reads it.
_CACHED_BYTES = 64 << 10
#: The plain driver packs a transposed B sooner, which after so many terms outweighs a pass over the result.
_LONG_SUM = 256
#: For `streaming.py`: the most rows, the most for dot products, and the sides and least size of B.
_FEW_ROWS, _VERY_FEW_ROWS = 160, 12
_LEAST_SIDE, _MOST_DEPTH, _UNCACHED_BYTES = 256, 1 << 14, 2 << 20


class Multiplying:
    def gemm(self, contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
        if outputs[0].size == 0:
            return lambda *_: 0
        return _folding(contraction, inputs, outputs)

    def gemm_2_4(self, contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
        """`values, b, positions -> a @ b`, for the matrix `a` that `Pruned24` describes. None is empty."""
        (values, b, positions), dtype = inputs, contraction.dtype
        if b.size == 4 * positions.shape[1]:
            return sparse_by_reduction(contraction, inputs, outputs)
        if dtype.kind in "iu":
            return exact_launch(None, inputs, outputs, sparse=True)
        recipe = of_floats(dtype, values.dtype, b.dtype, casting(dtype, outputs[0].dtype), "sparse")
        return launch_of(recipe, inputs, outputs)


def _product(contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
    (dtype, semiring, epilogue), (a, b), result = contraction, inputs[:2], outputs[0]
    rows, columns = a.shape[-2] if a.ndim > 1 else 1, b.shape[-1] if b.ndim > 1 else 1
    depth = a.shape[-1]
    is_thin = rows == 1 or columns == 1 or rows * columns * depth <= _TINY_WORK
    if semiring != "plus_times":
        is_reduced = is_thin and (dtype.kind == "f" or semiring == "or_and")
        return (by_reduction if is_reduced else semiring_launch)(contraction, inputs, outputs)
    if dtype.kind in "fc" and is_exact():
        return reproducible(contraction, inputs, outputs, is_thin)
    is_plain = dtype.kind in "fc" and a.dtype is b.dtype is result.dtype is dtype
    if epilogue is None and is_plain:
        return _plain(rows, columns, inputs, outputs)
    is_small = max(rows, depth, columns) <= _SMALL_SIDE or max(depth, columns) <= _SHORT_ROW
    if epilogue is None and dtype.kind in "iu" and is_small and min(rows, depth, columns) > 1:
        return _small_integers(inputs, outputs)
    if epilogue is None and is_thin:
        return by_reduction(contraction, inputs, outputs)
    if is_plain and (is_thin or rows * columns * dtype.itemsize <= _CACHED_BYTES or _is_streamed(a, b)):
        return _finished_apart(contraction, inputs, outputs)
    if dtype.kind in "iu":
        return exact_launch(epilogue, inputs, outputs)
    recipe = of_floats(dtype, a.dtype, b.dtype, epilogue or casting(dtype, result.dtype))
    if not is_plain or depth < _LONG_SUM:
        return launch_of(recipe, inputs, outputs)
    apart = cache(lambda: _finished_apart(contraction, inputs, outputs))
    fused = cache(lambda: launch_of(recipe, inputs, outputs))
    return lambda x, y, *rest: (apart if y.strides[-2] == y.itemsize else fused)()(x, y, *rest)


def _finished_apart(contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
    multiply = _product(Contraction(contraction.dtype), inputs[:2], outputs)
    finish = load_entry("numr.cpu.map.kernel", "map_entry", contraction.epilogue)
    return lambda x, y, *rest: multiply(x, y, rest[-1]) or finish(rest[-1], *rest)


def _plain(rows: int, columns: int, inputs: Specs, outputs: Specs) -> Launch:
    if launch := product_alone(inputs, outputs):
        return launch
    (a, b), depth = inputs, inputs[0].shape[-1]

    @cache
    def usual() -> Launch:
        count = outputs[0].size // (rows * columns)
        if (
            count <= _FEW_MATRICES
            and count * max(rows, 4) * max(columns, 4) * depth < 2 * TUNING[THREAD_WORK]
        ):
            return partial(load_entry("numr.cpu.gemm.entry", "small_matmul", a.dtype), SMALL_TUNING)
        return in_lanes("gemm", inputs, outputs) or driver("numr.cpu.gemm.entry", "matmul", inputs)

    if _is_streamed(a, b):
        return _streaming(rows, inputs, usual)
    if not (b.ndim <= 2 and 0 < depth <= _SHORT_ROW >= columns and a.size >= _MANY_ROWS * depth):
        return usual()
    narrow = load_entry("numr.cpu.gemm.narrow", "narrow_matmul", a.dtype, depth, columns)
    return lambda x, y, out: (narrow if x.flags.c_contiguous else usual())(x, y, out)


def _is_streamed(a: Spec, b: Spec) -> bool:
    if not (a.ndim == b.ndim == 2 and b.dtype.kind == "f" and b.size * b.dtype.itemsize >= _UNCACHED_BYTES):
        return False
    most_rows = min(_FEW_ROWS, TUNING[PACKED_BYTES] // _FEW_ROWS)  # so that some of A can be packed
    return 2 <= a.shape[0] <= most_rows and min(b.shape) >= _LEAST_SIDE and b.shape[0] <= _MOST_DEPTH


def _streaming(rows: int, inputs: Specs, usual: Callable[[], Launch]) -> Launch:
    route = cache(lambda name: driver("numr.cpu.gemm.streaming", name, inputs))
    by_columns = "by_dots" if rows <= _VERY_FEW_ROWS else "by_columns"

    def launch(x: HostArray, y: HostArray, out: HostArray) -> int:
        if y.itemsize not in y.strides:
            return usual()(x, y, out)
        return route("by_rows" if y.strides[1] == y.itemsize else by_columns)(x, y, out)

    return launch


def _small_integers(inputs: Specs, outputs: Specs) -> Launch:
    dtypes = (x.dtype for x in (*inputs, *outputs))
    bet = with_scratch(load_entry("numr.cpu.gemm.small_integers", "small_integers", *dtypes), TUNING)
    exact = cache(lambda: exact_launch(None, inputs, outputs))
    return lambda *arrays: bet(*arrays) and exact()(*arrays)


def _folding(contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
    """A stack times one matrix is a single taller product, if the stack's rows lie evenly in memory."""
    (a, b, *extras), result = inputs, outputs[0]
    tall = math.prod(a.shape[:-1]), *b.shape[1:]
    shapes = [(tall[0], a.shape[-1]), b.shape]
    shapes += [x.shape[-1:] if math.prod(x.shape[:-1]) == 1 else tall for x in extras]
    fits = all(math.prod(shape) == x.size for shape, x in zip(shapes, inputs, strict=True))
    if a.ndim < 3 or b.ndim > 2 or not fits or result.size < _MANY_ROWS:
        return _product(contraction, inputs, outputs)
    folded_inputs = tuple(x.replace(shape) for x, shape in zip(inputs, shapes, strict=True))
    folded = cache(lambda: _product(contraction, folded_inputs, (result.replace(tall),)))
    stacked = cache(lambda: _product(contraction, inputs, outputs))

    def launch(x: HostArray, y: HostArray, *rest: HostArray) -> int:
        try:
            rows = x.reshape(shapes[0], copy=False)
            others = [z.reshape(shape, copy=False) for z, shape in zip(rest, shapes[2:], strict=False)]
        except ValueError:
            return stacked()(x, y, *rest)
        return folded()(rows, y, *others, rest[-1].reshape(tall))

    return launch
