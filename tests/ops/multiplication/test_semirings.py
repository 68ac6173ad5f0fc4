import numpy as np
import pytest

import numr as nr
from tests.support.products import SHAPES, assert_exact, exact, integers, tile_edges
from tests.support.strided import scattered

SEMIRINGS = {
    "min_plus": (np.minimum, np.add, np.inf),
    "max_plus": (np.maximum, np.add, -np.inf),
    "max_min": (np.maximum, np.minimum, -np.inf),
    "min_max": (np.minimum, np.maximum, np.inf),
}


def by_broadcasting(a, b, name):
    total, times, _ = SEMIRINGS[name]
    return total.reduce(times(a[..., None], b[..., None, :, :]), axis=-2)


def check(a, b, name):
    result = np.asarray(nr.semiring_matmul(a, b, name))
    np.testing.assert_array_equal(result, by_broadcasting(a, b, name), strict=True)


def test_every_edge_of_a_tile():
    rng = np.random.default_rng(0)
    a, b = rng.random((13, 67), "float32"), rng.random((67, 70), "float32")
    wanted = by_broadcasting(a, b, "min_plus")
    for rows, _, columns in tile_edges((67,)):
        assert np.array_equal(
            nr.semiring_matmul(a[:rows], b[:, :columns], "min_plus"), wanted[:rows, :columns]
        )


@pytest.mark.parametrize("name", SEMIRINGS)
def test_floats_with_missing_edges(name, blocks):
    rng = np.random.default_rng(1)
    for rows, depth, columns in SHAPES:
        a, b = (
            np.where(rng.random(x) < 0.6, SEMIRINGS[name][2], rng.normal(size=x))
            for x in ((2, rows, depth), (depth, columns))
        )
        check(scattered(rng, a), scattered(rng, b), name)
        check(a[0], a[0].T, name)


@pytest.mark.parametrize("name", ["min_plus", "max_min"])
def test_nan_reaches_its_row_and_column(name):
    a, b = np.ones((9, 300)), np.ones((300, 40))
    a[2, 3] = np.nan
    check(a, b, name)
    b[299, 39] = np.nan
    check(a[3:], b, name)
    check(a, b[:, :1], name)
    check(a[:1], b, name)


def test_no_edge_outweighs_an_infinitely_good_one():
    assert nr.semiring_matmul([np.inf, 1.0], [-np.inf, 2.0], "min_plus") == 3
    assert nr.semiring_matmul([np.inf], [-np.inf], "max_plus") == -np.inf
    a, b = np.full((20, 2), [np.inf, 1.0]), np.full((20, 2), [-np.inf, 2.0]).T
    assert (nr.semiring_matmul(a, b, "min_plus") == 3).all()


@pytest.mark.parametrize(
    ("dtype", "name"),
    [
        ("int8", "min_plus"),
        ("int64", "min_plus"),
        ("int64", "max_plus"),
        ("uint64", "max_plus"),
        ("int16", "max_min"),
    ],
)
def test_integer_sums_saturate(dtype, name, blocks):
    rng = np.random.default_rng(2)
    for bits in (3, 14, 30, 52, 61, 62, 64):
        for depth in (1, 2, 30):
            a, b = integers(rng, (7, depth), dtype, bits), integers(rng, (depth, 19), dtype, bits)
            assert_exact(by_broadcasting(exact(a), exact(b), name), dtype, nr.semiring_matmul, a, b, name)


def test_only_a_clamped_result_warns():
    none = 2**63 - 1
    hops = np.array([[0, 5, none], [none, 0, 7], [none, none, 0]])
    assert nr.semiring_matmul(hops, hops, "min_plus").tolist() == [[0, 5, 12], [none, 0, 7], [none, none, 0]]


def test_truth_values(blocks):
    rng = np.random.default_rng(3)
    a, b = rng.random((9, 20)) < 0.2, rng.random((20, 300)) < 0.2
    check(a, b, "max_min")
    check(~a, ~b, "min_max")
    np.testing.assert_array_equal(
        np.asarray(nr.semiring_matmul(a * 0.5, b * -3, "or_and")), a @ b, strict=True
    )


@pytest.mark.parametrize(
    ("name", "dtype", "identity"),
    [
        *((name, "float64", parts[2]) for name, parts in SEMIRINGS.items()),
        ("min_plus", "int64", 2**63 - 1),
        ("max_plus", "uint64", 0),
        ("max_min", "int16", -32768),
        ("min_max", "bool", True),
        ("or_and", "bool", False),
    ],
)
def test_a_sum_of_nothing_is_the_identity(name, dtype, identity):
    result = nr.semiring_matmul(nr.ones((2, 3, 0), dtype), nr.ones((0, 4), dtype), name)
    np.testing.assert_array_equal(np.asarray(result), np.full((2, 3, 4), identity, dtype), strict=True)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"min_plus.*'tropical'"):
        nr.semiring_matmul([1.0], [1.0], "tropical")
    with pytest.raises(ValueError, match=r"semiring_matmul.*\(2, 3\) and \(2, 3\)"):
        nr.semiring_matmul(np.ones((2, 3)), np.ones((2, 3)), "min_plus")
    for value in (1j, True):
        with pytest.raises(TypeError, match="not defined"):
            nr.semiring_matmul([value], [value], "min_plus")
