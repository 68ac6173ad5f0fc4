import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import numr as nr
from tests.support.twins import assert_like_numpy

MATRIX = np.array([[3, -1, 4], [1, -5, 10]])
MODES = [
    ("constant", {"constant_values": (1, 2)}),
    ("edge", {}),
    ("wrap", {}),
    *((mode, {"reflect_type": kind}) for mode in ("reflect", "symmetric") for kind in ("even", "odd")),
    ("linear_ramp", {"end_values": (1, -2)}),
    ("maximum", {"stat_length": (1, 3)}),
    ("mean", {}),
]
WIDTH = st.integers(0, 20)


@pytest.mark.parametrize(("mode", "keywords"), MODES)
@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(axes=st.lists(st.tuples(st.integers(1, 5), st.tuples(WIDTH, WIDTH)), min_size=1, max_size=3))
def test_pads_of_any_width_are_numpys(mode, keywords, axes):
    shape, widths = zip(*axes, strict=True)
    values = np.random.default_rng(0).uniform(-9, 9, shape)
    assert_like_numpy(lambda xp, a: xp.pad(a, widths, mode, **keywords), values, rtol=1e-10)


@pytest.mark.parametrize("width", [0, 2, (2,), (1, 2), [[1], [2]], [(1, 2)], np.array([[0, 1], [2, 0]])])
def test_widths_broadcast(width):
    assert_like_numpy(lambda xp, a: xp.pad(a, width, constant_values=((1, 2), (3, 4))), MATRIX)


def test_widths_by_axis():
    assert nr.pad(MATRIX, {-1: (1, 2)}, "empty").shape == (2, 6)


@pytest.mark.parametrize("mode", ["mean", "linear_ramp"])
def test_integers_round_as_numpys_do(mode):
    assert_like_numpy(lambda xp, a: xp.pad(a, 3, mode), MATRIX)


@pytest.mark.parametrize("shape", [(), (0, 2), (3,), (200, 100)])
def test_one_constant_surrounds_any_shape(shape):
    assert_like_numpy(lambda xp, a: xp.pad(a, 2, constant_values=7.5), np.ones(shape))


@pytest.mark.parametrize(
    ("width", "keywords", "error"),
    [
        (-1, {}, ValueError),
        (1.0, {}, TypeError),
        ((1, 2, 3), {}, ValueError),
        ([(1, 1)] * 3, {}, ValueError),
        (1, {"mode": "mirror"}, ValueError),
        (1, {"mode": abs}, ValueError),
        (1, {"mode": "edge", "constant_values": 1}, ValueError),
        (1, {"mode": "reflect", "reflect_type": "both"}, ValueError),
        (1, {"mode": "maximum", "stat_length": 0}, ValueError),
    ],
)
def test_bad_arguments_raise(width, keywords, error):
    with pytest.raises(error, match="pad: "):
        nr.pad(MATRIX, width, **keywords)


def test_an_empty_axis_has_no_pattern_to_continue():
    assert nr.pad(MATRIX[:0], ((0, 0), (1, 1)), "wrap").shape == (0, 5)
    with pytest.raises(ValueError, match="empty axis"):
        nr.pad(MATRIX[:0], 1, "wrap")
