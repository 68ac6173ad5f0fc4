"""The derivatives of element-wise functions at kinks, singular points and cuts, and under their keywords."""

import math

import numpy as np
import pytest

import numr as nr
from tests.support.derivatives import assert_derivatives

INF, NAN, full = math.inf, math.nan, pytest.mark.full


def slopes(function, *points):
    """Return the gradient by each operand, on which forward mode must agree."""
    arrays = [nr.array(x, float) for x in points]
    found = nr.vjp(function, *arrays)[1](nr.ones(arrays[0].shape))
    for at, expected in enumerate(found):
        tangents = [nr.full(x.shape, float(other == at)) for other, x in enumerate(arrays)]
        np.testing.assert_array_equal(nr.jvp(function, arrays, tangents)[1], expected)
    return [x.tolist() for x in found]


@pytest.mark.parametrize(
    "function", [nr.sqrt, nr.log, lambda x: x * nr.log(x), lambda x: nr.sin(x) / x, lambda x: x**-1.5]
)
def test_a_branch_that_is_left_out_adds_nothing(function):
    def total(x):
        return nr.where(x > 0, function(x), 0).sum()

    x, expected = nr.array([-1.0, 0, 2]), np.zeros((3, 3))
    expected[2, 2] = nr.grad(nr.grad(function))(2.0)
    assert nr.grad(total)(x).tolist() == [0, 0, float(nr.grad(function)(2.0))]
    np.testing.assert_allclose(nr.hessian(total)(x), expected, rtol=1e-14)


def test_a_singular_point_that_counts_is_not_hidden():
    np.testing.assert_array_equal(slopes(nr.sqrt, [0, -1]), [[INF, NAN]])
    assert slopes(nr.asin, [1, -1]) == [[INF, INF]]


def test_powers_of_zero():
    assert slopes(nr.power, [0, 0, 0, 0], [0, 0.5, 1, 2]) == [[0, INF, 1, 0], [0, 0, 0, 0]]
    assert nr.grad(nr.grad(lambda x: x ** nr.array(2.0)))(0.0) == 2


@pytest.mark.parametrize("n", [0, 1, 3, -2, *(pytest.param(n, marks=full) for n in (-1, 4, 5, 16, 17))])
def test_whole_powers(n):
    assert slopes(lambda x: x**n, [-2, 0.5]) == [[n * (-2.0) ** (n - 1), n * 0.5 ** (n - 1)]]


def test_ties_share_and_a_nan_that_is_chosen_takes_all():
    a, b = [1, 2, 3, NAN], [2, 2, 2, 2]
    assert slopes(nr.maximum, a, b) == [[0, 0.5, 1, 1], [1, 0.5, 0, 0]]
    assert slopes(nr.fmin, a, b) == [[1, 0.5, 0, 0], [0, 0.5, 1, 1]]
    found = slopes(nr.clip, [0, 1, 2, 3, 4, 3], [1, 1, 1, 1, 1, 5], [3] * 6)
    assert found == [[0, 0.5, 1, 0.5, 0, 0], [1, 0.5, 0, 0, 0, 0], [0, 0, 0, 0.5, 1, 1]]


def test_lengths_and_angles_at_the_origin_and_far_from_it():
    tiny, huge = 2.0**-600, 2.0**600
    assert slopes(abs, [0]) == [[0]]
    assert slopes(nr.hypot, [0, 3 * huge], [0, 4 * huge]) == [[0, 0.6], [0, 0.8]]
    assert slopes(nr.atan2, [0, 0, huge], [0, tiny, 0]) == [[0, huge, 0], [0, 0, -tiny]]


@pytest.mark.parametrize("function", [nr.logaddexp, pytest.param(nr.logaddexp2, marks=full)])
def test_sums_of_huge_exponentials(function):
    assert slopes(function, [1e300, -INF, INF], [1e300, -INF, 0]) == [[0.5, 0.5, 1], [0.5, 0.5, 0]]


def test_replacements_take_the_gradient_of_what_they_replace():
    def total(x, *replacements):
        return (nr.nan_to_num(x, True, *replacements) * nr.array([1, 2, 4, 8])).sum()

    found = nr.grad(total, (0, 1, 2, 3))(nr.array([1, NAN, INF, -INF]), 0.0, 5.0, -5.0)
    assert [x.tolist() for x in found] == [[1, 0, 0, 0], 2, 4, 8]


@pytest.mark.parametrize("function", [nr.exp, nr.floor, nr.isnan])
def test_what_a_mask_keeps_has_a_gradient(function):
    mask = nr.array([True, False, True])
    assert_derivatives(lambda x: [function(x, out=x * x, where=mask)], [nr.array([0.5, 1.5, -2.5])])


def test_a_comparison_may_be_stored_as_floats():
    assert slopes(lambda x: x * nr.greater(x, 0, out=nr.empty(2)), [-1, 2]) == [[0, 1]]


@pytest.mark.parametrize("function", [lambda x: nr.divmod(x, x * x / 7), nr.modf])
@pytest.mark.parametrize("at", [0, 1])
def test_one_of_two_results(function, at):
    assert_derivatives(lambda x: [function(x)[at]], [nr.array([0.6, 1.5, -2.5])])


@full
@pytest.mark.parametrize("name", ["sqrt", "log", "asin", "acos", "acosh", "atanh", "asinh", "atan"])
@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_a_signed_zero_picks_the_side_of_a_cut(name, zero):
    def slope(beside):
        parts = [(beside, x) if name in ("asinh", "atan") else (x, beside) for x in (-2, -0.5, 2)]
        z = nr.array([complex(*pair) for pair in parts])
        return nr.jvp(getattr(nr, name), [z], [nr.ones(3, complex)])[1]

    np.testing.assert_allclose(slope(zero), slope(math.copysign(1e-30, zero)), rtol=1e-14)


@full
@pytest.mark.parametrize("function", [abs, nr.sign, nr.angle])
def test_complex_zero_has_no_slope(function):
    assert nr.grad(lambda z: function(z).real)(0j) == 0


@full
def test_narrow_floats_work_in_float32():
    found = nr.grad(lambda x: 1024 * nr.atan(x))(nr.array(512, nr.float16))  # whose square overflows
    assert (found.dtype, float(found)) == (nr.float16, 2.0**-8)


@full
@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("edge_order", [1, 2])
@pytest.mark.parametrize("spacing", [0.5, [0, 1, 2, 3], [0, 0.5, 2, 3]])
def test_gradient_by_its_spacing(spacing, edge_order, dtype):
    samples = nr.array([[1, 4, -2, 3], [0, 1, 5, 2]], dtype)
    arrays = [x * (1 + 0.5j if dtype is complex else 1) for x in (samples, nr.array(spacing, dtype))]
    assert_derivatives(lambda f, x: [nr.gradient(f, x, axis=1, edge_order=edge_order)], arrays)


@full
def test_widths_periods_and_high_differences():
    def function(y, step):
        areas = nr.trapezoid(y, dx=step), nr.trapezoid(y, nr.array([9, 7, 4, 3, 1, 0], nr.uint8))
        return [*areas, nr.unwrap(y, period=step), nr.diff(y, 5)]

    assert_derivatives(function, [nr.array([0.1, 4.3, -2.2, 3.6, 7.9, 1.0]), nr.array(1.7)])
