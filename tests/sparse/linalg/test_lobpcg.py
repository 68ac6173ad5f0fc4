import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from numpy.testing import assert_allclose

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.linalg import LinAlgError, NotPositiveDefiniteError
from numr.sparse.linalg import NoConvergenceError, amg, lobpcg
from tests.support.iterative import DTYPES, dominant, eps_of, matrix_free, vector, with_spectrum
from tests.support.sparse_systems import grid


def guesses(order, count, dtype="float64"):
    return vector(order * count, dtype).reshape(order, count)


def on_blocks(a):
    return lambda x: a @ np.asarray(x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", [nr.sparse.csc_array, sp.csr_array.toarray, matrix_free, on_blocks])
@pytest.mark.parametrize("has_b", [False, True])
@pytest.mark.parametrize("largest", [False, True])
def test_the_residuals_meet_a_tight_tolerance(dtype, form, has_b, largest):
    a, tol = dominant(8, dtype), 500 * eps_of(dtype)
    b = sp.csr_array(sp.diags_array(np.linspace(1, 3 if has_b else 1, 64)), dtype=dtype)
    pairs = lobpcg(form(a), guesses(64, 3, dtype), form(b) if has_b else None, tol=tol, largest=largest)
    (w, v), values = map(np.asarray, pairs), scipy.linalg.eigh(a.toarray(), b.toarray())[0]
    assert (w.dtype, v.dtype) == (values.dtype, dtype)
    assert_allclose(w, values[:-4:-1] if largest else values[:3], atol=tol)
    assert np.linalg.norm(a @ v - b @ v * w, axis=0).max() <= 1.05 * tol
    assert_allclose(v.conj().T @ b @ v, np.eye(3), atol=tol)


def test_a_preconditioner_and_the_histories():
    a, line = grid(40), 2 - 2 * np.cos(np.pi * np.arange(1, 4) / 41)
    options = {"largest": False, "tol": 1e-9, "retLambdaHistory": True, "retResidualNormsHistory": True}
    w, _, values, norms = lobpcg(a, guesses(1600, 4), M=amg(a), **options)
    assert_allclose(w, line[[0, 0, 0, 1]] + line[[0, 1, 1, 1]])
    assert len(values) == len(norms) < 40
    assert_allclose(values[-1], w)
    assert norms[-1].max() <= 1e-9 < norms[-2].max()


def test_constraints_need_not_be_eigenvectors():
    a, y = dominant(7).toarray(), guesses(49, 5)[:, [3, 4, 4]]
    free = scipy.linalg.null_space(y.T)
    w, v = lobpcg(a, guesses(49, 2), Y=y, largest=False, tol=1e-10)
    assert_allclose(w, np.linalg.eigvalsh(free.T @ a @ free)[:2])
    assert_allclose(y.T @ v, 0, atol=1e-13)


@pytest.mark.parametrize(("order", "count"), [(1, 1), (2, 1), (5, 2), (5, 5), (12, 5)])
def test_small_problems_and_dependent_guesses(order, count):
    values = np.arange(1.0, order + 1)
    for x in guesses(order, count), np.ones((order, count), int), np.zeros((order, count)):
        assert_allclose(lobpcg(with_spectrum(values), x, tol=1e-10)[0], values[::-1][:count])


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1, 1e12, 1e200])
def test_the_default_tolerance_follows_the_scale(scale):
    a = grid(12)
    expected = np.linalg.eigvalsh(a.toarray())[:3]
    assert_allclose(lobpcg(a * scale, guesses(144, 3), largest=False)[0] / scale, expected, rtol=1e-8)


def test_a_null_space_and_the_zero_matrix():
    a = grid(9)
    assert abs(lobpcg(a - sp.diags_array(a.sum(axis=1)), guesses(81, 1), largest=False)[0][0]) < 1e-13
    assert lobpcg(0 * a, guesses(81, 2))[0].tolist() == [0, 0]


def test_the_error_carries_the_pairs_that_converged():
    a = sp.diags_array(np.r_[np.linspace(0, 1, 2000), 50])
    with pytest.raises(NoConvergenceError, match="1 of the 3 pairs converged in 12 iterations") as caught:
        lobpcg(a, guesses(2001, 3), tol=1e-9, maxiter=12)
    assert_allclose(caught.value.eigenvalues, [50])
    assert_allclose(abs(caught.value.eigenvectors[-1]), [1])
    with pytest.raises(NoConvergenceError, match=r"in \d{2,3} iterations"):
        lobpcg(dominant(8), guesses(64, 2), tol=1e-30, maxiter=10**6)


def test_another_device():
    a = dominant(8, "float32")
    w, v = lobpcg(nr.sparse.csr_array(a).to_device("pretend"), guesses(64, 2, "float32"), tol=1e-4)
    assert v.device == "pretend"
    assert_allclose(w.to_numpy(), np.linalg.eigvalsh(a.toarray())[:-3:-1], rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"X": np.ones(9)}, ValueError, "X must have the shape"),
        ({"X": np.ones((8, 2))}, ValueError, "A must have the shape"),
        ({"X": np.ones((9, 10))}, ValueError, "fewer directions"),
        ({"X": np.full((9, 2), np.nan)}, LinAlgError, "X holds NaN"),
        ({"Y": np.eye(9)[:, :8]}, ValueError, "fewer directions"),
        ({"A": np.tri(9)}, LinAlgError, "A is not symmetric"),
        ({"A": np.eye(9) * np.nan}, LinAlgError, "A holds NaN"),
        ({"M": np.eye(9) * np.nan}, LinAlgError, "NaN"),
        ({"B": -np.eye(9)}, NotPositiveDefiniteError, "is not positive"),
    ],
)
def test_misuse_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        lobpcg(**{"A": grid(3), "X": guesses(9, 2), **arguments})
