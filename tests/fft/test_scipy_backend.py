"""`scipy.fft.set_backend(numr.fft)`."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import numr as nr
from tests.fft.signals import error

NAMES = [stem + end for stem in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft") for end in ("", "2", "n")]
NAMES += [stem + end for stem in ("dct", "idct", "dst", "idst") for end in ("", "n")]
X = np.random.default_rng(0).standard_normal((6, 10))


def assert_served(call):
    wanted = call()
    with scipy.fft.set_backend(nr.fft, only=True):
        got = call()
    assert (type(got), got.dtype, got.flags.writeable) == (np.ndarray, wanted.dtype, True)
    assert error(got, wanted) < 8


@pytest.mark.parametrize("name", NAMES)
def test_every_transform_gives_numpys_array_in_scipys_dtype(name):
    function, unchangeable = getattr(scipy.fft, name), np.broadcast_to(X[0], (3, 10))
    for x in (X, X.T, X[::-1, ::2], X.astype("f"), X.astype("e"), X.astype(">f8"), X > 0, unchangeable):
        assert_served(lambda x=x: function(x))
    assert_served(lambda: function(x=[[1, 2], [3, 5]], norm="ortho", overwrite_x=True, workers=2))
    assert_served(lambda: function(np.ma.masked_less(X, 0)))


def test_scipy_signal_runs_unchanged():
    assert_served(lambda: scipy.signal.fftconvolve(X, X[:3, :4], mode="same"))
    assert_served(lambda: scipy.signal.oaconvolve(X.ravel(), X[0, :3]))
    assert_served(lambda: scipy.signal.welch(X.ravel(), nperseg=16)[1])
    assert_served(lambda: scipy.signal.hilbert(X))
    assert_served(lambda: scipy.signal.resample(X, 9))


def test_a_large_result_outlives_later_calls():
    x = np.ones(1 << 17)
    with scipy.fft.set_backend(nr.fft, only=True):
        first = scipy.fft.fft(x)
        scipy.fft.fft(2 * x)
    assert first[0] == len(x)


def test_numrs_array_stays_one():
    with scipy.fft.set_backend(nr.fft):
        assert type(scipy.fft.dct(nr.asarray(X))) is nr.Array


@pytest.mark.parametrize(
    "call",
    [
        lambda: scipy.fft.fft(X.astype(np.longdouble)),
        lambda: scipy.fft.fft(X.astype(object)),
        lambda: scipy.fft.fftn(X, axes=()),
        lambda: scipy.fft.dctn(X, 2, ()),
        lambda: scipy.fft.fftn(np.float64(3)),
        lambda: scipy.fft.dct(1j * X, orthogonalize=True),
        lambda: scipy.fft.fht(X, 0.1, 0.0),
    ],
)
def test_the_rest_is_left_to_scipy(call):
    wanted = call()
    with scipy.fft.set_backend(nr.fft, only=True), pytest.raises(NotImplementedError):
        call()
    with scipy.fft.set_backend(nr.fft):
        got = call()
    assert got.dtype == wanted.dtype
    np.testing.assert_allclose(got, wanted, atol=1e-13)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("fft", {"n": 0}),
        ("fft", {"axis": 2}),
        ("fft", {"norm": "unit"}),
        ("fft", {"plan": object()}),
        ("fft", {"workers": 0}),
        ("fftn", {"axes": (0, 0)}),
        ("fftn", {"s": (2.5, 3)}),
        ("rfft", {}),
        ("dct", {"type": 1, "n": 1}),
        ("dct", {"type": 5}),
    ],
)
def test_errors_are_scipys(name, keywords):
    with pytest.raises(Exception) as wanted:  # noqa: PT011
        getattr(scipy.fft, name)(1j * X, **keywords)
    with scipy.fft.set_backend(nr.fft), pytest.raises(wanted.type) as got:
        getattr(scipy.fft, name)(1j * X, **keywords)
    assert str(got.value) == str(wanted.value)


def test_numr_does_not_import_scipy():
    code = "import sys, numr.fft; numr.fft.__ua_function__; sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
