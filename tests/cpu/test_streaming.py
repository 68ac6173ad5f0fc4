"""A few rows times a matrix too large for the cache, which has routes of its own."""

import numpy as np
import pytest

import numr as nr
from numr.store.target import LEVELS, host_target
from tests.support.guarded import beside_unreadable_pages
from tests.support.processes import run
from tests.support.strided import threads

DTYPES = ["float32", pytest.param("float64", marks=pytest.mark.full)]


def whole_numbers(shape, dtype):
    """Their products are exact in any order."""
    return np.random.default_rng(shape).integers(-8, 9, shape).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("depth", "columns"), [(257, 2051), (4111, 257), (768, 768)])
def test_every_edge_of_the_tiles_is_exact_and_in_bounds(depth, columns, order, dtype):
    b = whole_numbers((depth, columns), dtype)
    b = beside_unreadable_pages(b, True) if order == "C" else beside_unreadable_pages(b.T, True).T
    for rows in (2, 3, 4, 5, 6, 7, 12, 13, 17, 33, 64, 65, 160):
        a = beside_unreadable_pages(whole_numbers((rows, depth), dtype), True)
        np.testing.assert_array_equal(np.asarray(nr.matmul(a, b)), a @ b)


@pytest.mark.parametrize("rows", [3, 20])
def test_any_strides_and_an_epilogue(rows):
    a, wide = whole_numbers((600, rows), "float32").T[::-1], whole_numbers((1200, 2000), "float32")
    for b in (wide[::-2, :1000], wide[:1000, :600].T[:, ::-1], wide[::2, ::2]):
        np.testing.assert_array_equal(np.asarray(nr.matmul_bias(a, b, b[0])), a @ b + b[0])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("rows", [3, 20])
def test_threads_change_no_bit_and_an_infinity_stays_in_its_column(rows, order):
    rng = np.random.default_rng(0)
    a, b = rng.random((rows, 700), "float32"), np.asarray(rng.random((700, 1001), "float32"), order=order)
    b[5, 17], results = np.inf, []
    for count in (1, 2, 3):
        with threads(count):
            results.append(np.asarray(nr.matmul(a, b)))
    assert len({x.tobytes() for x in results}) == 1
    np.testing.assert_allclose(results[0], np.einsum("ik,kj", a, b.astype(float)), rtol=2e-6)


@pytest.mark.full
@pytest.mark.parametrize(
    "level", [name for name, level in LEVELS.items() if level is not host_target().level]
)
def test_the_other_levels(level):
    finished = run("-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, NUMR_SIMD=level)
    assert finished.returncode == 0, finished.stdout + finished.stderr
