"""The launches of the three primitives. Numba is not imported here."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from functools import cache

import numpy as np

from numr.contract import DType, compute_dtype
from numr.core.launch import HostArray, Launch, Specs
from numr.core.primitives.windows import Convolution, Geometry, adding_bias
from numr.core.spec import Spec
from numr.cpu.convolution.channels.bands import Axis, sliding, spreading
from numr.cpu.convolution.channels.choices import Problem
from numr.cpu.convolution.channels.plans import WeightStrides, plan_for_images, plan_for_weights
from numr.cpu.convolution.channels.records import ADDS_BIAS
from numr.cpu.drivers import driver
from numr.cpu.gemm.general.recipes import casting
from numr.cpu.memory import allocator, with_scratch, zeros
from numr.scalar import Expression, record
from numr.store.loader import load_entry

#: Each phase of a transpose has its own tables, so with more the composed form is quicker.
_MOST_PHASES = 4096


def forward(convolution: Convolution, inputs: Specs, result: Spec) -> Launch:
    x, w = inputs[:2]
    problem = _problem(convolution.geometry, sliding, x, result, w)
    taps, depth = math.prod(w.shape[2:]), math.prod(w.shape[1:])
    words = plan_for_images(problem, WeightStrides(problem.filters * depth, depth, taps, w.shape[3]))
    return _with_plain_operands(_launch(words, convolution.epilogue, inputs, result), inputs[:2])


def transposed(convolution: Convolution, inputs: Specs, result: Spec) -> Launch | None:
    y, w = inputs[:2]
    if math.prod(map(min, convolution.geometry.strides, result.shape[2:])) > _MOST_PHASES:
        return None
    problem = _problem(convolution.geometry, spreading, y, result, w)
    taps, depth = math.prod(w.shape[2:]), math.prod(w.shape[1:])
    words = plan_for_images(problem, WeightStrides(problem.channels * depth, taps, depth, w.shape[3]))
    run = _launch(words, convolution.epilogue, inputs, result)
    if problem.is_padded:
        run = _minding_infinities(run, convolution, inputs, result)
    return _with_plain_operands(run, inputs[:2])


def for_weights(convolution: Convolution, inputs: Specs, result: Spec) -> Launch:
    problem = _problem(convolution.geometry, sliding, inputs[0], inputs[1], result)
    words, lanes_are_filters = plan_for_weights(problem)
    run = with_scratch(load_entry(f"{__package__}.weights", "weigh", problem.dtype, lanes_are_filters), words)
    if result.dtype is not problem.dtype:
        run = _then(None, run, problem.dtype, result)
    return _with_plain_operands(run, inputs)


def _problem(geometry: Geometry, axis: Callable[..., Axis], source: Spec, target: Spec, w: Spec) -> Problem:
    # A plan grows with the images, so a target that cannot be had must fail before hours are spent on one.
    allocator(target.shape, target.dtype.storage)()
    strides, before, _, dilations, groups = geometry
    down, across = map(axis, source.shape[2:], target.shape[2:], w.shape[2:], strides, before, dilations)
    counts = source.shape[0], groups, source.shape[1] // groups, target.shape[1] // groups
    return Problem(compute_dtype(source.dtype), *counts, down, across)


def _map(expression: Expression) -> Launch:
    return load_entry("numr.cpu.map.kernel", "map_entry", expression)


def _launch(words: HostArray, epilogue: Expression | None, inputs: Specs, result: Spec) -> Launch:
    dtype, stage = compute_dtype(inputs[0].dtype), np.zeros(2, np.int64)
    extras = inputs[2:] if result.dtype is dtype else ()
    entry = load_entry(f"{__package__}.images", "convolve", dtype, *(x.dtype for x in extras))
    run = with_scratch(entry, words, stage)
    if result.dtype is not dtype:
        return _then(epilogue, run, dtype, result)
    if epilogue == adding_bias(dtype) and extras[0].shape == (result.shape[1], 1, 1):
        stage[0] = ADDS_BIAS
    elif epilogue is not None:
        load_entry("numr.cpu.map.kernel", "loop_entry", epilogue)(stage)
    return run


def _then(epilogue: Expression | None, run: Launch, dtype: DType, result: Spec) -> Launch:
    """Return the launch that finishes the sums of `run`, in that dtype, by a pass of its own."""
    allocate, finish = allocator(result.shape, dtype.storage), _map(epilogue or casting(dtype, result.dtype))
    return lambda a, b, *rest: run(a, b, sums := allocate()) or finish(sums, *rest)


def _with_plain_operands(run: Launch, operands: Specs) -> Launch:
    """Return the launch that first copies an operand which is not row-major, or is narrow."""
    given = operands[0].dtype
    dtype = compute_dtype(given)

    def plain(x: HostArray) -> HostArray:
        if given is dtype and x.flags.c_contiguous:
            return x
        _map(casting(given, dtype))(x, copy := allocator(x.shape, dtype.storage)())
        return copy

    return lambda a, b, *rest: run(plain(a), plain(b), *rest)


def _minding_infinities(run: Launch, convolution: Convolution, inputs: Specs, result: Spec) -> Launch:
    """The zeros around a transpose's source are no terms, so a weight that is not finite must miss them."""
    dtype = compute_dtype(inputs[0].dtype)
    y, w, sums = (x.replace(dtype=dtype) for x in (*inputs[:2], result))
    check = driver("numr.cpu.dense.triangular.finite", "all_finite", (w,), False)
    careful = cache(
        lambda: _then(convolution.epilogue, _by_taps(convolution.geometry, y, w, sums), dtype, result)
    )
    # Without an epilogue any such harm shows in the result, which may be the quicker to read.
    reads_result = convolution.epilogue is None and result.dtype is dtype and result.size < w.size

    def is_finite(x: HostArray) -> bool:
        check(x, answer := np.empty((), np.bool_))
        return bool(answer)

    def launch(*arrays: HostArray) -> int:
        status = run(*arrays)
        is_sound = (reads_result and is_finite(arrays[-1])) or is_finite(arrays[1])
        return status if is_sound else careful()(*arrays)

    return launch


def _by_taps(geometry: Geometry, y: Spec, w: Spec, result: Spec) -> Launch:
    """Return the launch of a transpose that adds each tap's products to the pixels that they reach."""
    pointwise = Convolution(Geometry((1, 1), (0, 0), (0, 0), (1, 1), geometry.groups))
    products = result.replace(result.shape[:2] + y.shape[2:])
    multiply = transposed(pointwise, (y, w.replace((*w.shape[:2], 1, 1))), products)
    assert multiply is not None
    add, copy = _map(record(lambda a, b: a + b, y.dtype, y.dtype)), _map(casting(y.dtype, y.dtype))

    def reached(axis: int, tap: int) -> tuple[slice, slice]:
        stride, offset = geometry.strides[axis], tap * geometry.dilations[axis] - geometry.before[axis]
        first = max(0, -(offset // stride))
        stop = max(first, min(y.shape[2 + axis], -((offset - result.shape[2 + axis]) // stride)))
        return slice(first, stop), slice(first * stride + offset, stop * stride + offset, stride)

    def launch(source: HostArray, weights: HostArray, target: HostArray) -> int:
        terms, sums = allocator(products.shape, target.dtype)(), zeros(target.shape, target.dtype)
        for row, column in itertools.product(*map(range, w.shape[2:])):
            multiply(source, weights[..., row : row + 1, column : column + 1], terms)
            taken, given = zip(reached(0, row), reached(1, column), strict=True)
            add(part := sums[..., *given], terms[..., *taken], part)
        return copy(sums, target)

    return launch
