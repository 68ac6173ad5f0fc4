"""A depthwise correlation, in which each element that is loaded serves all of a thread's windows."""

from __future__ import annotations

from numr.contract import int32, uint32
from numr.cuda.jit import (
    Arguments,
    Variables,
    bitcast,
    cast,
    constant,
    convert,
    fma,
    global_index,
    keep_resident,
    leave_if,
    loop,
)
from numr.cuda.kernels.gemm.results import Results
from numr.gpu.convolution.forms import Strip
from numr.gpu.gemm.forms import Arithmetic, Ending

#: Memory is the limit, and only many warps hide its delay.
_RESIDENT = 8


def sliding_correlation(
    given: Arguments, arithmetic: Arithmetic, ending: Ending, ndim: int, strip: Strip
) -> None:
    """A thread sums a strip of one image of the result, and its neighbours the next columns.

    Every position in an operand fits 32 bits, and their strides count elements.
    """
    keep_resident(_RESIDENT)
    (filters, images), results = given.pointers(arithmetic.words), Results(given, ending, ndim)
    count, across, down = given.integer(), given.divisor(), given.divisor()
    taps, layers, height, width, top, left, window_step, tap_step = given.integers(8, int32)
    filter_layer, filter_row, filter_column, image_layer, image_row, image_column = given.integers(6, int32)
    rest, column = across.divmod(global_index())
    number, place = down.divmod(rest)
    leave_if(number >= count)
    row, (word, _), (dtype,) = place * strip.height, arithmetic.words, arithmetic.sums
    first_weight, first_pixel = (convert(x // word.itemsize, int32) for x in results.choose(number))
    top, left = top + convert(row, int32) * strip.step, left + convert(column, int32) * window_step
    have_rows = [bitcast(top + y, uint32) < bitcast(height, uint32) for y in range(strip.reach)]

    sums = Variables([constant(dtype, 0)] * strip.height)
    for layer in loop(0, layers):
        for tap in loop(0, taps):
            x = left + tap * tap_step
            has_column = bitcast(x, uint32) < bitcast(width, uint32)
            first = first_pixel + layer * image_layer + top * image_row + x * image_column
            met = [images.get(first + y * image_row, has_column & flag) for y, flag in enumerate(have_rows)]
            met = [cast(element, word, dtype) for element in met]
            first = first_weight + layer * filter_layer + tap * filter_column
            for y in range(strip.taps):
                weight = cast(filters[first + y * filter_row], word, dtype)
                sums.values = [fma(weight, met[at * strip.step + y], x) for at, x in enumerate(sums.values)]
    results.write(row, column, 1, [[x] for x in sums.values])
