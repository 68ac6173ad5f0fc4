"""Reductions on each route: along and across memory, in one pass and in several."""

import numpy as np
import pytest

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.gpu import reducing
from tests.support.cases import EVERY


@pytest.fixture(params=["general", "tuned"])
def route(request, monkeypatch):
    if request.param == "tuned":
        monkeypatch.setattr(reducing, "MANY_ELEMENTS", 8)
        monkeypatch.setattr(reducing, "MOST_RUNS", 1)
    forget_prepared_calls()
    yield
    forget_prepared_calls()


def whole_numbers(shape, dtype="float32"):
    return np.random.default_rng(2).integers(-9, 10, shape).astype(dtype)


@pytest.mark.parametrize("dtype", EVERY)
def test_every_dtype_is_summed(gpu, dtype):
    a = (np.arange(70_000) % 9_000 == 1).astype(getattr(nr, dtype).dtype)
    with nr.tally() as counts:
        total = nr.asarray(a, device=gpu).sum()
    assert counts.kernels == {(gpu, "reduce"): 1}
    assert total.item() == 8


@pytest.mark.parametrize("length", [0, 1, 2, 31, 33, 255, 256, 257, 4095, 4096, 4097, 8193])
def test_lengths_around_a_team_and_a_run(gpu, route, length):
    a = whole_numbers((3, length))
    x = nr.asarray(a, device=gpu)
    for axis in (None, 0, 1):
        np.testing.assert_array_equal(x.sum(axis).to_numpy(), a.sum(axis))
        np.testing.assert_array_equal(x.T.copy().sum(axis).to_numpy(), a.T.sum(axis))


@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2), (1, 2), (0, 1), ()])
def test_views(gpu, route, axis):
    a = whole_numbers((37, 20, 70))
    x = nr.asarray(a, device=gpu)
    for view in (lambda z: z.transpose(2, 0, 1), lambda z: z[::-1, 1:, ::3]):
        np.testing.assert_array_equal(
            view(x).sum(axis, keepdims=True).to_numpy(), view(a).sum(axis, keepdims=True)
        )


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_the_first_of_equal_extremes_and_the_first_nan_win(gpu, route, axis):
    a = whole_numbers((600, 530))
    x = nr.asarray(a, device=gpu)
    np.testing.assert_array_equal(x.T.argmax(axis).to_numpy(), a.T.argmax(axis))
    a[500:, 300::7] = np.nan
    np.testing.assert_array_equal(nr.asarray(a, device=gpu).argmax(axis).to_numpy(), a.argmax(axis))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_large_mean_costs_a_variance_no_digits(gpu, route, axis):
    a = whole_numbers((300, 290), "float64")
    found = nr.asarray(a + 1e6, "float32", device=gpu).var(axis, ddof=1)
    np.testing.assert_allclose(found.to_numpy(), a.var(axis, ddof=1), rtol=2e-6)


def test_the_error_of_a_sum_does_not_grow_along_either_axis(gpu):
    x = nr.full((1 << 19, 2), 0.1, "float32", device=gpu)
    exact = float(np.float32(0.1)) * len(x)
    for totals in (x.sum(0), x.T.copy().sum(1)):
        np.testing.assert_allclose(totals.to_numpy(), exact, rtol=1e-6)


def test_alignment_does_not_change_the_bits(gpu):
    a = np.random.default_rng(0).standard_normal(70_001).astype("float32")
    shifted = nr.asarray(np.concatenate([a[:1], a]), device=gpu)[1:]
    assert shifted.sum().item() == nr.asarray(a, device=gpu).sum().item()


def test_integers_are_exact_across_blocks(gpu, route):
    a = np.repeat(np.array([2**62, -(2**62), 3]), 5000)
    assert nr.asarray(a, device=gpu).sum().item() == 15_000
