"""The pool, on a made-up driver and on the device."""

import gc
import itertools

import numpy as np
import pytest

import numr as nr
from numr.gpu.memory import Pool, block_size
from tests.support.gpu.devices import settings

MIB = 1 << 20


class Driver:
    """Gives adjacent segments, which the pool must not take for one."""

    def __init__(self, capacity):
        self.capacity, self.segments, self.end, self.requests = capacity, {}, MIB, 0

    def reserve(self, size):
        self.requests += 1
        if sum(self.segments.values()) + size > self.capacity:
            return None
        self.segments[self.end], self.end = size, self.end + size
        return self.end - size

    def pool(self):
        return Pool("made-up", self.reserve, self.segments.pop)


@pytest.mark.parametrize("size", [0, 1, 512, 513, 5000, MIB + 1, 10**9])
def test_a_block_fits_and_wastes_little(size):
    assert size <= block_size(size) <= max(size + 512, size * 1.125)
    assert block_size(size) % 512 == 0


def test_live_blocks_never_meet_and_all_comes_back():
    driver, rng, live = Driver(1 << 32), np.random.default_rng(0), []
    pool = driver.pool()
    for _ in range(2000):
        if len(live) > rng.integers(40):
            live.pop(rng.integers(len(live)))
        size = block_size(int(2 ** rng.uniform(0, 26)))
        live.append((pool.take(size), size))
        spans = sorted((block.address, block.address + size) for block, size in live)
        assert all(a[1] <= b[0] for a, b in itertools.pairwise(spans))
        assert any(x <= live[-1][0].address <= x + length - size for x, length in driver.segments.items())
        assert pool.statistics().in_use == sum(size for _, size in live)
    assert pool.statistics().reservations < 60
    live.clear()
    pool.empty()
    assert not driver.segments


def test_freed_neighbours_merge_for_a_larger_request():
    pool = Driver(1 << 30).pool()
    pieces = [pool.take(4 * MIB) for _ in range(8)]
    del pieces
    pool.take(32 * MIB)
    assert pool.statistics().reservations == 1


def test_a_full_device_empties_the_pool_and_retries_once():
    driver = Driver(100 * MIB)
    pool = driver.pool()
    pool.take(60 * MIB)
    kept = pool.take(80 * MIB)
    assert (pool.statistics().retries, sum(driver.segments.values())) == (1, 80 * MIB)
    before = driver.requests
    with pytest.raises(MemoryError, match=r"made-up has no room for 31,457,280 more bytes.*83,886,080"):
        pool.take(30 * MIB)
    assert driver.requests == before + 2
    assert kept.address in driver.segments


def test_a_pool_is_released_with_its_last_block():
    driver = Driver(1 << 30)
    block = driver.pool().take(512)
    gc.collect()
    assert driver.segments
    del block
    assert not driver.segments


def test_a_loop_reuses_memory_and_a_view_keeps_it(gpu):
    x = nr.ones(300_000, device=gpu)
    view = (x + x)[5:7]
    x = x + x + x
    nr.synchronize(gpu)
    before = settings(gpu).memory_statistics(gpu)
    for _ in range(5):
        x = x + x + x
        nr.synchronize(gpu)
    assert settings(gpu).memory_statistics(gpu) == before
    assert view.tolist() == [2, 2]


def test_emptying_the_cache_waits_for_queued_work(gpu):
    total = nr.zeros(5 * MIB, "int64", device=gpu)[::MIB].sum()
    before = settings(gpu).memory_statistics(gpu).reserved
    settings(gpu).empty_cache(gpu)
    assert settings(gpu).memory_statistics(gpu).reserved <= before - 40 * MIB
    assert total.item() == 0


@pytest.mark.parametrize("length", [1 << 40, 1 << 59])
def test_too_much_is_a_memory_error_and_the_device_goes_on(gpu, length):
    with pytest.raises(MemoryError, match=f"{gpu} has no room"):
        nr.empty(length, device=gpu)
    assert nr.ones(3, device=gpu).sum().item() == 3
