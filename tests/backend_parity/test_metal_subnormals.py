"""Apple's GPUs may flush float32 subnormals. These are the things that must not depend on it."""

import numpy as np
import pytest

import numr as nr

_EVERY_DAY = ("exp", "hypot", "remainder")
_UFUNCS = [
    pytest.param(name, marks=[] if name in _EVERY_DAY else [pytest.mark.full])
    for name, x in vars(np).items()
    if isinstance(x, np.ufunc) and (x.__name__, x.nout) == (name, 1) and hasattr(nr, name)
    if not x.signature and ("f" * x.nin + "->f") in x.types
]


@pytest.mark.parametrize("name", _UFUNCS)
def test_operands_of_ordinary_sizes_give_the_cpus_results(metal_gpu, name):
    rng, shape = np.random.default_rng(0), (getattr(np, name).nin, 4000)
    exponents = rng.uniform(-1, 1, shape) * rng.choice([2, 30], shape)
    operands = (10**exponents * rng.choice([-1, 1], shape)).astype("float32")
    found, expected = (
        getattr(nr, name)(*nr.asarray(operands, device=on)).to_numpy() for on in (metal_gpu, "cpu")
    )
    np.testing.assert_allclose(found, expected, rtol=0, atol=np.finfo("float32").tiny)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_the_subnormals_of_narrow_floats_survive_casts(metal_gpu, dtype):
    kind = getattr(nr, dtype)
    x = nr.asarray(np.arange(100, dtype=f"u{kind.itemsize}")).view(kind)
    widened = x.to_device(metal_gpu).astype("float32")
    assert widened.tobytes() == x.astype("float32").tobytes()
    assert widened.astype(kind).tobytes() == x.tobytes()


def test_moving_and_choosing_keep_the_bits(metal_gpu):
    a = np.array([3, -1, 2, 0], "float32") * np.finfo("float32").smallest_subnormal
    x, order = nr.asarray(a, device=metal_gpu), nr.asarray([1, 3, 2, 0], device=metal_gpu)
    assert (-x).tobytes() == (-a).tobytes()
    assert x[order].tobytes() == nr.sort(x).tobytes() == np.sort(a).tobytes()
    assert nr.where(order > 1, x, x[::-1]).tobytes() == np.where([0, 1, 1, 0], a, a[::-1]).tobytes()
