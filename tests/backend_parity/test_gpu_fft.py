"""Fourier transforms on each route, against SciPy's in extended precision."""

import numpy as np
import pytest
import scipy.fft

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.gpu.fft import tiles
from tests.support.gpu.devices import default_complex, default_float

full = pytest.mark.full
TAKES_REALS = ("rfft", "ihfft", "rfftn", "ihfftn")


@pytest.fixture
def small_tiles(gpu, monkeypatch):
    """A line of a few hundred then takes two or three passes."""
    backend = nr.Device(gpu)._backend
    limits = backend.fourier_limits._replace(tile_bytes=512, longest_pass=16)
    monkeypatch.setattr(backend, "fourier_limits", limits)
    forget_prepared_calls()
    yield
    forget_prepared_calls()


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
    check_lines(gpu, "fft", length, default_float(gpu) if length.bit_count() % 2 else "float32", 40)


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
    assert nr.fft.irfft(nr.zeros((2, 0), default_complex(gpu), device=gpu), n=3).tolist() == [[0] * 3] * 2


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


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("fft", 31 * 29),
        ("rfft", 8192),
        *(pytest.param("fft", x, marks=full) for x in (29 * 11, 3125, 3968, 2039, 2053)),
        *(pytest.param(x, y, marks=full) for x in ("rfft", "irfft") for y in (62, 2 * 3968, 8194, 16384)),
    ],
)
def test_metal_at_the_limits_of_a_tile(metal_gpu, name, length):
    check_lines(metal_gpu, name, length, "float32", 3)


@full
@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("length", [32, 62, 256, 1024, 2048])
def test_metal_across_lines(metal_gpu, name, length):
    a = signal((length, 19), "float32", is_real=name in TAKES_REALS)
    check(name, a, nr.asarray(a, device=metal_gpu), n=length, axis=0)
    check(name, a.T, nr.asarray(a, device=metal_gpu).T, n=length)


@pytest.mark.parametrize(
    ("name", "length", "is_turned"),
    [
        *(("fft", x, False) for x in (13, 64, 37)),
        ("fft", 64, True),
        *((x, 120, False) for x in ("rfft", "irfft")),
    ],
)
def test_metal_keeps_the_digits_of_faint_lines(metal_gpu, name, length, is_turned):
    """Scaling by a power of two changes no digit, even on a GPU that flushes subnormals."""
    a = signal((37, length // 2 + 1 if name == "irfft" else length), "float32", is_real=name == "rfft")
    parts = a.view("float32")
    parts += np.copysign(0.02, parts)  # so that no input becomes subnormal
    scales = np.resize(np.float32([2.0**-120, 1, 2.0**-120, 2.0**-61, 2.0**100]), (37, 1))

    def transformed(lines):
        x = (
            nr.asarray(lines.T.copy(), device=metal_gpu).T
            if is_turned
            else nr.asarray(lines, device=metal_gpu)
        )
        norm = "forward" if name == "irfft" else "backward"
        return getattr(nr.fft, name)(x, length, norm=norm).to_numpy().view("float32")

    found, expected = transformed(a * scales), transformed(a) * scales
    is_normal = abs(expected) >= np.finfo("float32").tiny
    np.testing.assert_array_equal(found[is_normal], expected[is_normal])
    assert np.all(abs(found[~is_normal]) <= np.finfo("float32").tiny)
