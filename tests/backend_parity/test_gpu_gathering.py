"""Reading by indices and by masks on a GPU, against NumPy."""

import numpy as np
import pytest

import numr as nr
from tests.support.cases import EVERY, INTEGERS
from tests.support.gpu.devices import default_complex, default_float
from tests.support.gpu.selecting import any_bits, assert_same_bits, awkward


@pytest.mark.parametrize("dtype", EVERY)
def test_every_dtype_keeps_its_bits(dtype, gpu):
    rng = np.random.default_rng(1)
    values, index, mask = any_bits(rng, 70, dtype), rng.integers(-70, 70, 1025), rng.random(70) < 0.5
    x = nr.asarray(values, device=gpu)
    assert_same_bits(x[index], values[index])
    assert_same_bits(x[mask], values[mask])
    x[mask] = values[mask] = any_bits(rng, mask.sum(), dtype)
    assert_same_bits(x, values)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("mode", ["wrap", "clip"])
def test_modes_bring_any_index_into_range(mode, dtype, gpu):
    rng = np.random.default_rng(2)
    index = np.concatenate([any_bits(rng, 20, dtype), np.arange(-15, 15).astype(dtype)])
    expected = [x % 7 if mode == "wrap" else min(max(x, 0), 6) for x in index.tolist()]
    assert nr.take(nr.arange(7, device=gpu), index, mode=mode).tolist() == expected


@pytest.mark.parametrize(("first", "width"), [(0, 48), (0, 24), (4, 16), (2, 32), (1, 32), (0, 3), (16, 1)])
def test_rows_at_each_alignment(first, width, gpu):
    rng = np.random.default_rng(3)
    values, index = any_bits(rng, (9, 48), "uint8"), rng.integers(0, 9, 400)
    rows = nr.asarray(values, device=gpu)[:, first : first + width]
    assert_same_bits(rows[index], values[index, first : first + width])


def test_a_complex_view_that_is_aligned_only_to_its_parts(gpu):
    values = np.arange(21, dtype=default_float(gpu))
    x = nr.asarray(values, device=gpu)[1:].view(default_complex(gpu))
    assert_same_bits(x[[3, 0, 9]], values[1:].view(default_complex(gpu))[[3, 0, 9]])


@pytest.mark.parametrize(
    "index",
    [
        np.s_[:, [[0], [4]], [1, -2, 5]],
        np.s_[[3, 0], :, [1, 1]],
        np.s_[..., [5, 0, 0]],
        np.s_[[[1, 2], [0, -1]]],
        np.s_[[1], [2], [3, 4]],
    ],
    ids=str,
)
def test_several_indices_of_views(index, gpu):
    rng = np.random.default_rng(4)
    values = any_bits(rng, (4, 5, 6), "float32")
    parts = index if isinstance(index, tuple) else (index,)
    given = tuple(awkward(rng, np.array(x), gpu) if isinstance(x, list) else x for x in parts)
    assert_same_bits(awkward(rng, values, gpu)[given], values[index])


@pytest.mark.parametrize("shape", [(4, 9), (1, 9), (4, 1)])
def test_indices_along_an_axis_broadcast(shape, gpu):
    rng = np.random.default_rng(5)
    values, index = any_bits(rng, (4, 5), "float32"), rng.integers(0, 5, shape)
    assert_same_bits(
        nr.take_along_axis(awkward(rng, values, gpu), index, 1), np.take_along_axis(values, index, 1)
    )


@pytest.mark.parametrize(
    ("dtype", "index"),
    [("int64", 5), ("int64", -6), ("int64", -(2**63)), ("uint64", 2**64 - 1), ("int8", -128)],
)
def test_a_bad_index_is_raised_at_the_next_wait(dtype, index, gpu):
    x = nr.ones((3, 5), device=gpu)
    found = x[[0, 1, 2], np.array([0, index, 1], dtype)]
    with pytest.raises(IndexError, match=f"index {index} is out of bounds for an axis with size 5"):
        nr.synchronize(gpu)
    assert found.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("shape", "mode"), [((3, 0), "raise"), ((0, 2), "raise"), ((0, 2), "wrap"), ((0, 0), "clip")]
)
def test_an_empty_array_still_refuses_a_bad_index(shape, mode, gpu):
    x = nr.zeros(shape, device=gpu)
    assert nr.take(x, np.zeros(0, int), 0, mode=mode).tolist() == []
    nr.take(x, [3], 0, mode=mode)
    with pytest.raises(IndexError, match=f"index 3 .* size {shape[0]}"):
        nr.synchronize(gpu)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
@pytest.mark.parametrize("length", [0, 1, 15, 16, 17, 4095, 4096, 4097, 4096 * 33 + 21])
def test_masks_around_each_edge_of_a_tile(length, share, gpu):
    mask = np.random.default_rng(6).random(length) < share
    assert_same_bits(nr.flatnonzero(nr.asarray(mask, device=gpu)), np.flatnonzero(mask))


def test_any_byte_but_zero_is_true(gpu):
    values = np.tile(np.arange(256, dtype="uint8"), 2)[:-3]
    assert_same_bits(nr.flatnonzero(nr.asarray(values, device=gpu).view(bool)), np.flatnonzero(values))


def test_masks_of_views(gpu):
    rng = np.random.default_rng(7)
    values, mask = any_bits(rng, (9, 20, 31), "float32"), rng.random((9, 20, 31)) < 0.4
    x, given = awkward(rng, values, gpu), awkward(rng, mask, gpu)
    assert_same_bits(nr.argwhere(given), np.argwhere(mask))
    assert_same_bits(x[given], values[mask])
    assert_same_bits(x[given[:, 0, 0]], values[mask[:, 0, 0]])
    assert_same_bits(
        nr.flatnonzero(nr.asarray(mask.ravel(), device=gpu)[3:]), np.flatnonzero(mask.ravel()[3:])
    )
    x[given] = values[mask] = np.arange(mask.sum(), dtype="float32")
    with pytest.raises(ValueError, match="does not fit"):
        x[given] = nr.zeros(3, "float32", device=gpu)
    assert_same_bits(x, values)


@pytest.mark.parametrize("room", [3, 2])
def test_nonzero_writes_no_more_than_its_output_holds(room, gpu):
    backend = nr.Device(gpu)._backend
    out = backend.empty((room,), nr.int64)
    launch = backend.nonzero((backend.spec((4,), nr.dtype(bool)),), (backend.spec((room,), nr.int64),))
    launch(backend.upload(np.array([True, False, True, True])), out)
    assert backend.download(out).tolist() == [0, 2, 3][:room]


def test_the_device_gathers_without_the_host(gpu):
    x = nr.arange(5, device=gpu)
    with nr.tally() as counts:
        x[x]
    assert counts.kernels == {(gpu, "gather"): 1}
    assert not counts.transfers
