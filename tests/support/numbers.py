"""Hard inputs for scalar functions, and ways to judge their results."""

import mpmath
import numpy as np


def edge_values(dtype):
    """Return the values of a NumPy dtype at which functions change their behaviour."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        near = [info.min, info.min + 1, -7, -2, -1, 0, 1, 2, 3, 7, info.bits - 1, info.bits, 100]
        return np.array(
            [x for x in [*near, info.max // 2 + 1, info.max - 1, info.max] if x >= info.min], dtype
        )
    if dtype.kind == "c":
        parts = np.array([0.0, -0.0, 1.0, -1.0, 0.3, -2.5, np.inf, -np.inf, np.nan], np.finfo(dtype).dtype)
        return np.stack(pairs(parts), axis=-1).view(dtype).ravel()
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.1, 0.5, 1, 1.5, 2, 3, 7, 1000.5, info.max, np.inf]
    return np.array([*sizes, *(-float(x) for x in sizes), np.nan], dtype)


def pairs(values, others=None):
    """Return two vectors that hold every pairing."""
    return [x.ravel() for x in np.meshgrid(values, values if others is None else others)]


def any_floats(rng, dtype, count):
    """Return finite floats drawn evenly over their bit patterns, and so over all magnitudes."""
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    return values[np.isfinite(values)]


def assert_same(actual, expected):
    """Assert equal dtypes and values, telling -0.0 from 0.0 but no NaN from another."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    np.testing.assert_array_equal(actual, expected, strict=True)
    if expected.dtype.kind == "c":
        assert_same(actual.real, expected.real)
        assert_same(actual.imag, expected.imag)
    elif expected.dtype.kind == "f":
        numbers = ~np.isnan(expected)
        np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


def worst_ulps(results, exact_function, *inputs):
    """Return the greatest error in units of the last place; for a complex, that of its modulus."""
    info, worst = np.finfo(results.dtype), 0.0
    with mpmath.workprec(160):
        for result, *arguments in zip(results.tolist(), *(x.tolist() for x in inputs), strict=True):
            exact = exact_function(*map(mpmath.mpmathify, arguments))
            if max(abs(exact.real), abs(exact.imag)) > float(info.max):
                assert np.isinf(result), (arguments, result)
                continue
            assert np.isfinite(result), (arguments, result)
            exponent = mpmath.frexp(max(abs(exact), float(info.tiny)))[1]
            worst = max(worst, float(mpmath.ldexp(abs(result - exact), info.nmant + 1 - exponent)))
    return worst
