"""Reductions and sorting inside `@njit`."""

import warnings

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

import numr as nr
from tests.njit.matrix_calls import check, compiled


def along(x, axis):
    return nr.sum(x, axis), nr.mean(x, axis=axis), nr.max(x, axis), nr.min(x, axis, keepdims=True)


def sorts(x, axis, descending):
    return nr.sort(x), nr.sort(x, None), nr.sort(x, axis=axis, descending=descending, stable=True)


def total(x):
    return nr.sum(x)


@pytest.fixture
def rng():
    return np.random.default_rng(15)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_reductions_along_axes(axis, rng):
    check(along, lambda: (rng.standard_normal((5, 40, 300))[:, ::-1, ::2], axis))


@pytest.mark.parametrize("length", [0, 5, 3000])
def test_sorting(length, rng):
    for axis, descending in [(0, False), (1, True)]:
        check(sorts, lambda a=axis, d=descending: (rng.standard_normal((3, length)), a, d))


def test_a_clamped_sum_warns_every_time():
    small, large = np.array([1, 2]), np.array([2**62, 2**62])
    for _ in range(2):
        with pytest.warns(nr.SaturationWarning, match="sum") as caught:
            assert compiled(total)(large) == 2**63 - 1
        assert [x.filename for x in caught] == [__file__]
        assert compiled(total)(small) == 3
    with warnings.catch_warnings(), pytest.raises(nr.SaturationWarning):  # noqa: PT012
        warnings.simplefilter("error")
        compiled(total)(large)


def test_an_empty_mean_warns_every_time():
    mean = numba.njit(lambda x: nr.mean(x))
    for _ in range(2):
        with pytest.warns(RuntimeWarning):
            assert np.isnan(mean(np.empty(0)))


def test_errors_are_those_from_python():
    with pytest.raises(np.exceptions.AxisError):
        compiled(along)(np.ones((2, 2, 2)), 3)
    with pytest.raises(ValueError, match="max"):
        numba.njit(lambda x: nr.max(x))(np.empty(0))
    with pytest.raises(TypingError, match="keepdims decides the type of the result"):
        numba.njit(lambda x, keep: nr.sum(x, keepdims=keep))(np.ones(2), True)
    with pytest.raises(TypingError, match="a has the dtype datetime64"):
        compiled(total)(np.zeros(2, "M8[s]"))


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float32", "complex128"])
def test_other_dtypes(dtype, rng):
    def draw():
        return rng.integers(0, 3, (4, 9)).astype(dtype)

    for axis in (None, 0, ()):
        check(along, lambda axis=axis: (draw(), axis))
    check(sorts, lambda: (draw(), 0, True))
    check(
        lambda x: (nr.sum(x, 1, np.complex128), nr.mean(x, dtype=complex), nr.sum(x[0, 0])), lambda: (draw(),)
    )
