import numpy as np
import pytest

import numr as nr
from tests.support.numbers import assert_same
from tests.support.strided import threads


@pytest.mark.parametrize("dtype", ["f8", "c8"])
def test_nan_wins_wherever_it_is(dtype):
    values = np.tile(np.arange(67.0), (67, 1)).astype(dtype)
    values[np.arange(67), np.arange(67)] = values[:, -1] = -np.nan
    for name in ("max", "min"):
        assert np.isnan(getattr(nr, name)(values, 1)).all()
        assert getattr(nr, f"arg{name}")(values, 1).tolist() == list(range(67))


def test_the_first_of_equal_losers_is_found():
    assert nr.argmax([-np.inf] * 20) == nr.argmin([2**63 - 1] * 3) == nr.argmax([False, False]) == 0


@pytest.mark.parametrize("count", [1, 3])
def test_stopping_early_misses_nothing(count):
    flags = np.zeros((700, 3001), bool)
    with threads(count):
        assert not nr.any(flags)
        for at in (flags.size - 1, 1_500_000, 16384, 16383, 8191, 64, 0):
            flags.flat[at] = True
            assert nr.any(flags)
            assert not nr.all(~flags)
            for view in (flags, flags.T, flags[::-1, ::-1]):
                assert nr.argmax(view) == view.argmax()
            assert_same(nr.any(flags.reshape(4, -1), 1), flags.reshape(4, -1).any(1))


def test_nan_is_skipped_wherever_it_is():
    values = np.full((67, 67), np.nan)
    np.fill_diagonal(values, -np.inf)
    for axis in (0, 1):
        assert nr.nanargmax(values, axis).tolist() == list(range(67))
        assert nr.nanmax(values, axis).tolist() == [-np.inf] * 67


def test_a_slice_of_nan_alone():
    values = [[np.nan, np.nan], [np.nan, 1.0]]
    with pytest.warns(RuntimeWarning, match="^All-NaN slice encountered: nanmax"):
        assert_same(nr.nanmax(values, 1), np.array([np.nan, 1]))
    with pytest.raises(ValueError, match="All-NaN slice encountered: nanargmax"):
        nr.nanargmax(values, 1)
    assert nr.nanmax(values, 1, initial=0).tolist() == [0, 1]
