"""Seeded goodness-of-fit tests. Each runs on the CPU, and on a device that computes in float32."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.random import default_rng
from numr.scalar.language import select
from numr.scalar.random import counts, variates
from tests.support.numpy_lanes import evaluate

DRAWS = 200_000
LEAST_P = 1e-4
#: Narrow bins at both ends look at the tails.
LEVELS = np.concatenate([[1e-4, 1e-3, 0.01], np.linspace(0.04, 0.96, 24), [0.99, 0.999, 0.9999]])
devices = pytest.mark.parametrize("device", ["cpu", "pretend"])


def draw(method, /, *parameters, device, size=DRAWS, **options):
    result = getattr(default_rng(2026), method)(*parameters, size=size, device=device, **options)
    assert result.device == device
    return np.asarray(result.to_device("cpu"))


def assert_fits(x, edges, below):
    """`below` is the probability of being at most each edge."""
    assert not np.isnan(x).any()
    seen = np.bincount(np.searchsorted(edges, x), minlength=len(edges) + 1)
    expected = np.diff([0, *below, 1]) * len(x)
    assert not seen[expected <= 0].any()
    assert stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue > LEAST_P


def assert_follows(x, law):
    edges = np.unique(law.ppf(LEVELS))
    assert_fits(x, edges, law.cdf(edges))


CASES = [
    ("random", (), stats.uniform()),
    ("uniform", (-3, 1e30), stats.uniform(-3, 1e30)),
    ("standard_normal", (), stats.norm()),
    ("normal", (5, 1e-2), stats.norm(5, 1e-2)),
    ("lognormal", (1, 12), stats.lognorm(12, scale=math.e)),
    ("standard_exponential", (), stats.expon()),
    ("exponential", (1e-25,), stats.expon(scale=1e-25)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("standard_cauchy", (), stats.cauchy()),
    ("rayleigh", (3,), stats.rayleigh(scale=3)),
    *(("weibull", (a,), stats.weibull_min(a)) for a in (0.15, 40)),
    *(("pareto", (a,), stats.lomax(a)) for a in (0.2, 1e20)),
    *(("power", (a,), stats.powerlaw(a)) for a in (0.2, 9)),
    *(("triangular", (1, mode, 5), stats.triang((mode - 1) / 4, 1, 4)) for mode in (1, 2, 5)),
    *(("gamma", (a, 2), stats.gamma(a, scale=2)) for a in (0.15, 0.999, 1, 2.5, 120, 1e5)),
    ("standard_gamma", (3,), stats.gamma(3)),
    *(("beta", ab, stats.beta(*ab)) for ab in [(0.2, 0.9), (1, 1), (2, 5), (0.3, 1e4), (1e5, 2e5)]),
    *(("chisquare", (df,), stats.chi2(df)) for df in (0.5, 3, 1e4)),
    *(("standard_t", (df,), stats.t(df)) for df in (0.2, 1, 5, 1e30)),
    *(("f", dfs, stats.f(*dfs)) for dfs in [(0.5, 7), (3, 0.6), (5, 9), (1e4, 1e5)]),
    *(("poisson", (lam,), stats.poisson(lam)) for lam in (0.001, 1, 9.99, 10, 14.5, 300.3, 2e6)),
    *(
        ("binomial", pair, stats.binom(*pair))
        for pair in [(1, 0.5), (19, 0.5), (20, 0.5), (30, 0.9), (45, 0.75), (1000, 0.3), (10**7, 0.375)]
    ),
    *(("binomial", (2**62, mean / 2**62), stats.poisson(mean)) for mean in (3, 10.5, 1000)),
    *(("geometric", (p,), stats.geom(p)) for p in (0.9, 0.2, 1e-9)),
    *(("negative_binomial", pair, stats.nbinom(*pair)) for pair in [(0.3, 0.1), (5, 0.5), (100, 1e-4)]),
    *(("noncentral_chisquare", x, stats.ncx2(*x)) for x in [(0.3, 1.5), (1, 0.01), (4, 30), (0.5, 1e4)]),
    ("noncentral_chisquare", (3, 0), stats.chi2(3)),
    *(("noncentral_f", x, stats.ncf(*x)) for x in [(0.6, 7, 2), (5, 1.5, 40)]),
    *(("wald", (m, s), stats.invgauss(m / s, scale=s)) for m, s in [(1, 3), (50, 0.1), (2, 1e4)]),
    ("wald", (1e30, 1e-20), stats.levy(scale=1e-20)),
    *(("vonmises", (0, kappa), stats.vonmises(kappa)) for kappa in (1e-9, 0.5, 4)),
    ("vonmises", (0, 0), stats.uniform(-math.pi, math.tau)),
    *(("vonmises", (0, kappa), stats.norm(0, kappa**-0.5)) for kappa in (1e9, 1e38)),
    *(
        ("hypergeometric", (good, bad, n), stats.hypergeom(good + bad, good, n))
        for good, bad, n in [(1, 1, 1), (19, 21, 20), (20, 20, 20), (900, 30, 800), (70, 500, 333)]
    ),
    *(("hypergeometric", (9 * 10**8, 10**8, n), stats.binom(n, 0.9)) for n in (30, 5000)),
    *(("logseries", (p,), stats.logser(p)) for p in (0.01, 0.6, 0.99)),
    ("bernoulli", (0.3,), stats.bernoulli(0.3)),
    ("integers", (-3, 14), stats.randint(-3, 14)),
]


@devices
@pytest.mark.parametrize(("method", "parameters", "law"), CASES, ids=[f"{x[0]}{x[1]}" for x in CASES])
def test_draws_follow_the_distribution(method, parameters, law, device):
    assert_follows(draw(method, *parameters, device=device), law)


@devices
@pytest.mark.parametrize(
    ("n", "p"), [(None, 2.0**50), (None, 2.0**62), (2**62, 0.5), (2**63 - 1, 0.8125), (10**15 + 1, 2**-7)]
)
def test_vast_counts_are_normal_and_reach_every_integer(n, p, device):
    x = draw("poisson", p, device=device) if n is None else draw("binomial", n, p, device=device)
    mean, variance = (Fraction(p), p) if n is None else (n * Fraction(p), n * p * (1 - p))
    assert_follows((x - round(mean)) / math.sqrt(variance), stats.norm())
    assert stats.chisquare(np.bincount(x % 64)).pvalue > LEAST_P


@devices
@pytest.mark.parametrize("a", [1 + 2**-20, 1.0625, 1.125, 2, 9])
def test_zipf_is_cut_off_at_the_end_of_int64_and_reaches_every_integer(a, device):
    x, edges = (
        draw("zipf", a, device=device),
        np.array([1, 2, 3, 4, 6, 8, 99, 10**4, 10**9, 10**17, 6 * 10**18]),
    )
    whole, *beyond = special.zeta(a, [1, *(edges + 1.0)]) - special.zeta(a, 2.0**63)
    is_seen = np.array(beyond) / whole > 1e-4
    assert_fits(x, edges[is_seen], 1 - np.array(beyond)[is_seen] / whole)
    if a < 2:
        assert stats.chisquare(np.bincount(x[x > 2**55] % 8)).pvalue > LEAST_P


@devices
@pytest.mark.parametrize("mu", [3, -3, 2.0**60])
def test_angles_wrap(mu, device):
    x = draw("vonmises", mu, 2, device=device)
    assert abs(x).max() <= x.dtype.type(math.pi)
    assert_follows(np.angle(np.exp(1j * x) / np.exp(1j * mu)), stats.vonmises(2))


@devices
def test_multivariate_hypergeometric(device):
    colors = np.array([300, 0, 7, 1000, 93])
    x = draw("multivariate_hypergeometric", colors, 900, size=40_000, device=device)
    assert (x.sum(axis=1) == 900).all()
    for columns in ([0], [2], [3], [1, 4], [0, 4]):
        assert_follows(x[:, columns].sum(axis=1), stats.hypergeom(1400, colors[columns].sum(), 900))


@pytest.mark.parametrize("table", [(20, 20, 20), (21, 21, 21), (20, 30, 25)])
def test_the_narrowest_hypergeometric_counts_stay_under_the_hat(table):
    """The draws with the greatest height are rejected, wherever they fall."""

    class Highest(variates.Supply):
        def word(self):
            return self.state.pop(0)

        def until_accepted(self, needed, attempt, unneeded):
            return select(attempt(self)[0], unneeded * 0 - 1, unneeded)

    def count(word, *table):
        return counts.hypergeometric(Highest([word, word, word | 2**64 - 1], nr.float64), *table)

    words = np.arange(1, 2**14, dtype="u8") << np.uint64(50)
    assert (evaluate(count, words, *map(np.int64, table)) >= 0).all()


@pytest.mark.parametrize("shape", [1e12, 1e24])
def test_a_vast_gamma_is_normal(shape):
    assert_follows((draw("gamma", shape, device="cpu") - shape) / math.sqrt(shape), stats.norm())


@pytest.mark.parametrize(("shape", "device"), [(1e-3, "cpu"), (1e-2, "pretend")])
def test_a_small_gamma_spreads_over_the_exponents(shape, device):
    edges = np.logspace(-300 if device == "cpu" else -36, 0, 20)
    assert_fits(draw("gamma", shape, device=device), edges, special.gammainc(shape, edges))


@pytest.mark.parametrize(
    ("a", "device"), [(5e-324, "cpu"), (1e-300, "cpu"), (1e-45, "cpu"), (1e-30, "pretend")]
)
def test_tiny_shapes_give_the_limits(a, device):
    assert not draw("gamma", a, size=999, device=device).any()
    assert not draw("chisquare", a, size=999, device=device).any()
    assert_fits(draw("beta", a, 3 * a, device=device), [0, 1 - 1e-7, 1], [0.75, 0.75, 1])
    assert_fits(draw("standard_t", a, device=device), [-1e30, 1e30], [0.5, 0.5])
    assert_fits(draw("f", 2 * a, 6 * a, device=device), [0, 1e30], [0.75, 0.75])
    assert_fits(draw("noncentral_chisquare", a, 2, device=device), [0], [math.exp(-1)])
    assert_fits(draw("noncentral_f", 2 * a, 6 * a, 2, device=device), [0, 1e30], [0.75 / math.e] * 2)
    shares = draw("dirichlet", [a, 0, 3 * a], device=device)
    assert (shares.max(axis=1) == 1).all()
    assert_fits(shares.argmax(axis=1), [0, 1], [0.25, 0.25])


def test_the_ends_of_the_domains():
    rng = default_rng(1)
    assert rng.binomial([0, 7, 2**63 - 1, 2**63 - 1], [0.5, 0, 0, 1]).tolist() == [0, 0, 0, 2**63 - 1]
    assert rng.poisson([0, 5e-324]).tolist() == [0, 0]
    assert rng.geometric([1, 1e-300]).tolist() == [1, 2**63 - 1]
    assert rng.negative_binomial(3, 1) == rng.weibull(0) == rng.gamma(0) == rng.gamma(-0.0) == 0
    assert rng.normal(3, 0) == rng.uniform(3, 3) == rng.laplace(3, 0) == 3
    assert rng.hypergeometric([0, 0, 5, 5], [0, 4, 0, 9], [0, 3, 2, 14]).tolist() == [0, 0, 2, 5]
    assert rng.logseries([0, -0.0, 5e-324]).tolist() == rng.zipf([99, 1e9, 1.7e308]).tolist() == [1, 1, 1]
    assert rng.vonmises(1, 1.7e308) == rng.wald(1, 1.7e308) == 1
    assert rng.beta(1.7e308, 1.7e308) == 0.5
    assert rng.f(1.7e308, 1.7e308) == 1
    assert rng.gamma(1.7e308) == 1.7e308
    assert abs(rng.standard_t(1.7e308)) < 9
    assert rng.dirichlet([1.7e308] * 4).tolist() == [0.25] * 4


@pytest.mark.parametrize("span", [3 * 2**62, 2**63 + 2, 2**64 - 1, 2**64, 3 * 2**30])
def test_wide_ranges_are_even(span):
    """Scaling one word would favour a residue, and a remainder would favour the lower values."""
    x = draw("integers", span, device="cpu", dtype="uint64")
    assert_follows(x / float(span), stats.uniform())
    pairs = x[:-1] % 6 * 6 + x[1:] % 6
    assert stats.chisquare(np.bincount(pairs[::2].astype(int))).pvalue > LEAST_P


@devices
def test_each_draw_has_its_own_parameters(device):
    rates, shapes = [0.5, 40, 3, 1e4], [0.3, 50, 2]
    for x, rate in zip(draw("poisson", rates, size=(50_000, 4), device=device).T, rates, strict=True):
        assert_follows(x, stats.poisson(rate))
    for x, shape in zip(draw("gamma", shapes, size=(50_000, 3), device=device).T, shapes, strict=True):
        assert_follows(x, stats.gamma(shape))


@pytest.mark.parametrize(("real", "ulps"), [(nr.float64, 8), (nr.float32, 8)])
def test_inversion_is_accurate_to_the_last_word(real, ulps):
    words = np.concatenate([[0], np.logspace(0, 18.9, 400).astype("u8")]).astype("u8")
    tail, tolerance = (words + 0.5) / 2.0**64, ulps * float(nr.finfo(real).eps)

    def check(variate, words, expected, atol=0.0):
        np.testing.assert_allclose(evaluate(lambda x: variate(x, real), words), expected, tolerance, atol)

    check(variates.normal, words, special.ndtri(tail), tolerance / 4)
    check(variates.normal, ~words, -special.ndtri(tail), tolerance / 4)
    check(variates.exponential, words, -np.log1p(-tail))
    check(variates.exponential, ~words, -np.log(tail))


@pytest.mark.parametrize("mean", [10, 17.3, 5000.5, 1e7])
def test_the_rejection_test_uses_the_true_probabilities(mean):
    k = np.unique(np.maximum(0, np.round(mean + np.linspace(-7, 7, 99) * math.sqrt(mean))))
    with mpmath.workprec(200):
        mu = mpmath.mpf(mean)
        exact = [
            x * mpmath.log(mu) - mu - mpmath.loggamma(x + 1) + mpmath.log(2 * mpmath.pi * mu) / 2
            for x in k.tolist()
        ]
    found = evaluate(counts._log_weight, np.float64(mean), k - mean + 1)
    np.testing.assert_allclose(found, np.array(exact, float), rtol=0, atol=2e-11)


@devices
def test_multinomial(device):
    p = [0.125, 0, 0.25, 0.5, 2**-20, 0.125 - 2**-20, 0]
    x = draw("multinomial", 10**6, p, size=40_000, device=device)
    assert (x.sum(axis=1) == 10**6).all()
    assert not x[:, [1, 6]].any()
    for columns in ([0], [2], [3], [4], [5], [0, 5]):
        assert_follows(x[:, columns].sum(axis=1), stats.binom(10**6, np.sum(np.take(p, columns))))
    vast = draw("multinomial", 2**62, [1, 2.0**-60], size=40_000, device=device)
    assert_follows(vast[:, 1], stats.poisson(4))


@devices
@pytest.mark.parametrize("alpha", [[1, 2, 7], [0.3, 0.5, 0.9], [0.3, 1e3, 1]])
def test_dirichlet(alpha, device):
    x = draw("dirichlet", alpha, size=50_000, device=device)
    np.testing.assert_allclose(x.sum(axis=1), 1, rtol=4 * np.finfo(x.dtype).eps)
    for column in (0, 2):
        assert_follows(x[:, column], stats.beta(alpha[column], sum(alpha) - alpha[column]))


COVARIANCE = np.array([[4, 1, -1], [1, 2, 0.5], [-1, 0.5, 1]])
DIRECTIONS = np.array([[1, 0, 0], [0, 0, 1], [1, -2, 3]])


@pytest.mark.parametrize(("method", "device"), [("svd", "cpu"), ("eigh", "cpu"), ("cholesky", "pretend")])
def test_multivariate_normal(method, device):
    x = draw("multivariate_normal", [1, 2, 3], COVARIANCE, size=50_000, method=method, device=device)
    for v in DIRECTIONS:
        assert_follows(x @ v, stats.norm(v @ [1, 2, 3], math.sqrt(v @ COVARIANCE @ v)))


def test_a_singular_covariance_keeps_draws_in_its_plane():
    x = draw("multivariate_normal", [0, 0], [[1, 2], [2, 4]], size=99, check_valid="raise", device="cpu")
    np.testing.assert_allclose(x[:, 1], 2 * x[:, 0], atol=1e-6)


@devices
@pytest.mark.parametrize("df", [2.01, 7, 1e4])
def test_wishart(df, device):
    x = draw("wishart", df, COVARIANCE, size=50_000, device=device)
    np.testing.assert_array_equal(x, x.mT)
    for v in DIRECTIONS:
        assert_follows(x @ v @ v, stats.chi2(df, scale=v @ COVARIANCE @ v))
