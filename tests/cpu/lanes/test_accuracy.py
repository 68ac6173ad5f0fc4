"""Each routine in lanes is backward stable on hard matrices, side by side in one stack."""

import math

import numpy as np
import pytest

from tests.cpu.lanes.direct import run, status_and_outputs
from tests.support import matrices
from tests.support.matrices import DTYPES, LIMIT, gaussian, general_families, wide

ORDERS = [1, 2, 3, 4, 5, 7, 8, 11, 16]
RECTANGLES = [(n, n) for n in ORDERS] + [(1, 6), (6, 1), (3, 10), (10, 3), (16, 15), (40, 4)]
SINGULAR = ("zero", "rank-deficient", "zero columns")

pytestmark = pytest.mark.parametrize("dtype", DTYPES)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def general(rng, rows, columns, dtype, without=()):
    return np.stack(
        [a for name, a in general_families(rng, rows, columns, dtype).items() if name not in without]
    )


def right_hand_sides(rng, a, columns):
    """Return some of the size of `a`, so that the solutions neither overflow nor underflow."""
    return a @ gaussian(rng, (*a.shape[:-1], columns), a.dtype)


def test_cholesky_reads_only_the_lower_triangle(rng, dtype):
    for order in ORDERS:
        a = np.stack(list(matrices.definite_families(rng, order, dtype).values()))
        lower = run("cholesky", np.where(np.tri(order, dtype=bool), a, np.nan))
        assert not np.triu(lower, 1).any()
        assert max(map(matrices.cholesky_ratio, a, lower)) < LIMIT


def test_lu_is_stable_and_takes_the_largest_pivots(rng, dtype):
    for shape in RECTANGLES:
        a = general(rng, *shape, dtype)
        factors, swaps = run("lu", a)
        assert max(map(matrices.lu_ratio, a, factors, swaps)) < LIMIT
        assert abs(np.tril(factors, -1)).max() <= (math.sqrt(2) if a.dtype.kind == "c" else 1)


def test_solve_and_inv(rng, dtype):
    for order in ORDERS:
        a = general(rng, order, order, dtype, without=SINGULAR)
        for columns in (1, 2, 7, 12):
            b = right_hand_sides(rng, a, columns)
            assert max(map(matrices.solve_ratio, a, run("solve", a, b), b)) < LIMIT
        assert max(map(matrices.solve_ratio, a, run("inv", a), [np.eye(order)] * len(a))) < LIMIT


@pytest.mark.parametrize("lower", [False, True])
def test_triangular_solve_reads_one_triangle(rng, dtype, lower):
    for order in ORDERS:
        is_read, eye = np.tri(order, dtype=bool) if lower else np.tri(order, dtype=bool).T, np.eye(order) == 1
        a = gaussian(rng, (11, order, order), dtype) * is_read
        for unit, meant in [(False, a), (True, np.where(eye, 1, a))]:
            b, given = right_hand_sides(rng, meant, 7), np.where(is_read & ~(eye & unit), a, np.nan)
            x = run("triangular_solve", given, b, options=(lower, unit, False))
            assert max(map(matrices.solve_ratio, meant, x, b)) < LIMIT


def test_qr_is_stable_and_has_lapacks_signs(rng, dtype):
    for shape in RECTANGLES:
        a = general(rng, *shape, dtype)
        for mode in ["reduced", "complete"][: 2 if shape[0] <= 32 else 1]:
            q, r = run(f"qr {mode}", a)
            assert not np.tril(r, -1).any()
            assert np.max(list(map(matrices.qr_ratios, a, q, r))) < LIMIT
            assert not r.diagonal(0, 1, 2).imag.any()
            np.testing.assert_allclose(r[0], np.linalg.qr(wide(a[0]), mode).R, atol=1e-4)


def test_determinants(rng, dtype):
    for order in ORDERS:
        a = gaussian(rng, (19, order, order), dtype)
        error = LIMIT * np.finfo(dtype).eps * np.linalg.cond(wide(a))
        wanted, (sign, logarithm) = np.linalg.det(wide(a)), run("slogdet", a)
        assert (abs(run("det", a) / wanted - 1) < error).all()
        assert (abs(sign * np.exp(wide(logarithm)) / wanted - 1) < error).all()


def test_determinants_overflow_only_if_the_result_does(dtype):
    limits = np.finfo(dtype)
    big, small, least = 2.0 ** (limits.maxexp - 1), 2.0 ** (1 - limits.maxexp), limits.smallest_subnormal
    diagonals = [
        ([big, big, small, -small], -1),
        ([small, small, big, big], 1),
        ([least, big, big, small], least * big),
        ([least, 1, 1, -3], -3 * least),
        ([big, big, big, -big], -np.inf),
        ([least, least, least, least], 0),
    ]
    a = np.array([np.diag(diagonal) for diagonal, _ in diagonals], dtype)
    assert run("det", a).tolist() == [wanted for _, wanted in diagonals]
    sign, logarithm = run("slogdet", a)
    assert sign.tolist() == [-1, 1, 1, -1, -1, 1]
    wanted = [math.fsum(math.log2(abs(x)) for x in diagonal) * math.log(2) for diagonal, _ in diagonals]
    np.testing.assert_allclose(logarithm, wanted, rtol=4 * limits.eps)


def test_a_solution_near_overflow_is_found(dtype):
    largest = np.finfo(dtype).max
    a, b = np.full((2, 1, 1), 1.75, dtype), np.full((2, 1, 1), largest, dtype)
    np.testing.assert_allclose(run("solve", a, b), largest / 1.75, rtol=4 * np.finfo(dtype).eps)


def test_equal_rows_cancel_exactly(rng, dtype):
    a = gaussian(rng, (30, 6, 6), dtype)
    a[:, 4] = a[:, 1]
    sign, logarithm = run("slogdet", a)
    assert not run("det", a).any()
    assert not sign.any()
    assert (logarithm == -np.inf).all()
    assert np.isnan(run("inv", a, options=(True,))).all()


def test_nan_is_never_lost(rng, dtype):
    a = np.tile(np.eye(3, dtype=dtype), (9, 1, 1))
    a.reshape(9, 9)[range(9), range(9)] = np.nan
    for routine in ("det", "slogdet", "inv", "lu", "qr reduced"):
        _, outputs = status_and_outputs(routine, a)
        assert np.isnan(outputs[-1 if routine != "lu" else 0]).reshape(9, -1).any(axis=1).all(), routine


def test_products_of_every_edge(rng, dtype):
    sides = [1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17]
    for columns in [*sides, 23, 32, 33, 49]:
        for rows, depth in zip(sides, rng.permutation(sides), strict=True):
            depth = min(depth, 6900 // (rows * columns))  # or it would go to the general driver
            a, b = (np.round(4 * gaussian(rng, (9, *x), dtype)) for x in ((rows, depth), (depth, columns)))
            for right in (b, b.mT.copy().mT, b[..., ::-1, ::-1]):
                np.testing.assert_array_equal(run("gemm", a, right), a @ right)
