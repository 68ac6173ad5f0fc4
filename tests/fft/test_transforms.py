"""Arguments, layouts and special values. The lengths reach each route: abreast, a grid and Bluestein."""

import numpy as np
import pytest

import numr as nr
from tests.fft.signals import NAMES, PRECISIONS, assert_matches_scipy, error, ours, scipys, signal
from tests.support.strided import scattered

each_transform = pytest.mark.parametrize("name", NAMES)
LENGTHS = [1, 2, 7, 12, 45, 64, 143, 263, 900, 2025, 2 * 1013, 5000]


@each_transform
@pytest.mark.parametrize("precision", PRECISIONS)
def test_any_axis_strides_length_and_norm(name, precision):
    rng = np.random.default_rng(1)
    for _ in range(300):
        lines = rng.choice([1, 2, 3, 4, 9, 17], rng.integers(0, 3)).tolist()
        axis, length = int(rng.integers(0, len(lines) + 1)), int(rng.choice(LENGTHS))
        x = np.moveaxis(signal(name, precision, length, lines), -1, axis).copy()
        x = scattered(rng, x) if rng.random() < 0.5 else x
        n = length if rng.random() < 0.5 else int(rng.choice(LENGTHS))
        assert_matches_scipy(name, x, n, axis, rng.choice([None, "backward", "ortho", "forward"]))


@each_transform
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("columns", [16, 33, 70, 300])
def test_the_columns_of_a_matrix(name, precision, columns):
    for length in (5, 24, 77, 256):
        x = np.ascontiguousarray(signal(name, precision, length, (columns,)).T)
        assert_matches_scipy(name, x, length, 0)


@each_transform
def test_broadcast_and_read_only_input(name):
    row = signal(name, "float64", 600)
    assert_matches_scipy(name, np.broadcast_to(row, (5, len(row))))
    assert_matches_scipy(name, np.broadcast_to(row, (5, len(row))), axis=0)


@pytest.mark.parametrize("name", ["fft", "ifft"])
@pytest.mark.parametrize("lines", [(), (9,)])
def test_real_input_gives_an_exactly_symmetric_spectrum(name, lines):
    for length in LENGTHS:
        x = signal("rfft", "float64", length, lines)
        assert_matches_scipy(name, x)
        assert_matches_scipy(name, x.T, length + 3, 0)
        spectrum = ours(name, x)
        np.testing.assert_array_equal(spectrum, spectrum[..., -np.arange(length)].conj())


@pytest.mark.parametrize("lines", [(), (9,)])
def test_irfft_ignores_the_imaginary_parts_that_no_real_signal_has(lines):
    for length in [*range(1, 300), *LENGTHS, 2 * 45 * 45]:
        x = signal("irfft", "float64", length, lines)
        wanted = ours("irfft", x, length)
        x.imag[..., [0] if length % 2 else [0, -1]] = np.nan
        np.testing.assert_array_equal(ours("irfft", x, length), wanted)


@each_transform
@pytest.mark.parametrize(
    ("given", "precision"),
    [
        *((x, "float64") for x in ("bool", "int8", "uint16", "int64", "float64")),
        *((x, "float32") for x in ("float8_e5m2", "bfloat16", "float16", "float32")),
    ],
)
def test_dtypes(name, given, precision):
    values = np.array([1, 0, 1, 1, 0, 1], precision)
    got, wanted = ours(name, nr.asarray(values).astype(given)), scipys(name, values)
    assert got.dtype == wanted.dtype
    assert error(got, wanted) < 6


def test_lists_other_byte_orders_and_index_like_arguments():
    wanted = [11, -2 + 3j, -3, -2 - 3j]
    assert nr.fft.fft([1, 2, 3, 5]).tolist() == wanted
    assert nr.fft.fft(np.array([1, 2, 3, 5], np.dtype("c16").newbyteorder())).tolist() == wanted
    assert nr.fft.fft([1, 2, 3, 5, 8], np.int8(4), np.int64(0), None, True, -1).tolist() == wanted


@each_transform
@pytest.mark.parametrize("length", [12, 45, 263, 900, 2025])
def test_nan_reaches_all_of_its_line_and_no_other(name, length):
    x = signal(name, "float64", length, (11,))
    clean = ours(name, x, length)
    x[5, 0] = np.nan
    got = ours(name, x, length)
    assert np.isnan(got[5]).all()
    np.testing.assert_array_equal(np.delete(got, 5, 0), np.delete(clean, 5, 0))


@each_transform
def test_the_input_is_never_modified_or_shared(name):
    for length in LENGTHS:
        x = signal(name, "float64", length)
        before = x.copy()
        assert not np.shares_memory(ours(name, x, length, overwrite_x=True), x)
        np.testing.assert_array_equal(x, before)


@each_transform
def test_empty_batches_and_empty_lines(name):
    for shape, n, axis in (((0, 8), None, 1), ((6, 0, 3), 4, 0), ((0, 2), 10**15, 1)):
        x = np.zeros(shape)
        length = n or (14 if name == "irfft" else 8)
        assert ours(name, x, n, axis).shape[axis] == (length // 2 + 1 if name == "rfft" else length)
    for n in (6, 263, 900):
        padded = ours(name, np.zeros((3, 0)), n)
        assert padded.size > 0
        assert not padded.any()


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name):
    for n in (1, 2, 7, 8, 1001):
        for d in (1, 0.1, -2.5, np.float64(3)):
            np.testing.assert_array_equal(ours(name, n, d), scipys(name, n, d), strict=True)
    np.testing.assert_array_equal(ours(name, 6, nr.asarray([0.5])[0]), scipys(name, 6, 0.5))
