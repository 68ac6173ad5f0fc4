import numpy as np
import pytest
import scipy.signal

import numr as nr

PLAIN = """barthann bartlett blackman blackmanharris bohman boxcar cosine exponential flattop hamming hann
    lanczos nuttall parzen taylor triang tukey rect tri hann_symmetric bartlett_periodic""".split()  # noqa: SIM905
WITH_PARAMETERS = [
    8.6,
    ("kaiser", 0),
    ("kaiser", 300),
    ("chebwin", 80),
    ("dpss", 0.9),
    ("exponential", None, 3),
    ("exponential_periodic", 1, 3),
    ("gaussian", 2),
    ("general gaussian", 1.5, 3),
    ("general_cosine", [1, 1.9, 1.3, 0.4]),
    ("general_hamming", 0.7),
    ("taylor", 7, 45, False),
    ("taylor", 1),
    *(("tukey", alpha) for alpha in (-1, 0, 0.3, 1, 2)),
]


@pytest.mark.parametrize("window", PLAIN + WITH_PARAMETERS, ids=str)
def test_windows_agree_with_scipy(window):
    for count in 1, 2, 3, 4, 7, 10, 65:
        for fftbins in True, False:
            ours, expected = (x.get_window(window, count, fftbins) for x in (nr.signal, scipy.signal))
            np.testing.assert_allclose(np.asarray(ours), expected, rtol=0, atol=2e-13, strict=True)


def test_kaiser_bessel_derived():
    ours, expected = (x.get_window(("kbd", 5), 12, False) for x in (nr.signal, scipy.signal))
    np.testing.assert_allclose(ours, expected, rtol=1e-14)


@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hanning", "kaiser"])
def test_numpys_windows_agree_and_are_symmetric_to_the_bit(name):
    beta = (14,) if name == "kaiser" else ()
    for count in -1, 0, 1, 2, 5.0, 64, 1001:
        ours = np.asarray(getattr(nr, name)(count, *beta))
        np.testing.assert_allclose(ours, getattr(np, name)(count, *beta), rtol=0, atol=4e-15, strict=True)
        np.testing.assert_array_equal(ours, ours[::-1])
        assert count != 1001 or ours.max() == getattr(np, name)(count, *beta).max()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("hanning", 8), "no window 'hanning'; choose one of barthann"),
        (("kaiser", 8), r"pass \('kaiser', beta\)"),
        ((("hann", 1), 8), "pass just 'hann'"),
        (([1, 2], 2), "a window is a name"),
        (("hann", -1), "must not be negative"),
        ((float("nan"), 8), "beta must be at most 700"),
        ((("kbd", 5), 8), "only ever symmetric"),
        ((("kbd", 5), 7, False), "even length"),
        ((("exponential", 2), 8, False), "None as its center"),
        ((("dpss", 9), 8), "NW must be"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        nr.signal.get_window(*arguments)
