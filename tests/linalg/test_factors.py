"""Factors as values: taken apart, solved with, changed, pickled, and given by the user."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.linalg

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from tests.support import matrices
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import DTYPES, LIMIT, adjoint, gaussian, sizes_around, wide
from tests.support.strided import scattered

each_device = pytest.mark.parametrize(("device", "dtype"), [("cpu", "float64"), ("pretend", "complex64")])


def definite(rng, shape, dtype):
    a = gaussian(rng, shape, dtype)
    return a + adjoint(a) + 4 * (shape[-1] + 2) * np.eye(shape[-1], dtype=dtype)


def on_host(x):
    return np.asarray(x.to_device("cpu"))


@each_device
@pytest.mark.parametrize(
    "shape", [(1, 1), (7, 7), (11, 4), (4, 11), (2, 3, 35, 33), (0, 3), (3, 0), (0, 2, 2)]
)
def test_lu_has_each_of_scipys_forms(device, dtype, shape):
    a = gaussian(np.random.default_rng(0), shape, dtype)
    given, inner = nr.asarray(a, device=device), min(shape[-2:])
    p, lower, upper = map(on_host, nr.linalg.lu(given))
    assert (p.dtype, lower.shape, upper.shape[-2:]) == (
        a.real.dtype,
        (*shape[:-1], inner),
        (inner, shape[-1]),
    )
    np.testing.assert_allclose(p @ lower @ upper, a, atol=200 * np.finfo(dtype).eps)
    assert (np.triu(lower) == np.eye(shape[-2], inner)).all()
    assert not np.tril(upper, -1).any()
    places = on_host(nr.linalg.lu(given, p_indices=True).P)
    np.testing.assert_array_equal(np.eye(shape[-2])[places], p)
    np.testing.assert_array_equal(on_host(nr.linalg.lu(given, True).PL), p @ lower)


@pytest.mark.parametrize("dtype", DTYPES)
def test_lu_solve_is_backward_stable(dtype, blocks):
    rng = np.random.default_rng(1)
    for order, columns, trans in itertools.product(sizes_around("TRIANGLE_LEAF"), [(), (19,)], range(3)):
        a, b = gaussian(rng, (order, order), dtype), gaussian(rng, (order, *columns), dtype)
        factors = [scattered(rng, np.asarray(part)) for part in nr.linalg.lu_factor(a)]
        x = nr.linalg.lu_solve(factors, scattered(rng, b), trans)
        assert matrices.solve_ratio([a, a.T, adjoint(a)][trans], x, b) < LIMIT, (order, columns, trans)


@pytest.mark.parametrize("dtype", DTYPES)
def test_cho_solve_is_backward_stable_and_reads_one_triangle(dtype, blocks):
    rng = np.random.default_rng(2)
    for order, columns, lower in itertools.product(sizes_around("TRIANGLE_LEAF"), [(), (19,)], [False, True]):
        a, b = (
            matrices.definite_families(rng, order, dtype)["graded"],
            gaussian(rng, (order, *columns), dtype),
        )
        is_read = np.tri(order, dtype=bool) if lower else np.tri(order, dtype=bool).T
        c, flag = nr.linalg.cho_factor(np.where(is_read, a, np.nan), lower)
        assert flag is lower
        x = nr.linalg.cho_solve((scattered(rng, np.where(is_read, np.asarray(c), np.nan)), lower), b)
        assert matrices.solve_ratio(a, x, b) < LIMIT, (order, columns, lower)


@each_device
@pytest.mark.parametrize("b_shape", [(6,), (6, 2), (3, 1, 6, 2)])
def test_scipys_factors_of_a_stack_broadcast(device, dtype, b_shape):
    rng = np.random.default_rng(3)
    a, general, b = (
        definite(rng, (2, 6, 6), dtype),
        gaussian(rng, (2, 6, 6), dtype),
        gaussian(rng, b_shape, dtype),
    )
    (c, flags), right = scipy.linalg.cho_factor(a), nr.asarray(b, device=device)
    solved = [(a, nr.linalg.cho_solve((c, flags), right))]
    for trans, meant in enumerate([general, general.mT, adjoint(general)]):
        solved.append((meant, nr.linalg.lu_solve(scipy.linalg.lu_factor(general), right, trans)))
    for meant, x in solved:
        np.testing.assert_allclose(
            on_host(x), np.linalg.solve(meant, b), 2000 * np.finfo(dtype).eps, strict=True
        )


@each_device
@pytest.mark.parametrize("piv", [[0, 1, 3], [-1, 1, 2], [2**32 + 1, 1, 2], np.array([0, 2**63, 2], "uint64")])
def test_pivots_out_of_range_are_refused(device, dtype, piv):
    with pytest.raises(ValueError, match="piv must be a row from 0 to 2"):
        nr.linalg.lu_solve((nr.eye(3, dtype=dtype, device=device), piv), np.ones(3, dtype), errors="nan")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a, b: nr.linalg.lu_solve((a, [0]), b), ValueError, r"piv of shape \(2,\), not \(1,\)"),
        (lambda a, b: nr.linalg.lu_solve((a, [0.0, 1.0]), b), TypeError, "integers.*float64"),
        (lambda a, b: nr.linalg.lu_solve((a, [0, 1]), b, 3), ValueError, "trans.*not 3"),
        (lambda a, b: nr.linalg.lu_solve((a[:1], [0]), b), ValueError, "square"),
        (nr.linalg.lu_solve, TypeError, r"pair \(lu, piv\)"),
        (nr.linalg.cho_solve, TypeError, r"pair \(c, lower\)"),
        (lambda a, b: nr.linalg.cho_solve(a.tolist(), b), ValueError, "True or False"),
        (lambda a, b: nr.linalg.cho_solve((a, "L"), b), ValueError, "True or False, not 'L'"),
        (lambda a, b: nr.linalg.cho_update((a, True), b[:1]), ValueError, r"x of shape \(\.\.\., 2\)"),
        (lambda a, b: nr.linalg.cholesky(a, True, upper=True), ValueError, "contradict"),
    ],
)
def test_factors_that_do_not_fit_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(np.eye(2), np.ones(2))


def test_cholesky_takes_scipys_lower():
    a = [[4.0, 2], [2, 10]]
    assert nr.linalg.cholesky(a, lower=False).tolist() == [[2, 1], [0, 3]]
    assert nr.linalg.cholesky(a, lower=True, check_finite=False).tolist() == [[2, 0], [1, 3]]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("downdate", [False, True])
def test_cho_update_is_backward_stable(dtype, lower, downdate):
    rng = np.random.default_rng(4)
    for order in [0, 1, 2, 15, 16, 17, 50]:
        for name, a in matrices.definite_families(rng, order, dtype).items():
            # Any triangle is a factor, whatever the phases on its diagonal.
            factor = (np.linalg.cholesky(wide(a)) * np.sign(gaussian(rng, order, dtype))).astype(dtype)
            direction = gaussian(rng, order, dtype)
            x = factor @ (direction / np.linalg.norm(direction) * (0.999 if downdate else 3))
            given = factor + np.triu(np.full_like(a, np.nan), 1)
            pair = scattered(rng, given if lower else adjoint(given)), lower
            c, flag = nr.linalg.cho_update(pair, scattered(rng, x), downdate=downdate)
            new = wide(c) if lower else adjoint(wide(c))
            meant = wide(a) + (-1 if downdate else 1) * np.outer(wide(x), x.conj())
            scale = max(matrices.norm(wide(a)), matrices.norm(meant))
            assert matrices.ratio(new @ adjoint(new) - meant, dtype, scale, order) < LIMIT, (name, order)
            assert (flag, c.dtype) == (lower, dtype)
            assert (new.diagonal() == abs(new.diagonal())).all()


def test_a_factor_can_be_built_up_from_zero():
    rows, factor = gaussian(np.random.default_rng(5), (9, 4), "float64"), (np.zeros((4, 4)), True)
    for row in rows:
        factor = nr.linalg.cho_update(factor, row)
    np.testing.assert_allclose(np.asarray(factor.c), np.linalg.cholesky(rows.T @ rows), atol=1e-14)


@each_device
@pytest.mark.parametrize(("bad", "downdate"), [(1, True), (2, True), (np.nan, False), (np.inf, False)])
def test_a_failed_change_is_named(device, dtype, bad, downdate):
    factor, x = (nr.eye(3, dtype=dtype, device=device), True), np.zeros((2, 4, 3), dtype)
    x[1, 2, 1] = bad
    with pytest.raises(nr.linalg.NotPositiveDefiniteError, match=r"matrix \[1, 2\].*pivot 1") as caught:
        nr.linalg.cho_update(factor, x, downdate=downdate)
    assert (caught.value.batch_index, caught.value.pivot) == ((1, 2), 1)
    c = nr.linalg.cho_update(factor, x, downdate=downdate, errors="nan").c
    wanted = np.where(x[..., 1, None, None] == 0, np.eye(3), np.nan)
    np.testing.assert_array_equal(on_host(c), wanted)
    assert c.device == device


def test_results_are_pickled_under_their_public_names():
    a = np.array([[4.0, 2], [2, 10]])
    routines = (nr.linalg.lu_factor, nr.linalg.cho_factor, nr.linalg.lu, nr.linalg.slogdet)
    for result in (*(routine(a) for routine in routines), nr.linalg.lu(a, permute_l=True)):
        pickled = pickle.dumps(result, protocol=2)
        assert f"cnumr.linalg\n{type(result).__name__}\n".encode() in pickled
        assert repr(pickle.loads(pickled)) == repr(result)


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("order", [1, 3, 9, 21, 70])
def test_nothing_is_read_beyond_an_input_or_written_to_it(order, at_end):
    rng = np.random.default_rng(6)
    values = definite(rng, (order, order), "float64"), rng.random(order), rng.random((order, 3))
    a, x, b = (beside_unreadable_pages(value, at_end) for value in values)
    for matrix in (a, a.T):
        for routine in (nr.linalg.lu, nr.linalg.cholesky, nr.linalg.inv, nr.linalg.det):
            routine(matrix, overwrite_a=True, check_finite=True)
        for right in (x, b):
            nr.linalg.solve(matrix, right, overwrite_a=True, overwrite_b=True)
            nr.linalg.cho_solve((matrix, True), right, overwrite_b=True)
            nr.linalg.lu_solve((matrix, np.arange(order)), right, overwrite_b=True)
        nr.linalg.cho_update((matrix, False), x)
    assert all(map(np.array_equal, (a, x, b), values))
