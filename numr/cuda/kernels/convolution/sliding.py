"""A depthwise correlation, in which each element that is loaded serves all of a thread's windows."""

from __future__ import annotations

from numr.contract import int32, uint64
from numr.cuda.jit import (
    Arguments,
    Matrix,
    Variables,
    bitcast,
    cast,
    constant,
    fma,
    global_index,
    leave_if,
    loop,
)
from numr.cuda.kernels.gemm.results import Results, clipped
from numr.gpu.convolution.forms import Strip
from numr.gpu.gemm.forms import Arithmetic, Ending


def sliding_correlation(
    given: Arguments, arithmetic: Arithmetic, ending: Ending, ndim: int, strip: Strip
) -> None:
    """A thread sums a strip of one image of the result. Its neighbours take the next columns."""
    starts, results = given.pointers(arithmetic.words), Results(given, ending, ndim)
    count, across, down = given.integer(), given.divisor(), given.divisor()
    taps, layers = given.integers(2, int32)
    height, width, top, left, window_step, tap_step = given.integers(6)
    (filter_layer, *filter_strides), (image_layer, *image_strides) = given.integers(3), given.integers(3)
    rest, column = across.divmod(global_index())
    number, place = down.divmod(rest)
    leave_if(number >= count)
    offsets, row, (word, _), (dtype,) = results.choose(number), place * strip.height, *arithmetic[:2]
    top, left = top + row * strip.step, left + column * window_step
    first, end = clipped(-top, strip.reach), clipped(height - top, strip.reach)

    sums = Variables([constant(dtype, 0)] * strip.height)
    for layer in loop(0, layers):
        weights = Matrix(starts[0].shifted(offsets[0] + layer * filter_layer), *filter_strides)
        image = Matrix(starts[1].shifted(offsets[1] + layer * image_layer), *image_strides).from_(top, 0)
        for tap in loop(0, taps):
            x = left + tap * tap_step
            is_inside = bitcast(x, uint64) < bitcast(width, uint64)
            met = [image.at(y, x).get(0, is_inside & (first <= y) & (end > y)) for y in range(strip.reach)]
            met = [cast(element, word, dtype) for element in met]
            for y in range(strip.taps):
                weight = cast(weights[y, tap], word, dtype)
                sums.values = [fma(weight, met[at * strip.step + y], x) for at, x in enumerate(sums.values)]
    results.write(row, column, 1, [[x] for x in sums.values])
