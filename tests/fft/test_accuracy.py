"""Errors against SciPy's extended-precision transforms, beside those of SciPy's own ordinary ones."""

import numpy as np
import pytest

from tests.fft.signals import NAMES, PRECISIONS, error, ours, scipys, signal

pytestmark = [pytest.mark.parametrize("precision", PRECISIONS), pytest.mark.parametrize("name", NAMES)]


def both_errors(name, precision, length, lines=()):
    wide = np.longdouble if precision == "float64" else np.float64
    if np.finfo(wide).eps == np.finfo(precision).eps:
        pytest.skip("this platform has no extended precision")
    x = signal(name, precision, length, lines)
    exact = scipys(name, x.astype(np.result_type(x, wide)), length)
    got, peer = ours(name, x, length), scipys(name, x, length)
    assert got.dtype == peer.dtype
    return error(got, exact), error(peer, exact)


@pytest.mark.parametrize("lines", [(), (17,)], ids=["one line", "many lines"])
def test_every_length_to_512(name, precision, lines):
    own, peer = np.transpose([both_errors(name, precision, length, lines) for length in range(1, 513)])
    assert own.max() < 3, f"length {own.argmax() + 1}"
    assert own.mean() < 1.25 * peer.mean()


def test_the_worst_length_from_513_to_1100(name, precision):
    own, peer = np.transpose([both_errors(name, precision, length) for length in range(513, 1101)])
    assert own.max() < min(3, 1.25 * peer.max()), f"length {own.argmax() + 513}"


@pytest.mark.parametrize("length", [1009, 10007, 46349, 65537, 2 * 65539])
def test_large_primes(name, precision, length):
    own, peer = both_errors(name, precision, length)
    assert own < 1.5 * peer


@pytest.mark.parametrize("length", [1000, 4096, 3**9, 7**5, 11 * 13 * 17 * 19, 48000, 5**7, 2**20, 10**6 + 2])
def test_long_signals(name, precision, length):
    own, peer = both_errors(name, precision, length)
    assert own < 1.25 * peer


@pytest.mark.parametrize("length", [8, 60, 97, 1024, 46349])
def test_an_impulse_gives_the_roots_of_unity(name, precision, length):
    at = length // 3
    x = np.zeros_like(signal(name, precision, length))
    x[at] = 1
    roots = np.exp(-2j * np.pi * (at * np.arange(length) % length) / length)
    wanted = {
        "fft": roots,
        "ifft": roots.conj() / length,
        "rfft": roots[: length // 2 + 1],
        "irfft": 2 * roots.real / length,
    }[name]
    got = ours(name, x, length)
    assert abs(got - wanted).max() < 16 * np.finfo(precision).eps * abs(wanted).max()


@pytest.mark.parametrize("length", [1024, 10007])
def test_nothing_overflows_on_the_way_to_a_result_that_fits(name, precision, length):
    x = np.zeros_like(signal(name, precision, length))
    x[0] = huge = np.finfo(precision).max / 16
    got = ours(name, x, length)
    np.testing.assert_allclose(got / huge, 1 / length if name[0] == "i" else 1, rtol=1e-5)
