"""Derivatives of transforms, convolutions and spectra, with the options that the table of cases lacks."""

import numpy as np
import pytest

import numr as nr
from numr import fft, signal
from tests.support.derivatives import assert_derivatives, drawn, inexact

full = pytest.mark.full
DTYPES = ["float64", pytest.param("complex128", marks=full)]
NORMS = [None, "ortho", "forward"]


def assert_linear(function, arrays):
    """One order tells all about a linear function."""
    assert_derivatives(lambda *x: inexact(function(*x)), arrays, order=1)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_fourier_transforms_that_cut_and_pad(name, norm):
    arrays = drawn((5, 4), dtype=float if name in ("rfft", "ihfft") else complex)
    along_one, over_two = getattr(fft, name), getattr(fft, f"{name}n")
    assert_linear(lambda x: [along_one(x, n, 0, norm) for n in (None, 1, 2, 3, 11, 12)], arrays)
    assert_linear(lambda x: [over_two(x, s, (1, 0), norm) for s in (None, (6, 3), (3, 12))], arrays)


@pytest.mark.parametrize("number", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["dctn", "idctn", "dstn", "idstn"])
def test_cosine_transforms(name, number):
    function = getattr(fft, name)
    settings = [(norm, choice) for norm in NORMS for choice in (False, True)]
    for s in (6, 3), (2, 2 if number == 1 else 1):
        assert_linear(
            lambda x, s=s: [function(x, number, s, None, norm, orthogonalize=o) for norm, o in settings],
            drawn((5, 4)),
        )


def test_no_axes_and_an_output():
    assert_linear(
        lambda x: [fft.fftn(x, axes=()), fft.dctn(x, axes=()), fft.fft(x, out=nr.zeros(3, complex))],
        drawn((3,)),
    )


@full
def test_the_spacing_and_the_rate_have_gradients():
    (x,) = drawn((12,))
    assert_derivatives(lambda d: [fft.fftfreq(5, d), *signal.welch(x, d, nperseg=4)], [nr.asarray(0.7)])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize(
    ("mode", "shapes"),
    [
        ("valid", ((3,), (8,))),
        ("same", ((2,), (9,))),
        ("same", ((2, 7), (9, 2))),
        ("full", ((4, 1), (1, 3))),
        ("valid", ((5, 4), (2, 4))),
    ],
)
def test_convolutions(mode, shapes, method, dtype):
    assert_derivatives(lambda a, b: [signal.correlate(a, b, mode, method)], drawn(*shapes, dtype=dtype))


def test_a_convolution_in_blocks():
    assert_linear(lambda a, b: signal.oaconvolve(a, b, "same", axes=0), drawn((30_000, 2), (5, 1)))


def test_segments_cost_no_more_than_their_own_size():
    (x,) = drawn((1000,))
    graph = nr.graph.record(nr.grad(lambda x: signal.welch(x, nperseg=100)[1].sum()), x)
    assert max(spec.size for spec in graph.specs) <= 2 * x.size


def test_a_recorded_convolution_keeps_a_nan_to_its_terms():
    a, b = drawn((6000,), (3000,))
    graph = nr.graph.record(nr.convolve, a, b)
    a[0] = np.nan
    assert nr.isnan(graph(a, b)).sum() == 3000


@full
def test_spectra_with_respect_to_their_window():
    def spectra(x, window):
        window = window + 2
        z = signal.stft(x, window=window, nperseg=4, boundary="odd", detrend="linear")[2]
        return [z, signal.istft(z, window=window)[1], signal.welch(x, window=window, average="median")[1]]

    arrays = drawn((2, 12), (4,))
    assert_derivatives(spectra, arrays)
    for found, expected in zip(nr.graph.record(spectra, *arrays)(*arrays), spectra(*arrays), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-14)
