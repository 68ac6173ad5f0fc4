"""Convolutions, poolings and batch norms, as the operations that StableHLO has for them.

Narrow floats are widened first, so that they are summed in float32 and rounded once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from numr.contract import compute_dtype, float32
from numr.core.op import Op
from numr.core.primitives.pooling import Pooling
from numr.core.primitives.windows import Convolution, Geometry, Pair
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.graph.stablehlo.folds import FULL_PRECISION
from numr.graph.stablehlo.scalars import cast, evaluate
from numr.graph.stablehlo.text import Tensor, Writer, integers
from numr.ops import normalizing
from numr.ops.windows import convolution, pooling
from numr.ops.windows.geometry import span

_Body: TypeAlias = Callable[[Tensor, Tensor], Tensor]
_IMAGES, _FILTERS = "[b, f, 0, 1]", "[o, i, 0, 1]"
_EVERY_ELEMENT = 1, 1


def _padding(pairs: Iterable[Pair]) -> str:
    rows = [list(x) for x in pairs]
    return f"dense<{rows}> : tensor<{len(rows)}x2xi64>"


def _widened(write: Writer, operands: Sequence[Tensor]) -> list[Tensor]:
    return [cast(write, x, compute_dtype(x.dtype)) if x.dtype.kind == "f" else x for x in operands]


def _convolution(
    write: Writer,
    a: Tensor,
    b: Tensor,
    shape: Shape,
    geometry: Geometry,
    layouts: str = f"{_IMAGES}x{_FILTERS}->{_IMAGES}",
    spread: Pair = _EVERY_ELEMENT,
    batch_groups: int = 1,
) -> Tensor:
    return write(
        "convolution",
        *_widened(write, (a, b)),
        shape=shape,
        dtype=None,
        window_strides=integers(geometry.strides),
        padding=_padding(zip(geometry.before, geometry.after, strict=True)),
        lhs_dilation=integers(spread),
        rhs_dilation=integers(geometry.dilations),
        dimension_numbers=f"#stablehlo.conv<{layouts}>",
        feature_group_count=f"{geometry.groups} : i64",
        batch_group_count=f"{batch_groups} : i64",
        precision_config=FULL_PRECISION,
    )


def _finished(write: Writer, options: Convolution, sums: Tensor, extras: Sequence[Tensor]) -> list[Tensor]:
    return evaluate(write, options.epilogue, [sums, *extras]) if options.epilogue else [sums]


def _convolve(write: Writer, options: Convolution, operands: list[Tensor], out: Spec) -> list[Tensor]:
    x, w, *extras = operands
    return _finished(write, options, _convolution(write, x, w, out.shape, options.geometry), extras)


def _convolve_transposed(
    write: Writer, options: Convolution, operands: list[Tensor], out: Spec
) -> list[Tensor]:
    """It convolves the operand, spread out by the strides, with each group's filters turned over."""
    (y, w, *extras), (strides, before, after, dilations, groups) = operands, options.geometry
    filters, channels, *taps = w.shape
    w = write.transpose(write.reshape(w, (groups, filters // groups, channels, *taps)), (0, 2, 1, 3, 4))
    w = write.reshape(w, (groups * channels, filters // groups, *taps))
    w = write("reverse", w, dimensions=integers((2, 3)))
    rows, columns = (span(*x) - 1 for x in zip(taps, dilations, strict=True))
    margins = ((rows - x[0], columns - x[1]) for x in (before, after))
    geometry = Geometry(_EVERY_ELEMENT, next(margins), next(margins), dilations, groups)
    return _finished(write, options, _convolution(write, y, w, out.shape, geometry, spread=strides), extras)


def _convolve_for_weights(
    write: Writer, options: Convolution, operands: list[Tensor], out: Spec
) -> list[Tensor]:
    """The batch is what is summed, and the second operand is the window."""
    (x, y), (strides, before, after, dilations, groups) = operands, options.geometry
    geometry, layouts = Geometry(dilations, before, after, strides), "[f, b, 0, 1]x[i, o, 0, 1]->[f, b, 0, 1]"
    return [_convolution(write, x, y, out.shape, geometry, layouts, batch_groups=groups)]


def _over_windows(
    write: Writer,
    name: str,
    operands: Sequence[Tensor],
    shape: Shape,
    bodies: Sequence[_Body],
    padding: Sequence[Pair],
    **pairs: Sequence[int],
) -> Tensor:
    """Write an operation whose windows lie over the last two axes."""
    dtype, leading = operands[0].dtype, len(shape) - 2
    regions = [write.region([((), dtype)] * 2, lambda a, b, body=body: [body(a, b)]) for body in bodies]
    attributes = {key: integers([*[1] * leading, *pair]) for key, pair in pairs.items()}
    attributes["padding"] = _padding([*[(0, 0)] * leading, *padding])
    return write.several(name, operands, [(shape, dtype)], regions, **attributes)[0]


def _margins(windows: Pooling, image: Shape) -> list[Pair]:
    return [(windows.padding[axis], max(windows.after(axis, image[axis - 2]), 0)) for axis in range(2)]


def _stays(write: Writer, earlier: Tensor, later: Tensor) -> Tensor:
    return write("or", write.compare("GE", earlier, later), write.compare("NE", earlier, earlier))


def _pooled(write: Writer, join: _Body, start: float, windows: Pooling, x: Tensor, shape: Shape) -> Tensor:
    return _over_windows(
        write,
        "reduce_window",
        (x, write.full(start, (), x.dtype)),
        shape,
        [join],
        _margins(windows, x.shape),
        window_dimensions=windows.size,
        window_strides=windows.stride,
        window_dilations=windows.dilation,
    )


def _maxima(write: Writer, windows: Pooling, x: Tensor, shape: Shape) -> Tensor:
    def greater(a: Tensor, b: Tensor) -> Tensor:
        """Over windows, XLA's own maximum drops a NaN."""
        return write("select", _stays(write, a, b), a, b)

    return _pooled(write, greater, pooling.lowest(x.dtype), windows, x, shape)


def _max_pool(write: Writer, windows: Pooling, operands: list[Tensor], out: Spec) -> list[Tensor]:
    return [_maxima(write, windows, _widened(write, operands)[0], out.shape)]


def _max_pool_gradient(
    write: Writer, windows: Pooling, operands: list[Tensor], out: Spec
) -> list[Tensor] | None:
    """One axis at a time: XLA may walk down a window's columns first, and so break a tie otherwise."""
    if windows.dilation != _EVERY_ELEMENT:  # select_and_scatter has none
        return None
    (x, g), (size, stride, padding) = _widened(write, operands), windows[:3]
    across = windows._replace(size=(1, size[1]), stride=(1, stride[1]), padding=(0, padding[1]))
    down = windows._replace(size=(size[0], 1), stride=(stride[0], 1), padding=(padding[0], 0))
    of_rows = _maxima(write, across, x, (*x.shape[:-1], g.shape[-1]))
    return [_scattered(write, across, x, _scattered(write, down, of_rows, g))]


def _scattered(write: Writer, windows: Pooling, x: Tensor, g: Tensor) -> Tensor:
    return _over_windows(
        write,
        "select_and_scatter",
        (x, g, write.full(0, (), x.dtype)),
        x.shape,
        [partial(_stays, write), partial(write, "add")],
        _margins(windows, x.shape),
        window_dimensions=windows.size,
        window_strides=windows.stride,
    )


def _shares(write: Writer, windows: Pooling, image: Shape, y: Tensor) -> Tensor:
    counts = pooling.divisors(windows, image, y.dtype, "cpu")
    return write(
        "divide", y, write.broadcast(write.literal(counts.tobytes(), counts.shape, y.dtype), y.shape)
    )


def _average_pool(write: Writer, windows: Pooling, operands: list[Tensor], out: Spec) -> list[Tensor]:
    (x,) = _widened(write, operands)
    return [
        _shares(write, windows, x.shape[-2:], _pooled(write, partial(write, "add"), 0, windows, x, out.shape))
    ]


def _average_pool_gradient(write: Writer, options: Any, operands: list[Tensor], out: Spec) -> list[Tensor]:
    """It sums the windows of the shares, once those are spread out by the strides."""
    (windows, image), (g,) = options, _widened(write, operands)
    reach = [windows.size[axis] - 1 for axis in range(2)]
    margins = [
        (reach[axis] - windows.padding[axis], reach[axis] - windows.after(axis, image[axis]))
        for axis in range(2)
    ]
    operands, bodies = (
        [_shares(write, windows, image, g), write.full(0, (), g.dtype)],
        [partial(write, "add")],
    )
    sizes = {"window_dimensions": windows.size, "base_dilations": windows.stride}
    return [_over_windows(write, "reduce_window", operands, out.shape, bodies, margins, **sizes)]


def _batch_norm(
    write: Writer, name: str, eps: float, operands: Sequence[Tensor], results: int
) -> list[Tensor]:
    x, weight, *_ = operands
    types = [(each.shape, x.dtype) for each in (x, weight, weight)[:results]]
    bits = np.array(eps, ">f4").tobytes().hex().upper()
    return write.several(name, operands, types, epsilon=f"0x{bits} : f32", feature_index="1 : i64")


def _batch_norm_training(write: Writer, options: Any, operands: list[Tensor], out: Spec) -> list[Tensor]:
    """XLA takes the squared mean from the mean square, so a large mean is removed first."""
    x, weight, bias = operands
    add = write.region([((), x.dtype)] * 2, lambda a, b: [write("add", a, b)])
    axes, types = integers((0, *range(2, len(x.shape)))), [(weight.shape, x.dtype)]
    (total,) = write.several("reduce", (x, write.full(0, (), x.dtype)), types, [add], dimensions=axes)
    mean = write("divide", total, write.like(math.prod(x.shape) // weight.shape[0], total))
    spread = write("broadcast_in_dim", mean, shape=x.shape, broadcast_dimensions=integers([1]))
    centred = write("subtract", x, spread)
    y, _, variance = _batch_norm(write, "batch_norm_training", options.eps, (centred, weight, bias), 3)
    return [y, mean, variance]


_WRITERS: dict[Op, Callable[[Writer, Any, list[Tensor], Spec], list[Tensor] | None]] = {
    convolution.CONVOLVE_IMAGES: _convolve,
    convolution.CONVOLVE_TRANSPOSED: _convolve_transposed,
    convolution.CONVOLVE_FOR_WEIGHTS: _convolve_for_weights,
    pooling.MAX_POOL: _max_pool,
    pooling.MAX_POOL_GRADIENT: _max_pool_gradient,
    pooling.AVERAGE_POOL: _average_pool,
    pooling.AVERAGE_POOL_GRADIENT: _average_pool_gradient,
    normalizing.BATCH_NORM_TRAINING: _batch_norm_training,
    normalizing.BATCH_NORM_GRADIENT: lambda write, options, operands, _: _batch_norm(
        write, "batch_norm_grad", options.eps, operands, 3
    ),
    normalizing.BATCH_NORM_INFERENCE: lambda write, options, operands, _: _batch_norm(
        write, "batch_norm_inference", options.eps, operands, 1
    ),
}


def _loses_digits(options: Any, x: Tensor) -> bool:
    """A batch norm's epsilon is a float32, whatever its operands are."""
    if not isinstance(options, normalizing.BatchNorm):
        return False
    return x.dtype is not float32 and float(np.float32(options.eps)) != options.eps


def written(
    write: Writer, op: Op, options: Any, operands: list[Tensor], outputs: Sequence[Spec]
) -> list[Tensor] | None:
    """Return the results, or None if the operation is to be written in some other way."""
    shapes = [x.shape for x in operands] + [x.shape for x in outputs]
    if op not in _WRITERS or any(0 in x for x in shapes) or _loses_digits(options, operands[0]):
        return None
    results = _WRITERS[op](write, options, operands, outputs[0])
    return results and [cast(write, x, spec.dtype) for x, spec in zip(results, outputs, strict=True)]
