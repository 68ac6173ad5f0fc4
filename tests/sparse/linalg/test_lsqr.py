import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.sparse.linalg import lsqr
from tests.support.iterative import DTYPES, eps_of, matrix_free, vector, with_spectrum


def problem(rows, columns, dtype="float64"):
    return vector(rows * columns, dtype).reshape(rows, columns), vector(rows, dtype, 1)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(50, 20), (20, 50), (1, 1), (7, 1)])
@pytest.mark.parametrize("damp", [0, 1.5])
@pytest.mark.parametrize("form", [np.asarray, nr.sparse.coo_array, matrix_free])
def test_the_solution_is_the_least_from_the_guess(dtype, shape, damp, form):
    (a, b), start, tolerance = problem(*shape, dtype), vector(shape[1], dtype, 2), 10 * eps_of(dtype)
    result = lsqr(form(a), b, damp, tolerance, tolerance, iter_lim=200, x0=start)
    stacked = np.vstack([a, damp * np.eye(shape[1])])
    expected = start + np.linalg.pinv(stacked) @ np.concatenate([b - a @ start, np.zeros(shape[1])])
    assert (result.converged, result.x.dtype) == (True, dtype)
    assert_allclose(result.x, expected, atol=200 * tolerance)


@pytest.mark.parametrize("damp", [0, 0.7])
@pytest.mark.parametrize("options", [{}, {"iter_lim": 4}, {"conlim": 5}, {"atol": 1e-3}])
def test_the_ten_items_are_scipys(damp, options):
    a, b = problem(200, 15)
    ours = lsqr(a, b, damp, calc_var=True, **options)
    theirs = scipy.sparse.linalg.lsqr(a, b, damp, calc_var=True, **options)
    for item, expected in zip(ours, theirs, strict=True):
        assert_allclose(item, expected, rtol=1e-6)
    assert (ours.istop, ours.iterations, ours.r1norm) == (theirs[1], theirs[2], ours.residual_norm)
    assert ours.reason == {2: "converged", 3: "conlim", 7: "maxiter"}[ours.istop]


def test_the_history_is_of_the_undamped_residuals():
    (a, b), iterates = problem(40, 15), []
    result = lsqr(a, b, 2.0, callback=iterates.append)
    assert_allclose(result.residuals[1:], [np.linalg.norm(b - a @ np.asarray(x)) for x in iterates])


def test_success_is_judged_by_the_true_residual():
    a, b = with_spectrum(np.geomspace(1, 1e-4, 30)), vector(30)
    for btol in 1e-10, 1e-12, 1e-14, 1e-16, 0:
        result = lsqr(a, b, atol=0, btol=btol, conlim=0, iter_lim=10_000)
        assert result.reason == ("converged" if result.r1norm <= btol * np.linalg.norm(b) else "stagnation")
        assert result.r1norm == pytest.approx(np.linalg.norm(b - a @ np.asarray(result.x)), abs=1e-12)


def test_trivial_and_rank_deficient_problems():
    a, b = problem(9, 4)
    for matrix, right, x0 in (a, 0 * b, None), (a, 0 * b, b[:4]), (0 * a, b, None), (a[:0], b[:0], None):
        result = lsqr(matrix, right, x0=x0)
        assert (result.istop, result.itn, result.converged) == (0, 0, True)
        assert_array_equal(result.x, np.zeros(4))
    doubled = np.hstack([a, a])
    assert_allclose(lsqr(doubled, b, atol=1e-12).x, np.linalg.pinv(doubled) @ b)


@pytest.mark.parametrize(("of_a", "of_b"), [(1e200, 1e200), (1e-200, 1e-200), (1, 1e300), (1e150, 1e-100)])
def test_the_scale_does_not_matter(of_a, of_b):
    a, b = problem(30, 8)
    result = lsqr(a * of_a, b * of_b, atol=1e-12)
    assert result.istop == 2
    assert_allclose(result.x * of_a / of_b, np.linalg.lstsq(a, b)[0])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("place", ["A", "b", "x0"])
def test_nan_ends_at_once(bad, place):
    a, b = problem(9, 4)
    operands = {"A": a, "b": b, "x0": np.zeros(4)}
    operands[place].flat[2] = bad
    result = lsqr(**operands)
    assert (result.reason, result.istop, result.itn) == ("nan", -30, 0)
    assert nr.isfinite(result.x).all()


def test_another_device():
    a, b = problem(50, 20, "float32")
    result = lsqr(nr.sparse.csr_array(sp.csr_array(a)).to_device("pretend"), b, 0.5, calc_var=True)
    assert (result.x.device, result.var.device) == ("pretend", "pretend")
    assert_allclose(result.x.to_numpy(), lsqr(a, b, 0.5).x, atol=1e-5)
