"""What is Metal's own in LU, Cholesky, QR and triangular solves: its cut-offs, launches and scaling."""

import itertools
from unittest import mock

import numpy as np
import pytest
import scipy.linalg

import numr as nr
from numr.metal.dense import MetalFactoring
from numr.metal.runtime import MetalKernel
from tests.support import matrices
from tests.support.gpu.factorisations import (
    check_cholesky,
    check_lu,
    check_pivots,
    check_qr,
    check_signs,
    check_triangular,
    on,
    shrunk,
)
from tests.support.matrices import LIMIT, gaussian, wide

full = pytest.mark.full
DTYPES = "float32", "complex64"
SIZES = MetalFactoring.dense_sizes


def cases(*axes, usual):
    """Return each combination. All but the usual ones are for the full matrix."""
    return [pytest.param(*x, marks=[] if x in usual else full) for x in itertools.product(*axes)]


@pytest.fixture
def rng():
    return np.random.default_rng(14)


@pytest.mark.parametrize(("size", "dtype"), cases((8, 16, 32), DTYPES, usual=[(32, "complex64")]))
def test_each_size_of_team(metal_gpu, rng, size, dtype):
    for shape in (size, size), (size // 2 + 1, size - 1), (size - 1, size // 2 + 1):
        check_pivots(metal_gpu, rng, *shape, dtype)
        check_signs(metal_gpu, rng, shape, dtype, "complete")
    for order, columns in (size, 1), (size // 2 + 1, size + 1):
        check_cholesky(metal_gpu, rng, order, dtype)
        check_triangular(metal_gpu, rng, order, columns, dtype, order == size, False)
        a, b = gaussian(rng, (3, order, order), dtype), gaussian(rng, (3, order, columns), dtype)
        for each in zip(a, on(metal_gpu, nr.linalg.solve, a, b), b, strict=True):
            assert matrices.solve_ratio(*each) < LIMIT


@pytest.mark.parametrize(
    ("slots", "dtype"), cases(SIZES.strip_slots, DTYPES, usual=[(8, "float32"), (2, "complex64")])
)
def test_each_height_of_strip(metal_gpu, rng, slots, dtype):
    """The pivots are in the last rows, and the last strip is not full."""
    a = gaussian(rng, (slots * SIZES.strip_threads - 3, 19), dtype)
    a[-100:] *= 10
    (swaps,) = check_lu(metal_gpu, a[None])[1]
    assert swaps.tolist() == scipy.linalg.lu_factor(a)[1].tolist()
    check_qr(metal_gpu, a[None])


@pytest.mark.parametrize(("order", "dtype"), cases((33, 64, 129, 257), DTYPES, usual=[(129, "float32")]))
def test_the_edges_of_panels(metal_gpu, rng, order, dtype):
    a = gaussian(rng, (1, order, order), dtype)
    check_lu(metal_gpu, a)
    check_qr(metal_gpu, a)
    definite = matrices.definite_families(rng, order, dtype)["graded"]
    assert matrices.cholesky_ratio(definite, on(metal_gpu, nr.linalg.cholesky, definite)) < LIMIT
    for columns in 1, 16, 17:
        check_triangular(metal_gpu, rng, order, columns, dtype, columns == 16, False)


@pytest.mark.parametrize(("order", "dtype"), cases((4, 19), DTYPES, usual=[(4, "float32"), (19, "float32")]))
def test_matrices_near_underflow_keep_their_digits(metal_gpu, rng, order, dtype):
    """Scaling by a power of two changes no bit of a result, but for what it takes below the least normal."""
    least, scale = np.finfo(dtype).tiny, np.float32(2.0**-124)

    def check(function, *operands, degrees):
        tiny = [np.stack([x, x * scale]) for x in operands]
        results = on(metal_gpu, function, *tiny)
        for (usual, found), degree in zip(results if len(degrees) > 1 else [results], degrees, strict=True):
            factor = float(scale) ** degree
            assert (abs(found - wide(usual) * factor) <= 2 * least * (degree > 0)).all()

    def whole(columns):
        """Its elements stay normal when they are scaled."""
        return np.round(4 * gaussian(rng, (order, columns), dtype)) / 4

    def lu(a):
        factors, swaps = nr.linalg.lu_factor(a)
        return nr.tril(factors, -1), nr.triu(factors), swaps

    a, one, many = whole(order), whole(1), whole(3)
    definite = a + matrices.adjoint(a) + 2 * order * np.eye(order, dtype=dtype)
    with shrunk():
        check(lu, a, degrees=(0, 1, 0))
        check(nr.linalg.qr, a, degrees=(0, 1))
        check(nr.linalg.cholesky, definite, degrees=(0.5,))
        factors = nr.linalg.lu_factor(nr.asarray(a, device=metal_gpu))
        for b in one, many:
            check(nr.linalg.solve, a, b, degrees=(0,))
            check(nr.linalg.solve_triangular, definite, b, degrees=(0,))
            check(lambda b: nr.linalg.lu_solve(factors, b), b, degrees=(1,))


def test_one_large_element_anywhere_stops_the_scaling(metal_gpu):
    """Scaled, it would overflow."""
    a = np.zeros((4, 33, 33), "float32")
    a[0, 0, 0] = a[1, 7, 25] = a[2, 23, 23] = a[3, 32, 32] = 1e30
    assert np.array_equal(on(metal_gpu, nr.linalg.lu_factor, a)[0], a)


@pytest.mark.parametrize(
    ("function", "most"), [(nr.linalg.cholesky, 60), (nr.linalg.lu_factor, 160), (nr.linalg.qr, 360)]
)
def test_a_large_matrix_takes_few_launches(metal_gpu, function, most):
    a = nr.empty((2048, 2048), "float32", device=metal_gpu)
    options = {"check_finite": False} if function is nr.linalg.lu_factor else {}
    with mock.patch.object(MetalKernel, "__call__") as launch:
        function(a, **options)
    assert 0 < launch.call_count <= most
