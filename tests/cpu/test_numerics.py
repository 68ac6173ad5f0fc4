"""Under `numerics("exact")`, the bits are those of every SIMD level and of every release."""

import hashlib
import threading

import numpy as np
import pytest

import numr as nr
from numr.core.numerics import is_exact
from numr.store.target import LEVELS, host_target
from tests.support.processes import output_of

DIGESTS = {
    "element-wise": "19c672e62634b481",
    "reductions": "6daa8ba4b11a19ec",
    "products": "fc0506aec1544008",
}


def numbers(*shape):
    """Integer arithmetic makes them, so that no library's release can change them."""
    hashed = np.arange(1, np.prod(shape) + 1, dtype="uint64") ** 3 * np.uint64(
        0x9E3779B97F4A7C15
    ) >> np.uint64(40)
    return nr.asarray((hashed.astype("float32") / np.float32(2**23) - 1).reshape(shape))


def digests():
    x, y, stack = numbers(67, 1100), numbers(1100, 45), numbers(40, 9, 9)
    z = y[:70, :44].copy().view("complex64")
    with nr.numerics("exact"):
        results = {
            "element-wise": [nr.exp(x * 9), nr.sin(x * 1e4), z * z / (z + 1)],
            "reductions": [x.sum(), x.sum(0), x.sum(1), x.std()],
            "products": [
                x @ y,
                y.T @ y,
                x @ y[:, 0],
                x[0] @ y,
                x[0] @ x[1],
                stack @ stack,
                z.T @ z,
                z @ z[0],
            ],
        }
    return {
        name: hashlib.sha256(b"".join(x.tobytes() for x in each)).hexdigest()[:16]
        for name, each in results.items()
    }


@pytest.mark.parametrize(
    "level",
    [
        pytest.param(x, marks=[] if x in ("baseline", host_target().level.name) else [pytest.mark.full])
        for x in LEVELS
    ],
)
def test_the_pinned_digests(level):
    assert output_of(f"from {__name__} import digests; print(digests())", NUMR_SIMD=level) == str(DIGESTS)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("shapes", [((3, 20, 30), (30, 17)), ((5, 0), (0, 70)), ((2, 40, 600), (2, 600, 1))])
def test_an_exact_product_is_right(dtype, shapes):
    a, b = (np.random.default_rng(0).integers(-9, 9, (2, *shape)) for shape in shapes)
    a, b = (a[0] + 1j * a[1], b[0] + 1j * b[1]) if dtype == "complex64" else (a[0], b[0])
    with nr.numerics("exact"):
        np.testing.assert_array_equal(nr.asarray(a, dtype) @ nr.asarray(b, dtype), a @ b)
        np.testing.assert_array_equal(nr.asarray(a, dtype) @ nr.asarray(b.real, "float32"), a @ b.real)


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["float16", "float64", "complex128"])
def test_an_exact_product_keeps_its_epilogue(dtype):
    a = np.random.default_rng(0).integers(-3, 4, (20, 20)).astype(dtype) * (1j if "complex" in dtype else 1)
    with nr.numerics("exact"):
        np.testing.assert_array_equal(nr.matmul_bias(a, a, a[0]), a @ a + a[0])
        np.testing.assert_array_equal(nr.matmul_bias(a[:1], a, a[0]), a[:1] @ a + a[0])


def test_the_innermost_block_decides_in_every_thread():
    seen = []
    with nr.numerics("exact"):
        with nr.numerics("fast"):
            seen.append(is_exact())
        (other := threading.Thread(target=lambda: seen.append(is_exact()))).start()
        other.join()
    assert [*seen, is_exact()] == [False, True, False]
    with pytest.raises(ValueError, match="'fast' or 'exact', not 'strict'"):
        nr.numerics("strict")
