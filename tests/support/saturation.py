"""Checks of saturating integer results against Python's own integers."""

import warnings

from hypothesis import settings
from hypothesis import strategies as st

import numr as nr
from numr.contract import integer_range

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def integers_of(dtype):
    """Return a strategy that favours small numbers and the ends of the range."""
    least, greatest = integer_range(dtype)
    ends = st.sampled_from([least, least + 1, greatest // 2 + 1, greatest - 1, greatest])
    return st.one_of(st.integers(max(least, -3), 3), ends, st.integers(least, greatest))


def assert_clamped_once(exact, dtype, function, *arguments, **keywords):
    """Assert that the call returns the exact vector, clamped, and warns just if that changed it."""
    least, greatest = integer_range(dtype)
    clamped = [min(max(total, least), greatest) for total in exact]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    assert (result.dtype, result.tolist()) == (dtype, clamped)
    assert [w.category for w in caught] == [nr.SaturationWarning] * (clamped != exact)
