"""Convolutions over channels."""

import numpy as np

from numr import nn
from tests.support.cases import FLOATS, Case, Values
from tests.support.convolutions import convolved, spread

IMAGES, LINES, BIAS = Values((2, 4, 5, 4)), Values((4, 7)), Values((4,))


def _of_lines(function, x, w, *rest):
    return function(x[np.newaxis, :, np.newaxis], w[:, :, np.newaxis], *rest)[0, :, 0]


CASES = [
    Case(
        "nn.conv2d",
        lambda _, x, w, bias: nn.conv2d(x, w, bias, (2, 1), 1, (1, 2), 2),
        (IMAGES, Values((4, 2, 2, 2)), BIAS),
        FLOATS,
        lambda x, w, bias: convolved(x, w, bias, (2, 1), ((1, 1), (1, 1)), (1, 2), 2),
        epsilons=4,
    ),
    Case(
        "nn.conv1d",
        lambda _, x, w: nn.conv1d(x, w, padding="same"),
        (LINES, Values((2, 4, 2))),
        FLOATS,
        lambda x, w: _of_lines(convolved, x, w, 0, (1, 1), ((0, 0), (0, 1))),
        epsilons=4,
    ),
    Case(
        "nn.depthwise_conv2d",
        lambda _, x, w: nn.depthwise_conv2d(x, w, padding="valid"),
        (IMAGES, Values((8, 1, 2, 2))),
        FLOATS,
        lambda x, w: convolved(x, w, groups=4),
        epsilons=4,
    ),
    Case(
        "nn.conv_transpose1d",
        lambda _, y, w: nn.conv_transpose1d(y, w, None, 3, 1, 2),
        (LINES, Values((4, 2, 2))),
        FLOATS,
        lambda y, w: _of_lines(spread, y, w, 0, (1, 3), ((0, 0), (1, -1))),
        epsilons=4,
    ),
    Case(
        "nn.conv_transpose2d",
        lambda _, y, w, bias: nn.conv_transpose2d(y, w, bias, (1, 2), 1, (1, 0), 2, (2, 1)),
        (IMAGES, Values((4, 2, 2, 2)), BIAS),
        FLOATS,
        lambda y, w, bias: spread(y, w, bias, (1, 2), ((1, 0), (1, 1)), (2, 1), 2),
        epsilons=4,
    ),
]
