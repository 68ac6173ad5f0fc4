"""The backend's matrix products: which driver takes which. Nothing here imports Numba."""

from __future__ import annotations

import math

from numr.contract import bool_
from numr.core.launch import HostArray, Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.gemm.general.integers import exact_launch
from numr.cpu.gemm.general.recipes import casting, launch_of, of_floats
from numr.cpu.gemm.general.semirings import semiring_launch
from numr.cpu.gemm.thin import by_reduction, sparse_by_reduction
from numr.cpu.lanes.launch import in_lanes
from numr.scalar.contractions import SELECTIVE, Contraction
from numr.store.loader import load_entry

#: Up to this many multiply-adds in a matrix, setting up its packing would be most of the work.
_TINY_WORK = 512


class Multiplying:
    def gemm(self, contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
        if outputs[0].size == 0:
            return lambda *_: 0
        return _folding(contraction, inputs, outputs)

    def gemm_2_4(self, contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
        """`values, b, positions -> a @ b`, for the matrix `a` that `Pruned24` describes. None is empty."""
        (values, b, positions), dtype = inputs, contraction.dtype
        if b.size == 4 * positions.shape[1]:
            return sparse_by_reduction(dtype, inputs, outputs)
        if dtype.kind in "iu":
            return exact_launch(None, inputs, outputs, sparse=True)
        recipe = of_floats(dtype, values.dtype, b.dtype, casting(dtype, outputs[0].dtype), "sparse")
        return launch_of(recipe, inputs, outputs)


def _product(contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
    (dtype, semiring, epilogue), (a, b), result = contraction, inputs[:2], outputs[0]
    rows, columns = a.shape[-2] if a.ndim > 1 else 1, b.shape[-1] if b.ndim > 1 else 1
    is_thin = rows == 1 or columns == 1 or rows * columns * a.shape[-1] <= _TINY_WORK
    if semiring in SELECTIVE or (dtype is bool_ and not is_thin):
        return semiring_launch(contraction, inputs, outputs)
    is_plain = dtype.kind in "fc" and a.dtype is b.dtype is result.dtype is dtype
    if epilogue is None and is_plain:
        return in_lanes("gemm", inputs, outputs) or driver("numr.cpu.gemm.entry", "matmul", inputs)
    if epilogue is None and is_thin:
        return by_reduction(dtype, inputs, outputs)
    if is_thin and is_plain:
        multiply = _product(Contraction(dtype), (a, b), outputs)
        finish = load_entry("numr.cpu.map.kernel", "map_entry", epilogue)
        return lambda x, y, *rest: multiply(x, y, rest[-1]) or finish(rest[-1], *rest)
    if dtype.kind in "iu":
        return exact_launch(epilogue, inputs, outputs)
    return launch_of(
        of_floats(dtype, a.dtype, b.dtype, epilogue or casting(dtype, result.dtype)), inputs, outputs
    )


def _folding(contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
    """A stack times one matrix is a single taller product, if the stack's rows lie evenly in memory."""
    (a, b, *extras), result = inputs, outputs[0]
    shared = [x.size == x.shape[-1] if x.ndim else True for x in extras]
    is_foldable = all(
        is_shared or x.shape == result.shape for x, is_shared in zip(extras, shared, strict=True)
    )
    if a.ndim < 3 or b.ndim > 2 or a.size == 0 or not is_foldable:
        return _product(contraction, inputs, outputs)
    rows = math.prod(a.shape[:-1])
    tall = rows, *b.shape[1:]
    shapes = [
        (rows, a.shape[-1]),
        b.shape,
        *(x.shape[-1:] if s else tall for x, s in zip(extras, shared, strict=True)),
    ]
    folded_inputs = tuple(x.replace(shape) for x, shape in zip(inputs, shapes, strict=True))
    launches: dict[bool, Launch] = {}

    def launch(*arrays: HostArray) -> int:
        try:
            arrays = tuple(
                x.reshape(shape, copy=False) for x, shape in zip(arrays, (*shapes, tall), strict=True)
            )
            is_folded = True
        except ValueError:
            is_folded = False
        if is_folded not in launches:
            specs = (folded_inputs, (result.replace(tall),)) if is_folded else (inputs, outputs)
            launches[is_folded] = _product(contraction, *specs)
        return launches[is_folded](*arrays)

    return launch
