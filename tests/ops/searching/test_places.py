import bisect

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.ops.searching.operation import sorts_before
from tests.support.guarded import beside_unreadable_pages
from tests.support.numbers import assert_same, edge_values, pairs
from tests.support.numpy_lanes import evaluate
from tests.support.processes import run
from tests.support.strided import random_shape, scattered, threads

ARRANGEMENTS = {
    "random": lambda keys: keys,
    "rising": np.sort,
    "falling": lambda keys: np.sort(keys)[::-1],
    "rising with strays": lambda keys: np.where(np.arange(keys.size) % 333 == 70, keys, np.sort(keys)),
}


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64", "complex64"])
def test_the_order_is_that_of_sorting(dtype):
    a, b = pairs(values := edge_values(dtype))
    ranks = [np.searchsorted(np.sort(values), x) for x in (a, b)]
    assert_same(evaluate(sorts_before, a, b), ranks[0] < ranks[1])


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_tables_of_every_length_with_ties_and_nans(arrangement):
    rng = np.random.default_rng(0)
    for length in [*range(35), 63, 64, 65, 1000, 30_000]:
        table, keys = (rng.integers(-length - 2, length + 2, n).astype("f4") for n in (length, 9001))
        table[: length // 9], keys[:100] = np.nan, np.resize(edge_values("f4"), 100)
        table, keys = np.sort(table), ARRANGEMENTS[arrangement](keys)
        for side in ("left", "right"):
            assert_same(nr.searchsorted(table, keys, side), np.searchsorted(table, keys, side))


def test_the_narrowest_vectors_find_the_same():
    chosen = f"{__file__}::test_tables_of_every_length_with_ties_and_nans"
    finished = run("-m", "pytest", "-q", "-p", "no:cacheprovider", chosen, NUMR_SIMD="baseline")
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_any_layout_and_any_number_of_threads():
    rng = np.random.default_rng(1)
    table = np.sort(rng.random(500, "f4"))
    for count in [1, 3] * 15:
        keys = np.sort(rng.random(random_shape(rng, 100_000), "f4"))
        with threads(count):
            assert_same(
                nr.searchsorted(scattered(rng, table), scattered(rng, keys)), np.searchsorted(table, keys)
            )
    repeated = np.broadcast_to(keys.ravel()[:3, None], (3, 5000))
    assert_same(nr.searchsorted(table, repeated), np.searchsorted(table, repeated))
    assert nr.searchsorted(np.broadcast_to(table[0], 99), table[:2], "right").tolist() == [99, 99]


@pytest.mark.parametrize("at_end", [False, True])
def test_an_unsorted_table_is_not_overrun(at_end):
    rng = np.random.default_rng(2)
    for length in (1, 5, 16, 17, 1024):
        table = beside_unreadable_pages(rng.choice(edge_values("f4"), length), at_end)
        keys = beside_unreadable_pages(np.sort(rng.choice(edge_values("f4"), 1001)), at_end)
        places = np.asarray(nr.searchsorted(table, keys))
        assert 0 <= places.min() <= places.max() <= length


def test_signed_and_unsigned_integers_compare_exactly():
    table, keys = [0, 2**62, 2**62 + 1, 2**63 - 1, 2**63, 2**64 - 1], [-1, 0, 2**62 + 1, 2**63 - 1]
    assert nr.searchsorted(np.array(table, "u8"), keys).tolist() == [
        bisect.bisect_left(table, x) for x in keys
    ]


def test_a_number_gives_a_scalar_and_is_not_rounded_to_the_tables_dtype():
    place = nr.searchsorted(np.array([0.1], "f4"), 0.1, "right")
    assert {place, nr.searchsorted([], 3)} == {0}
    assert nr.searchsorted([1, 3], []).shape == (0,)


@pytest.mark.parametrize("stray", [-1, 3, 2**40])
def test_a_sorter_out_of_range_is_an_error(stray):
    table = np.array([3, 1, 2], "f4")
    assert nr.searchsorted(table, table, sorter=np.array([1, 2, 0], "u1")).tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match="outside 0 to 2"):
        nr.searchsorted(table, table, sorter=[1, stray, 0])


@pytest.mark.parametrize("bins", [[], [1], [1, 1], [0, 1, 1, 2, np.nan], [2, 2, 1, -np.inf]])
@pytest.mark.parametrize("right", [False, True])
def test_digitize(bins, right):
    x, bins = edge_values("f4"), np.array(bins, "f4")
    assert_same(nr.digitize(x, bins, right), np.digitize(x, bins, right))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nr.searchsorted([[1]], 1), ValueError, r"shape \(1, 1\)"),
        (lambda: nr.searchsorted([1], 1, "middle"), ValueError, "'middle'"),
        (lambda: nr.searchsorted([1], 1, sorter=[0.0]), TypeError, "integers, not float64"),
        (lambda: nr.searchsorted([1], 1, sorter=[0, 0]), ValueError, r"shape \(2,\)"),
        (lambda: nr.digitize(1, np.array([1, 3, 2], "f4")), ValueError, "monotonically"),
        (lambda: nr.digitize(1, [[1]]), ValueError, "vector"),
        (lambda: nr.digitize(1j, [1]), TypeError, "real"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_python_number_needs_no_float64():
    floats, integers = (nr.asarray([1, 3], dtype, device="pretend") for dtype in ("float32", "int64"))
    assert nr.searchsorted(floats, 2).item() == nr.searchsorted(integers, 2.5).item() == 1
    assert nr.digitize(2, floats).item() == 1
    assert nr.isin(floats, 3).tolist() == [False, True]
