import numpy as np
import pytest

import numr as nr


@pytest.mark.parametrize("period", [4, 5, 4.0, 5.0])
@pytest.mark.parametrize("discont", [None, 0, 3, 6.5])
def test_whole_steps_with_ties(period, discont):
    p = np.random.default_rng(0).integers(-9, 9, (40, 5))
    for axis in (0, 1):
        ours, expected = (xp.unwrap(p, discont, axis, period=period) for xp in (nr, np))
        np.testing.assert_array_equal(np.asarray(ours), expected, strict=True)


@pytest.mark.parametrize("p", [[], [7.0], [0, np.pi, 0, -np.pi], [0, 6, np.nan, 1], [0, np.inf, 1]])
def test_edges(p):
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(nr.unwrap(p), np.unwrap(p))


def test_a_phase_is_recovered():
    phase = np.linspace(0, 30, 5000) ** 2
    np.testing.assert_allclose(nr.unwrap(np.angle(np.exp(1j * phase))), phase, rtol=1e-14)


def test_unsigned_steps_do_not_wrap():
    p = np.array([10, 5, 95], "u1")
    assert nr.unwrap(p, period=100.0).tolist() == [10, 5, -5]
    result = nr.unwrap(p[::-1], period=100)
    assert (result.dtype, result.tolist()) == (nr.uint8, [95, 105, 110])


def test_complex_numbers_are_refused():
    with pytest.raises(TypeError, match=r"angle\(p\)"):
        nr.unwrap([1j])
