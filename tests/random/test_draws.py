"""Shapes, dtypes, the mapping from words to draws, and bad input."""

import zlib
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.random import PCG64, Generator, Halton, LatinHypercube, Sobol, default_rng, drawing
from numr.scalar.random import variates
from tests.support.numpy_lanes import evaluate
from tests.support.processes import output_of

#: A valid value for each parameter, in order, and invalid ones.
NAN, INF = float("nan"), float("inf")
POSITIVE, SCALE, CHANCE, LOC = (2.5, 0, -1, NAN, INF), (2.5, -1, NAN, INF), (0.3, -0.1, 1.1, NAN), (1.5,)
PARAMETERS = {
    **{method: {} for method in ("random", "standard_normal", "standard_exponential", "standard_cauchy")},
    **{method: {"loc": LOC, "scale": SCALE} for method in ("normal", "laplace", "logistic", "gumbel")},
    **{method: {"scale": SCALE} for method in ("exponential", "rayleigh")},
    **{method: {"a": POSITIVE} for method in ("pareto", "power")},
    **{method: {"df": POSITIVE} for method in ("chisquare", "standard_t")},
    "uniform": {"low": (1, NAN, -INF, 5), "high": (4, INF, 0)},
    "lognormal": {"mean": LOC, "sigma": SCALE},
    "weibull": {"a": SCALE},
    "triangular": {"left": (0, NAN, 2), "mode": (1, -1, 5), "right": (4, INF, 0.5)},
    "standard_gamma": {"shape": SCALE},
    "gamma": {"shape": (0.7, *SCALE[1:]), "scale": SCALE},
    "beta": {"a": POSITIVE, "b": POSITIVE},
    "f": {"dfnum": POSITIVE, "dfden": POSITIVE},
    "noncentral_chisquare": {"df": POSITIVE, "nonc": SCALE},
    "noncentral_f": {"dfnum": POSITIVE, "dfden": POSITIVE, "nonc": SCALE},
    "wald": {"mean": POSITIVE, "scale": POSITIVE},
    "vonmises": {"mu": LOC, "kappa": SCALE},
    "hypergeometric": {"ngood": (50, -1, 10**9, 0.5), "nbad": (70, -1, 10**9), "nsample": (40, -1, 121)},
    "zipf": {"a": (*POSITIVE, 1)},
    "logseries": {"p": (*CHANCE, 1)},
    "integers": {"low": (-2, 90, 0.5, NAN), "high": (90, -2, 2**63 + 1, INF)},
    "bernoulli": {"p": CHANCE},
    "binomial": {"n": (70, -1, 2.5, 2**63, NAN), "p": CHANCE},
    "poisson": {"lam": (12.5, -1, NAN, 1e19)},
    "geometric": {"p": (*CHANCE, 0)},
    "negative_binomial": {"n": POSITIVE, "p": (*CHANCE, 0, 1e-30)},
}
methods = pytest.mark.parametrize("method", PARAMETERS)


def valid(method):
    return {name: values[0] for name, values in PARAMETERS[method].items()}


def draw(rng, method, **options):
    return getattr(rng, method)(**{**valid(method), **options})


@methods
def test_a_stream_does_not_depend_on_how_it_is_cut_into_calls(method, monkeypatch):
    whole, rng = draw(default_rng(1), method, size=3000).tolist(), default_rng(1)
    sizes = [None, 1, 0, *[None] * 1100, (2, 3), (), [5], 1200, np.int64(4)]
    found = [x for size in sizes for x in np.ravel(draw(rng, method, size=size)).tolist()]
    assert found == whole[: len(found)]
    monkeypatch.setattr(drawing, "PIECE_WORDS", 64)
    arrays = {name: np.full((2, 1, 100), value) for name, value in valid(method).items()}
    assert draw(default_rng(1), method, size=(2, 15, 100), **arrays).reshape(-1).tolist() == whole


def test_single_draws_follow_changes_of_parameter_method_and_state():
    def run(size):
        rng, other, found = default_rng(1), default_rng(2), []
        for step in range(700):
            found += [rng.gamma(2, 1, size), rng.normal(step // 3, 1, size), other.gamma(2, 1, size)]
            if step == 50:
                state = rng.bit_generator.state
            if step == 53:
                rng.bit_generator.state = state
        return [x.item() for x in found]

    assert run(None) == run(1)


@methods
def test_shapes_and_dtypes_are_numpys(method):
    numpys = np.random.default_rng(1)
    for size in (None, 0, 3, (2, 0), (2, 3)):
        ours = draw(default_rng(1), method, size=size)
        theirs = draw(numpys, method, size=size) if method != "bernoulli" else numpys.random(size) < 0.5
        assert (ours.shape, ours.dtype) == (np.shape(theirs), np.asarray(theirs).dtype)
    arrays = {
        name: [[value]] * 2 if at else [value] * 3 for at, (name, value) in enumerate(valid(method).items())
    }
    if arrays:
        assert draw(default_rng(1), method, **arrays).shape == ((2, 3) if len(arrays) > 1 else (3,))
        with pytest.raises(ValueError, match=f"{method}: parameters of shape .* the size"):
            draw(default_rng(1), method, size=2, **arrays)


@methods
def test_an_invalid_parameter_is_named_and_draws_nothing(method):
    rng = default_rng(1)
    draw(default_rng(1), method)  # so that a shortcut must refuse too
    for name, (good, *others) in PARAMETERS[method].items():
        for bad in others:
            for value in (bad, [good, bad], np.array(bad)):
                with pytest.raises(ValueError, match=rf"^{method}: .*\b{name}\b"):
                    draw(rng, method, **{name: value})
        for value in (1j, "1", [1j]):
            with pytest.raises(TypeError, match=rf"^{method}: {name} must be real"):
                draw(rng, method, **{name: value})
    assert rng.random() == default_rng(1).random()


@pytest.mark.parametrize("method", ["random", "normal", "exponential", "gamma", "beta"])
def test_float32_draws_are_the_float64_ones_rounded(method):
    exact = np.asarray(draw(default_rng(1), method, size=500))
    for options in ({"dtype": "float32"}, {"device": "pretend"}):
        found = draw(default_rng(1), method, size=500, **options)
        assert found.dtype == nr.float32
        np.testing.assert_allclose(np.asarray(found.to_device("cpu")), exact, rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize(("dtype", "digits"), [("float16", 11), ("bfloat16", 8), ("float8_e4m3fn", 4)])
def test_narrow_floats_stay_below_one(dtype, digits):
    found = np.asarray(default_rng(1).random(50_000, dtype).astype("float64"))
    np.testing.assert_array_equal(np.unique(found), np.arange(2**digits) / 2**digits)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "int64", "uint64"])
def test_integers_reach_the_ends_of_their_dtype(dtype):
    least, greatest = (0, 1) if dtype == "bool" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    rng = default_rng(1)
    for low in (least, greatest - 1):
        for bounds in (
            (low, low + 2, False),
            (np.array([low], dtype), low + 2, False),
            (low, np.array([low + 1], dtype), True),
        ):
            found = rng.integers(*bounds[:2], 99, dtype, bounds[2])
            assert (found.dtype, set(found.tolist())) == (dtype, {low, low + 1})
    whole = rng.integers(least, greatest, 999, dtype, endpoint=True).tolist()
    assert min(whole) < least + (greatest - least) / 50 < greatest - (greatest - least) / 50 < max(whole)
    for low, high, name in ((least - 1, greatest, "low"), (least, greatest + 2, "high")):
        with pytest.raises(ValueError, match=f"{name} is out of bounds"):
            rng.integers(low, high, dtype=dtype)


def test_integers_scale_a_fraction_of_two_words_exactly():
    """So each value has the floor or the ceiling of `2**128 / span` fractions."""
    words = np.asarray(default_rng(1).bit_generator.random_raw(2001))
    lower = evaluate(variates.scrambled, words[1:])
    fractions = [high << 64 | low for high, low in zip(words[:-1].tolist(), lower.tolist(), strict=True)]
    for span in (7, 2**32 + 1, 2**63 + 1, 3 * 2**62, 2**64 - 1, 2**64):
        assert default_rng(1).integers(span, size=2000, dtype="u8").tolist() == [
            x * span >> 128 for x in fractions
        ]


def test_parameters_may_be_numbers_that_no_one_dtype_holds():
    rng, top = default_rng(1), 2**64 - 1
    assert rng.integers([0, top], [0, top], dtype="uint64", endpoint=True).tolist() == [0, top]
    assert rng.binomial([2**53 + 1, 2.0], 1).tolist() == [2**53 + 1, 2]
    assert rng.binomial(np.array([3, 4], "float16"), 1).tolist() == [3, 4]
    assert rng.normal([10**30, Fraction(1, 4)], 0).tolist() == [1e30, 0.25]
    assert rng.normal(Fraction(1, 4), 0) == 0.25
    assert rng.choice(2, p=[Fraction(0), Fraction(1)]) == 1


@pytest.mark.parametrize("name", ["seed", "randn", "normal"])
def test_numpys_global_functions_point_to_a_generator(name):
    with pytest.raises(AttributeError, match="default_rng"):
        getattr(nr.random, name)


def test_normal_vectors_do_not_depend_on_the_solvers_choice_of_basis():
    cov = np.eye(4) + 0.5
    expected = np.asarray(default_rng(1).standard_normal((9, 4))) @ scipy.linalg.sqrtm(cov)
    for method in ("svd", "eigh"):
        found = default_rng(1).multivariate_normal(np.zeros(4), cov, 9, method=method)
        np.testing.assert_allclose(found, expected, atol=1e-13)


def test_an_empty_draw_may_have_an_empty_range():
    assert default_rng(1).integers(0, 0, 0).shape == (0,)


def test_out_is_filled_in_row_major_order():
    expected = default_rng(1).standard_gamma([1, 2, 3], (4, 3)).tolist()
    for out in (nr.empty((4, 3)), nr.empty((3, 8)).T[::2], np.empty((4, 3))):
        assert default_rng(1).standard_gamma([1, 2, 3], out=out) is out
        assert out.tolist() == expected
    assert default_rng(1).random(out=nr.empty(2, "f4")).tolist() == default_rng(1).random(2, "f4").tolist()
    assert default_rng(1).random(out=nr.empty(())) == default_rng(1).random()


def test_parameters_choose_the_device():
    rng, rates = default_rng(1), nr.ones(3, "float32", device="pretend")
    assert rng.normal(np.zeros(3), rates).device == rng.choice(rates, 2).device == "pretend"
    assert rng.poisson(rates, device="cpu").device == "cpu"
    assert rng.multinomial([[1], [2]], [[0.5, 0.5]] * 3, (4, 2, 3), dtype="i1", device="pretend").shape == (
        4,
        2,
        3,
        2,
    )


@pytest.mark.parametrize("categories", [1, 2, 5, 11, 32])
def test_one_multinomial_is_a_batch_of_one(categories):
    p = np.random.default_rng(1).dirichlet(np.ones(categories))
    assert default_rng(1).multinomial(999, p).tolist() == default_rng(1).multinomial(999, p, 1)[0].tolist()


def test_multivariate_shapes():
    rng = default_rng(1)
    assert rng.multinomial(5, [1.0]).tolist() == [5]
    assert rng.multinomial(5, [0, 0, 0.1]).tolist() == [0, 0, 5]
    assert rng.multinomial([3, 2**62], np.full(10, 0.1, "f4")).sum(axis=1).tolist() == [3, 2**62]
    assert rng.multivariate_hypergeometric([4, 0, 2], 6).tolist() == [4, 0, 2]
    assert rng.multivariate_hypergeometric([], 0, 2).shape == (2, 0)
    for size, shape in ((None, ()), (0, (0,)), ((2, 4), (2, 4))):
        assert (
            rng.multinomial(5, [0.2, 0.3, 0.5], size).shape
            == rng.dirichlet([1, 2, 3], size).shape
            == rng.multivariate_hypergeometric([1, 2, 3], 2, size).shape
            == (*shape, 3)
        )
        assert rng.multivariate_normal([0, 0], np.eye(2), size, dtype="f4").shape == (*shape, 2)
        assert rng.wishart(3, [1, 2], size).shape == (*shape, 2, 2)
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        rng.multivariate_normal([0, 0], [[1e-20, 2e-20], [2e-20, 1e-20]])


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda rng: rng.random(-1), ValueError, "negative"),
        (lambda rng: (rng.random(2), rng.random(2.0)), TypeError, "integer"),
        (lambda rng: (rng.random((2,)), rng.random((2.0,))), TypeError, "integer"),
        (lambda rng: (rng.random(2), rng.random(np.float64(2))), TypeError, "integer"),
        (lambda rng: rng.poisson([1, 10**30]), ValueError, "lam must be"),
        (lambda rng: rng.binomial([1, 10**30], 0.5), ValueError, "n must be"),
        (lambda rng: rng.zipf(2, dtype="int32"), ValueError, "overflow int32"),
        (lambda rng: rng.hypergeometric(300, 1, 200, dtype="int8"), ValueError, "overflow int8"),
        (lambda rng: rng.multivariate_hypergeometric([1, -1], 0), ValueError, "colors must be"),
        (lambda rng: rng.multivariate_hypergeometric([[1]], 1), ValueError, "colors must be a vector"),
        (lambda rng: rng.multivariate_hypergeometric([6 * 10**8] * 2, 1), ValueError, "sum of colors"),
        (lambda rng: rng.multivariate_hypergeometric([1, 2], 4), ValueError, "nsample must be"),
        (lambda rng: rng.multivariate_hypergeometric([1], 1, method="x"), ValueError, "method"),
        (lambda rng: rng.normal(size=(2**31, 2**31)), MemoryError, "cannot allocate"),
        (lambda rng: rng.normal([1, 2], [1, 2, 3]), ValueError, "normal: the shapes"),
        (lambda rng: rng.normal(dtype=int), TypeError, "dtype must be a real float"),
        (lambda rng: rng.poisson(dtype=float), TypeError, "integer dtype"),
        (lambda rng: rng.integers(5, dtype=float), TypeError, "integer dtype"),
        (lambda rng: rng.integers(0), ValueError, "low must be less than high"),
        (lambda rng: [rng.poisson(lam, dtype="int8") for lam in (1, 120)], ValueError, "overflow int8"),
        (lambda rng: rng.binomial([1, 256], 0.5, dtype="uint8"), ValueError, "overflow uint8"),
        (lambda rng: rng.random(dtype="float64", device="pretend"), TypeError, "no float64"),
        (lambda rng: rng.beta(1e-300, 1, device="pretend"), ValueError, "a must be .* in float32"),
        (lambda rng: rng.uniform(-3e38, 3e38, device="pretend"), ValueError, "high - low"),
        (lambda rng: rng.uniform(-1e308, 1e308), ValueError, "high - low"),
        (lambda rng: (rng.gamma(1), rng.gamma(10**400)), ValueError, "shape must be"),
        (lambda rng: rng.random(3, out=nr.empty(2)), ValueError, "out has the shape"),
        (lambda rng: rng.random(dtype="f4", out=nr.empty(2)), TypeError, "out has the dtype"),
        (lambda rng: rng.random(out=nr.broadcast_to(1.0, 2)), ValueError, "read-only"),
        (lambda rng: rng.multinomial(-1, [1]), ValueError, "n must be"),
        (lambda rng: rng.multinomial(1, []), ValueError, "pvals"),
        (lambda rng: rng.multinomial(1, [NAN, 1]), ValueError, "pvals"),
        (lambda rng: rng.multinomial(1, [0.6, 0.6, 0]), ValueError, "sum of pvals"),
        (lambda rng: rng.dirichlet([1, -1]), ValueError, "alpha"),
        (lambda rng: rng.dirichlet([0, 0]), ValueError, "alpha"),
        (lambda rng: rng.dirichlet([[1]]), ValueError, "alpha"),
        (lambda rng: rng.multivariate_normal([0], np.eye(2)), ValueError, "mean must be"),
        (lambda rng: rng.multivariate_normal([0], [[NAN]]), ValueError, "cov must be finite"),
        (lambda rng: rng.multivariate_normal([0], [[-1]], check_valid="raise"), ValueError, "cov is not"),
        (lambda rng: rng.multivariate_normal([0], [[-1]], method="cholesky"), ValueError, "cov must be"),
        (lambda rng: rng.multivariate_normal([0], [[1]], method="qr"), ValueError, "method"),
        (lambda rng: rng.wishart(1, np.eye(2)), ValueError, "df must be"),
        (lambda rng: rng.wishart(3, [[1, 0.5], [0, 1]]), ValueError, "scale must be symmetric"),
        (lambda rng: rng.wishart(3, [1, -1]), ValueError, "scale must be positive definite"),
    ],
)
def test_bad_input(call, error, text):
    with pytest.raises(error, match=text):
        call(default_rng(1))


_DIGEST = """
import hashlib
from numr.random import default_rng
rng = default_rng(7)
draws = rng.standard_normal(300_001), rng.gamma(0.7, size=150_000), rng.binomial(99, 0.3, 50_000)
print(hashlib.sha256(b"".join(x.tobytes() for x in draws)).hexdigest()[:16])
"""


@pytest.mark.parametrize(
    "setting",
    [{"NUMR_NUM_THREADS": "1"}, {"NUMR_NUM_THREADS": "3"}, {"NUMR_SIMD": "avx2"}, {"NUMR_SIMD": "neon"}],
    ids=str,
)
def test_every_bit_is_the_same_at_any_thread_count_and_vector_width(setting):
    assert output_of(_DIGEST, **setting).strip() == "b973308d40cedd76"


def test_released_samples_and_designs_never_change():
    rng, p = default_rng(1), np.arange(40) / 780
    draws = [
        rng.multinomial(999, p, 9),
        rng.multivariate_hypergeometric([30, 500, 70], 99, 9),
        rng.dirichlet([0.1, 0.5], 9),
        rng.dirichlet([1, 5], 9),
        rng.permutation(99),
        rng.choice(10**6, 9, replace=False),
        *(rng.choice(40, 9, replace, p) for replace in (True, False)),
        *(design(3, rng=1).random(8) for design in (Sobol, Halton, LatinHypercube)),
    ]
    assert [zlib.crc32(x.tobytes()) for x in draws] == [
        4054329603, 2059385222, 3081584968, 4072313588, 1600793163, 474540310,
        2877955845, 2399151292, 2799909188, 151926179, 1421470515,
    ]  # fmt: skip


def test_released_streams_never_change():
    """Each digest is of a method's first thousand draws."""
    draws = {method: draw(Generator(PCG64(1)), method, size=1000) for method in PARAMETERS}
    assert {method: zlib.crc32(x.tobytes()) for method, x in draws.items()} == {
        "random": 3734671593, "standard_normal": 3998064681, "standard_exponential": 3122545833,
        "standard_cauchy": 82247554, "normal": 1437014430, "laplace": 1227722145,
        "logistic": 1675914884, "gumbel": 2104058933, "exponential": 2994061789,
        "rayleigh": 3969002639, "pareto": 977119685, "power": 3239487203,
        "chisquare": 988260498, "standard_t": 974698236, "uniform": 3538066958,
        "lognormal": 2275402135, "weibull": 1060189288, "triangular": 3379282398,
        "standard_gamma": 2443713771, "gamma": 4206354522, "beta": 1817153698,
        "f": 3700805844, "noncentral_chisquare": 4094577363, "noncentral_f": 18071695,
        "wald": 3354715470, "vonmises": 2577760568, "hypergeometric": 3115405948,
        "zipf": 676062061, "logseries": 236250180, "integers": 354227008,
        "bernoulli": 1024282565, "binomial": 1733362974, "poisson": 1958990722,
        "geometric": 1086641964, "negative_binomial": 384005725,
    }  # fmt: skip
