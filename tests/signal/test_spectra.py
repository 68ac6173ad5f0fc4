import numpy as np
import pytest
import scipy.signal

import numr as nr
from tests.support.matrices import gaussian

FRAMINGS = [
    {},
    {"fs": 48.0, "nperseg": 31, "window": "hamming"},
    {"nperseg": 32, "noverlap": 27, "nfft": 45, "detrend": "linear"},
    {"nperseg": 20, "noverlap": 0, "window": np.arange(1.0, 21), "detrend": False},
    {"nperseg": 64, "window": ("tukey", 0.25), "return_onesided": False, "detrend": "constant"},
    {"nperseg": 16, "detrend": lambda segments: segments - segments[..., :1]},
]


def signal_of(shape, dtype="float64"):
    x = gaussian(np.random.default_rng(0), shape, dtype) + 1
    x.flags.writeable = False
    return x


def assert_agrees(name, x, epsilons=32, **keywords):
    """Compare every result with SciPy's, in dtype too."""
    results = [getattr(module, name)(x, **keywords) for module in (nr.signal, scipy.signal)]
    for ours, expected in zip(*(x if isinstance(x, tuple) else (x,) for x in results), strict=True):
        tolerance = epsilons * np.finfo(expected.dtype).eps * abs(expected).max()
        np.testing.assert_allclose(np.asarray(ours), expected, rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128"])
def test_welch(framing, dtype):
    x = signal_of((2, 700), dtype)
    assert_agrees("welch", x, **framing)
    assert_agrees("welch", x[0], scaling="spectrum", average="median", **framing)


def test_welch_over_many_batches_and_along_any_axis():
    for average in "mean", "median":
        assert_agrees("welch", signal_of((2, 30_000, 3)), axis=1, average=average)
        assert_agrees("welch", signal_of((1000,)), nperseg=50, noverlap=-7, average=average)


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_stft(framing, dtype):
    x = signal_of((2, 700), dtype)
    for boundary in "zeros", "constant", "even", "odd", None:
        assert_agrees("stft", x, boundary=boundary, **framing)
    assert_agrees("stft", x[0], padded=False, scaling="psd", **framing)


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("scaling", ["spectrum", "psd"])
def test_istft_undoes_stft(framing, scaling):
    keywords = {"scaling": scaling, **framing, "detrend": False}
    x = signal_of((700,))
    z = nr.signal.stft(x, **keywords)[2]
    del keywords["detrend"]
    keywords["input_onesided"] = keywords.pop("return_onesided", True)
    np.testing.assert_allclose(nr.signal.istft(z, **keywords)[1][:700], x, rtol=0, atol=1e-13)
    assert_agrees("istft", np.asarray(z) + signal_of(z.shape), **keywords)


def test_short_time_transforms_along_any_axis():
    assert_agrees("stft", signal_of((2, 90, 3), "complex64"), nperseg=16, axis=1, return_onesided=False)
    z = signal_of((5, 6, 7, 9), "complex64")
    for time_axis, freq_axis in (0, 2), (2, 0), (-1, 1), (1, -1):
        keywords = {"time_axis": time_axis, "freq_axis": freq_axis, "window": "hamming", "boundary": False}
        (times, ours), expected = nr.signal.istft(z, **keywords), scipy.signal.istft(z, **keywords)[1]
        np.testing.assert_allclose(np.asarray(ours), expected, rtol=0, atol=1e-4, strict=True)
        assert times.size == max(ours.shape)


@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128"])
def test_detrend(dtype):
    x = signal_of((3, 50, 4), dtype)
    for keywords in {}, {"axis": 1, "bp": [30, 1, 10, 50]}, {"axis": 0, "type": "constant"}, {"type": "l"}:
        assert_agrees("detrend", x, **keywords)


def test_detrend_is_not_spoiled_by_a_large_offset():
    assert abs(nr.signal.detrend(1e9 + 3 * nr.arange(100_000))).max() < 1e-6


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_hilbert(dtype):
    x = signal_of((9, 20), dtype)
    for keywords in {}, {"axis": 0}, {"N": 1}, {"N": 2}, {"N": 33}, {"N": 4, "axis": 0}:
        assert_agrees("hilbert", x, **keywords)


def test_a_nan_stays_in_its_own_line():
    x = signal_of((2, 600)).copy()
    x[0, 5] = np.nan
    for result in nr.signal.welch(x)[1], nr.signal.hilbert(x), nr.signal.detrend(x):
        assert nr.isnan(result).all(1).tolist() == nr.isnan(result).any(1).tolist() == [True, False]


def test_empty_signals():
    assert [x.shape for x in (*nr.signal.welch([]), *nr.signal.stft([]), nr.signal.detrend([]))] == [(0,)] * 6


def test_warnings():
    with pytest.warns(UserWarning, match="nperseg=256 is greater than the signal's length, so it is 10"):
        assert nr.signal.welch(signal_of((10,)))[0].size == 6
    with pytest.warns(UserWarning, match="both sides"):
        assert nr.signal.stft(signal_of((300,), "complex128"))[0].size == 256
    with pytest.warns(UserWarning, match="NOLA"):
        assert nr.isfinite(nr.signal.istft(signal_of((9, 5)), noverlap=0)[1]).all()


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("welch", {"nperseg": 0}, "nperseg must be at least 1"),
        ("welch", {"nperseg": 8, "noverlap": 8}, "noverlap=8 must be less than nperseg=8"),
        ("welch", {"nperseg": 8, "nfft": 7}, "nfft=7 must be at least"),
        ("welch", {"window": [1.0] * 400}, "the window has 400 points"),
        ("welch", {"window": [1.0] * 4, "nperseg": 5}, "nperseg=5 points"),
        ("welch", {"average": "mode"}, "average must be"),
        ("welch", {"scaling": "psd"}, "scaling must be"),
        ("welch", {"detrend": True}, "detrend, unless"),
        ("welch", {"fs": 0}, "fs must be positive"),
        ("stft", {"boundary": "wrap"}, "boundary, unless"),
        ("stft", {"axis": 2}, "axis 2 is out of range"),
        ("istft", {"time_axis": 0}, "repeats an axis"),
        ("hilbert", {"N": 0}, "at least 1"),
        ("detrend", {"bp": [301]}, "between 0 and"),
        ("detrend", {"type": "cubic"}, "type must be"),
    ],
)
def test_bad_input(name, keywords, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        getattr(nr.signal, name)(signal_of((2, 300)), **keywords)


def test_hilbert_refuses_complex_input():
    with pytest.raises(ValueError, match="must be real"):
        nr.signal.hilbert([1j])
