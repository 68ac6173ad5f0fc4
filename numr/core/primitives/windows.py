"""The convolutions of neural networks, which are correlations summed over channels."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple, Protocol, TypeAlias

from numr.contract import DType, compute_dtype
from numr.core.launch import Launch, Specs
from numr.scalar import Expression, record
from numr.scalar.casts import cast

#: For the rows of an image, and for its columns.
Pair: TypeAlias = tuple[int, int]


class Geometry(NamedTuple):
    """How windows lie on an image: tap `t` of window `o` is at `o * stride - before + t * dilation`.

    The last window ends just where the padding does, so along each axis any two of the sizes of the image,
    the window and the result settle the third.
    """

    strides: Pair
    before: Pair
    #: Negative where no window reaches the image's last elements.
    after: Pair
    dilations: Pair
    groups: int = 1


class Convolution(NamedTuple):
    """The options of the three primitives."""

    geometry: Geometry
    #: `(sum, *extras) -> result`. The extras follow the two operands, and broadcast to the result.
    epilogue: Expression | None = None


@cache
def adding_bias(dtype: DType) -> Expression:
    """Return the one epilogue that has a derivative. Its extra has the operands' dtype."""
    work = compute_dtype(dtype)
    return record(lambda total, bias: cast(total + cast(bias, work), dtype), work, dtype)


class WindowPrimitives(Protocol):
    """Optional overrides, any of which may also return None. They are the three faces of one trilinear form.

    `x` is (batch, channels, rows, columns), `w` is (filters, channels / groups, rows, columns), and `y` is
    (batch, filters, rows, columns). Two operands share a real float dtype, and are summed in its
    `compute_dtype`. Without an epilogue the result has their dtype. No operand or result is empty.
    """

    def convolve_images(self, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch | None:
        """`x, w, *extras -> y`. The padding is zeros."""

    def convolve_transposed(self, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch | None:
        """`y, w, *extras -> x`: the transposed convolution, which is also the gradient of the images."""

    def convolve_for_weights(self, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch | None:
        """`x, y -> w`: the gradient of the weights. It has no epilogue."""
