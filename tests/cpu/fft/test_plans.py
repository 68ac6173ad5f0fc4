import weakref
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest

from numr.cpu import memory
from numr.cpu.fft import launch
from numr.store.loader import load_entry
from tests.fft.signals import NAMES, assert_matches_scipy, ours, signal
from tests.support.strided import threads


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


@pytest.fixture
def requests(monkeypatch):
    """The bytes of working memory that calls ask for, when they find none at hand."""
    asked, allocate = [], memory._working_memory
    monkeypatch.setattr(memory, "_working_memory", lambda count: asked.append(count) or allocate(count))
    memory.idle_scratch.clear()
    with threads(1):
        yield asked


@pytest.mark.parametrize("name", ["fft", "rfft"])
@pytest.mark.parametrize(("given", "length"), [(2**20, 2**20), (2**19, 2**20), (2**19 - 1, 2**19 - 1)])
def test_working_memory_is_little_more_than_the_line_or_its_padded_length(requests, name, given, length):
    x = signal(name, "float64", given)
    ours(name, x, length)
    line_bytes = 2 * length * 16 if length % 2 else length * x.itemsize
    assert max(requests) < 1.5 * line_bytes


def test_a_long_plan_leaves_no_demand_for_memory_on_the_next(requests):
    launch.cache.plans.clear()
    ours("fft", signal("fft", "float64", 100_003))
    memory.idle_scratch.clear()
    requests.clear()
    ours("fft", signal("fft", "float64", 509))
    assert max(requests) < 100_000


def test_python_threads_plan_and_evict_at_once():
    def check(seed):
        for length in np.random.default_rng(seed).integers(1000, 3000, 150).tolist():
            assert_matches_scipy(NAMES[seed % 4], signal(NAMES[seed % 4], "float64", length))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(check, range(6)))
