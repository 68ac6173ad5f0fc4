"""Fourier transforms inside `@njit` give the bits, and the errors, that they do outside."""

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

import numr as nr
from numr import fft
from tests.njit.matrix_calls import check, compiled
from tests.support.matrices import gaussian


def along_one(x, n, axis, norm):
    spectrum = fft.rfft(x.real, n, axis, norm)
    return (
        fft.fft(x, n, axis, norm),
        fft.ifft(x, n=n, norm=norm, axis=axis),
        spectrum,
        fft.irfft(x, n, axis, norm),
        fft.hfft(x, n, axis, norm),
        fft.ihfft(x.real, n, axis, norm),
    )


def over_several(x, s, axes, norm):
    return (
        fft.fftn(x, s, axes, norm),
        fft.ifftn(x, s=s, axes=axes, norm=norm),
        fft.rfftn(x.real, s, axes, norm),
        fft.irfftn(x, s, axes, norm),
        fft.fftn(x.real, s, axes, norm),
    )


def planar(x):
    return fft.fft2(x), fft.ifft2(x, (3, 8)), fft.rfft2(x.real, axes=(1, 0)), fft.irfft2(x, norm="ortho")


def cosines(x, number, n, norm):
    return (
        fft.dct(x, number, n, norm=norm),
        fft.idct(x, type=number, axis=0, orthogonalize=False),
        fft.dst(x, number, n, 0, norm),
        fft.dctn(x, number, norm=norm),
    )


def plain(x):
    return fft.fft(x)


@pytest.fixture
def rng():
    return np.random.default_rng(15)


@pytest.mark.parametrize("length", [1, 2, 7, 256, 1000, 1009, 70_000])
def test_one_line_by_each_route(length, rng):
    check(along_one, lambda: (gaussian(rng, (length + 1,), "complex128"), length, 0, "backward"))


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_options_that_are_known_only_at_run_time(norm, rng):
    for n, axis in [(5, 0), (40, -1), (12, 1)]:
        check(along_one, lambda n=n, axis=axis: (gaussian(rng, (9, 12, 6), "complex128"), n, axis, norm))


def test_views_and_empty_arrays(rng):
    for view in (lambda x: x[::-1, ::2], lambda x: x[1:, :5], lambda x: x[:0, ::3]):
        check(along_one, lambda view=view: (view(gaussian(rng, (6, 20), "complex128")), 8, 1, "ortho"))


def test_several_axes(rng):
    check(planar, lambda: (gaussian(rng, (6, 10), "complex128"),))
    check(over_several, lambda: (gaussian(rng, (4, 6, 5), "complex128"), None, None, None))
    for s, axes in [((3, 9), (0, 2)), ((8, -1), (-1, 1)), ((200, 260), (1, 2))]:
        check(over_several, lambda s=s, axes=axes: (gaussian(rng, (4, 6, 5), "complex128"), s, axes, "ortho"))


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_cosines(number, rng):
    for n, norm in [(9, "ortho"), (16, "backward")]:
        check(cosines, lambda n=n, norm=norm: (gaussian(rng, (5, 12), "float64"), number, n, norm))


def test_a_recipe_keeps_its_plans_alive(rng):
    x = gaussian(rng, (30, 42), "complex128")
    expected = compiled(planar)(x)
    nr.cpu.fft.launch.cache.plans.clear()
    litter = [np.full(size, 255, np.uint8) for size in range(64, 8192, 16)]
    assert all(map(np.array_equal, compiled(planar)(x), expected)), len(litter)


def test_fields_of_records_are_not_aligned(rng):
    for layout in ([("flag", "u1"), ("x", "c16")], [("flag", "f8"), ("x", "c16")]):
        records = np.zeros(16, layout)
        records["x"] = gaussian(rng, (16,), "complex128")
        check(plain, lambda records=records: (records["x"],), is_native=False)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((0, 0, "ortho"), "at least 1"),
        ((4, 3, "ortho"), "axis 3"),
        ((4, 0, "orthogonál" * 9), "norm must be"),
    ],
)
def test_errors_are_those_from_python(arguments, error):
    x = np.ones(4, complex)
    with pytest.raises(ValueError, match=error) as outside:
        along_one(x, *arguments)
    with pytest.raises(ValueError, match=error) as inside:
        compiled(along_one)(x, *arguments)
    assert inside.type is outside.type


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: fft.rfft(x + 1j), "x must be real, but is complex128"),
        (lambda x: fft.fft(x, workers=2), "the argument workers is not supported"),
        (lambda x: fft.fft(x, 2.5), "n must be int or None, not float"),
        (lambda x: fft.fftn(x, [4]), "use a tuple"),
        (lambda x: fft.fft((1.0, 2.0)), "x must be an array or a number"),
        (lambda x: fft.fft(), "missing a required argument: 'x'"),
    ],
)
def test_what_is_not_supported_is_named(function, message):
    with pytest.raises(TypingError, match=message):
        numba.njit(function)(np.ones(4))


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["bool", "int16", "uint64", "float32", "float64", "complex64"])
def test_other_dtypes(dtype, rng):
    def draw():
        return (gaussian(rng, (6, 10), "complex128" if dtype[0] == "c" else "float64") * 9 + 40).astype(dtype)

    check(lambda x: (fft.fft(x), fft.irfft(x), fft.ifft2(x), fft.irfftn(x), fft.dct(x)), lambda: (draw(),))
    check(lambda x: (fft.idstn(x, 3, (4, 4)), fft.hfft2(x), fft.fftn(x, axes=())), lambda: (draw(),))
