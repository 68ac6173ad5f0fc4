import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numr as nr
from tests.cpu.sort.inputs import assert_partitioned, descending_order, with_specials


@pytest.mark.parametrize("kth", [7, -1, np.int8(7), (5, -2, 5), [], range(3), np.array([900, 2])], ids=str)
def test_the_forms_of_kth(kth):
    values = with_specials(np.random.default_rng(0), (2, 500), "float64")
    places = [int(x) % 1000 for x in np.ravel(kth)]
    for given in kth, nr.asarray(np.asarray(kth, int)):
        assert_partitioned(nr.partition(values, given, axis=None), np.sort(values, None), places)
        assert_partitioned(
            nr.argpartition(values, given, None), np.argsort(values, None, stable=True), places
        )


@pytest.mark.parametrize("function", [nr.partition, nr.argpartition])
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((3,), ValueError, "kth 3 is out of range"),
        (([0, -4],), ValueError, "kth -4 is out of range"),
        ((2**70,), ValueError, "out of range"),
        ((1.0,), TypeError, "must be an integer"),
        (([[1]],), TypeError, "must be an integer"),
        ((True,), ValueError, "not the bool"),
        ((0, 0, "quicksort"), ValueError, "kind must be 'introselect'"),
        ((0, 0, "introselect", "name"), ValueError, "names fields"),
    ],
)
def test_bad_arguments(function, arguments, error, message):
    with pytest.raises(error, match=f"{function.__name__}: .*{message}"):
        function([3.0, 1.0, 2.0], *arguments)


def test_an_empty_array_takes_any_kth():
    assert nr.partition(np.ones((2, 0)), 0).shape == nr.argpartition(np.ones((2, 0)), 3).shape == (2, 0)


@pytest.mark.parametrize("k", [0, 1, 40, 599, 600])
def test_top_k_puts_nan_highest_and_ties_by_index(k):
    values = with_specials(np.random.default_rng(1), (600, 3), "float64").round(1)
    for mode, order in (
        ("largest", descending_order(values, 0)),
        ("smallest", np.argsort(values, 0, "stable")),
    ):
        result = nr.top_k(values, k, axis=0, mode=mode)
        assert_array_equal(np.asarray(result.indices), order[:k], strict=True)
        assert_array_equal(result.values, np.take_along_axis(values, order[:k], 0))


def test_top_k_refuses_a_bad_count_or_mode():
    for k in -1, 3:
        with pytest.raises(ValueError, match="top_k: k must be from 0 to 2"):
            nr.top_k([1.0, 2.0], k)
    with pytest.raises(TypeError, match="top_k: k must be an integer"):
        nr.top_k([1.0, 2.0], 1.0)
    with pytest.raises(ValueError, match="top_k: mode must be"):
        nr.top_k([1.0, 2.0], 1, mode="max")
