"""`multiply`, the product in place on which the factorisations of a GPU are built."""

import itertools

import numpy as np
import pytest

import numr as nr
from tests.support.gpu.devices import default_float

DTYPES = "float32", "float64", "complex64", "complex128"


def whole_numbers(rng, shape, dtype):
    """Their products are exact, so any order of summation gives the same."""
    values = rng.integers(-3, 4, shape)
    return (values + 1j * rng.integers(-3, 4, shape) if "complex" in dtype else values).astype(dtype)


def check_update(gpu, dtype, shape, turned=(False,) * 3, **options):
    """Update the inside of a larger stack, whose border must not change."""
    (count, rows, depth, columns), rng = shape, np.random.default_rng(0)
    backend, inside = nr.Device(gpu)._backend, (slice(None), slice(1, -1), slice(1, -1))
    hosts, views = [], []
    for sides, flag in zip(((rows, depth), (depth, columns), (rows, columns)), turned, strict=True):
        values = whole_numbers(rng, (count, *(x + 2 for x in sides[:: -1 if flag else 1])), dtype)
        if len(hosts) == 2 and not options.get("adds"):
            values[:] = np.nan
        hosts.append(values.mT if flag else values)
        views.append(backend.upload(values).mT if flag else backend.upload(values))
    backend.multiply(nr.dtype(dtype), *(x[inside] for x in views), **options)

    flags = options.get("conjugates", (False, False))
    a, b = (x[inside].conj() if flag else x[inside] for x, flag in zip(hosts, flags, strict=False))
    c = hosts[2][inside]
    updated = options.get("scale", 1) * (a @ b) + (c if options.get("adds") else 0)
    c[:] = np.where(np.tri(rows, columns, dtype=bool) | (not options.get("lower")), updated, c)
    np.testing.assert_array_equal(backend.download(views[2]), hosts[2])


#: Direct, by tiles, in parts, and with no terms or no results.
SHAPES = (3, 5, 7, 4), (2, 45, 70, 39), (1, 20, 3000, 25), (2, 4, 0, 3), (2, 0, 4, 3)


@pytest.mark.parametrize("is_complex", [False, True], ids=["real", "complex"])
@pytest.mark.parametrize("shape", SHAPES)
def test_an_update_scales_adds_and_keeps_to_its_triangle(gpu, is_complex, shape):
    dtype = "complex64" if is_complex else default_float(gpu)
    for adds, lower in itertools.product((False, True), repeat=2):
        check_update(gpu, dtype, shape, scale=-0.5, adds=adds, lower=lower, conjugates=(False, True))


@pytest.mark.parametrize("shape", SHAPES[:3])
def test_a_column_major_result_keeps_its_triangle_and_conjugates(gpu, shape):
    check_update(gpu, "complex64", shape, (True,) * 3, adds=True, lower=True, conjugates=(True, False))


@pytest.mark.full
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("turned", [(False, True, False), (True, False, True)])
def test_an_update_takes_mixed_layouts(gpu, dtype, turned):
    for shape in (*SHAPES, (1, 70, 300, 1)):
        check_update(gpu, dtype, shape, turned, scale=-1.0, adds=True, lower=True, conjugates=turned[:2])
