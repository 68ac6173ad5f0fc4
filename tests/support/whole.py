"""Small whole numbers, whose products and sums are exact in any order."""

import numpy as np

import numr as nr


def whole_numbers(*shape, dtype="float64"):
    real, imag = np.random.default_rng(shape).integers(-3, 4, (2, *shape))
    return np.asarray(real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def assert_identical(ours, expected):
    """Assert the same values, shape and dtype as NumPy's, and an immutable scalar where there is no axis."""
    assert isinstance(ours, nr.Array)
    assert ours.ndim or not ours.flags.writeable
    np.testing.assert_array_equal(np.asarray(ours), expected, strict=True)
