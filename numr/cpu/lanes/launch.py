"""Which stacks go one matrix to a lane."""

from __future__ import annotations

import math
from typing import NamedTuple

from numr.contract import DType
from numr.core.launch import Launch, Specs
from numr.core.spec import Spec
from numr.cpu.lanes.calling import lanes_launch

_PACKAGE = "numr.cpu.lanes."
#: The module of each factorisation, and the greatest order at which it beats the general driver.
_FACTORISATIONS = {
    "cholesky": ("cholesky", 24),
    "det": ("determinants", 24),
    "inv": ("lu", 24),
    "lu": ("lu", 24),
    "qr": ("qr", 24),
    "slogdet": ("determinants", 24),
    "solve": ("lu", 24),
    "triangular_solve": ("triangular", 24),
}
#: With no longer side than this, so many matrices are worth a kernel that is unrolled for their shapes.
_UNROLLED_SIDE, _UNROLLED_COUNT = 4, 64
#: The most elements in a matrix that goes in a lane, so that a group stays in the cache.
_MOST_ELEMENTS = 1024
#: The longest side in a product of whole rows. Beyond it, the general driver's set-up does not matter.
_LONGEST_SIDE = 32
#: Moving an element takes as long as this many multiply-adds of a large product.
_MOVE_WORK = 12


class _Stack(NamedTuple):
    axes: int
    matrices: int
    #: The elements in one matrix of each operand.
    sizes: list[int]
    unrolled_shapes: tuple[tuple[int, ...], ...]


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
        return _product(stack, *inputs, outputs[0].dtype)
    return _factorisation(routine, stack, inputs[0], len(outputs), options)


def _factorisation(
    routine: str, stack: _Stack, a: Spec, outputs: int, options: tuple[int, ...]
) -> Launch | None:
    (module, greatest_order), order = _FACTORISATIONS[routine], min(a.shape[-2:])
    if order > greatest_order or 4 * stack.matrices < order:
        return None
    parameters: tuple[object, ...] = (a.dtype, stack.unrolled_shapes)
    if routine == "qr":
        parameters += (outputs,)
    elif routine == "triangular_solve":
        parameters, options = (*parameters, bool(options[0])), options[1:]
    *settings, lenient = options or (False,)
    work = sum(stack.sizes) * (_MOVE_WORK + 2 * order) * a.dtype.itemsize // 8
    return lanes_launch(_PACKAGE + module, routine, parameters, stack.axes, work, bool(lenient), *settings)


def _product(stack: _Stack, a: Spec, b: Spec, dtype: DType) -> Launch | None:
    if not (a.dtype is b.dtype is dtype and dtype.kind in "fc" and dtype.itemsize >= 4):
        return None
    depth = a.shape[-1]
    rows, columns = stack.sizes[0] // depth, stack.sizes[1] // depth
    work = (sum(stack.sizes) * _MOVE_WORK + rows * depth * columns) * dtype.itemsize // 8
    if stack.unrolled_shapes:
        return lanes_launch(_PACKAGE + "rows", "gemm", (dtype, rows, depth, columns), stack.axes, work)
    if max(rows, depth, columns) > _LONGEST_SIDE:
        return None
    return lanes_launch(
        _PACKAGE + ("products" if columns == 1 else "rows"), "gemm", (dtype,), stack.axes, work
    )
