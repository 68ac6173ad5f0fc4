"""Asynchrony, late statuses and threads."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numr as nr
from numr.gpu.statuses import SLOTS


def test_operands_on_two_devices_are_named(gpu):
    for other in {x.name for x in nr.devices()} - {gpu}:
        with pytest.raises(ValueError, match=f"two devices, {gpu} and {other}"):
            nr.arange(3, device=gpu) + nr.arange(3, device=other)
        assert nr.arange(3, device=gpu).to_device(other).tolist() == [0, 1, 2]


def test_an_upload_takes_the_values_as_they_are_then(gpu):
    for length in (3, 100_000):
        host = np.ones(length, "float32")
        x = nr.asarray(host, device=gpu)
        host[:] = 5
        assert x.max().item() == 1


def test_a_clamp_is_reported_once_at_the_next_wait(gpu):
    x = nr.asarray([100, 100], "int8", device=gpu)
    total = x.sum()
    with pytest.warns(nr.SaturationWarning, match="sum.*int8"):
        nr.synchronize()
    assert total.item() == 127
    assert x[:1].sum().item() == 100


def test_statuses_outnumber_their_slots(gpu):
    fits, clamps = (nr.asarray(x, "int8", device=gpu) for x in ([1, 2], [100, 100]))
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        for at in range(SLOTS + 10):
            (clamps if at in (0, SLOTS - 1, SLOTS + 5) else fits).sum()
        nr.synchronize(gpu)
    assert [x.category for x in issued] == [nr.SaturationWarning] * 3


def test_threads_share_a_device(gpu):
    def work(seed):
        x = nr.full(500, seed, "int32", device=gpu)
        return [(x + x).sum().item() for _ in range(30)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [[1000 * seed] * 30 for seed in range(8)]


def test_a_pickle_returns_to_its_device(gpu):
    x = pickle.loads(pickle.dumps(nr.arange(6, device=gpu).reshape(2, 3).T))
    assert (x.device, x.tolist()) == (gpu, [[0, 3], [1, 4], [2, 5]])


def test_numpy_is_told_to_move_the_array(gpu):
    with pytest.raises(TypeError, match="to_device"):
        np.asarray(nr.ones(3, device=gpu))
