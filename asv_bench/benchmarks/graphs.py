"""Compiled functions beside NumPy, numexpr and JAX, and gradients beside their functions.

Black-Scholes is to be 6x NumPy and ahead of the others, a chain of tiny operations ahead of NumPy, and a
gradient at most 4x its function.
"""

import os
import tracemalloc
from functools import partial

import numpy as np

import numr as nr

OPTIONS = 10**6
RATE, VOLATILITY = 0.02, 0.3
#: Of Abramowitz and Stegun's 26.2.17, which serves every library alike: numexpr has no error function.
_SCALE, _DENSITY = 0.2316419, 0.3989422804014327
_SERIES = (0.31938153, -0.356563782, 1.781477937, -1.821255978, 1.330274429)


def _by_series(xp, d):
    k, total = 1 / (1 + _SCALE * abs(d)), _SERIES[-1]
    for coefficient in _SERIES[-2::-1]:
        total = coefficient + k * total
    tail = _DENSITY * xp.exp(-0.5 * d * d) * k * total
    return xp.where(d > 0, 1 - tail, tail)


def _prices(xp, normal, spot, strike, years):
    spread = VOLATILITY * xp.sqrt(years)
    d = (xp.log(spot / strike) + (RATE + 0.5 * VOLATILITY**2) * years) / spread
    discounted = strike * xp.exp(-RATE * years)
    call = spot * normal(d) - discounted * normal(d - spread)
    return call, call - spot + discounted


def _with_numr(form, options, wrapper=nr.compile):
    normal = nr.special.ndtr if form == "ndtr" else partial(_by_series, nr)
    return partial(wrapper(partial(_prices, nr, normal)), *map(nr.asarray, options))


def _with_numpy(form, options):
    from scipy.special import ndtr

    return partial(_prices, np, ndtr if form == "ndtr" else partial(_by_series, np), *options)


def _with_jax(form, options):
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    os.environ["NPROC"] = "1"  # the size of XLA's pool
    import jax
    from jax.scipy.special import ndtr

    jax.config.update("jax_enable_x64", True)
    normal = ndtr if form == "ndtr" else partial(_by_series, jax.numpy)
    prices, arrays = jax.jit(partial(_prices, jax.numpy, normal)), list(map(jax.numpy.asarray, options))
    return lambda: jax.block_until_ready(prices(*arrays))


def _with_numexpr(form, options):
    if form == "ndtr":
        raise NotImplementedError
    import numexpr

    numexpr.set_num_threads(1)
    series = "(k * ({} + k * ({} + k * ({} + k * ({} + k * {})))))".format(*_SERIES)

    def of(text, **arrays):
        return numexpr.evaluate(text, arrays)

    def normal(d):
        k = of(f"1 / (1 + {_SCALE} * abs(d))", d=d)
        tail = of(f"{_DENSITY} * exp(-0.5 * d * d) * {series}", d=d, k=k)
        return of("where(d > 0, 1 - tail, tail)", d=d, tail=tail)

    def prices(s, x, t):
        d = of(f"(log(s / x) + {RATE + 0.5 * VOLATILITY**2} * t) / ({VOLATILITY} * sqrt(t))", s=s, x=x, t=t)
        lower, paid = of(f"d - {VOLATILITY} * sqrt(t)", d=d, t=t), of(f"x * exp(-{RATE} * t)", x=x, t=t)
        call = of("s * a - paid * b", s=s, a=normal(d), paid=paid, b=normal(lower))
        return call, of("call - s + paid", call=call, s=s, paid=paid)

    return partial(prices, *options)


PRICERS = {
    "numr": _with_numr,
    "numr eager": partial(_with_numr, wrapper=lambda function: function),
    "numpy": _with_numpy,
    "numexpr": _with_numexpr,
    "jax": _with_jax,
}


class BlackScholes:
    """On one thread."""

    param_names = ("library", "form")
    params = (list(PRICERS), ["series", "ndtr"])

    def setup(self, library, form):
        rng, self.threads = np.random.default_rng(0), nr.get_num_threads()
        options = [rng.uniform(*bounds, OPTIONS) for bounds in ((5, 30), (1, 100), (0.25, 10))]
        self.call = PRICERS[library](form, options)
        nr.set_num_threads(1)
        np.testing.assert_allclose(self.call(), _with_numpy(form, options)(), atol=1e-10)

    def teardown(self, library, form):
        nr.set_num_threads(self.threads)

    def time_prices(self, library, form):
        self.call()


def _fused_chain(x, y):
    for count in range(25):
        x = x * y + 0.5 * count
    return x


def _broken_chain(x, y):
    """Reductions and products keep it from being one kernel."""
    for _ in range(10):
        x = (x @ y) * 0.5 + y
        x = x - x.max()
    return x


class TinyChain:
    """Fifty operations on nine elements."""

    param_names = ("library", "case")
    cases = {"element-wise": _fused_chain, "mixed": _broken_chain}
    params = (["numr", "numr eager", "numpy"], list(cases))

    def setup(self, library, case):
        function, xp = self.cases[case], np if library == "numpy" else nr
        operands = map(xp.asarray, np.random.default_rng(0).random((2, 3, 3)))
        self.call = partial(nr.compile(function) if library == "numr" else function, *operands)
        self.call()

    def time_call(self, library, case):
        self.call()


def _rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def _total_variation(image, noisy):
    down, across = image[1:, :-1] - image[:-1, :-1], image[:-1, 1:] - image[:-1, :-1]
    return nr.sqrt(down * down + across * across + 1e-6).sum() + ((image - noisy) ** 2).sum()


def _misfit(p, times, seen):
    return ((p[0] * nr.exp(-p[1] * times) + p[2] - seen) ** 2).sum()


def _mixture(p, x):
    z = (x[:, None] - p[0]) * nr.exp(-p[1])
    return -nr.special.logsumexp(p[2] - p[1] - 0.5 * z * z, axis=1).mean()


def _network(first, second, inputs):
    return (nr.tanh(nr.tanh(inputs @ first) @ second) ** 2).mean()


def _cross_entropy(scores):
    return (nr.special.logsumexp(scores, axis=1) - scores[:, 0]).mean()


def _evidence(features, y):
    factor = nr.linalg.cholesky(features @ features.T + nr.eye(len(y)))
    whitened = nr.linalg.solve_triangular(factor, y, lower=True)
    return whitened @ whitened / 2 + nr.log(nr.diagonal(factor)).sum()


class Gradients:
    """With respect to the first argument."""

    param_names = ("what", "case")
    cases = {
        "rosenbrock 1e6": (_rosenbrock, 10**6),
        "total variation 1000^2": (_total_variation, (1000, 1000), (1000, 1000)),
        "curve fit 1e6": (_misfit, 3, 10**6, 10**6),
        "mixture of 8, 1e5": (_mixture, (3, 8), 10**5),
        "network 512": (_network, (512, 512), (512, 512), (512, 512)),
        "cross-entropy 1000^2": (_cross_entropy, (1000, 1000)),
        "gaussian process 500": (_evidence, (500, 100), 500),
        "spectrum 2^18": (lambda x: nr.log1p(abs(nr.fft.rfft(x)) ** 2).sum(), 1 << 18),
    }
    forms = {
        "function": lambda f: f,
        "gradient": nr.value_and_grad,
        "compiled function": nr.compile,
        "compiled gradient": lambda f: nr.compile(nr.value_and_grad(f)),
    }
    params = (list(forms), list(cases))

    def setup(self, what, case):
        (function, *shapes), rng = self.cases[case], np.random.default_rng(0)
        operands = (nr.asarray(rng.normal(0, 0.1, shape)).copy() for shape in shapes)
        self.call = partial(self.forms[what](function), *operands)
        self.call()

    def time_call(self, what, case):
        self.call()


class Checkpoints:
    """The gradient of 100 steps, in blocks of 10. Checkpoints are to cut its peak memory fourfold."""

    param_names = ("blocks", "run")
    params = (["plain", "checkpointed"], ["eager", "compiled"])

    def setup(self, blocks, run):
        def steps(x):
            for _ in range(10):
                x = nr.sin(x[::-1])
            return x

        def total(x):
            for _ in range(10):
                x = (steps if blocks == "plain" else nr.checkpoint(steps))(x)
            return x.sum()

        # So small an array is not pooled, and so tracemalloc sees it.
        self.call = partial(nr.grad(total) if run == "eager" else nr.compile(nr.grad(total)), nr.ones(15_000))
        self.call()

    def time_gradient(self, blocks, run):
        self.call()

    def track_peak_bytes(self, blocks, run):
        tracemalloc.start()
        try:
            self.call()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    track_peak_bytes.unit = "bytes"
