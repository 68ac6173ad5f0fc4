"""LU on a GPU, and what is solved with it."""

import itertools

import numpy as np
import pytest
import scipy.linalg

import numr as nr
from numr.gpu.dense.sizes import Sizes
from numr.linalg import SingularMatrixError
from tests.support import matrices
from tests.support.gpu.devices import may_flush_subnormals
from tests.support.gpu.factorisations import check_lu, check_pivots, on, shrunk, stack_of, views_of
from tests.support.matrices import DTYPES, LIMIT, gaussian

full = pytest.mark.full


@pytest.fixture
def rng():
    return np.random.default_rng(11)


@pytest.mark.parametrize("dtype", DTYPES)
def test_small_lu_of_hard_matrices(gpu, rng, dtype):
    for shape in (1, 1), (2, 2), (4, 4), (4, 2), (1, 3):
        check_lu(gpu, stack_of(matrices.general_families(rng, *shape, dtype)))
        check_pivots(gpu, rng, *shape, dtype)


@pytest.mark.parametrize(
    ("order", "dtype"),
    [
        (8, "float64"),
        *(pytest.param(*x, marks=full) for x in ((16, "complex128"), (32, "float32"), (64, "float64"))),
    ],
)
def test_each_size_of_team(gpu, rng, order, dtype):
    for shape in (order, order), (order // 2 + 1, order - 1), (order - 1, 3):
        check_pivots(gpu, rng, *shape, dtype)
    for rows, columns in (order, 1), (order - 1, order + 1):
        a, b = gaussian(rng, (3, rows, rows), dtype), gaussian(rng, (3, rows, columns), dtype)
        for each in zip(a, on(gpu, nr.linalg.solve, a, b), b, strict=True):
            assert matrices.solve_ratio(*each) < LIMIT


@pytest.mark.parametrize("dtype", ["float32", *(pytest.param(x, marks=full) for x in DTYPES[1:])])
def test_blocked_lu(gpu, rng, dtype):
    with shrunk():
        for shape in (5, 5), (33, 33), (9, 40), (64, 9), (65, 9), (75, 23):
            check_pivots(gpu, rng, *shape, dtype)
        for shape in (19, 19), (70, 7):
            check_lu(gpu, stack_of(matrices.general_families(rng, *shape, dtype)))


@full
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((260, 258), "float32"), ((3072, 5), "complex128"), ((8192, 5), "float32"), ((8193, 17), "float32")],
)
def test_lu_with_the_real_cut_offs(gpu, rng, shape, dtype):
    check_pivots(gpu, rng, *shape, dtype)


@pytest.mark.parametrize("order", [4, 11])
def test_any_view_gives_the_same_bits(gpu, rng, order):
    a = gaussian(rng, (2, 3, order, order), "float32")
    with shrunk():
        expected = on(gpu, nr.linalg.lu_factor, a)
        for view in views_of(gpu, a):
            assert all(map(np.array_equal, on(gpu, nr.linalg.lu_factor, view), expected))


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (0, 4, 4)])
def test_empty_matrices(gpu, shape):
    factors, swaps = nr.linalg.lu_factor(nr.zeros(shape, "float32", device=gpu), check_finite=False)
    assert (factors.shape, swaps.shape) == (shape, (*shape[:-2], min(shape[-2:])))


@pytest.mark.parametrize("order", [4, 11, 67])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_reaches_the_diagonal(gpu, rng, order, bad):
    a = np.stack([np.eye(order), np.eye(order), gaussian(rng, (order, order), "float32")]).astype("float32")
    a[0, 0, -1] = a[1, -1, 0] = a[2, 2, 1] = bad
    with shrunk():
        factors, swaps = on(gpu, nr.linalg.lu_factor, a, check_finite=False)
    assert not np.isfinite(np.diagonal(factors, 0, 1, 2)).all(axis=1).any()
    assert ((np.arange(order) <= swaps) & (swaps < order)).all()


@pytest.mark.parametrize("dtype", DTYPES)
def test_equal_rows_cancel_and_subnormal_pivots_divide(gpu, rng, dtype):
    a = gaussian(rng, (40, 4, 4), dtype)
    a[:, 3] = a[:, 1]
    assert not on(gpu, nr.linalg.lu_factor, a)[0][:, 3, 3].any()
    least = np.finfo(dtype).tiny if may_flush_subnormals(gpu) else np.finfo(dtype).smallest_subnormal
    factors, _ = on(gpu, nr.linalg.lu_factor, np.array([[2, 2], [4, 2]], dtype) * least)
    assert factors.tolist() == [[4 * least, 2 * least], [0.5, least]]


@pytest.mark.parametrize("dtype", ["float32", pytest.param("complex64", marks=full)])
@pytest.mark.parametrize("order", [1, 3, 4, 9])
def test_solve_broadcasts(gpu, rng, order, dtype):
    a = gaussian(rng, (3, 1, order, order), dtype)
    with shrunk():
        for shape in (order,), (2, order, 1), (2, order, 5):
            b = gaussian(rng, shape, dtype)
            x = on(gpu, nr.linalg.solve, a, b)
            assert x.shape == np.linalg.solve(a, b).shape
            x, b = (x[..., None], b[None, :, None]) if b.ndim == 1 else (x, b)
            for i, j in np.ndindex(x.shape[:2]):
                assert matrices.solve_ratio(a[i, 0], x[i, j], b[j]) < LIMIT


@pytest.mark.parametrize("order", [4, 9])
def test_solve_names_the_first_singular_matrix(gpu, rng, order):
    a, b = gaussian(rng, (20, order, order), "float32"), gaussian(rng, (order,), "float32")
    a[2, 0, 0], a[5, :, 2], a[18, :, 0] = np.nan, 0, 0
    with shrunk():
        with pytest.raises(SingularMatrixError, match=r"matrix \[5\] of the batch is singular \(pivot 2 "):
            on(gpu, nr.linalg.solve, a, b)
        for x in on(gpu, nr.linalg.solve, a, b, errors="nan"), on(gpu, nr.linalg.inv, a, errors="nan"):
            failed = np.isin(np.arange(20), [2, 5, 18])
            assert np.isnan(x[failed]).all()
            assert np.isfinite(x[~failed]).all()


@pytest.mark.parametrize("order", [4, 9])
def test_lu_solve_checks_its_swaps_and_pivots(gpu, rng, order):
    def lu_solve(factors, swaps, b, **options):
        return nr.linalg.lu_solve((factors, swaps), b, **options)

    a, b = gaussian(rng, (3, order, order), "float32"), gaussian(rng, (2, 1, order, 1), "float32")
    with shrunk():
        factors, swaps = (x.copy() for x in on(gpu, nr.linalg.lu_factor, a))
        x = on(gpu, lu_solve, factors, swaps, b)
        assert np.array_equal(on(gpu, lu_solve, factors, swaps, b[1, 0, :, 0]), x[1, ..., 0])
        for i, j in np.ndindex(2, 3):
            assert matrices.solve_ratio(a[j], x[i, j], b[i, 0]) < LIMIT
        factors[1, 2, 2] = 0
        with pytest.raises(SingularMatrixError, match=r"matrix \[1\] of the batch is singular \(pivot 2 "):
            on(gpu, lu_solve, factors, swaps, b[0])
        assert np.isnan(on(gpu, lu_solve, factors, swaps, b[0], errors="nan")).all(axis=(1, 2)).tolist() == [
            0,
            1,
            0,
        ]
        for swaps[0, 1] in -1, order, 2**31 - 1:
            with pytest.raises(ValueError, match="every entry of piv"):
                on(gpu, lu_solve, factors, swaps, b, errors="nan")


@pytest.mark.parametrize(
    ("slots", "dtype"),
    [
        pytest.param(*x, marks=[] if x == (12, "float32") else full)
        for x in itertools.product(Sizes().strip_slots, DTYPES)
    ],
)
def test_pivots_in_the_last_rows_of_each_height_of_strip(cuda_gpu, rng, slots, dtype):
    a = gaussian(rng, (slots * Sizes().strip_threads - 3, 18), dtype)
    a[-100:] *= 10
    (swaps,) = check_lu(cuda_gpu, a[None])[1]
    assert swaps.tolist() == scipy.linalg.lu_factor(a)[1].tolist()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_infinity_divides_as_on_the_cpu(gpu, dtype):
    a, b = (nr.asarray(x, dtype, device=gpu) for x in ([[np.inf, 0], [0, 3]], [1, np.inf]))
    assert nr.linalg.det(a).item() == np.inf
    assert nr.linalg.solve(nr.eye(2, dtype=dtype, device=gpu), b)[1].item() == np.inf
