"""`funm`."""

import cmath

import mpmath
import numpy as np
import pytest
import scipy.linalg
import scipy.special

import numr as nr
from numr.linalg import LinAlgError, funm
from tests.support.matrices import DTYPES, adjoint, gaussian, wide
from tests.support.matrix_functions import assert_as_accurate, by_eigenvalues, error, jordan, rotated

FUNCTIONS = {
    "exp": (np.exp, mpmath.exp),
    "sin": (nr.sin, mpmath.sin),
    "log": (np.log, mpmath.log),
    "a hidden pole": (lambda z: np.exp(z) + 1 / (z + 1), lambda z: mpmath.exp(z) + 1 / (z + 1)),
}


def close_eigenvalues():
    upper = np.triu(np.random.default_rng(0).standard_normal((6, 6)), 1)
    triangles = {
        "Jordan": jordan(6, 2),
        "nearly Jordan": jordan(6, 2) + np.diag(1e-5 * np.arange(6)),
        "interleaved": upper + np.diag([1, 3, 1, 3, 1 + 1e-9, 5]),
        "a chain": upper + np.diag(1 + 0.02 * np.arange(6)),
        "repeated pairs": np.kron(np.eye(3), [[1, 2], [-2, 1]]) + np.eye(6, k=2),
        "two scales": upper * [0, 1e-4, 1e-4, 1, 1, 1] + np.diag([1e-4, 2e-4, 1e-3, 4, 4, 4]),
    }
    return triangles | {f"dense, {name}": rotated(t) for name, t in triangles.items() if name != "two scales"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_close_eigenvalues_are_safe(name):
    func, exactly = FUNCTIONS[name]
    errors = {
        label: error(funm(a, func), by_eigenvalues(exactly, a)) for label, a in close_eigenvalues().items()
    }
    assert {label: x for label, x in errors.items() if not x < 200} == {}


def test_is_as_accurate_as_scipy_where_that_is_safe():
    rng, ours, theirs = np.random.default_rng(1), {}, {}
    for size in (1, 30, 1000):
        t = size * np.triu(rng.standard_normal((5, 5)), 1) + np.diag(np.arange(1.0, 6))
        for a in (t, rotated(t / size**0.5)):
            for name in ("exp", "log"):
                func, exact = FUNCTIONS[name][0], by_eigenvalues(FUNCTIONS[name][1], a)
                ours[len(ours)] = error(funm(a, func), exact)
                theirs[len(theirs)] = error(scipy.linalg.funm(a, func, disp=False)[0], exact)
    assert_as_accurate(ours, theirs, scatter=8)


@pytest.mark.parametrize("dtype", DTYPES)
def test_agrees_with_expm(dtype, blocks):
    rng = np.random.default_rng(2)
    for order in (1, 2, 5, 23):
        a = gaussian(rng, (order, order), dtype) / order**0.5
        for matrix in (a, a + adjoint(a), np.triu(a), jordan(order, -1).astype(dtype)):
            result, estimate = funm(matrix, np.exp, disp=False)
            assert result.dtype == dtype
            assert error(result, np.asarray(nr.linalg.expm(wide(matrix)))) < 30 * order
            assert 0 < estimate < 30 * order * np.finfo(dtype).eps


def test_hard_cases_for_a_series():
    assert error(funm(jordan(30, 1), np.log), scipy.linalg.logm(jordan(30, 1))) < 1e3
    steep = 50 * np.eye(12, k=1)
    assert error(funm(steep, np.exp), scipy.linalg.expm(steep)) < 100
    np.testing.assert_allclose(funm(steep, lambda z: z**9), np.linalg.matrix_power(steep, 9), rtol=1e-14)
    for scale in (1e-30, 1e30):
        assert error(funm(scale * jordan(3, 1), np.sqrt), scale**0.5 * scipy.linalg.sqrtm(jordan(3, 1))) < 100


def test_a_tiny_block_of_a_graded_matrix_is_not_taken_for_rounding():
    a = scipy.linalg.block_diag([[1e-20, 1e-19], [0, 1e-18]], jordan(2, 1) + np.diag([0, 1e-15]))
    assert error(funm(a, np.log), np.asarray(nr.linalg.logm(a))) < 20


def test_a_result_of_zero_is_no_failure():
    np.testing.assert_array_equal(funm(jordan(2, 1), lambda z: (z - 1) ** 2), np.zeros((2, 2)))
    np.testing.assert_array_equal(funm(jordan(4, -800), np.exp), np.zeros((4, 4)))


def test_a_singular_covariance_has_a_real_root():
    x = np.random.default_rng(4).standard_normal((12, 3))
    root = np.asarray(funm(x @ x.T, np.sqrt))
    assert error(root @ root, x @ x.T) < 30


def test_kinds_of_func():
    a = jordan(3, 0.5)
    assert error(funm(a, np.vectorize(cmath.exp)), scipy.linalg.expm(a)) < 10
    assert error(funm(a, scipy.special.erf), by_eigenvalues(mpmath.erf, a)) < 50
    np.testing.assert_allclose(funm(a, lambda z: 2), 2 * np.eye(3), atol=1e-15)
    distinct = np.array([[-8.0, 1], [0, 1]])
    assert error(funm(distinct, np.cbrt), [[-2, 1 / 3], [0, 1]]) < 4
    assert error(funm(distinct, abs), [[8, -7 / 9], [0, 1]]) < 4


def test_a_normal_matrix_needs_no_derivatives():
    values = np.repeat([-2.0, 0, 3], 4)
    assert error(funm(rotated(np.diag(values)), abs), rotated(np.diag(abs(values)))) < 100


@pytest.mark.parametrize(
    ("value", "func"),
    [
        (1, abs),
        (0, abs),
        (0, np.sqrt),
        (1, np.conj),
        (1, np.cbrt),
        (0, lambda z: z * abs(z)),
        (-1 + 0j, np.log),
    ],
)
def test_a_function_that_is_not_analytic_at_a_jordan_block_is_refused(value, func):
    with pytest.raises(LinAlgError, match="be analytic in a circle"):
        funm(jordan(3, value), func)


def test_a_poor_result_is_announced():
    a = np.array([[1, 1], [0, 1 + 1e-10]])
    with pytest.warns(RuntimeWarning, match="may have a relative error"):
        result = funm(a, np.cbrt)
    estimate = float(funm(a, np.cbrt, disp=False)[1])
    assert abs(result[0, 1] - 1 / 3) < 3 * estimate < 1e-4


def test_a_real_matrix_has_a_real_result_or_none():
    for a, func in [
        (np.diag([-1.0, 4]), np.sqrt),
        ([[-1.0, 1], [0, 4]], np.log),
        (jordan(2, 0), lambda z: np.exp(1j * z)),
        ([[0.0, 1], [-2, 0]], lambda z: z + 1e-8j),
    ]:
        with pytest.raises(LinAlgError, match=r"is not real\. Pass it as complex"):
            funm(a, func)
    np.testing.assert_allclose(funm(np.diag([-1 + 0j, 4]), np.sqrt), np.diag([1j, 2]))


def test_stacks_and_bad_input():
    a = gaussian(np.random.default_rng(3), (2, 3, 4, 4), "float64")
    result, estimates = funm(a, np.cos, disp=False)
    np.testing.assert_allclose(result, scipy.linalg.cosm(a), atol=1e-12)
    assert estimates.shape == (2, 3)
    assert funm(np.zeros((2, 0, 0)), np.cos).shape == (2, 0, 0)
    a[1, 1, 2, 0] = np.nan
    with pytest.raises(LinAlgError, match=r"funm: matrix \[1, 1\] of the batch holds NaN or infinity"):
        funm(a, np.cos)
    with pytest.raises(LinAlgError, match=r"holds NaN or infinity\. Replace those elements\.$"):
        funm(np.diag([np.inf, 1]), np.exp)
    with pytest.raises(LinAlgError, match="overflows float32"):
        funm(np.float32([[100, 1], [1, 100]]), np.exp)
    with pytest.raises(LinAlgError, match="func is not finite at 0"):
        funm(np.diag([1.0, 0]), np.log)
    with pytest.raises(TypeError, match="has complex eigenvalues, so func must take an array of complex"):
        funm([[0.0, 1], [-1, 0]], np.cbrt)
    with pytest.raises(ValueError, match="must act on each element"):
        funm(np.eye(3), lambda z: z[:2])
    with pytest.raises(TypeError, match="func must be a function"):
        funm(np.eye(3), "exp")
    with pytest.raises(LinAlgError, match="must be square"):
        funm(np.ones((2, 3)), np.exp)
