import numpy as np
import pytest

import numr as nr
from numr.ops.searching import distinct
from tests.backend_parity import pretend  # noqa: F401  (registers the device)
from tests.support.numbers import edge_values

WITH_NANS = np.array([2, np.nan, -0.0, 0.0, np.nan, 2, -np.inf], "f4")


def assert_equal(ours, expected):
    ours, expected = ((x if isinstance(x, tuple) else (x,)) for x in (ours, expected))
    for part, wanted in zip(ours, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(part.to_device("cpu")), wanted, strict=True)


@pytest.mark.parametrize(
    "values", [WITH_NANS, WITH_NANS[:0], WITH_NANS[2:4], np.float32(3), np.zeros((2, 0), "f4")]
)
@pytest.mark.parametrize("equal_nan", [False, True])
def test_unique_at_the_edges(values, equal_nan):
    for flags in [(False, False, False), (True, True, True), (False, False, True)]:
        assert_equal(*(xp.unique(values, *flags, equal_nan=equal_nan) for xp in (nr, np)))
    found, inverse = nr.unique(values, return_inverse=True, equal_nan=equal_nan)
    assert_equal(found[inverse], values)
    assert len(set(inverse.reshape(-1).tolist())) == found.size


def test_complex_nans_of_every_kind_are_one():
    values = np.array([1 + 2j, complex(np.nan, 0), 1 + 1j, complex(0, np.nan), 1 + 2j], "c8")
    assert_equal(*(xp.unique(values, return_inverse=True, return_counts=True) for xp in (nr, np)))


@pytest.mark.parametrize("most_searched", [0, 1000])
def test_the_inverse_by_sorting_and_by_searching(most_searched, monkeypatch):
    monkeypatch.setattr(distinct, "_MOST_SEARCHED", most_searched)
    values = np.random.default_rng(0).integers(0, 300, (20, 50))
    assert_equal(nr.unique_inverse(values), np.unique_inverse(values))


def test_the_result_never_aliases_the_input():
    for values in (nr.asarray([1]), nr.asarray([1, 2])):
        nr.unique(values)[0] = 9
        assert values[0] == 1


@pytest.mark.parametrize("shape", [(40, 2), (2, 40), (3, 0), (0, 3), (1, 1)])
@pytest.mark.parametrize("axis", [0, -1])
def test_unique_slices(shape, axis):
    values = np.random.default_rng(0).choice(np.array([-1, 0, 1], "f4"), shape)
    assert_equal(*(xp.unique(values, True, True, True, axis) for xp in (nr, np)))


def test_slices_with_a_nan_are_distinct():
    assert nr.unique(np.full((2, 2), np.nan, "f4"), axis=0).shape == (2, 2)
    with pytest.raises(np.exceptions.AxisError, match="unique: axis 1"):
        nr.unique([1], axis=1)


@pytest.mark.parametrize("members", [0, 1, 4, 5, 17, 48, 49, 3000])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_every_route_of_isin(members, dtype):
    rng = np.random.default_rng(members)
    x, tests = (rng.integers(-2 * members - 2, 2 * members + 2, n).astype(dtype) for n in (5000, members))
    x[:14] = edge_values(dtype)[-14:]
    tests[members // 2 :][: dtype == "float32"] = x[13]  # a NaN
    for elements in (x.reshape(50, 100).T, x[:20], x[20], x[:0]):
        for invert in (False, True):
            assert_equal(nr.isin(elements, tests, invert=invert), np.isin(elements, tests, invert=invert))


@pytest.mark.parametrize("kind", [None, "sort", "table"])
@pytest.mark.parametrize("device", ["cpu", "pretend"])
def test_isin_tells_signed_from_unsigned(kind, device):
    x = nr.asarray([-1, 2**63 - 1, 2**63 - 2, -(2**63)], device=device)
    assert nr.isin(x, np.array([2**63 - 1, 2**63], "u8"), kind=kind).tolist() == [False, True, False, False]
    assert nr.isin(x, np.array([2**64 - 1, 0], "u8"), kind=kind).tolist() == [False] * 4


def test_isin_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match="for integers"):
        nr.isin([1.0], [1], kind="table")
    with pytest.raises(ValueError, match="'hash'"):
        nr.isin([1], [1], kind="hash")
    with pytest.raises(TypeError, match="set"):
        nr.isin([1], {1, 2})


@pytest.mark.parametrize("name", ["union1d", "intersect1d", "setdiff1d", "setxor1d"])
def test_set_operations_at_the_edges(name):
    empty, some = WITH_NANS[:0], np.array([7, 2, -1], "f4")
    for pair in [(WITH_NANS, WITH_NANS[:3]), (empty, some), (some, empty), (some, some[0]), ([7, 1], some)]:
        assert_equal(*(getattr(xp, name)(*pair) for xp in (nr, np)))
    if name != "union1d":
        assert_equal(*(getattr(xp, name)(some, WITH_NANS[:3], assume_unique=True) for xp in (nr, np)))
