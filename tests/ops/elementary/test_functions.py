"""The compiled functions. tests/scalar/ checks their mathematics without compiling."""

import numpy as np
import pytest

import numr as nr
from tests.support.numbers import any_floats, assert_same, edge_values
from tests.support.numpy_lanes import evaluate


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["exp", "log", "sin", "tan", "cosh", "asinh", "atanh", "cbrt"])
def test_a_rare_neighbour_changes_no_bit(name, dtype):
    """Lanes that take a branch share vectors with lanes that do not."""
    rng, function = np.random.default_rng(0), getattr(nr, name)
    ordinary = rng.uniform(0, 1, 500).astype(dtype)
    x = np.concatenate([ordinary, any_floats(rng, dtype, 100), edge_values(dtype)])
    order = rng.permutation(x.size)
    expected = evaluate(function._op.function, x)
    assert_same(function(x), expected)
    assert_same(function(x[order]), expected[order])


@pytest.mark.parametrize("name", ["cbrt", "deg2rad", "rad2deg", "hypot", "atan2", "logaddexp", "logaddexp2"])
def test_a_function_of_reals_refuses_complex_numbers(name):
    with pytest.raises(TypeError, match=f"{name} is not defined for complex128"):
        getattr(nr, name)(*[nr.array([1j])] * getattr(np, name).nin)


def test_angle_takes_the_side_of_the_cut_from_the_sign_of_zero():
    z = np.array([complex(-1, 0.0), complex(-1, -0.0), complex(1, -0.0), 1j])
    assert_same(nr.angle(z, deg=True), [180.0, -180.0, -0.0, 90.0])
    assert_same(nr.angle([-2.0, -0.0, 0.0, np.nan]), [np.pi, np.pi, 0, np.nan])


def test_a_python_number_does_not_widen_and_out_is_filled():
    x, out = nr.array([3, 5], "float32"), nr.zeros(2, "float32")
    assert nr.hypot(x, 4).dtype == nr.atan2(1.0, x).dtype == "float32"
    assert nr.hypot(x, nr.array([4, 12], "float32"), out=out) is out
    assert out.tolist() == [5, 13]
