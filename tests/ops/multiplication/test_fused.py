import mpmath
import numpy as np
import pytest
from scipy.special import expit, ndtr

import numr as nr
from tests.support.products import SHAPES, assert_exact, exact, integers
from tests.support.strided import scattered

ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x * ndtr(x),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    "silu": lambda x: x * expit(x),
    "sigmoid": expit,
    "tanh": np.tanh,
}
SMOOTH = {
    "gelu": lambda x: x * mpmath.ncdf(x),
    "gelu_tanh": lambda x: (
        x / (1 + mpmath.exp(-mpmath.sqrt(8 / mpmath.pi) * (x + mpmath.mpf("0.044715") * x**3)))
    ),
    "silu": lambda x: x / (1 + mpmath.exp(-x)),
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "tanh": mpmath.tanh,
}


def whole(rng, shape, dtype="float64"):
    return scattered(rng, rng.integers(-4, 5, shape).astype(dtype))


def activated(x, name):
    """Return the activation of each element, and its slope."""
    zeros = np.zeros((len(x), 1), x.dtype)
    value = nr.matmul_bias_activation(zeros, zeros[:1], x[:, None], name)
    slope = nr.matmul_bias_activation_backward(zeros + 1, zeros, zeros[:1], x[:, None], name)[2]
    return np.asarray(value)[:, 0], np.asarray(slope)[:, 0]


@pytest.mark.parametrize("dtype", ["float64", "float16", "complex64"])
def test_bias_and_residual(dtype, blocks):
    rng = np.random.default_rng(0)
    for rows, depth, columns in [*SHAPES, (5, 0, 4), (0, 3, 4)]:
        a, b = whole(rng, (2, rows, depth), dtype), whole(rng, (depth, columns), dtype)
        product, residual = a.astype(complex) @ b, whole(rng, (2, rows, columns), dtype)
        for shape in ((columns,), (rows, 1), (), (2, 1, columns)):
            bias = whole(rng, shape, dtype)
            np.testing.assert_array_equal(np.asarray(nr.matmul_bias(a, b, bias)), product + bias)
            for left in (a, a.copy()):
                result = nr.matmul_bias_residual(left, b, bias, residual)
                assert result.dtype == dtype
                np.testing.assert_array_equal(np.asarray(result), product + bias + residual)


def test_vectors_lose_their_axes():
    a, v = np.arange(6.0).reshape(2, 3), np.ones(3)
    assert nr.matmul_bias(a, v, [10.0, 20.0]).tolist() == [13, 32]
    assert nr.matmul_bias(v, a.T, [10.0, 20.0]).tolist() == [13, 32]
    assert nr.matmul_bias(v, v, 1.0).tolist() == 4
    stack, biases = np.stack([a, -a]), np.array([[10.0, 20.0], [30.0, 40.0]])
    for bias in (biases, biases[0], biases[:, :1]):
        assert nr.matmul_bias(stack, v, bias).tolist() == (stack @ v + bias).tolist()
        assert nr.matmul_bias(v, stack.mT, bias).tolist() == (stack @ v + bias).tolist()
    assert nr.matmul_bias(v[:0], a.T[:0], [10.0, 20.0]).tolist() == [10, 20]


def test_a_narrow_result_is_rounded_once():
    a, b = nr.asarray([[2048, 1]] * 30, "float16"), nr.ones((2, 30), "float16")
    assert nr.matmul_bias(a, b, nr.full(30, -2048, "float16")).tolist() == [[1] * 30] * 30
    assert nr.matmul_bias(a, b, 0.5).dtype == "float16"


def test_an_int32_bias_is_added_before_the_clamp(blocks):
    rng = np.random.default_rng(1)
    for rows, depth, columns in SHAPES:
        a, b = integers(rng, (rows, depth), "int8"), integers(rng, (depth, columns), "int8")
        for bias in (integers(rng, columns, "int32"), integers(rng, columns, "int32", 20)):
            assert_exact(exact(a) @ exact(b) + exact(bias), "int32", nr.matmul_bias, a, b, bias)
    a = np.full((2, 140_000), -128, "int8")
    assert_exact([[140_000 * 2**14 - 2**31] * 2] * 2, "int32", nr.matmul_bias, a, a.T, np.int32(-(2**31)))


@pytest.mark.parametrize("bits", [5, 31])
def test_other_integers_are_exact_too(bits):
    rng = np.random.default_rng(2)
    a, b, bias, residual = (integers(rng, x, "int64", bits) for x in ((9, 20), (20, 11), (11,), (9, 11)))
    total = exact(a) @ exact(b) + exact(bias)
    assert_exact(total + exact(residual), "int64", nr.matmul_bias_residual, a, b, bias, residual)
    assert_exact(np.maximum(total, 0), "int64", nr.matmul_bias_activation, a, b, bias, "relu")


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_follows_the_product(name, blocks):
    rng = np.random.default_rng(3)
    a, b, bias = rng.normal(size=(13, 300)) / 8, rng.normal(size=(300, 37)), rng.normal(size=37)
    result = np.asarray(nr.matmul_bias_activation(a, b, bias, name))
    np.testing.assert_allclose(result, ACTIVATIONS[name](a @ b + bias), atol=1e-13)


@pytest.mark.parametrize(("name", "dtype"), [*((name, "float64") for name in SMOOTH), ("gelu", "float32")])
def test_activations_and_slopes_keep_their_digits_in_the_tails(name, dtype):
    reach = {"gelu": 37 if dtype == "float64" else 12, "gelu_tanh": 6}.get(name, 40)
    x = np.concatenate([np.linspace(-reach, reach, 120), np.geomspace(1e-9, 1, 10)]).astype(dtype)
    with mpmath.workdps(80):
        points = list(map(mpmath.mpf, x.tolist()))
        values = np.array([float(SMOOTH[name](at)) for at in points])
        slopes = np.array([float(mpmath.diff(SMOOTH[name], at)) for at in points])
    # The tanh form rounds an argument of up to 25 before its exponential.
    allowed = np.finfo(dtype).eps * (50 if name == "gelu_tanh" else 5)
    value, slope = activated(x, name)
    np.testing.assert_allclose(value, values, rtol=allowed)
    assert (abs(slope - slopes) <= allowed * (abs(slopes) + abs(values) * (abs(x) < 3))).all()


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_infinities_give_the_limits_and_nan_stays(name):
    value, slope = activated(np.array([-np.inf, -1e300, 1e300, np.inf, np.nan]), name)
    bounded = {"sigmoid": [0, 0, 1, 1], "tanh": [-1, -1, 1, 1]}
    np.testing.assert_array_equal(value, [*bounded.get(name, [0, 0, 1e300, np.inf]), np.nan])
    np.testing.assert_array_equal(slope, [0, 0, *[name not in bounded] * 2, np.nan])


@pytest.mark.parametrize(
    "shapes",
    [
        ((9, 8), (8, 11), (11,)),
        ((2, 3, 4), (4, 5), (3, 1)),
        ((3, 4), (2, 4, 5), ()),
        ((2, 1, 3, 4), (2, 4, 2), (2,)),
        ((4,), (4, 3), (3,)),
        ((3, 4), (4,), (3,)),
        ((3, 0), (0, 2), (2,)),
    ],
)
def test_backward_agrees_with_differences(shapes):
    rng = np.random.default_rng(4)
    given = [rng.normal(size=shape) for shape in shapes]
    grad = rng.normal(size=(given[0] @ given[1]).shape)
    for at, ours in enumerate(nr.matmul_bias_activation_backward(grad, *given, "silu")):
        direction, losses = rng.normal(size=shapes[at]), []
        for step in (1e-6, -1e-6):
            a, b, bias = (x + step * direction if place == at else x for place, x in enumerate(given))
            losses.append((grad * ACTIVATIONS["silu"](a @ b + bias)).sum())
        assert ours.shape == shapes[at]
        assert (np.asarray(ours) * direction).sum() == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-7)


def test_scales_apply_to_the_wide_sums(blocks):
    rng = np.random.default_rng(5)
    a, b = (nr.asarray(32 * whole(rng, shape), "float8_e4m3fn") for shape in ((9, 600), (600, 20)))
    product = np.asarray(a.astype(float)) @ np.asarray(b.astype(float))
    rows, columns = (2.0 ** rng.integers(-9, -4, n).astype("float32") for n in (9, 20))
    for scale_a, scale_b, scales in [
        (2.0**-6, 2.0**-7, 2.0**-13),
        (rows, columns, np.outer(rows, columns)),
        (rows[:, None], columns[None], np.outer(rows, columns)),
    ]:
        result = nr.scaled_matmul(a, b, scale_a, scale_b, out_dtype="float16")
        np.testing.assert_array_equal(np.asarray(result), (product * scales).astype("float16"), strict=True)
    assert nr.scaled_matmul(a, b, 1.0, 1.0).dtype == "float8_e4m3fn"


INT8, REAL = np.ones((2, 2), "int8"), np.ones((2, 2))


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "int32", lambda: nr.matmul_bias(INT8, INT8, INT8[0])),
        (TypeError, "int32", lambda: nr.matmul_bias(INT8, INT8, 0.5)),
        (TypeError, "int8", lambda: nr.matmul_bias_activation(INT8, INT8, np.int32(0), "relu")),
        (TypeError, "int8", lambda: nr.matmul_bias_activation_backward(REAL, INT8, INT8, 0, "relu")),
        (TypeError, "int8", lambda: nr.matmul_bias_residual(INT8, INT8, np.int32(0), np.int32(0))),
        (TypeError, "complex128", lambda: nr.matmul_bias_activation(REAL, REAL, 1j, "relu")),
        (TypeError, "bool", lambda: nr.matmul_bias(REAL > 0, REAL > 0, True)),
        (ValueError, "gelu.*'swish'", lambda: nr.matmul_bias_activation(REAL, REAL, 0, "swish")),
        (ValueError, r"\(2, 2\).*\(3,\)", lambda: nr.matmul_bias(REAL, REAL, np.ones(3))),
        (ValueError, r"\(2,\).*\(2, 2\)", lambda: nr.matmul_bias(REAL, REAL[0], REAL)),
        (ValueError, r"\(2, 2\) and \(3, 2\)", lambda: nr.matmul_bias(REAL, np.ones((3, 2)), 0)),
        (ValueError, r"\(3, 2, 2\)", lambda: nr.matmul_bias_residual(REAL, REAL, 0, np.ones((3, 2, 2)))),
        (TypeError, "int8", lambda: nr.scaled_matmul(INT8, INT8, 1.0, 1.0)),
        (TypeError, "int32", lambda: nr.scaled_matmul(REAL, REAL, 1.0, 1.0, out_dtype="int32")),
        (ValueError, "each row", lambda: nr.scaled_matmul(REAL, REAL, REAL, 1.0)),
        (ValueError, "each row", lambda: nr.scaled_matmul(REAL, REAL, 1.0, REAL[:, :1])),
    ],
)
def test_bad_input_is_named(error, words, call):
    with pytest.raises(error, match=words):
        call()
