"""Which stacks go one matrix to a lane."""

from __future__ import annotations

import math
from typing import NamedTuple

from numr.contract import DType, float32, real_dtype
from numr.core.launch import Launch, Specs
from numr.core.spec import Spec
from numr.cpu.lanes.calling import lanes_launch

_PACKAGE = "numr.cpu.lanes."


class _Routine(NamedTuple):
    module: str
    #: The most elements of double-precision inputs for which it beats the general driver. Single precision
    #: has twice the lanes, and may have half as many again.
    most_elements: int
    #: So many of its first options choose a kernel.
    compiled_options: int = 0


_FACTORISATIONS = {
    "cho_solve": _Routine("factored", 640, 1),
    "cholesky": _Routine("cholesky", 1024),
    "cholesky_gradient": _Routine("pulling", 2048),
    "cofactors": _Routine("determinants", 640, 1),
    "det": _Routine("determinants", 640),
    "det_factored": _Routine("determinants", 72),
    "inv": _Routine("lu", 400),
    "lu": _Routine("lu", 400),
    "lu_gradient": _Routine("pulling", 820),
    "lu_solve": _Routine("factored", 640, 2),
    "qr": _Routine("qr", 1024, 1),
    "qr_gradient": _Routine("pulling_qr", 768, 3),
    "slogdet": _Routine("determinants", 640),
    "slogdet_factored": _Routine("determinants", 72),
    "solve": _Routine("lu", 800),
    "triangular_solve": _Routine("triangular", 640, 1),
}
#: The most elements in any one matrix, so that a group stays in the cache.
_MOST_ELEMENTS = 1024
#: Empty lanes cost as much as full ones, so a stack needs one matrix for each so many elements of input.
_ELEMENTS_PER_MATRIX = 48
#: With no longer side than this, so many matrices are worth a kernel that is unrolled for their shapes.
_UNROLLED_SIDE, _UNROLLED_COUNT = 4, 64
#: Beyond so many multiply-adds times bytes in an element, the general product's set-up does not matter.
_LARGEST_PRODUCT = 24**3 * 8
#: The longest sum that is taken in one block.
_DEEPEST_PRODUCT = 256
#: A matrix with longer rows than this is multiplied by a vector where it lies.
_SHORTEST_DOT = 12
#: Moving an element takes as long as this many multiply-adds of a large product.
_MOVE_WORK = 12


class _Stack(NamedTuple):
    axes: int
    matrices: int
    #: The elements in one matrix of each operand.
    sizes: list[int]
    unrolled_shapes: tuple[tuple[int, ...], ...]

    def suits_lanes(self, inputs: int, most_elements: float) -> bool:
        return sum(self.sizes[:inputs]) <= min(most_elements, _ELEMENTS_PER_MATRIX * self.matrices)


def in_lanes(routine: str, inputs: Specs, outputs: Specs, *options: int) -> Launch | None:
    """Return the launch of the backend's method `routine`, or None if the shapes suit its general driver."""
    axes = max(len(spec.shape) for spec in inputs) - 2
    if axes <= 0:
        return None
    count = math.prod(outputs[0].shape[:axes])
    cores = [spec.shape[-2:] for spec in inputs] + [spec.shape[axes:] for spec in outputs]
    sizes = [math.prod(core) for core in cores]
    if count < 2 or min(sizes) == 0 or max(sizes) > _MOST_ELEMENTS:
        return None
    shapes = tuple((*core, 1, 1)[:2] for core in cores)
    is_unrolled = count >= _UNROLLED_COUNT and max(map(max, shapes)) <= _UNROLLED_SIDE
    stack = _Stack(axes, count, sizes, shapes if is_unrolled else ())
    if routine == "gemm":
        return _product(stack, inputs[0], inputs[1], outputs[0].dtype)
    return _factorisation(routine, stack, inputs, (len(outputs),) if routine == "qr" else options)


def in_lanes_with_swaps(routine: str, inputs: Specs, outputs: Specs, *options: int) -> Launch | None:
    """As `in_lanes`, whose operands must all be stacks of matrices, where the second is LU's swaps."""
    factors, swaps, *others = inputs
    launch = in_lanes(routine, (factors, swaps.replace((*swaps.shape, 1)), *others), outputs, *options, False)
    return launch and (lambda factors, swaps, *rest: launch(factors, swaps[..., None], *rest))


def _factorisation(routine: str, stack: _Stack, inputs: Specs, options: tuple[int, ...]) -> Launch | None:
    a, (module, most_elements, compiled) = inputs[0], _FACTORISATIONS[routine]
    if not stack.suits_lanes(len(inputs), most_elements * (1.5 if real_dtype(a.dtype) is float32 else 1)):
        return None
    parameters, options = (a.dtype, stack.unrolled_shapes, *options[:compiled]), options[compiled:]
    *settings, lenient = options or (False,)
    work = sum(stack.sizes) * (_MOVE_WORK + 2 * min(a.shape[-2:])) * a.dtype.itemsize // 8
    return lanes_launch(_PACKAGE + module, routine, parameters, stack.axes, work, bool(lenient), *settings)


def _product(stack: _Stack, a: Spec, b: Spec, dtype: DType) -> Launch | None:
    if not (a.dtype is b.dtype is dtype and dtype.kind in "fc" and dtype.itemsize >= 4):
        return None
    depth = a.shape[-1]
    rows, columns = stack.sizes[0] // depth, stack.sizes[1] // depth
    work = (sum(stack.sizes) * _MOVE_WORK + rows * depth * columns) * dtype.itemsize // 8
    if stack.unrolled_shapes:
        return lanes_launch(_PACKAGE + "rows", "gemm", (dtype, rows, depth, columns), stack.axes, work)
    if rows * depth * columns * dtype.itemsize > _LARGEST_PRODUCT or depth > _DEEPEST_PRODUCT:
        return None
    if columns == 1 and depth > _SHORTEST_DOT:
        return lanes_launch(_PACKAGE + "dots", "gemm", (dtype,), stack.axes, work)
    module = "products" if columns == 1 and stack.suits_lanes(2, _MOST_ELEMENTS) else "rows"
    return lanes_launch(_PACKAGE + module, "gemm", (dtype,), stack.axes, work)
