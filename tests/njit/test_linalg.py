"""Products and dense linear algebra inside `@njit` give the bits, and the errors, that they do outside."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

import numr as nr
from numr import linalg
from tests.njit.matrix_calls import (
    OBLONG,
    OPTIONS,
    RARER_OPTIONS,
    SQUARE,
    check,
    compiled,
    described,
    system,
)
from tests.support.matrices import DTYPES, TINY_BLOCKS, gaussian, tuned
from tests.support.strided import scattered


@pytest.fixture
def rng():
    return np.random.default_rng(15)


def product(a, b):
    return nr.matmul(a, b)


@pytest.mark.parametrize("name", SQUARE)
def test_one_matrix_by_each_route(name, rng):
    for order in (0, 1, 4, 13, 40):
        check(SQUARE[name], lambda order=order: system(rng, (order,)))
    with tuned(**TINY_BLOCKS):
        check(SQUARE[name], lambda: system(rng, (11,)))


@pytest.mark.parametrize("name", SQUARE)
def test_stacks(name, rng):
    for shape in [(0, 3), (2, 0), (1, 3), (9, 5), (2, 35)]:
        check(SQUARE[name], lambda shape=shape: system(rng, shape))


@pytest.mark.parametrize("name", ["matmul", "solve", "lu_solve", "cho_solve", "lstsq"])
def test_a_vector_on_the_right_and_any_strides(name, rng):
    for order in (3, 20):
        check(
            SQUARE[name],
            lambda n=order: tuple(x[::-1] if x.ndim == 1 else x[::2, ::2] for x in spaced(rng, n)),
        )


def spaced(rng, order):
    a, p, _ = system(rng, (2 * order,))
    return a, p, gaussian(rng, order, "float64")


@pytest.mark.parametrize("name", OPTIONS)
def test_options(name, rng):
    for order in (3, 14):
        check(OPTIONS[name], lambda order=order: system(rng, (order,)))


@pytest.mark.parametrize("name", OBLONG)
def test_oblong_matrices(name, rng):
    for shape in [(5, 2), (2, 5), (30, 14), (0, 3)]:
        check(OBLONG[name], lambda shape=shape: (rng.standard_normal(shape), rng.standard_normal(shape[0])))


def test_options_may_change_from_call_to_call(rng):
    def solve(a, b, trans, lower, cutoff):
        return linalg.solve_triangular(a, b, trans, lower), linalg.lstsq(a, b, cutoff)[2]

    a, _, b = system(rng, (5,))
    found = [
        compiled(solve)(a, b, *options) for options in [(0, True, 1e-9), (1, True, 0.5), (0, False, 0.5)] * 2
    ]
    assert len({x.tobytes() for x, _ in found}) == 3
    assert described(found[-2]) == described(solve(a, b, 1, True, 0.5))
    assert found[0][1] == 5 > found[1][1]


def test_results_have_their_names(rng):
    def named(a):
        return linalg.qr(a).R, linalg.svd(a).S, linalg.eigh(a).eigenvalues, linalg.lu_factor(a).piv

    check(named, lambda: system(rng, (3,))[:1])


def test_integers_are_promoted_and_their_products_are_exact(rng):
    def draw():
        return rng.integers(1, 9, (3, 3)) + 30 * np.eye(3, dtype=int), rng.integers(9, size=(3, 3))

    check(lambda a, b: (linalg.solve(a, b), linalg.det(a), nr.matmul(a, b)), draw)


def test_an_operand_may_be_the_other_on_one_call_and_not_on_the_next(rng):
    a, b = rng.standard_normal((2, 9, 9))
    for operands in [(a, a), (a, b), (b, b)]:
        assert described(compiled(product)(*operands)) == described(product(*operands))


def test_the_rank_decides_whether_there_are_residuals(rng):
    full, b = rng.standard_normal((6, 3)), rng.standard_normal(6)
    for a, count in [(full, 1), (full * [1, 0, 1], 0)] * 2:
        found = compiled(OBLONG["lstsq"])(a, b)
        assert described(found) == described(linalg.lstsq(a, b))
        assert len(found[1]) == count


SPOILT = {
    "singular": lambda a, p, b: (0 * a, 0 * p, b),
    "indefinite": lambda a, p, b: (a, -p, b),
    "not finite": lambda a, p, b: (a * np.nan, p * np.nan, b),
    "not square": lambda a, p, b: (a[..., 1:].copy(), p[..., 1:].copy(), b),
    "too few rows": lambda a, p, b: (a, p, b[..., 1:, :].copy()),
}


def outcome(function, *operands):
    try:
        return described(function(*operands))
    except ValueError as error:
        return type(error), str(error), vars(error)


@pytest.mark.parametrize("name", SQUARE)
def test_bad_input_fails_as_it_does_outside(name, rng):
    function, failures = SQUARE[name], 0
    for shape in [(3,), (14,), (9, 5)]:
        good = system(rng, shape)
        for spoil in SPOILT.values():
            assert outcome(compiled(function), *good) == outcome(function, *good)
            wanted = outcome(function, *spoil(*good))
            assert outcome(compiled(function), *spoil(*good)) == wanted
            failures += len(wanted) == 3
    assert failures or name == "qr"


def test_a_vector_is_no_matrix():
    with pytest.raises(linalg.LinAlgError, match=r"needs a matrix .* shape is \(3,\)"):
        compiled(SQUARE["det"])(np.ones(3), None, None)


def test_a_failure_can_be_caught_or_be_nan():
    @numba.njit
    def is_definite(a):
        is_nan = np.isnan(linalg.cholesky(a, errors="nan")[0, 0])
        try:
            linalg.cholesky(a)
        except Exception:
            return False, is_nan
        return True, is_nan

    assert [is_definite(sign * np.eye(3)) for sign in (1, -1) * 2] == [(True, False), (False, True)] * 2


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda a, flag: nr.matmul(a, a, out=a), "out"),
        (lambda a, flag: linalg.svd(a, compute_uv=flag), "compute_uv .* constant"),
        (lambda a, flag: linalg.eig(a, left=flag), "left .* constant"),
        (lambda a, flag: linalg.qr(a, "raw", pivoting=True), "mode='raw' is not supported"),
        (lambda a, flag: linalg.lu_solve((a, a[0]), a), "piv must be an array of integers"),
        (lambda a, flag: linalg.cho_solve(a, a), "c_and_lower must be a tuple"),
        (lambda a, flag: linalg.solve(a, a, sym_pos=True), "sym_pos"),
    ],
)
def test_what_is_not_supported_is_named(function, words):
    with pytest.raises(TypingError, match=words):
        numba.njit(function)(np.eye(2), True)


def fill(out, a, p, b):
    for i in numba.prange(len(a)):
        x = nr.matmul(linalg.expm(a[i]), linalg.solve(a[i], b[i]))
        y = linalg.cho_solve((linalg.cholesky(p[i]), True), x)
        z = linalg.lstsq(linalg.eigh(p[i]).eigenvectors, y)[0]
        for row in range(len(z)):
            out[i, row] = z[row, 0]


fill_in_parallel = numba.njit(parallel=True)(fill)


@pytest.mark.parametrize("order", [4, 20])
def test_under_prange_and_threads(order, rng):
    a, p, b = system(rng, (64, order))
    wanted, found, threaded = np.zeros((3, 64, order))
    fill(wanted, a, p, b)
    fill_in_parallel(found, a, p, b)
    parts = [[x[start : start + 8] for x in (threaded, a, p, b)] for start in range(0, 64, 8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda part: compiled(fill)(*part), parts))
    assert wanted.tobytes() == found.tobytes() == threaded.tobytes()


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", [*SQUARE, *OPTIONS, *RARER_OPTIONS])
def test_every_dtype_and_option(name, dtype, rng):
    function = (SQUARE | OPTIONS | RARER_OPTIONS)[name]
    for shape in [(3,), (18,), (70, 3), (2, 18)]:
        check(function, lambda shape=shape: system(rng, shape, dtype))


@pytest.mark.full
@pytest.mark.parametrize("name", SQUARE)
def test_large_and_scattered_operands(name, rng):
    check(SQUARE[name], lambda: system(rng, (300,), columns=None), is_native=name != "eig")
    for shape in [(4,), (20,), (2, 3, 5)] * 3:
        operands = [scattered(rng, x) for x in system(rng, shape)]

        def draw(operands=operands, shape=shape):
            for target, values in zip(operands, system(rng, shape), strict=True):
                target[...] = values
            return tuple(operands)

        check(SQUARE[name], draw)


@pytest.mark.full
@pytest.mark.parametrize("dtypes", ["dd", "ff", "DD", "fd", "dD", "??"])
def test_each_route_of_a_product(dtypes, rng):
    shapes = [
        ((5,), (5,)),
        ((70,), (70, 9)),
        ((300, 3), (3, 2)),
        ((8, 600), (600, 600)),
        ((3, 9000), (9000, 3)),
    ]
    shapes += [((40, 9, 3), (3, 4)), ((70, 4, 4), (70, 4, 1)), ((2, 1, 6, 30), (5, 30, 6)), ((4, 0), (0, 4))]
    for pair in shapes:
        for order in "CF":

            def draw(pair=pair, order=order):
                values = (rng.standard_normal(shape).clip(0) for shape in pair)
                return tuple(x.astype(dtype, order) for x, dtype in zip(values, dtypes, strict=True))

            check(product, draw, is_native=dtypes != "??")


@pytest.mark.full
def test_integer_products_saturate(rng):
    for order in (3, 50):
        check(product, lambda n=order: tuple(rng.integers(-99, 99, (2, n, n), np.int8)))
        check(product, lambda n=order: tuple(rng.integers(-99, 99, (2, n, n))), is_native=order == 3)
        for _ in range(2):
            with pytest.warns(nr.exceptions.SaturationWarning):
                assert (compiled(product)(*np.full((2, order, order), 2**40)) == 2**63 - 1).all()


@pytest.mark.full
def test_what_only_python_can_finish(rng):
    unbalanced = np.array([[1, 1e300], [1e-300, 2]])
    cases = [
        (SQUARE["expm"], rng.standard_normal((2, 2)), unbalanced),
        (SQUARE["eig"], rng.standard_normal((200, 200)), np.roll(np.eye(200), 1, axis=0)),
        (lambda a, p, b: linalg.eigh(a, subset_by_value=(0.0, 9.0)), *rng.standard_normal((2, 12, 12))),
    ]
    for function, usual, rare in cases:
        for a in (usual, rare, rare, usual):
            assert described(compiled(function)(a, None, None)) == described(function(a, None, None))
