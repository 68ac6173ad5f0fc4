"""Norms: large means, running statistics, layouts, threads and errors."""

import numpy as np
import pytest

import numr as nr
from numr import nn
from tests.support import networks
from tests.support.cases import assert_close
from tests.support.derivatives import assert_derivatives
from tests.support.guarded import beside_unreadable_pages
from tests.support.strided import threads


def normal(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def layer_norm(x, weight=None, bias=None):
    return nn.layer_norm(x, x.shape[1:], weight, bias)


def group_norm(x, weight=None, bias=None):
    return nn.group_norm(x, 1, weight, bias)


def batch_norm(x, weight=None, bias=None):
    return nn.batch_norm(x, None, None, weight, bias, training=True)


#: Each norm, and the axes of its statistics.
NORMS = [(layer_norm, (1, 2)), (group_norm, (1, 2)), (batch_norm, (0, 2))]


@pytest.mark.parametrize(("norm", "axes"), NORMS)
@pytest.mark.parametrize("mean", [0, 3, 1e6])
def test_a_large_mean_and_a_long_sum_cost_no_digits(norm, axes, mean):
    x = normal(40, 3, 5003) + np.float32(mean)
    assert_close(norm(nr.asarray(x)), networks.standardized(x, axes), 3)


@pytest.mark.parametrize(("norm", "axes"), NORMS)
def test_a_large_mean_costs_the_gradient_no_digits(norm, axes):
    x, g = normal(4, 3, 37) + np.float32(1e6), normal(4, 3, 37)[::-1].astype("float64")
    standard, deviation = (
        networks.standardized(x, axes),
        np.sqrt(x.astype("float64").var(axes, keepdims=True) + 1e-5),
    )
    along = (g * standard).mean(axes, keepdims=True)
    (found,) = nr.vjp(norm, nr.asarray(x))[1](nr.asarray(g, "float32"))
    assert_close(found, (g - g.mean(axes, keepdims=True) - standard * along) / deviation, 4)


@pytest.mark.parametrize(("norm", "axes"), NORMS)
def test_constants_give_zeros_and_a_nan_stays_in_its_own_line(norm, axes):
    for value in (0.1, 12345.678, 1e30):
        x = np.full((3, 4, 37), value, "float32")
        assert not np.asarray(norm(nr.asarray(x))).any()
    x[1, 2, 36] = np.nan
    np.testing.assert_array_equal(np.isnan(norm(nr.asarray(x))), np.isnan(networks.standardized(x, axes)))


@pytest.mark.parametrize(("norm", "axes"), NORMS)
def test_strides_threads_and_the_ends_of_memory_change_nothing(norm, axes):
    x = normal(130, 5, 77)
    weight = nr.ones(x.shape[1:] if norm is layer_norm else 5, "float32")

    def results(x, count):
        with threads(count):
            y, pull = nr.vjp(norm, nr.asarray(x), weight, weight)
            return [each.tobytes() for each in (y, *pull(nr.asarray(x)))]

    expected = results(x, 1)
    for same in (np.asfortranarray(x), beside_unreadable_pages(x, True)):
        assert results(same, 3) == expected


def test_the_gradients_of_weights_add_every_row():
    x, ones = normal(4099, 37), nr.ones(37, "float32")
    _, for_weight, for_bias = nr.vjp(layer_norm, nr.asarray(x), ones, ones)[1](nr.asarray(abs(x)))
    assert_close(for_weight, (networks.standardized(x, 1) * abs(x)).sum(0), 16)
    assert_close(for_bias, abs(x).sum(0, "float64"), 2)


@pytest.mark.parametrize("shape", [(5, 37), (4, 3, 2, 19)])
def test_training_moves_the_running_statistics(shape):
    x, axes = normal(*shape) + 7, (0, *range(2, len(shape)))
    mean, var = nr.ones(shape[1], "float32"), np.ones(shape[1], "float32")
    y = nn.batch_norm(x, mean, var, training=True, momentum=0.25)
    assert_close(y, networks.standardized(x, axes), 4)
    assert_close(mean, 0.75 + x.mean(axes, "float64") / 4, 2)
    np.testing.assert_allclose(var, 0.75 + x.astype("float64").var(axes, ddof=1) / 4, rtol=3e-7)


def test_running_statistics_move_once_under_a_gradient_and_carry_none():
    x, mean, var = nr.asarray(normal(3, 4, 19)), nr.zeros(4, "float32"), nr.ones(4, "float32")

    def statistics(x):
        nn.batch_norm(x, mean, var, training=True)
        return mean.sum() + var.sum()

    assert not nr.grad(statistics)(x).any()
    assert type(mean) is nr.Array
    assert_close(mean, np.asarray(x).mean((0, 2), "float64") / 10, 16)


def test_empty_batches_change_nothing():
    x, mean, var = nr.ones((0, 4, 3), "float32"), nr.zeros(4, "float32"), nr.ones(4, "float32")
    assert nn.batch_norm(x, mean, var, training=True).shape == layer_norm(x).shape == x.shape
    assert (mean.tolist(), var.tolist()) == ([0] * 4, [1] * 4)


@pytest.mark.full
@pytest.mark.parametrize("shape", [(3, 6), (40, 70), (35, 2100), (3, 600, 2), (2, 4, 33, 35), (0, 4, 3)])
def test_every_layout(shape):
    x, (weight, bias) = normal(*shape, dtype="float64"), normal(2, shape[1], dtype="float64")
    forms = [
        (batch_norm, networks.batch_norm),
        (lambda x, w, b: nn.group_norm(x, 2, w, b), lambda x, w, b: networks.group_norm(x, 2, w, b)),
        (
            lambda x, w, b: nn.batch_norm(x, 3 * b, w, w, b),
            lambda x, w, b: np.moveaxis((np.moveaxis(x, 1, -1) - 3 * b) / np.sqrt(w + 1e-5) * w + b, -1, 1),
        ),
    ]
    for norm, reference in forms:
        arrays = [
            nr.asarray(beside_unreadable_pages(each, True) if x.size else each)
            for each in (x, abs(weight) + 1, bias)
        ]
        if x.size:
            assert_close(norm(*arrays), reference(*map(np.asarray, arrays)), 16)
        assert_derivatives(lambda *x, norm=norm: [norm(*x)], arrays, 1e-6)


@pytest.mark.full
@pytest.mark.parametrize("norm", [layer_norm, group_norm, batch_norm, lambda x: nn.softmax(x, 1)])
def test_a_plan_opens_a_layer_that_has_no_kernel(norm, gpu):
    x, gradient = nr.asarray(normal(3, 4, 19)), nr.grad(lambda x: (norm(x) ** 3).sum())
    plan = nr.graph.record(gradient, x.to_device(gpu)).compile()
    assert "composed" not in {step.kind for step in plan.steps}
    assert_close(plan(x.to_device(gpu)), np.asarray(gradient(x)), 16)


X, THREE = np.ones((2, 3), "float32"), np.ones(3, "float32")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: nn.layer_norm(X, 2), ValueError, r"layer_norm: .* \(2, 3\), not \(2,\)"),
        (lambda: nn.layer_norm(X, ()), ValueError, "one or more axes"),
        (lambda: nn.layer_norm(X, 3, THREE, X), ValueError, r"bias must have shape \(3,\)"),
        (lambda: nn.rms_norm(X, 3, eps=-1), ValueError, "rms_norm: eps"),
        (lambda: nn.rms_norm([1j], 1), TypeError, "complex"),
        (lambda: nn.group_norm(X, 2), ValueError, "3 channels .* 2 equal groups"),
        (lambda: nn.group_norm(THREE, 1), ValueError, r"\(N, C, ...\), not \(3,\)"),
        (lambda: nn.batch_norm(X, None, None), ValueError, "give both"),
        (lambda: nn.batch_norm(X, THREE, THREE[:2]), ValueError, r"running_var must have shape \(3,\)"),
        (lambda: batch_norm(X[:1]), ValueError, "more than one value"),
        (lambda: nn.batch_norm(X, [0] * 3, THREE, training=True), TypeError, "running_mean: .* list"),
        (lambda: nn.batch_norm(X, THREE, np.ones(3, int), training=True), TypeError, "running_var .* int64"),
        (lambda: nn.batch_norm(X, THREE, THREE, training=True, momentum=None), TypeError, "momentum"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()
