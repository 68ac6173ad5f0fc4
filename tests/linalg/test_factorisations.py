import pickle

import numpy as np
import pytest
import scipy.linalg

import numr as nr
from tests.support import matrices
from tests.support.matrices import DTYPES, LIMIT, adjoint, gaussian, sizes_around
from tests.support.strided import scattered

RECTANGLES = [(0, 3), (3, 0), (1, 9), (9, 1), (7, 23), (23, 7), (140, 61), (61, 140), (300, 3), (30, 128)]


@pytest.mark.parametrize("dtype", DTYPES)
def test_lu_is_backward_stable(dtype, blocks):
    rng = np.random.default_rng(0)
    for shape in [(n, n) for n in [*sizes_around("LU_LEAF", "LU_PANEL"), 7, 8, 9, 64, 65]] + RECTANGLES:
        for name, a in matrices.general_families(rng, *shape, dtype).items():
            factors, swaps = nr.linalg.lu_factor(scattered(rng, a))
            assert (factors.dtype, swaps.dtype) == (dtype, "int32")
            assert matrices.lu_ratio(a, factors, swaps) < LIMIT, (name, shape)
            assert np.abs(np.tril(np.asarray(factors), -1)).max(initial=0) <= 1.415, (name, shape)


@pytest.mark.parametrize("dtype", DTYPES)
def test_cholesky_is_backward_stable(dtype, blocks):
    rng = np.random.default_rng(1)
    for order in [*sizes_around("CHOLESKY_LEAF"), 270]:
        for name, a in matrices.definite_families(rng, order, dtype).items():
            lower = np.asarray(nr.linalg.cholesky(scattered(rng, a)))
            assert lower.dtype == dtype
            assert matrices.cholesky_ratio(a, lower) < LIMIT, (name, order)
            assert not np.triu(lower, 1).any(), (name, order)
            assert (lower.diagonal() == np.abs(lower.diagonal().real)).all()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr_is_backward_stable(dtype, mode, blocks):
    rng = np.random.default_rng(2)
    for shape in [(n, n) for n in sizes_around("QR_LEAF", "QR_PANEL")] + RECTANGLES:
        for name, a in matrices.general_families(rng, *shape, dtype).items():
            q, r = map(np.asarray, nr.linalg.qr(scattered(rng, a), mode))
            inner = shape[0] if mode == "complete" else min(shape)
            assert (q.shape, r.shape, q.dtype) == ((shape[0], inner), (inner, shape[1]), dtype)
            assert max(matrices.qr_ratios(a, q, r)) < LIMIT, (name, shape)
            assert not np.tril(r, -1).any(), (name, shape)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_r_has_numpys_signs_with_or_without_q(dtype, blocks):
    for shape in [(1, 1), (6, 6), *RECTANGLES]:
        a = gaussian(np.random.default_rng(3), shape, dtype)
        alone = np.asarray(nr.linalg.qr(a, mode="r"))
        np.testing.assert_array_equal(alone, np.asarray(nr.linalg.qr(a).R))
        np.testing.assert_allclose(alone, np.linalg.qr(a, mode="r"), atol=1e-12)


def test_qr_of_subnormal_numbers_is_orthogonal():
    q, r = nr.linalg.qr([[3 * 5e-324], [4 * 5e-324]])
    np.testing.assert_allclose(q.tolist(), [[-0.6], [-0.8]], rtol=1e-15)
    assert r.tolist() == [[-5 * 5e-324]]


def test_lu_of_subnormal_numbers_has_exact_multipliers():
    factors, swaps = nr.linalg.lu_factor(np.array([[1.0, 3], [4, 4], [2, 3]]) * 5e-324)
    assert (factors.tolist(), swaps.tolist()) == ([[2e-323, 2e-323], [0.25, 1e-323], [0.5, 0.5]], [1, 1])


def test_lu_takes_the_first_of_equal_pivots():
    for first in range(20):
        column = np.where(np.arange(40) < first, 0.5, 1) * (-1) ** np.arange(40)
        assert nr.linalg.lu_factor(column[:, None]).piv.tolist() == [first]


def test_lu_chooses_scipys_pivots():
    a = gaussian(np.random.default_rng(4), (200, 200), "float64")
    assert nr.linalg.lu_factor(a).piv.tolist() == scipy.linalg.lu_factor(a)[1].tolist()


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_reads_one_triangle(upper):
    a = matrices.definite_families(np.random.default_rng(5), 70, "complex128")["spread"]
    unread = np.triu(np.ones(a.shape, bool), 1)
    factor = nr.linalg.cholesky(np.where(unread.T if upper else unread, np.nan, a), upper=upper)
    np.testing.assert_allclose(np.asarray(factor), np.linalg.cholesky(a, upper=upper), atol=1e-14)


def test_each_matrix_of_a_stack_is_factored_as_if_alone(blocks):
    rng = np.random.default_rng(6)
    stack = gaussian(rng, (3, 1, 2, 33, 33), "float64")
    stack = scattered(rng, stack @ adjoint(stack) + np.eye(33))
    for factor in (nr.linalg.lu_factor, nr.linalg.qr, lambda a: [nr.linalg.cholesky(a)]):
        together = factor(stack)
        for index in np.ndindex(stack.shape[:-2]):
            for whole, part in zip(together, factor(stack[index]), strict=True):
                assert whole[index].tolist() == part.tolist()
    assert nr.linalg.qr(np.zeros((0, 4, 3))).Q.shape == (0, 4, 3)


@pytest.mark.parametrize("bad", [-1.0, 0.0, np.nan, np.inf])
def test_cholesky_names_the_first_failure(bad, blocks):
    stack = np.tile(np.eye(40), (3, 20, 1, 1))
    stack[2, 17, 33, 33] = stack[2, 19, 1, 1] = bad
    with pytest.raises(nr.linalg.NotPositiveDefiniteError, match=r"matrix \[2, 17\].*pivot 33") as caught:
        nr.linalg.cholesky(stack)
    assert isinstance(caught.value, np.linalg.LinAlgError)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.batch_index, copy.pivot) == ((2, 17), 33)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (19, 0), (19, 19), (3, 11)])
def test_what_is_not_finite_shows_in_the_result(bad, place, blocks):
    a = gaussian(np.random.default_rng(7), (20, 20), "float64")
    a[place] = bad
    assert not np.isfinite(np.asarray(nr.linalg.qr(a).R)).all()
    assert not np.isfinite(np.asarray(nr.linalg.lu_factor(a, check_finite=False).lu)).all()


@pytest.mark.parametrize(
    ("given", "taken"), [("int32", "float64"), ("bool", "float64"), ("float16", "float32")]
)
def test_other_dtypes_are_taken_as_the_contract_says(given, taken):
    lower = nr.linalg.cholesky(np.eye(2, dtype=given))
    assert (lower.dtype, lower.tolist()) == (taken, [[1, 0], [0, 1]])


def test_bad_arguments_are_named():
    with pytest.raises(nr.linalg.LinAlgError, match=r"square.*\(2, 3\)"):
        nr.linalg.cholesky(np.ones((2, 3)), upper=True)
    with pytest.raises(ValueError, match=r"matrix.*\(3,\)"):
        nr.linalg.qr(np.ones(3))
    with pytest.raises(ValueError, match="'thin'"):
        nr.linalg.qr(np.eye(2), "thin")
    with pytest.raises(ValueError, match="at most 2147483647 rows"):
        nr.linalg.lu_factor(np.broadcast_to(1.0, (2**31, 1)))


def test_working_memory_that_cannot_be_had_is_a_memory_error():
    with pytest.raises(MemoryError):
        nr.linalg.qr(np.broadcast_to(1.0, (2**31 - 1, 4000)), mode="r")
    assert nr.linalg.qr(np.eye(2), mode="r").tolist() == [[1, 0], [0, 1]]
