import numpy as np
import pytest

import numr as nr


def whole_numbers(*shape):
    return np.random.default_rng(len(shape)).integers(-5, 6, shape).astype(float)


@pytest.mark.parametrize(
    ("left", "right", "axes"),
    [
        ((2, 3), (4,), 0),
        ((2, 3), (2, 3), 2),
        ((), (), 0),
        ((2, 0), (0, 3), 1),
        ((2, 3, 4), (4, 2), ([-1, 0], [0, 1])),
    ],
)
def test_tensordot_edges(left, right, axes):
    a, b = whole_numbers(*left), whole_numbers(*right)
    np.testing.assert_array_equal(np.asarray(nr.tensordot(a, b, axes)), np.tensordot(a, b, axes), strict=True)


@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        ((3,), (2, 3), {}),
        ((2, 0), (2, 0), {}),
        ((3, 2), (3,), {"axis": 0}),
        ((4, 3, 1), (3, 5), {"axis": -2, "keepdims": True}),
        ((3,), (3,), {"keepdims": True}),
    ],
)
def test_vecdot_edges(left, right, options):
    a, b = whole_numbers(*left), whole_numbers(*right)
    expected = np.vecdot(a, b, **options)
    np.testing.assert_array_equal(np.asarray(nr.vecdot(a, b, **options)), expected, strict=True)
    out = nr.empty(expected.shape)
    assert nr.vecdot(a, b, out, **options) is out
    assert out.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: nr.tensordot(a, a, 1), "do not match"),
        (lambda a: nr.tensordot(a, a, 3), "cannot sum over 3 axes"),
        (lambda a: nr.tensordot(a, a, ([0, 0], [0, 0])), "repeats"),
        (lambda a: nr.tensordot(a, a, (0, 0, 0)), "axes is a count"),
        (lambda a: nr.vecdot(a, a[:, :1]), "differ in length"),
        (lambda a: nr.vecdot(a, nr.zeros((4, 3))), r"\(2, 3\) and \(4, 3\) do not broadcast"),
        (lambda a: nr.vecdot(a, 1.0), "out of range"),
        (lambda a: nr.vecdot(a, a, nr.zeros(3)), "does not fit the output"),
    ],
)
def test_shapes_that_do_not_fit(call, message):
    with pytest.raises(ValueError, match=message):
        call(nr.zeros((2, 3)))
