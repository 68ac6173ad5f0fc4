"""Pooling."""

import numpy as np

from numr import nn
from tests.support.cases import FLOATS, ORDERED, Case, Values
from tests.support.pooling import adaptive_averages, averages, maxima

IMAGES, LINES = (Values((2, 2, 6, 7)),), (Values((3, 11)),)

CASES = [
    Case(
        "nn.max_pool2d",
        lambda _, x: nn.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
        IMAGES,
        ORDERED,
        lambda x: maxima(x, (3, 3), (2, 2), (1, 1), ceil_mode=True),
    ),
    Case(
        "nn.max_pool1d",
        lambda _, x: nn.max_pool1d(x, 2, 5, dilation=3),
        LINES,
        ORDERED,
        lambda x: maxima(x[:, np.newaxis], (1, 2), (1, 5), (0, 0), (1, 3))[0][:, 0],
    ),
    Case(
        "nn.avg_pool2d",
        lambda _, x: nn.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
        IMAGES,
        FLOATS,
        lambda x: averages(x, (3, 3), (2, 2), (1, 1), ceil_mode=True, count_include_pad=False),
        epsilons=4,
    ),
    Case(
        "nn.avg_pool1d",
        lambda _, x: nn.avg_pool1d(x, 5, padding=1),
        LINES,
        FLOATS,
        lambda x: averages(x[:, np.newaxis], (1, 5), (1, 5), (0, 1))[:, 0],
        epsilons=4,
    ),
    Case(
        "nn.adaptive_avg_pool2d",
        lambda _, x: nn.adaptive_avg_pool2d(x, (4, 3)),
        IMAGES,
        FLOATS,
        lambda x: adaptive_averages(x, 4, 3),
        epsilons=4,
    ),
]
