import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.sparse.linalg import NoConvergenceError, svds
from tests.support.iterative import DTYPES, eps_of, matrix_free, vector


def with_values(values, shape, dtype="float64"):
    wide = np.result_type(dtype, float)
    left, right = (np.linalg.qr(vector(n * len(values), wide, n).reshape(n, -1))[0] for n in shape)
    return ((left * values) @ right.conj().T).astype(dtype)


def check(a, triplets, expected, roundings=200):
    u, s, vh = (x.to_numpy() for x in triplets)
    tolerance = roundings * eps_of(a.dtype)
    size = np.linalg.norm(a, 2)
    assert (u.dtype, vh.dtype, s.dtype) == (a.dtype, a.dtype, a.real.dtype)
    assert_allclose(s, np.sort(expected), rtol=0, atol=tolerance * size)
    assert_allclose(a @ vh.conj().T, u * s, rtol=0, atol=tolerance * size)
    assert_allclose(u.conj().T @ a, s[:, None] * vh, rtol=0, atol=tolerance * size)
    for gram in u.conj().T @ u, vh @ vh.conj().T:
        assert_allclose(gram, np.eye(len(s)), atol=tolerance)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(90, 60), (60, 90)])
@pytest.mark.parametrize("form", [np.asarray, nr.sparse.csr_array, matrix_free])
def test_both_ends(dtype, shape, form):
    values = np.linspace(1, 4, 60)
    a = with_values(values, shape, dtype)
    check(a, svds(form(a), 5), values[-5:])
    check(a, svds(form(a), 3, which="SM", v0=np.ones(60)), values[:3])


SPECTRA = {
    "graded": np.geomspace(1, 1e-30, 30),
    "one giant": np.r_[1e11, np.linspace(2, 1, 59)],
    "rank 3": np.array([3.0, 2, 1]),
    "repeated": np.r_[3, 3, 3, 3, 2.5, 2.5, 2.5, np.linspace(2, 1, 50)],
    "zero": np.zeros(1),
    "huge": 1e300 * np.linspace(2, 1, 60),
    "tiny": 1e-290 * np.linspace(2, 1, 60),
}


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("k", [1, 16, 60])
def test_small_values_among_the_largest_keep_their_digits(name, k):
    a = with_values(SPECTRA[name], (80, 60))
    check(a, svds(a, k), np.r_[SPECTRA[name], np.zeros(60)][:k])


@pytest.mark.parametrize("shape", [(70, 50), (50, 50), (50, 70)])
def test_null_vectors_are_found_on_both_sides(shape):
    a = with_values(np.linspace(1, 2, 48), shape)
    check(a, svds(a, 3, which="SM"), [0, 0, 1])


def test_which_vectors_are_returned():
    tall = with_values(np.arange(1.0, 6), (9, 5))
    for a, choice, missing in (tall, "vh", [0]), (tall, "u", []), (tall.T, "u", [2]), (tall.T, "vh", []):
        assert [at for at, x in enumerate(svds(a, 2, return_singular_vectors=choice)) if x is None] == missing
    assert_allclose(svds(tall, 2, return_singular_vectors=False, solver="propack", random_state=3), [4, 5])
    assert_array_equal(svds(tall, 2)[0], svds(tall, 2)[0])
    assert_allclose(svds(np.array([[3, 4]]), 1)[1], [5])


def test_the_error_carries_the_triplets_that_converged():
    a = sp.diags_array(np.r_[np.linspace(0, 1, 2000), 5, 9], shape=(2002, 2100))
    with pytest.raises(NoConvergenceError, match="2 of the 6") as caught:
        svds(a, maxiter=2)
    assert_allclose(caught.value.eigenvalues, [5, 9])
    assert [x.shape for x in caught.value.eigenvectors] == [(2002, 2), (2, 2100)]
    with pytest.raises(NoConvergenceError, match="0 of the 2"):
        svds(a, 2, which="SM", maxiter=1)


def test_another_device():
    values = np.linspace(1, 4, 60)
    a = with_values(values, (60, 70), "float32")
    check(a, svds(nr.sparse.csr_array(a).to_device("pretend"), 4), values[-4:])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"k": 4}, "k must be from 1 to 3"),
        ({"k": 1, "which": "LA"}, "which must be"),
        ({"k": 1, "solver": "magic"}, "solver must be"),
        ({"k": 1, "v0": np.ones(5)}, "v0 must have"),
        ({"k": 1, "A": np.full((3, 5), np.inf)}, "A holds NaN or infinity"),
    ],
)
def test_misuse_is_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        svds(**{"A": np.ones((3, 5)), **arguments})
