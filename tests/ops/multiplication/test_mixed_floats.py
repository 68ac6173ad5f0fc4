import tracemalloc

import numpy as np
import pytest

import numr as nr
from numr.cpu import memory
from tests.support.matrices import TINY_BLOCKS, tuned
from tests.support.products import SHAPES, tile_edges
from tests.support.strided import scattered, threads


def check(a, b):
    """Small whole numbers sum exactly, so the only rounding is the result's."""
    a, b = nr.asarray(a), nr.asarray(b)
    result = a @ b
    wanted = np.asarray(a.astype("complex128")) @ np.asarray(b.astype("complex128"))
    wanted = nr.asarray(wanted if result.dtype.kind == "c" else wanted.real).astype(result.dtype)
    assert result.dtype == nr.matmul_output_dtype(a.dtype, b.dtype)
    assert result.tolist() == wanted.tolist()


def whole(rng, shape, dtype):
    values = rng.integers(-4, 5, shape) + (1j * rng.integers(-4, 5, shape) if "complex" in dtype else 0)
    return scattered(rng, np.asarray(nr.asarray(values).astype(dtype)))


@pytest.mark.parametrize(
    ("a_dtype", "b_dtype"),
    [
        ("float16", "float16"),
        ("bfloat16", "bfloat16"),
        ("float8_e4m3fn", "float8_e5m2"),
        ("float32", "int64"),
        ("float64", "complex128"),
    ],
)
def test_any_sizes_and_strides(a_dtype, b_dtype, blocks):
    rng = np.random.default_rng(0)
    for rows, depth, columns in SHAPES * 3:
        check(whole(rng, (rows, depth), a_dtype), whole(rng, (depth, columns), b_dtype))
    check(whole(rng, (2, 1, 9, 20), a_dtype), whole(rng, (3, 20, 8), b_dtype))
    check(whole(rng, (50, 3, 3), a_dtype), whole(rng, (50, 3, 2), b_dtype))
    check(whole(rng, (40, 0), a_dtype), whole(rng, (0, 40), b_dtype))


def test_views_of_one_memory_in_two_dtypes_are_no_gram_matrix():
    z = nr.array(whole(np.random.default_rng(3), (30, 30), "complex128"))
    check(z.real.T, z)


def test_a_stack_may_have_all_64_axes():
    a = whole(np.random.default_rng(4), (2, 2, 3), "float16")
    result = nr.matmul(a.reshape(2, *[1] * 61, 2, 3), a.mT)
    assert result.shape == (2, *[1] * 60, 2, 2, 2)
    assert result.reshape(2, 2, 2, 2).tolist() == (a[:, None] @ a.mT).tolist()


def test_every_edge_of_a_float16_tile():
    rng = np.random.default_rng(1)
    for rows, depth, columns in tile_edges((131,)):
        a, b = rng.integers(-3, 4, (rows, depth)), rng.integers(-3, 4, (depth, columns))
        result = nr.matmul(a.astype("float16"), b.astype("float16"))
        np.testing.assert_array_equal(np.asarray(result), (a @ b).astype("float16"), strict=True)


def test_sums_are_not_rounded_between_steps():
    """3000 ones stop at 2048 in float16, and a sum may pass its range on the way."""
    a = nr.ones((7, 3000), "float16")
    assert (a @ nr.ones((3000, 5), "float16")).tolist() == [[3000] * 5] * 7
    b = nr.full((3000, 5), 1000, "float16")
    b[1501:] = -1000
    assert (a @ b).tolist() == [[2000] * 5] * 7


@pytest.mark.parametrize("blocks", [{}, TINY_BLOCKS], ids=["usual blocks", "tiny blocks"])
def test_the_bits_do_not_depend_on_the_threads(blocks):
    rng = np.random.default_rng(2)
    a = rng.standard_normal((150, 140) if blocks else (700, 1100)).astype("float32")
    for b in (a.T.astype("float16"), a.T.astype("float64")):
        results = set()
        for count in (1, 2, 3, 7):
            with tuned(**blocks), threads(count):
                results.add(nr.matmul(a, b).tobytes())
        assert len(results) == 1


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8"])
def test_working_memory_does_not_grow_with_the_matrices(dtype, monkeypatch):
    asked, allocate = [], memory._working_memory
    monkeypatch.setattr(memory, "_working_memory", lambda count: asked.append(count) or allocate(count))
    for rows, depth, columns in [(60_000, 300, 20), (20, 300, 60_000), (20, 900_001, 20), (1500, 1100, 1500)]:
        a, b = (nr.broadcast_to(nr.ones((1, x[1]), dtype), x) for x in ((rows, depth), (depth, columns)))
        with threads(2):
            a @ b  # compiles this shape's route
            memory.idle_scratch.clear()
            tracemalloc.start()
            a @ b
            _, traced = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        assert traced < 1 << 20
        assert 0 < max(asked) < 10 << 20
