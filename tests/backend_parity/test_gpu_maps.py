"""Element-wise kernels and views, on each route that strides and alignment can choose."""

import numpy as np
import pytest

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.gpu import mapping
from tests.support.cases import EVERY
from tests.support.gpu.devices import default_float, may_flush_subnormals


@pytest.fixture
def large_routes(monkeypatch):
    """Small arrays take the kernels of large ones."""
    monkeypatch.setattr(mapping, "MANY_ELEMENTS", 8)
    mapping._plan.cache_clear()
    yield
    mapping._plan.cache_clear()
    forget_prepared_calls()


def numbers(shape, dtype="float32"):
    return np.random.default_rng(1).integers(0, 9, shape).astype(getattr(nr, dtype).dtype)


VIEWS = {
    "whole": lambda x: x,
    "shifted": lambda x: x.reshape(-1)[1:],
    "ragged": lambda x: x.reshape(-1)[:-3],
    "rows": lambda x: x[:, :, :32],
    "reversed": lambda x: x[::-1, :, ::-2],
    "turned": lambda x: x.transpose(0, 2, 1),
    "rotated": lambda x: x.transpose(2, 1, 0),
    "column": lambda x: x[:, :, 5:6],
    "element": lambda x: x[1, 2, 3, ...],
    "empty": lambda x: x[:, :0],
}


@pytest.mark.parametrize("dtype", EVERY)
def test_every_dtype_moves_bit_for_bit_through_every_view(gpu, large_routes, dtype):
    kind = getattr(nr, dtype)
    raw = np.random.default_rng(0).integers(
        0, 2 if dtype == "bool" else 256, 3 * 33 * 48 * kind.itemsize, np.uint8
    )
    host = raw.view(kind.dtype).reshape(3, 33, 48)
    x = nr.asarray(host, device=gpu)
    for name, view in VIEWS.items():
        assert view(x).tobytes() == view(host).tobytes(), name


@pytest.mark.parametrize("dtype", EVERY)
def test_every_dtype_is_computed_by_vectors(gpu, large_routes, dtype):
    a, row = numbers((5, 64), dtype), numbers(64, dtype)
    with nr.tally() as counts:
        found = nr.asarray(a, device=gpu) == nr.asarray(row, device=gpu)
    assert counts.kernels == {(gpu, "map"): 1}
    np.testing.assert_array_equal(found.to_numpy(), a == row)


@pytest.mark.parametrize("view", VIEWS)
def test_operands_of_unlike_layouts_meet(gpu, large_routes, view):
    a = numbers((3, 33, 48))
    b = VIEWS[view](a).astype("int16", order="C")
    x, y = VIEWS[view](nr.asarray(a, device=gpu)), nr.asarray(b, device=gpu)
    np.testing.assert_array_equal((x * y + x).to_numpy(), VIEWS[view](a) * b + VIEWS[view](a))


@pytest.mark.parametrize("length", [1, 255, 256, 257, 1023, 1024, 1025, 2047, 2048, 2049, 2052])
def test_sizes_around_a_block(gpu, large_routes, length):
    a = numbers(length + 1)
    x = nr.asarray(a, device=gpu)
    np.testing.assert_array_equal((x[:-1] + x[:-1]).to_numpy(), 2 * a[:-1])
    np.testing.assert_array_equal((x[1:] + x[:-1]).to_numpy(), a[1:] + a[:-1])


@pytest.mark.parametrize("shape", [(8, 8), (31, 33), (32, 32), (33, 65), (7, 100)])
def test_sizes_around_a_tile(gpu, large_routes, shape):
    a, b = numbers(shape), numbers(shape[::-1]) + 1
    np.testing.assert_array_equal(
        (nr.asarray(a, device=gpu) - nr.asarray(b, device=gpu).T).to_numpy(), a - b.T
    )


def test_writes_in_place_read_the_old_values(gpu, large_routes):
    a = numbers((40, 40))
    x = nr.asarray(a, device=gpu)
    for z in (a, x):
        z += z.T
        z[1:] *= z[:-1]
        z[::2, 1::3] = 7
        z -= z[0]
    np.testing.assert_array_equal(x.to_numpy(), a)


def test_many_axes_that_do_not_merge(gpu):
    a = numbers((2,) * 11)
    np.testing.assert_array_equal(
        (nr.asarray(a, device=gpu).T + nr.asarray(a, device=gpu)).to_numpy(), a.T + a
    )


def test_complex_numbers_may_start_between_two(gpu, large_routes):
    a = numbers((9, 8))
    found = nr.asarray(a, device=gpu)[:, 1:5].view("complex64") * 1j
    np.testing.assert_array_equal(found.to_numpy(), a[:, 1:5].view("complex64") * 1j)


def test_a_view_that_would_fault_is_refused(gpu):
    with pytest.raises(ValueError, match="multiples of 4 bytes"):
        nr.zeros(9, "uint8", device=gpu)[1:].view("float32")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_the_instructions_for_narrow_floats_round_as_the_cpu_does(gpu, dtype):
    every = nr.asarray(np.arange(1 << 16, dtype="uint16")).view(dtype).astype("float32")
    np.testing.assert_array_equal(every.astype(dtype).to_device(gpu).astype("float32").to_numpy(), every)
    finite = np.sort(np.asarray(every)[np.isfinite(np.asarray(every))])
    ties = finite[:-1] / 2 + finite[1:] / 2
    x = nr.asarray(
        np.concatenate([ties, np.nextafter(ties, np.float32(np.inf)), np.float32([65520, 3.4e38])])
    )
    assert x.to_device(gpu).astype(dtype).tobytes() == x.astype(dtype).tobytes()


def test_a_product_and_a_sum_round_twice(gpu):
    near = 1 + 2.0**-12
    x = nr.asarray([near], "float32", device=gpu)
    assert nr.add_mul(x, x * 0, x).item() == np.float32(near) * np.float32(near)
    assert nr.fma(x, x, -1 - 2.0**-11).item() == 2.0**-24
    assert may_flush_subnormals(gpu) or (nr.asarray([1e-45], "float32", device=gpu) * 2).item() > 0


@pytest.mark.parametrize("seed", range(40))
def test_views_have_numpys_shapes_and_values(gpu, seed):
    rng = np.random.default_rng(seed)
    a = np.arange(720.0, dtype="float32").reshape(2, 6, 1, 5, 12)
    x = nr.asarray(a, device=gpu)._storage
    choices = [slice(None), slice(None), slice(None, None, -1), slice(1, None, 2), slice(9, 3), 0, -1, None]
    index = (*(choices[at] for at in rng.integers(0, len(choices), 3)), ...)
    a, x = a[index], x[index]
    order = tuple(map(int, rng.permutation(a.ndim))) if seed % 3 == 0 else tuple(range(a.ndim))
    a, x = a.transpose(order), x.transpose(order)
    for factor in (1, 2, 3, 4, 5, 6, 12, 60):
        if a.size % factor == 0:
            shape = (a.size // factor, 1, factor)
            try:
                expected = a.reshape(shape, copy=False)
            except ValueError:
                with pytest.raises(ValueError, match="allow no view"):
                    x.reshape(shape)
            else:
                np.testing.assert_array_equal(x.backend.download(x.reshape(shape)), expected)
    np.testing.assert_array_equal(x.backend.download(x), a)


@pytest.mark.parametrize("generator", ["Philox", "Threefry"])
def test_counter_based_draws_are_the_cpus(gpu, generator):
    ours, cpus = (nr.random.Generator(getattr(nr.random, generator)(7)) for _ in range(2))
    with nr.tally() as counts:
        drawn = ours.random(1001, device=gpu), ours.integers(-5, 1 << 40, 70, device=gpu)
    assert not counts.handovers
    assert {device for device, _ in counts.kernels} == {gpu}
    expected = cpus.random(1001, default_float(gpu)), cpus.integers(-5, 1 << 40, 70)
    assert [x.tobytes() for x in drawn] == [x.tobytes() for x in expected]
