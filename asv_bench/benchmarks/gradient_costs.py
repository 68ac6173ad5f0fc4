"""What the gradient of one cheap operation costs, as a multiple of the operation."""

import timeit
from functools import partial

import numpy as np

import numr as nr
from numr import sparse, spatial, special, stats

_MILLION = 10**6


def _banded():
    return sparse.diags_array(
        [-1.0, -1.0, 4.0, -1.0, -1.0], offsets=[-450, -1, 0, 1, 450], shape=(200_000,) * 2
    ).tocsr()


class GradientCosts:
    """With respect to every operand. A result that is no number is weighted and summed."""

    param_names = ("case",)
    cases = {
        **{f.__name__: (f, _MILLION) for f in (nr.sum, nr.max, nr.prod, nr.var, nr.linalg.norm, nr.cumsum)},
        **{f.__name__: (f, _MILLION) for f in (nr.sort, stats.skew, stats.zscore, special.logsumexp)},
        "polyval": (nr.polyval, 31, _MILLION),
        "sparse times a vector": (nr.matmul, _banded, 200_000),
        "sparse times 8 columns": (nr.matmul, _banded, (200_000, 8)),
        "min_plus 256": (partial(nr.semiring_matmul, semiring="min_plus"), (256, 256), (256, 256)),
        "cdist in 3": (spatial.cdist, (1000, 3), (1000, 3)),
        "cdist in 32": (spatial.cdist, (1000, 32), (1000, 32)),
        "cityblock in 32": (partial(spatial.cdist, metric="cityblock"), (1000, 32), (1000, 32)),
        "pdist in 32": (spatial.pdist, (1400, 32)),
    }
    params = (list(cases),)

    def setup(self, case):
        (function, *given), rng = self.cases[case], np.random.default_rng(0)
        operands = [x() if callable(x) else nr.array(rng.normal(1, 1e-3, x)) for x in given]
        weights = nr.array(rng.normal(size=function(*operands).shape))
        loss = (lambda *x: nr.vdot(weights, function(*x))) if weights.ndim else function
        self.calls = [partial(f, *operands) for f in (nr.value_and_grad(loss, range(len(given))), loss)]
        self.calls[0]()

    def track_ratio(self, case):
        gradient, function = (min(timeit.repeat(call, number=1, repeat=9)) for call in self.calls)
        return gradient / function

    track_ratio.unit = "times the function"
