"""Running one call on numr and on NumPy."""

import numpy as np

import numr as nr
from tests.support.cases import leaves


def assert_like_numpy(call, *inputs, rtol=0):
    """`call(xp, *inputs)` must give the same arrays, in the same dtypes, on both."""
    ours, numpys = (leaves(call(xp, *map(xp.array, inputs))) for xp in (nr, np))
    assert numpys
    for actual, expected in zip(ours, numpys, strict=True):
        assert isinstance(actual, nr.Array)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if rtol:
            np.testing.assert_allclose(np.asarray(actual), expected, rtol=rtol, atol=rtol)
        else:
            np.testing.assert_array_equal(np.asarray(actual), expected)
