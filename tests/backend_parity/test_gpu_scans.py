"""Scans and folds of segments on a GPU."""

import itertools
import operator

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES
from numr.core.op import forget_prepared_calls
from numr.gpu import scanning
from numr.metal import scanning as metal_scanning
from tests.support.gpu.devices import default_float
from tests.support.numbers import assert_same

FULL = pytest.mark.full


def host(x):
    return np.asarray(x.to_device("cpu"))


def small_integers(shape, dtype="f4"):
    return np.random.default_rng(0).integers(-3, 4, shape).astype(dtype)


@pytest.fixture
def tune(monkeypatch):
    def change(**constants):
        for name, value in constants.items():
            monkeypatch.setattr(scanning, name, value)
        forget_prepared_calls()

    yield change
    forget_prepared_calls()


@pytest.fixture(params=["general", "large"])
def route(request, tune):
    if request.param == "large":
        tune(MANY_ELEMENTS=0)


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_every_dtype(dtype, gpu):
    values = np.zeros(2100, "f4")
    values[[0, 30, 1500, 2099]] = 1
    x = nr.asarray(values, device=gpu).astype(dtype)
    starts = nr.asarray([0, 1, 30, 20], device=gpu)
    with nr.tally() as counts:
        sums, folds = nr.cumsum(x), nr.add.reduceat(x[:99], starts)
    assert {device for device, _ in counts.kernels} == {gpu}
    assert not counts.transfers[gpu, "download"]
    assert sums.tolist() == np.cumsum(values).tolist()
    assert folds.tolist() == [1, 0, 1, 1]


@FULL
@pytest.mark.parametrize(
    ("dtype", "shape", "axis"),
    [
        *((dtype, (9000,), 0) for dtype in ALL_DTYPES),
        *((dtype, (300, 35), 0) for dtype in (nr.int64, nr.float16, nr.float64, nr.complex128)),
        *((dtype, (700, 3), 1) for dtype in (nr.int8, nr.uint64, nr.complex64)),
    ],
    ids=str,
)
def test_every_dtype_in_large_arrays(dtype, shape, axis, gpu, tune):
    tune(MANY_ELEMENTS=0)
    values = (np.random.default_rng(0).random(shape) < 2 / shape[axis]).astype("f4")
    x = nr.asarray(values, device=gpu).astype(dtype)
    assert nr.cumsum(x, axis).tolist() == np.cumsum(values, axis).tolist()
    if len(shape) == 1:
        assert nr.add.reduceat(x, np.arange(999)).tolist() == np.add.reduceat(values, np.arange(999)).tolist()


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    "lengths",
    [(17, 1025, 4097), pytest.param((1, 2, 3, 16, 256, 257, 513, 1023, 1024, 4096, 12289), marks=FULL)],
)
def test_lengths_around_each_edge(lengths, gpu):
    for length in lengths:
        for shape, axis in (((length,), 0), ((3, length), 1), ((length, 3), 0)):
            values = small_integers(shape)
            assert_same(host(nr.cumsum(nr.asarray(values, device=gpu), axis)), np.cumsum(values, axis))


@pytest.mark.usefixtures("route")
def test_views_and_many_lines(gpu):
    values = small_integers((3, 70, 45))
    x = nr.asarray(values, device=gpu)
    for view in (lambda a: a, lambda a: a.T, lambda a: a[::-1, 1::2, :0:-1]):
        for axis in range(3):
            assert_same(host(nr.cumsum(view(x), axis)), np.cumsum(view(values), axis))
    assert_same(host(nr.cumsum(nr.broadcast_to(x[0, 0], (99, 45)), 0)), np.cumsum([values[0, 0]] * 99, 0))


@FULL
@pytest.mark.usefixtures("route")
def test_groups_of_groups_of_tiles(gpu):
    values = small_integers((65 * 128 + 1, 17), "i4")
    assert_same(host(nr.cumsum(nr.asarray(values, device=gpu), 0)), np.cumsum(values, 0, "i4"))


@pytest.mark.parametrize("link_bits", [1, 2])
def test_the_totals_of_tiles_give_the_same_bits_in_any_number_of_launches(link_bits, metal_gpu, monkeypatch):
    terms = np.random.default_rng(0).standard_normal((2, 17 * 1024 + 1), "f4")
    monkeypatch.setattr(metal_scanning, "LINK_BITS", link_bits)
    forget_prepared_calls()
    for length in (2048, 2049, 4096, 4097, 5 * 1024 + 1, terms.shape[1]):
        sums = nr.cumsum(nr.asarray(terms[:, :length], device=metal_gpu), 1)
        np.testing.assert_array_equal(host(sums), by_sklanskys_tree(terms[:, :length]))
    forget_prepared_calls()


def by_sklanskys_tree(terms):
    sums, places = terms.copy(), np.arange(terms.shape[1])
    for half in 1 << np.arange(len(places).bit_length()):
        upper = places[places & half != 0]
        sums[:, upper] += sums[:, (upper & -half) - 1]
    return sums


@FULL
def test_more_tiles_than_one_block_joins(metal_gpu):
    terms = np.random.default_rng(0).standard_normal((1, 600 * 4096 + 3), "f4")
    np.testing.assert_array_equal(
        host(nr.cumsum(nr.asarray(terms, device=metal_gpu), 1)), by_sklanskys_tree(terms)
    )


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("maximum", "i8"), pytest.param("add", "c8", marks=FULL), pytest.param("add", "i4", marks=FULL)],
)
def test_wide_elements_are_turned_within_a_threadgroups_memory(name, dtype, metal_gpu, tune):
    tune(MANY_ELEMENTS=0)
    values = (small_integers(9000) + np.arange(9000) // 99).astype(dtype)
    found = getattr(nr, name).accumulate(nr.asarray(values, device=metal_gpu))
    np.testing.assert_array_equal(host(found), getattr(np, name).accumulate(values))


@pytest.mark.usefixtures("route")
def test_out_may_be_the_input_and_results_may_start_with_that_of_none(gpu):
    values = small_integers((2, 5000))
    x = nr.asarray(values, device=gpu)
    for axis in (0, 1):
        expected = np.cumulative_sum(values, axis=axis, include_initial=True)
        assert_same(host(nr.cumulative_sum(x, axis=axis, include_initial=True)), expected)
    assert_same(host(nr.cumsum(x, 1, out=x)), np.cumsum(values, 1))


def test_empty_axes(gpu):
    empty = nr.zeros((0, 3), device=gpu)
    assert [nr.cumsum(empty, axis).shape for axis in (None, 0, 1)] == [(0,), (0, 3), (0, 3)]
    assert_same(
        host(nr.cumulative_prod(empty, axis=0, include_initial=True)), np.ones((1, 3), default_float(gpu))
    )
    assert nr.add.reduceat(empty, [0, 1], axis=1).shape == (0, 2)


def test_a_float_sum_never_falls_and_has_the_same_bits_in_any_layout(gpu, tune):
    rng = np.random.default_rng(0)
    terms = (10 ** rng.uniform(-9, 0, 20_000) * (rng.random(20_000) < 0.7)).astype("f4")
    x = nr.asarray(terms, device=gpu)
    sums = host(nr.cumsum(x))
    assert (np.diff(sums) >= 0).all()
    assert (np.diff(sums)[terms[1:] == 0] == 0).all()
    np.testing.assert_allclose(sums, np.cumsum(terms, dtype="f8"), rtol=4 * np.finfo("f4").eps)
    tune(MANY_ELEMENTS=0)
    assert_same(host(nr.cumsum(x)), sums)
    assert_same(host(nr.cumsum(nr.broadcast_to(x[:, None], (len(x), 9)), 0))[:, 8], sums)


@pytest.mark.parametrize("length", [2**17, pytest.param(2**20 + 5, marks=FULL)])
def test_the_error_of_a_long_sum_stays_small(length, gpu):
    terms = np.full(length, 0.1, "f4")
    x, exact = nr.asarray(terms, device=gpu), float(terms[0]) * np.arange(1, length + 1)
    np.testing.assert_allclose(host(nr.cumsum(x)), exact, rtol=2 * np.finfo("f4").eps)
    np.testing.assert_allclose(host(nr.add.reduceat(x, [0])), exact[-1], rtol=4 * np.finfo("f4").eps)


def test_zeros_infinities_and_nan_are_numpys(gpu):
    terms = np.array([-0.0] * 1500 + [0.0, -0.0, np.inf] + [1] * 1000 + [-np.inf, 1], "f4")
    sums = host(nr.cumsum(nr.asarray(terms, device=gpu)))
    with np.errstate(invalid="ignore"):
        assert_same(sums, np.cumsum(terms))
    assert np.signbit(sums[:1503]).tolist() == [True] * 1500 + [False] * 3


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    ("function", "step", "terms"),
    [
        (nr.cumsum, operator.add, [2**62] * 2500 + [-(2**62)] * 2501),
        pytest.param(nr.cumprod, operator.mul, [2**40] + [1] * 2500 + [2**40, -1, 0, 5], marks=FULL),
    ],
    ids=["sum", "product"],
)
def test_integers_are_exact_and_warn_when_the_host_waits(function, step, terms, gpu):
    results = function(nr.asarray(terms, device=gpu))
    with pytest.warns(nr.SaturationWarning):
        nr.synchronize(gpu)
    assert results.tolist() == [min(max(x, -(2**63)), 2**63 - 1) for x in itertools.accumulate(terms, step)]
    assert (
        function(nr.asarray(terms[:1], device=gpu)).tolist() == terms[:1]
    )  # what pads a tile is not clamped


@pytest.mark.parametrize("name", ["maximum", "subtract", pytest.param("multiply", marks=FULL)])
def test_other_functions(name, gpu):
    values = np.random.default_rng(0).uniform(0.9, 1.1, (1100, 3)).astype(default_float(gpu))
    values[1050, 1] = np.nan
    x, ours, numpys = nr.asarray(values, device=gpu), getattr(nr, name), getattr(np, name)
    for axis, starts in ((0, [0, 5, 5, 900, 17]), (1, [0, 2])):
        assert_same(host(ours.accumulate(x, axis)), numpys.accumulate(values, axis))
        assert_same(host(ours.reduceat(x, starts, axis)), numpys.reduceat(values, starts, axis))


@FULL
@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    ("name", "dtype"),
    [("logaddexp", "float64"), ("logaddexp", "f4"), ("hypot", "f4"), ("gcd", "i8"), ("bitwise_xor", "i1")],
)
def test_costly_and_narrow_functions(name, dtype, gpu):
    values = small_integers(5000, dtype) * 6
    x, ours, numpys = nr.asarray(values, device=gpu), getattr(nr, name), getattr(np, name)
    np.testing.assert_allclose(host(ours.accumulate(x)), numpys.accumulate(values), rtol=1e-5)
    np.testing.assert_allclose(host(ours.reduceat(x, [0, 9])), numpys.reduceat(values, [0, 9]), rtol=1e-5)


def test_a_fold_from_an_initial_value_with_a_mask(gpu):
    values, mask = small_integers((40, 5), default_float(gpu)), small_integers(5) > 0
    x, kept = nr.asarray(values, device=gpu), nr.asarray(mask, device=gpu)
    expected = np.subtract.reduce(values, 1, initial=9, where=mask)
    assert_same(host(nr.subtract.reduce(x, 1, initial=9, where=kept)), expected)


@pytest.mark.parametrize("share_bits", [1, scanning.SHARE_BITS])
@pytest.mark.parametrize(
    ("shape", "axis"), [((20_000,), 0), ((2, 3000), 1), ((1500, 3), 0), ((2, 700, 5), 1)]
)
def test_uneven_and_overlapping_segments(shape, axis, share_bits, gpu, tune):
    tune(SHARE_BITS=share_bits)
    values, length, rng = small_integers(shape), shape[axis], np.random.default_rng(1)
    x = nr.asarray(values, device=gpu)
    crowded = np.r_[: length // 8, length - 3]
    for starts in (crowded, rng.integers(0, length, 60), np.arange(0, length, 128), np.array([1])):
        backwards = nr.asarray(starts[::-1].copy(), device=gpu)
        assert_same(host(nr.add.reduceat(x, backwards[::-1], axis)), np.add.reduceat(values, starts, axis))


@pytest.mark.parametrize("name", ["add", "subtract"])
@pytest.mark.parametrize("start", [-1, 500, 2**62, -(2**63)])
def test_a_start_outside_the_axis(name, start, gpu):
    getattr(nr, name).reduceat(nr.ones(500, device=gpu), nr.asarray([0, start, 3], device=gpu))
    with pytest.raises(IndexError, match="less than the axis's length, 500"):
        nr.synchronize(gpu)


def test_a_segment_is_clamped_once(gpu):
    sums = nr.add.reduceat(nr.asarray([127, 1, -2, 100, 100], nr.int8, device=gpu), [0, 3])
    with pytest.warns(nr.SaturationWarning):
        assert sums.tolist() == [126, 127]
