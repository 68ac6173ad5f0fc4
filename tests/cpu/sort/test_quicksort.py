"""The vector sort and selection, through the functions that use them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numr as nr
from numr.core.primitives.sorting import Ordering
from tests.cpu.sort.inputs import any_bits, assert_partitioned, bits, patterns, tuned, with_specials
from tests.support.guarded import beside_unreadable_pages
from tests.support.processes import run
from tests.support.strided import threads

#: With the second, every sampled split is poor, so each is followed by one that halves the range.
SETTINGS = [{}, {"BALANCE": 0}, {"PIECE": 16, "LONG": 600}]


@pytest.mark.parametrize("dtype", ["int64", "int32"])
def test_every_length_through_the_leaves_and_the_partitions_remainders(dtype):
    rng = np.random.default_rng(0)
    for length in range(560):
        lines = np.stack([any_bits(rng, length, dtype), *rng.integers(-40, 40, (2, length), dtype)])
        assert_array_equal(nr.sort(lines), np.sort(lines))


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("dtype", ["int64", "int32"])
def test_hard_inputs_are_sorted_and_selected(dtype, settings):
    rng = np.random.default_rng(1)
    for length in 100, 700, 9001:
        lines = patterns(rng, length, dtype)
        ordered = np.sort(lines)
        with tuned(**settings), threads(3):
            assert_array_equal(nr.sort(lines), ordered)
            assert_array_equal(nr.sort(lines, descending=True), ordered[:, ::-1])
            for places in [0], [length - 1], [length // 2], [3, 4, length // 3, length - 9]:
                assert_partitioned(nr.partition(lines, places), ordered, places)


def test_a_poor_split_changes_the_pivots_and_selection_leaves_the_rest_unsorted():
    line = np.random.default_rng(2).permutation(20_000)
    sampled = np.asarray(nr.partition(line, 10_000))
    with tuned(BALANCE=0):
        halved = np.asarray(nr.partition(line, 10_000))
    assert sampled[10_000] == halved[10_000] == 10_000
    assert (sampled != halved).any()
    assert all(np.mean(x == np.arange(20_000)) < 0.05 for x in (sampled, halved))


def test_many_places_at_once():
    rng = np.random.default_rng(3)
    line, places = rng.normal(size=30_000), rng.integers(0, 30_000, 200).tolist()
    assert_partitioned(nr.partition(line, places), np.sort(line), places)


@pytest.mark.parametrize("shape", [(50_000,), (3, 20_000), (400, 150), (5000, 9)])
def test_the_bits_do_not_depend_on_the_threads(shape):
    values, kth = with_specials(np.random.default_rng(4), shape, "float64"), shape[-1] // 2

    def results(count):
        with tuned(PIECE=300), threads(count):
            calls = nr.sort(values), nr.partition(values, kth), nr.argpartition(values, kth)
        return np.stack([bits(x) for x in calls])

    assert_array_equal(results(2), results(1))
    assert_array_equal(results(7), results(1))


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "int32", "int16", "uint8", "complex64"])
def test_nothing_outside_the_arrays_is_touched(dtype, at_end):
    backend, rng = nr.ones(1).device._backend, np.random.default_rng(5)
    for shape in [(33, 5), *((length,) for length in (*range(1, 40), 127, 129, 255, 257, 300, 2100, 4096))]:
        source = beside_unreadable_pages(rng.uniform(0, 100, shape).astype(dtype), at_end)
        for name in ["argsort"] if dtype == "complex64" else ["argsort", "sort"]:
            wanted = getattr(np, name)(source, stable=True)
            target = beside_unreadable_pages(np.zeros_like(wanted), at_end)
            specs = [(nr.asarray(x)._spec,) for x in (source, target)]
            assert getattr(backend, name)(Ordering(len(shape) - 1), *specs)(source, target) == 0
            assert_array_equal(target, wanted)


def test_the_kernels_are_right_with_avx2s_vectors():
    chosen = "int64 and (every_length or hard_inputs)"
    finished = run("-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", chosen, NUMR_SIMD="avx2")
    assert finished.returncode == 0, finished.stdout + finished.stderr
