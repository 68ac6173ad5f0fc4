"""What the tests of a GPU's matrix products share."""

import contextlib
import warnings

import numpy as np
import pytest

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.gpu.gemm import plans
from numr.gpu.gemm.recipes import of_floats
from tests.support.gpu.devices import GPUS, is_metal

full_on_metal = pytest.mark.parametrize(
    "gpu", [pytest.param(x, marks=[pytest.mark.full] * is_metal(x)) for x in GPUS], indirect=True
)


@pytest.fixture
def patch(monkeypatch):
    """Set an attribute that is read when a call is prepared."""

    def set_attribute(*arguments):
        monkeypatch.setattr(*arguments)
        forget_prepared_calls()

    yield set_attribute
    forget_prepared_calls()


def small_numbers(shape, dtype, seed):
    """Return whole numbers that any signed dtype holds, as float64 or complex128."""
    real, imag = np.random.default_rng(seed).integers(-3, 4, (2, *shape)).astype(float)
    return real + 1j * imag if "complex" in str(dtype) else real


def placed(values, dtype, gpu, layout="rows"):
    """Return the values on the GPU, lying in memory as `layout` says."""
    dtype = nr.dtype(dtype)

    def uploaded(host):
        if dtype.kind == "f" and dtype.itemsize <= 2:
            return nr.asarray(np.array(host, np.float32, order="C"), device=gpu).astype(dtype)
        return nr.asarray(np.array(host, dtype.name, order="C"), device=gpu)

    if layout == "columns":
        return uploaded(values.mT).mT
    if layout == "backwards":
        return uploaded(values[..., ::-1, :])[..., ::-1, :]
    if layout == "gaps":
        return uploaded(np.repeat(values, 2, axis=-1))[..., ::2]
    if layout == "shifted":
        return uploaded(np.append(values.flat[0], values))[1:].reshape(values.shape)
    return uploaded(values)


def fetched(array):
    is_narrow = array.dtype.kind == "f" and array.dtype.itemsize <= 2
    return np.asarray((array.astype("float32") if is_narrow else array).to_device("cpu"))


@contextlib.contextmanager
def clamps_are_reported(gpu, expected):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
        nr.synchronize(gpu)
    assert [x.category for x in caught] == [nr.SaturationWarning] * bool(expected)


def check(gpu, dtype, a_shape, b_shape, layouts=("rows", "rows"), other=None):
    """The terms are small whole numbers, so every sum is exact, and is rounded once."""
    a, b = small_numbers(a_shape, dtype, 1), small_numbers(b_shape, other or dtype, 2)
    x, y = placed(a, dtype, gpu, layouts[0]), placed(b, other or dtype, gpu, layouts[1])
    with nr.tally() as counts:
        product = x @ y
    assert counts.kernels == {(gpu, "gemm"): 1}
    assert not counts.transfers
    expected = placed(a @ b, product.dtype, gpu)
    np.testing.assert_array_equal(fetched(product), fetched(expected), strict=True)


def tiles_of(gpu, dtype):
    """Return the tiles of a product of floats, the largest first."""
    dtype = nr.dtype(dtype)
    recipe = of_floats(dtype if dtype.itemsize >= 4 else nr.float32, (dtype, dtype))
    return list(nr.Device(gpu)._backend.tiling.tiles_for(recipe.tiled))


def use_tile(patch, gpu, tile, tf32=False):
    backend = nr.Device(gpu)._backend
    patch(type(backend.tiling), "tiles_for", lambda *_: {tile: 1.0})
    patch(plans, "SHALLOW", 0)
    patch(plans, "MANY_TERMS", 0)
    patch(backend, "allows_tf32", tf32)
