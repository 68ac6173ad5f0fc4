import numpy as np
import pytest

import numr as nr


@pytest.mark.parametrize("shape", [(0,), (1,), (3, 1), (0, 3), (5, 300)])
@pytest.mark.parametrize("axis", [0, -1])
def test_every_kind_of_spacing(shape, axis):
    y, x = np.random.default_rng(0).random((2, *shape))
    line = np.linspace(2, -1, shape[axis]) ** 3
    for spacing in [{}, {"dx": 2}, {"x": x}, {"x": line}, {"dx": np.diff(x, axis=axis)}]:
        ours, expected = (xp.trapezoid(y, axis=axis, **spacing) for xp in (nr, np))
        np.testing.assert_allclose(np.asarray(ours), expected, rtol=0, atol=1e-13, strict=True)


def test_the_coordinates_may_have_more_axes():
    assert nr.trapezoid([1.0, 3.0], [[0.0, 1.0], [0.0, 2.0]]).tolist() == [2, 4]


def test_integers_neither_wrap_nor_lose_digits():
    assert nr.trapezoid(np.array([200, 200], "u1"), np.array([5, 3], "u1")) == -400
    assert nr.trapezoid([1, 1, 1], [2**62, 2**62 + 5, 2**62 + 3]) == 3
    assert nr.trapezoid([1, 1], [-(2**63), 2**63 - 1]) == 2.0**64
    assert nr.trapezoid([True, True]) == 1


def test_narrow_floats_add_in_float32():
    area = nr.trapezoid(np.ones(6001, "f2"), dx=0.5)
    assert (area.dtype, area.item()) == (nr.float16, 3000)


def test_a_contour_integral():
    z = np.exp(1j * np.linspace(0, 2 * np.pi, 1001))
    assert complex(nr.trapezoid(1 / z, z)) == pytest.approx(2j * np.pi, rel=1e-5)


def test_bad_arguments():
    for x in (0.5, [0, 1], [[0, 1], [0, 1]]):
        with pytest.raises(ValueError, match="one coordinate for each sample"):
            nr.trapezoid([1, 2, 3], x)
    with pytest.raises(ValueError, match="trapezoid: the shapes"):
        nr.trapezoid([1, 2, 3], dx=[1, 2, 3])
    with pytest.raises(np.exceptions.AxisError):
        nr.trapezoid(1.0)
