"""One small matrix in one lane, up to the greatest sizes that go that way."""

import itertools

import numpy as np
import pytest

import numr as nr
from numr import linalg
from numr.cpu.lanes.alone import alone
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import adjoint, gaussian, tuned
from tests.support.strided import scattered

#: The greatest real and complex orders, and calls that take the routine.
CALLS = {
    "cholesky": (12, 8, lambda a: [linalg.cholesky(a)]),
    "det": (11, 8, lambda a: [linalg.det(a), *linalg.slogdet(a)]),
    "expm": (6, 5, lambda a: [linalg.expm(a)]),
    "gemm": (
        9,
        5,
        lambda a: [nr.matmul(a, a), nr.matmul(a, a[0]), nr.matmul(a[0], a), nr.matmul(a[0], a[0])],
    ),
    "inv": (9, 7, lambda a: [linalg.inv(a)]),
    "lu": (10, 8, lambda a: [*linalg.lu_factor(a[1:]), *linalg.lu_factor(a[::-1])]),
    "qr": (12, 8, lambda a: [*linalg.qr(a[:, 1:], "complete"), *linalg.qr(a[1:]), linalg.qr(a, "r")]),
    "solve": (9, 7, lambda a: [linalg.solve(a, a.T), linalg.solve(a, a[0])]),
}


@pytest.mark.parametrize("dtype", ["float64", pytest.param("complex128", marks=pytest.mark.full)])
@pytest.mark.parametrize("routine", CALLS)
def test_it_agrees_with_the_general_driver_in_any_layout(routine, dtype):
    rng, (*orders, call) = np.random.default_rng(3), CALLS[routine]
    noise = gaussian(rng, (orders[dtype != "float64"],) * 2, dtype)
    a = noise @ adjoint(noise) / len(noise) + np.eye(len(noise))
    with tuned(REALS_ALONE=0):
        wanted = call(a)
    found = call(beside_unreadable_pages(a, at_end=True))
    for own, general, strided in zip(found, wanted, call(scattered(rng, a)), strict=True):
        np.testing.assert_allclose(own, general, rtol=1e-11, atol=1e-12, strict=True)
        np.testing.assert_array_equal(own, strided)


@pytest.mark.parametrize("order", [2, 3, 4])
def test_an_unrolled_solve_has_the_bits_of_the_loops(order):
    a, b = np.random.default_rng(3).standard_normal((2, order, order))
    np.testing.assert_array_equal(linalg.solve(a, b[:, 0]), linalg.solve(a, b)[:, 0])


@pytest.mark.parametrize("dtype", ["float64", pytest.param("float32", marks=pytest.mark.full)])
def test_products_by_rows_stay_within_their_operands(dtype):
    rng = np.random.default_rng(3)
    for rows, depth, columns in itertools.product((1, 7, 16), (1, 9, 16), (5, 8, 9, 15, 16)):
        a, b = (rng.integers(-9, 9, shape).astype(dtype) for shape in ((rows, depth), (depth, columns)))
        for right in (beside_unreadable_pages(b, at_end=True), beside_unreadable_pages(b.T, at_end=True).T):
            out = beside_unreadable_pages(np.zeros((rows, columns), dtype), at_end=True)
            nr.matmul(scattered(rng, a), right, out=out)
            np.testing.assert_array_equal(out, a @ b)
        np.testing.assert_array_equal(nr.matmul(a, scattered(rng, b)), a @ b)


@pytest.mark.parametrize(
    ("shape", "is_alone"), [((9, 9), True), ((10, 10), False), ((0, 0), False), ((1, 2, 2), False)]
)
def test_which_shapes_go_alone(shape, is_alone):
    specs = (nr.empty(shape)._spec,)
    assert (alone("inv", specs, specs) is not None) == is_alone
