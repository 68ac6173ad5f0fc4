import numpy as np
import pytest

import numr as nr
from numr.lib.stride_tricks import as_strided, sliding_window_view
from tests.support.twins import assert_like_numpy

MATRIX = np.arange(20.0).reshape(4, 5)


@pytest.mark.parametrize(("window", "axis"), [((2, 3), None), (5, 1), ((2, 2), (1, 1)), (0, 0), ((), ())])
def test_windows_are_numpys(window, axis):
    assert_like_numpy(lambda xp, a: xp.lib.stride_tricks.sliding_window_view(a[::-1], window, axis), MATRIX)


def test_as_strided_walks_anywhere_within_its_source():
    assert_like_numpy(lambda xp, a: xp.lib.stride_tricks.as_strided(a[::-1], (4, 3), (-40, 16)), MATRIX)


@pytest.mark.parametrize("make", [lambda a: sliding_window_view(a, (2, 2)), as_strided])
def test_views_share_memory_and_are_read_only(make):
    view = make(MATRIX)
    assert np.shares_memory(np.asarray(view), MATRIX)
    with pytest.raises(ValueError, match="read-only"):
        view += 1


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda a: sliding_window_view(a, 2), "one length for each"),
        (lambda a: sliding_window_view(a, 5, 0), "larger"),
        (lambda a: sliding_window_view(a, -1, 0), "negative"),
        (lambda a: sliding_window_view(a, 2, 0, writeable=True), "writeable"),
        (lambda a: as_strided(a, (21,), (8,)), "outside"),
        (lambda a: as_strided(a, (2,), (-8,)), "outside"),
        (lambda a: as_strided(a[:0], (1,), (8,)), "outside"),
        (lambda a: as_strided(a, (2,), (4,)), "multiple of 8"),
        (lambda a: as_strided(a, (2,)), "each axis"),
    ],
)
def test_bad_arguments_raise(call, text):
    with pytest.raises(ValueError, match=text):
        call(nr.asarray(MATRIX))
