"""Fourier transforms on each route, against SciPy's in extended precision."""

import numpy as np
import pytest
import scipy.fft

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.gpu.fft import tiles

full = pytest.mark.full
PRECISIONS = ["float32", "float64"]
TAKES_REALS = ("rfft", "ihfft", "rfftn", "ihfftn")


@pytest.fixture
def small_tiles(monkeypatch):
    """A line of a few hundred then takes two or three passes."""

    def forget():
        tiles.tile_for.cache_clear()
        forget_prepared_calls()

    monkeypatch.setattr(tiles, "MOST_TILE_BYTES", 512)
    monkeypatch.setattr(tiles, "LONGEST_PASS", 16)
    forget()
    yield
    forget()


def signal(shape, precision, *, is_real=False):
    real, imag = np.random.default_rng(5).standard_normal((2, *shape)).astype(precision)
    return real if is_real else real + 1j * imag


def check(name, a, x, **options):
    """The error is within a little of SciPy's own, or of what Bluestein's method gives where ours uses it."""
    with nr.tally() as counts:
        result = getattr(nr.fft, name)(x, **options)
    assert counts.kernels in ({(x.device.name, "fft"): 1}, {(x.device.name, "fftn"): 1})
    ours, theirs = result.to_numpy(), getattr(scipy.fft, name)(a, **options)
    exact = getattr(scipy.fft, name)(a * np.ones(1, np.longdouble), **options)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    unit = np.linalg.norm(exact.ravel()) * np.finfo(a.dtype).eps
    own, peer = (np.linalg.norm((each - exact).ravel()) / unit for each in (ours, theirs))
    lengths = options.get("s") or [options.get("n", 1)]
    assert own <= max(1.3 * peer + 0.2, 0 if all(map(tiles.is_smooth, lengths)) else 2.5)


def check_lines(gpu, name, length, precision, lines=7):
    count = length // 2 + 1 if name in ("irfft", "hfft") else length
    a = signal((lines, count), precision, is_real=name in TAKES_REALS)
    check(name, a, nr.asarray(a, device=gpu), n=length)


@pytest.mark.parametrize(
    ("length", "precision"),
    [
        *((x, "float32") for x in (1, 2, 13, 37, 64, 105, 1000, 16384)),
        *((x, "float64") for x in (9, 37, 64, 352, 8192)),
    ],
)
def test_some_lengths(gpu, length, precision):
    for name in ("fft", "ifft"):
        check_lines(gpu, name, length, precision, 37 if length <= 64 else 3)


@full
@pytest.mark.parametrize("length", range(1, 65))
def test_every_short_length(gpu, length):
    check_lines(gpu, "fft", length, PRECISIONS[length.bit_count() % 2], 40)


@full
@pytest.mark.parametrize(
    ("length", "precision"),
    [
        *((x, "float32") for x in (127, 243, 1009, 4096, 10000, 65537)),
        *((x, "float64") for x in (899, 2401, 4099, 3 << 15)),
    ],
)
def test_long_lines(gpu, length, precision):
    check_lines(gpu, "ifft", length, precision, 2)


@pytest.mark.parametrize("name", ["rfft", "ihfft", "irfft", "hfft"])
@pytest.mark.parametrize(
    ("length", "precision"),
    [
        (2, "float32"),
        (15, "float32"),
        (120, "float32"),
        (74, "float32"),
        (37, "float32"),
        (16, "float64"),
        *(pytest.param(x, "float32", marks=full) for x in (1, 65536)),
        *(pytest.param(x, "float64", marks=full) for x in (6, 16384)),
    ],
)
def test_half_spectra(gpu, name, length, precision):
    check_lines(gpu, name, length, precision, 40 if length < 100 else 3)


@pytest.mark.parametrize(
    ("name", "length", "precision"),
    [
        ("fft", 512, "float32"),
        ("ifft", 90, "float64"),
        ("fft", 61, "float32"),
        ("ihfft", 256, "float32"),
        ("irfft", 256, "float32"),
        pytest.param("fft", 131, "float64", marks=full),
        *(pytest.param(x, y, "float32", marks=full) for x in ("rfft", "hfft") for y in (61, 122, 135)),
    ],
)
def test_several_passes(gpu, small_tiles, name, length, precision):
    check_lines(gpu, name, length, precision)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("length", [16, *(pytest.param(x, marks=full) for x in (15, 74, 256))])
def test_cutting_and_padding(gpu, small_tiles, name, length):
    for count in (1, 5, 6, length + 3):
        a = signal((9, count), "float32", is_real=name in TAKES_REALS)
        check(name, a, nr.asarray(a, device=gpu), n=length, norm="ortho")


VIEWS = {
    "transposed": lambda z: z.transpose(2, 1, 0),
    "reversed": lambda z: z[::-1, 1:, ::-1],
    "broadcast": lambda z: z.__array_namespace__().broadcast_to(z[:1, :, :1], z.shape),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("name", ["fft", pytest.param("rfft", marks=full), pytest.param("irfft", marks=full)])
def test_views_along_each_axis(gpu, view, name):
    a = signal((8, 9, 8), "float32", is_real=name in TAKES_REALS)
    for axis in range(3):
        check(name, view(a), view(nr.asarray(a, device=gpu)), n=8, axis=axis)


def test_more_axes_than_merge(gpu):
    a = signal((3, 3, 3, 3, 3, 4), "float32")
    index = (slice(None, None, 2),) * 5
    check("fft", a[index], nr.asarray(a, device=gpu)[index])


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("fftn", (8, 8, 8), {}),
        ("ifftn", (5, 3, 11), {"s": (8, 8), "axes": (2, 0), "norm": "forward"}),
        ("rfftn", (8, 3, 16), {"axes": (0, 2)}),
        ("rfftn", (16, 8), {"axes": (1, 0)}),
        ("irfftn", (8, 8, 9), {}),
        ("hfftn", (9, 8), {"axes": (1, 0)}),
        ("fftn", (64, 8), {}),
        pytest.param("irfftn", (64, 41, 5), {"s": (64, 37, 7)}, marks=full),
    ],
)
def test_several_axes(gpu, small_tiles, name, shape, options):
    a = signal(shape, "float32", is_real=name in TAKES_REALS)
    check(name, a, x := nr.asarray(a, device=gpu), **options)
    np.testing.assert_array_equal(x.to_numpy(), a)


def test_a_real_input_gives_a_whole_spectrum(gpu):
    a = signal((8, 8), "float32", is_real=True)
    check("ifftn", a, nr.asarray(a, device=gpu))


def test_empty_arrays(gpu):
    assert nr.fft.fft(nr.zeros((0, 8), "complex64", device=gpu)).shape == (0, 8)
    assert nr.fft.fft(nr.zeros((2, 0), "complex64", device=gpu), n=3).tolist() == [[0] * 3] * 2
    assert nr.fft.irfft(nr.zeros((2, 0), "complex128", device=gpu), n=3).tolist() == [[0] * 3] * 2


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_the_same_bits_at_any_alignment(gpu, name):
    def shifted(x):
        parts = x.reshape(-1).view("float32")
        moved = nr.zeros(parts.size + 1, "float32", device=gpu)[1:]
        moved[...] = parts
        return moved.view(x.dtype).reshape(x.shape)

    x = nr.asarray(signal((5, 9 if name == "irfft" else 16), "float32", is_real=name == "rfft"), device=gpu)
    expected = getattr(nr.fft, name)(x)
    getattr(nr.fft, name)(shifted(x), out=(out := shifted(nr.zeros_like(expected))))
    np.testing.assert_array_equal(out.to_numpy(), expected.to_numpy())


@pytest.mark.parametrize("length", [64, 37])
def test_a_nan_stays_in_its_line(gpu, length):
    a = signal((37, length), "float32")
    a[[1, 36], 3] = np.nan
    result = nr.fft.fft(nr.asarray(a, device=gpu)).to_numpy()
    np.testing.assert_array_equal(np.isnan(result), np.isnan(scipy.fft.fft(a)))
