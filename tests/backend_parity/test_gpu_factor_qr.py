"""QR on a GPU."""

import numpy as np
import pytest

import numr as nr
from numr.gpu.dense.sizes import Sizes
from tests.support import matrices
from tests.support.gpu.factorisations import check_qr, check_signs, on, shrunk, stack_of, views_of
from tests.support.matrices import DTYPES, gaussian

full = pytest.mark.full


@pytest.fixture
def rng():
    return np.random.default_rng(13)


@pytest.mark.parametrize("dtype", DTYPES)
def test_small_qr_of_hard_matrices(gpu, rng, dtype):
    for shape in (1, 1), (4, 4), (4, 2), (2, 3):
        for mode in "reduced", "complete":
            check_qr(gpu, stack_of(matrices.general_families(rng, *shape, dtype)), mode)
            check_signs(gpu, rng, shape, dtype, mode)


@pytest.mark.parametrize(("size", "dtype"), [(8, "float64"), pytest.param(64, "float32", marks=full)])
def test_each_size_of_team(gpu, rng, size, dtype):
    for shape in (size, size), (size - 1, 3), (3, size - 1):
        check_signs(gpu, rng, shape, dtype)
    check_signs(gpu, rng, (size - 1, size // 2), dtype, "complete")


@pytest.mark.parametrize("dtype", ["float32", *(pytest.param(x, marks=full) for x in DTYPES[1:])])
def test_blocked_qr(gpu, rng, dtype):
    with shrunk():
        for shape in (5, 5), (33, 33), (9, 40), (64, 9), (65, 9), (300, 7):
            check_signs(gpu, rng, shape, dtype)
        check_signs(gpu, rng, (35, 18), dtype, "complete")
        for shape in (11, 11), (66, 5):
            check_qr(gpu, stack_of(matrices.general_families(rng, *shape, dtype)))


@full
@pytest.mark.parametrize(
    ("shape", "dtype"), [((65, 65), "float32"), ((6144, 5), "float64"), ((6145, 5), "float64")]
)
def test_qr_with_the_real_cut_offs(gpu, rng, shape, dtype):
    check_signs(gpu, rng, shape, dtype)


@pytest.mark.parametrize("rows", [4, 11, 70])
def test_squares_may_overflow_or_underflow(gpu, rows):
    a = np.zeros((3, rows, 2), "float32")
    a[0, :, 0], a[0, :, 1] = 3e37, 1e-30 * np.arange(rows)
    a[1, 0], a[1, 1:, 1] = 1, 1e-30
    a[2, :, 0], a[2, ::2, 1] = 1e-44, 1e-44
    with shrunk():
        q, r = on(gpu, nr.linalg.qr, a)
    np.testing.assert_allclose(r[:2], np.linalg.qr(a[:2].astype("float64"), "r"), rtol=1e-5)
    np.testing.assert_allclose(q.swapaxes(1, 2) @ q, np.tile(np.eye(2), (3, 1, 1)), atol=1e-5)


@pytest.mark.parametrize("shape", [(4, 3), (11, 9), (66, 3)])
def test_views_and_modes_agree_and_nan_stays_in_its_matrix(gpu, rng, shape):
    a = gaussian(rng, (2, *shape), "float32")
    with shrunk():
        r = check_qr(gpu, a)[1]
        for view in views_of(gpu, a):
            assert np.array_equal(on(gpu, nr.linalg.qr, view, mode="r"), r)
        for ours, lapacks in zip(on(gpu, nr.linalg.qr, a, mode="raw"), np.linalg.qr(a, "raw"), strict=True):
            np.testing.assert_allclose(ours, lapacks, atol=1e-4)
        a[0, 2, 0] = np.nan
        spoilt = on(gpu, nr.linalg.qr, a, mode="r")
    assert np.isnan(spoilt[0, 0]).all()
    assert np.array_equal(spoilt[1], r[1])


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (0, 4, 4)])
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_empty_matrices(gpu, shape, mode):
    a = np.zeros(shape, "float32")
    assert all(map(np.array_equal, on(gpu, nr.linalg.qr, a, mode=mode), np.linalg.qr(a, mode)))


@full
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("slots", Sizes().strip_slots)
def test_each_height_of_strip(cuda_gpu, rng, slots, dtype):
    check_qr(cuda_gpu, gaussian(rng, (1, slots * Sizes().strip_threads - 3, 18), dtype))
