import weakref
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest

from numr.cpu.fft import launch
from numr.store.loader import load_entry
from tests.fft.signals import NAMES, assert_matches_scipy, ours, signal


@pytest.mark.parametrize(
    ("n", "step"), [(8, 1), (360, 1), (1009, 1), (2**24, 16411), (10**12 + 39, 10**9 + 7)]
)
def test_roots_are_within_about_half_an_ulp(n, step):
    roots = np.empty((n // step + 1, 2))
    load_entry("tests.cpu.fft.kernels", "roots")(roots, n, step)
    with mpmath.workprec(120):
        for index, parts in enumerate(roots):
            exact = mpmath.expjpi(mpmath.mpf(-2 * index * step) / n)
            for part, wanted in zip(parts, (exact.real, exact.imag), strict=True):
                # A part near zero is held to the ulp of 1/8, which is still far below the other's.
                assert abs(mpmath.mpf(float(part)) - wanted) <= 0.65 * np.spacing(max(abs(part), 0.125))


def test_the_cache_drops_its_oldest_plans_to_keep_both_bounds():
    cache = launch.PlanCache(most_plans=3, most_bytes=100)
    for key in "abcd":
        cache.keep(key, bytes(10))
    assert list(cache.plans) == ["b", "c", "d"]
    cache.keep("e", bytes(85))
    assert list(cache.plans) == ["d", "e"]
    cache.keep("f", bytes(500))
    assert list(cache.plans) == ["f"]


def test_a_prepared_call_neither_keeps_nor_needs_a_dropped_plan():
    launch.cache.plans.clear()
    x = signal("fft", "float64", 360)
    before = ours("fft", x)
    (plan,) = map(weakref.ref, launch.cache.plans.values())
    launch.cache.plans.clear()
    assert plan() is None
    np.testing.assert_array_equal(ours("fft", x), before)


def test_python_threads_plan_and_evict_at_once():
    def check(seed):
        for length in np.random.default_rng(seed).integers(1000, 3000, 150).tolist():
            assert_matches_scipy(NAMES[seed % 4], signal(NAMES[seed % 4], "float64", length))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(check, range(6)))
