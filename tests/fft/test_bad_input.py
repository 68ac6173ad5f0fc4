import numpy as np
import pytest

import numr as nr
from tests.fft.signals import NAMES, assert_matches_scipy, ours

X = np.ones((3, 8))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"n": 0}, ValueError, r"at least 1, but is 0 .* \(3, 8\)"),
        ({"n": -4}, ValueError, r"at least 1, but is -4 .* \(3, 8\)"),
        ({"n": 8.0}, TypeError, "n must be an integer, not 8.0"),
        ({"axis": 2}, ValueError, r"axis 2 .* \(3, 8\)"),
        ({"axis": -(10**30)}, IndexError, r"out of range .* \(3, 8\)"),
        ({"axis": 1.0}, TypeError, "axis must be an integer"),
        ({"axis": None}, TypeError, "axis must be an integer"),
        ({"norm": "unit"}, ValueError, "norm must be .* not 'unit'"),
        ({"norm": ["ortho"]}, ValueError, "norm must be"),
        ({"workers": 0}, ValueError, "workers must be .* not 0"),
        ({"workers": -(10**6)}, ValueError, "workers must be .* not -1000000"),
        ({"workers": "all"}, TypeError, "workers must be an integer"),
        ({"plan": object()}, NotImplementedError, "plan"),
    ],
)
def test_bad_arguments(name, keywords, error, message):
    # Equal but valid options have been seen before, and must not let the bad ones through.
    ours(name, X, n=8)
    ours(name, nr.asarray(X), axis=1)
    with pytest.raises(error, match=f"^{name}: .*{message}"):
        ours(name, nr.asarray(X), **keywords)


@pytest.mark.parametrize("name", NAMES)
def test_inputs_with_nothing_to_transform(name):
    with pytest.raises(ValueError, match=r"out of range for an array of shape \(\)"):
        ours(name, 3.0)
    with pytest.raises(ValueError, match=r"at least 1.*\(2, 0\)"):
        ours(name, np.ones((2, 0)))


def test_one_term_does_not_say_how_long_a_real_signal_is():
    with pytest.raises(ValueError, match=r"irfft: the length must be at least 1, but is 0"):
        nr.fft.irfft([1j])
    assert nr.fft.irfft([3 + 1j], 1).tolist() == [3]


def test_rfft_refuses_complex_input():
    with pytest.raises(TypeError, match=r"rfft: the input must be real, but is complex128 of shape \(3, 8\)"):
        nr.fft.rfft(X + 0j)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n", [10**15 + 37, 2**61 - 1, 2**63, 10**400])
def test_an_absurd_length_is_a_memory_error(name, n):
    with pytest.raises(MemoryError):
        ours(name, X, n)
    assert_matches_scipy(name, X)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((0,), ValueError),
        ((4.0,), TypeError),
        ((4, 0), ValueError),
        ((4, 1j), TypeError),
        ((4, [1]), TypeError),
    ],
)
def test_bad_frequency_arguments(name, arguments, error):
    with pytest.raises(error, match=f"^{name}: "):
        ours(name, *arguments)
