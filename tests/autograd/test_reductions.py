"""Derivatives of reductions, scans, sorts and statistics: the options and edge values that no case has."""

import math

import numpy as np
import pytest

import numr as nr
from tests.support.derivatives import assert_derivatives, inexact

NAN, INF = math.nan, math.inf
_RNG = np.random.default_rng(0)
X, W = _RNG.uniform(-2, 2, (2, 3, 7))
P, Z, FIRST = abs(W) + 0.5, X + 1j * W, np.array(0.7)
MASK = np.arange(21).reshape(3, 7) % 4 > 0
GAPS = np.where(MASK, X, NAN)
KNOTS, Q = np.array([-1.5, -0.4, 0.3, 1.6]), np.array([0.02, 0.31, 0.77])
ORDERLESS = "add", "multiply", "maximum", "fmin", "hypot", "logaddexp", "logaddexp2"
ORDERED = "subtract", "divide", "power", "arctan2"


def _methods(name):
    function = getattr(nr, name)
    return lambda x, first: [
        function.reduce(x, 1),
        function.reduce(x, 1, initial=first, where=MASK),
        function.accumulate(x, 0),
        *(function.reduceat(x, starts, 1) for starts in ([1, 2, 5], [4, 1, 1, 6, 0])),
    ]


def _with_options(*names):
    return lambda x, first: [getattr(nr, name)(x, 1, initial=first, where=MASK) for name in names]


def _moments(x):
    return [f(x, 1, bias=False, nan_policy="omit") for f in (nr.stats.skew, nr.stats.kurtosis)]


def _histograms(x, w):
    return [
        nr.histogram(x, 3, weights=w, density=True),
        nr.histogram2d(x[0], x[1], 2, weights=w[0]),
        nr.histogram(x, 3, (w[0, 0] - 3, w[0, 1])),
    ]


CALLS = {
    "initial": (_with_options("sum", "prod", "max", "min"), X, FIRST),
    "initial with gaps": (_with_options("nansum", "nanprod", "nanmax"), GAPS, FIRST),
    "complex initial": (_with_options("sum", "prod", "max"), Z, FIRST + 0.2j),
    "several axes": (lambda x: [f(x.reshape(3, 1, 7), (0, 2)) for f in (nr.prod, nr.ptp, nr.std)], X),
    "no axes": (lambda x: [f(x) for f in (nr.prod, nr.max, nr.mean, nr.cumprod, nr.median)], FIRST),
    "given mean": (lambda x, m: nr.std(x, 1, where=MASK, mean=m, ddof=1), Z, Z[:, :1] / 2),
    "masked variance": (lambda x: nr.var(x, 1, where=MASK), GAPS),
    **{f"{name} methods": (_methods(name), P, FIRST) for name in (*ORDERLESS, *ORDERED)},
    "complex quotients": (_methods("divide"), Z, FIRST + 0.2j),
    "norms": (lambda x: [nr.linalg.norm(x, p, 1) for p in (1, 2, 0.5, -2, 3, INF, -INF, 0)], Z),
    "whole partition": (lambda x: nr.partition(x, 40), np.arange(300.0) * 37 % 301),
    "q": (lambda x, q: [nr.quantile(x, q, 1, method=m) for m in ("linear", "weibull", "midpoint")], X, Q),
    "q with gaps": (lambda x, q: nr.nanpercentile(x, q, 1), GAPS, Q * 100),
    "nanmedian": (nr.nanmedian, GAPS.ravel()),
    "weighted covariance": (lambda x, w: nr.cov(x, fweights=np.arange(7), aweights=w), Z, P[0]),
    "many variables": (lambda x: [nr.cov(x.T), nr.corrcoef(x, rowvar=False)], X),
    "weighted histograms": (_histograms, X, P),
    "moments with gaps": (lambda x: [*_moments(x), nr.stats.zscore(x, 1, 1, "omit")], GAPS),
    "complex scores": (lambda x: nr.stats.zscore(x, 1), Z),
    "interp": (lambda x, xp, fp, end: nr.interp(x, xp, fp, end, 2 * end), X, KNOTS, Z[0, :4], FIRST),
    "one knot": (nr.interp, X, KNOTS[:1], W[0, :1]),
    "digitize": (lambda x, bins: x * nr.digitize(x, bins), X, KNOTS[::-1]),
}


@pytest.mark.full
@pytest.mark.parametrize("name", CALLS)
def test_options_have_derivatives_that_can_be_recorded(name):
    call, *given = CALLS[name]
    arrays = [nr.array(x) for x in given]

    def gradients(*arrays):
        outputs, pull = nr.vjp(lambda *x: inexact(call(*x)), *arrays)
        return pull([nr.ones_like(x) for x in outputs])

    assert_derivatives(lambda *x: inexact(call(*x)), arrays)
    for recorded, eager in zip(nr.graph.record(gradients, *arrays)(*arrays), gradients(*arrays), strict=True):
        assert nr.isfinite(eager).all()
        np.testing.assert_allclose(recorded, eager, rtol=1e-12, atol=1e-13)


def _summed(function):
    return lambda x: function(x).sum()


EDGES = [
    (nr.prod, [2, 0, 3], [0, 6, 0]),
    (nr.prod, [0, 0, 3], [0, 0, 0]),
    (nr.prod, [1e-200, 2e-200], [2e-200, 1e-200]),
    (nr.prod, [1e200, 1e200, 1e-200, 1e-200], [1e-200, 1e-200, 1e200, 1e200]),
    (nr.prod, [], []),
    (_summed(nr.cumprod), [2, 0, 3], [1, 8, 0]),
    (_summed(nr.cumprod), [], []),
    (nr.max, [1, 3, 3], [0, 0.5, 0.5]),
    (nr.max, [1, NAN, 3], [0, 1, 0]),
    (lambda x: nr.max(x, initial=3), [1, 3], [0, 0.5]),
    (nr.nanmin, [2, NAN, 3], [1, 0, 0]),
    (nr.std, [2, 2], [0, 0]),
    (nr.var, [1e16, 1e16 + 2], [-1, 1]),
    (nr.linalg.norm, [0, 0], [0, 0]),
    (nr.linalg.norm, [3e-310, 4e-310], [0.6, 0.8]),
    pytest.param(lambda x: nr.linalg.norm(x, 3), [0, 2], [0, 1], marks=pytest.mark.full),
    pytest.param(nr.logaddexp.reduce, [1e17, 1e17, -INF], [0.5, 0.5, 0], marks=pytest.mark.full),
    (nr.median, [5, 1, 2, 9], [0.5, 0, 0.5, 0]),
    (nr.median, [5, NAN, 2], [0, 1, 0]),
    (lambda x: nr.sort(x)[0], [2, 1, 1], [0, 1, 0]),
    (lambda q: nr.quantile([0.0, 1.0, 5.0], q).sum(), [0, 0.5, 1], [2, 8, 8]),
    (lambda x: nr.interp(x, [0, 1, 2], [0, 1, 5]).sum(), [-INF, 0, 1, 2, 3], [0, 1, 4, 4, 0]),
]


@pytest.mark.parametrize(("function", "point", "expected"), EDGES)
def test_edge_values(function, point, expected):
    np.testing.assert_allclose(nr.grad(function)(nr.asarray(point, float)), expected, rtol=1e-12)


@pytest.mark.parametrize("point", [[2.0, 0.0, 3.0, 5.0], [0.0, 0.0, 3.0, 5.0], [0.0, 0.0, 0.0, 5.0]])
def test_products_have_higher_derivatives_at_zeros(point):
    assert_derivatives(lambda x: [nr.prod(x) + x[3], nr.cumprod(x)], [nr.asarray(point)], order=3)


@pytest.mark.full
def test_a_constant_variable_spoils_no_other_correlation():
    found = nr.grad(lambda x: nr.corrcoef(x, nr.ones(7))[0, 1])(nr.array(X))
    np.testing.assert_allclose(found, nr.grad(lambda x: nr.corrcoef(x)[0, 1])(nr.array(X)), atol=1e-15)


def test_recorded_indices_must_increase_for_a_gradient():
    x, increasing = nr.ones(4), nr.asarray([1, 3])
    graph = nr.graph.record(nr.grad(lambda x, at: nr.add.reduceat(x, at).sum()), x, increasing)
    assert graph(x, increasing).tolist() == [0, 1, 1, 1]
    with pytest.raises(ValueError, match="increase strictly"):
        graph(x, nr.asarray([3, 1]))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: nr.quantile(x, x[1]), "q must be in the range"),
        (lambda x: nr.cov(x, aweights=-x), "must not be negative"),
        (lambda x: nr.histogram(x * INF)[1][0], "not finite"),
    ],
)
def test_values_are_still_checked_under_grad(function, message):
    with pytest.raises(ValueError, match=message):
        nr.grad(function)(nr.asarray([1.0, 2.0]))


@pytest.mark.full
@pytest.mark.parametrize("name", ["mean", "max", "prod", "var", "cumsum", "cumprod", "median"])
def test_narrow_floats_are_worked_in_float32(name):
    def scaled(x):
        return getattr(nr, name)(x).astype("float32").sum() * (1 if name.startswith("cum") else 1024)

    x = nr.ones(3000 if name.startswith("cum") else 70_000, "float16")
    x[0], x[1] = 2, 0.5
    found, expected = nr.grad(scaled)(x), nr.grad(scaled)(x.astype("float32"))
    assert found.dtype == "float16"
    np.testing.assert_allclose(found.astype("float32"), expected, rtol=2.0**-10, atol=2.0**-24)
