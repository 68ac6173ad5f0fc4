import itertools

import numpy as np
import pytest
import scipy.linalg

import numr as nr
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry
from tests.support.matrices import LIMIT, TINY_BLOCKS, adjoint, gaussian, norm, ratio, tuned


def kernel(name, dtype):
    return with_scratch(load_entry("tests.cpu.qr.kernels", name, nr.dtype(dtype)), TUNING)


@pytest.mark.parametrize("sizes", [{}, TINY_BLOCKS], ids=["usual blocks", "tiny blocks"])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (9, 9, 1), (9, 4, 30), (70, 50, 7), (40, 39, 150), (5, 3, 0)])
def test_reflectors_act_as_lapacks_q(shape, dtype, sizes):
    rng, (rows, count, columns) = np.random.default_rng(0), shape
    a, c = gaussian(rng, (rows, count), dtype), gaussian(rng, (rows, columns), dtype)
    a[1:, 0] = 0  # a tau of zero, in the real case
    (vectors, taus), _ = scipy.linalg.qr(a, mode="raw")
    q = scipy.linalg.qr(a)[0]
    vectors[np.triu_indices(count)] = np.nan
    for backward, conjugate, v_order, c_order in itertools.product((0, 1), (0, 1), "CF", "CF"):
        result, meant = c.copy(c_order), q.conj() if conjugate else q
        with tuned(**sizes):
            kernel("reflect", dtype)(backward, conjugate, vectors.copy(v_order), taus, result)
        expected = (adjoint(meant) if backward else meant) @ c
        assert ratio(result - expected, dtype, norm(c), rows) < LIMIT


@pytest.mark.parametrize(
    "sizes", [{}, TINY_BLOCKS | {"TALL_BYTES": 512}], ids=["usual blocks", "tiny blocks"]
)
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(1, 1), (7, 0), (30, 13), (900, 1), (2000, 5), (2100, 37)])
def test_a_tall_q_times_a_square_is_lapacks(shape, dtype, sizes):
    rng, square = np.random.default_rng(1), (shape[1], shape[1])
    a, x = gaussian(rng, shape, dtype), gaussian(rng, square, dtype)
    expected = np.linalg.qr(a)
    for order in "CF":
        product, r = np.full(shape, np.nan, dtype, order), np.full(square, np.nan, dtype, order)
        with tuned(**sizes):
            kernel("tall", dtype)(a.copy(order), x, product, r)
        np.testing.assert_allclose(r, expected.R, atol=1e-12)
        np.testing.assert_allclose(product, expected.Q @ x, atol=1e-12)
