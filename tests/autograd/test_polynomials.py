"""Derivatives of polynomials, where values would otherwise choose a length or a route."""

import numpy as np
import pytest

import numr as nr
from numr import polynomial
from tests.support.derivatives import assert_derivatives, drawn

full = pytest.mark.full


@pytest.mark.parametrize("dtype", ["float64", pytest.param("complex128", marks=full)])
@pytest.mark.parametrize("shapes", [((1,), (3,)), ((4,), ()), ((20,), (2, 3)), ((3, 2), (2,))])
def test_evaluation(shapes, dtype):
    assert_derivatives(lambda c, x: [nr.polyval(c, x)], drawn(*shapes, dtype=dtype))


def test_points_that_are_not_row_major():
    c, x = drawn((3,), (4, 6))
    x = x.T[::2]
    expected = np.polyval(np.asarray(c), np.asarray(x))
    np.testing.assert_allclose(nr.vjp(nr.polyval, c, x)[0], expected)
    np.testing.assert_allclose(nr.graph.record(nr.polyval, c, x)(c, x), expected)


def test_at_zero():
    gradient = nr.grad(lambda c, x: nr.polyval(c, x), (0, 1))(nr.asarray([2.0, 3.0, 4.0]), 0.0)
    assert [x.tolist() for x in gradient] == [[0, 0, 1], 3]


def test_a_top_coefficient_of_zero_keeps_its_gradient():
    found = nr.grad(lambda c: polynomial.polymul(c, [1.0, 2.0]).sum())(nr.asarray([1.0, 0.0]))
    assert found.tolist() == [3, 3]
    assert nr.grad(lambda c: polynomial.polyint(c).sum())(nr.zeros(1)).tolist() == [1]


def test_a_lower_bound_of_zero_keeps_its_gradient():
    assert nr.grad(lambda x: polynomial.polyint([3.0, 1.0], lbnd=x)[0])(0.0) == -3


@full
def test_a_weighted_fit_and_its_covariance():
    def fitted(x, y, w):
        return [*nr.polyfit(x, y, 2, w=w + 2, cov=True), polynomial.polyfit(x, y, [0, 2])]

    arrays = drawn((7,), (7,), (7,))
    assert_derivatives(fitted, arrays)
    for found, expected in zip(nr.graph.record(fitted, *arrays)(*arrays), fitted(*arrays), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize("function", [nr.roots, polynomial.polyroots])
def test_roots_refuse_a_gradient_by_name(function):
    c = nr.asarray([1.0, -3.0, 2.0])
    with pytest.raises(NotImplementedError, match=f"^{function.__name__} has no derivative"):
        nr.grad(lambda c: function(c).real.sum())(c)
    found = nr.grad(lambda c: c.sum() * nr.stop_gradient(function(c)).real.prod())(c)
    np.testing.assert_allclose(found, float(function(c).real.prod()))
