"""Activations, losses, embeddings and dropout: hard values, errors, and what plans make of them."""

import itertools
import math
import pickle

import numpy as np
import pytest

import numr as nr
from numr import nn
from tests.support import networks
from tests.support.cases import assert_close
from tests.support.derivatives import assert_derivatives
from tests.support.plans import checked_plan, kernels

INF, NAN = math.inf, math.nan


def normal(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def singles(values):
    return nr.asarray(values, "float32")


def key_of(seed, counter):
    return nr.asarray([seed, counter], "uint64")


def test_gelu_keeps_its_relative_accuracy_in_the_tail():
    x = np.linspace(-12.8, 6, 4001, dtype="float32")
    exact = [value * math.erfc(-value / math.sqrt(2)) / 2 for value in x.tolist()]
    np.testing.assert_allclose(nn.gelu(x), exact, rtol=5e-7)


@pytest.mark.parametrize("function", [nn.relu, nn.gelu, nn.silu, lambda x: nn.gelu(x, "tanh")])
def test_a_gate_is_exact_far_out(function):
    np.testing.assert_array_equal(
        function(singles([-INF, -1e30, 1e30, INF, NAN])), singles([0, 0, 1e30, INF, NAN])
    )


@pytest.mark.full
@pytest.mark.parametrize(
    "function", [nn.relu, nn.gelu, nn.silu, nn.elu, nn.softplus, lambda x: nn.gelu(x, "tanh")]
)
def test_a_slope_is_exact_far_out(function):
    x = singles([-INF, -1e30, 1e30, INF])
    assert nr.vjp(function, x)[1](nr.ones_like(x))[0].tolist() == [0, 0, 1, 1]
    assert_derivatives(lambda x: [function(x)], [nr.asarray(normal(9, dtype="float64"))], 1e-6)


@pytest.mark.parametrize("shape", [(3, 1100), (2, 37, 19)])
def test_softmax_takes_huge_and_absent_scores(shape):
    x = normal(*shape) + np.float32(1e4)
    x[:, ::3] = -INF
    assert_close(nn.softmax(x, 1), np.exp(networks.log_softmax(x, 1)), 4)
    x[0, 1] = NAN
    np.testing.assert_array_equal(np.isnan(nn.softmax(x, 1)), np.isnan(networks.log_softmax(x, 1)))


def test_softmax_of_nothing_and_of_one_number():
    assert nn.softmax(nr.ones((2, 0)), 1).shape == nn.log_softmax(nr.ones((2, 0)), 0).shape == (2, 0)
    assert nn.softmax(singles(3), -1) == 1


def test_a_sure_label_keeps_its_tiny_loss():
    x = nr.full((1, 37), -INF, "float32")
    x[0, :2] = singles([1e3, 1e3 - 40])
    assert float(nn.cross_entropy(x, [0])) == pytest.approx(math.exp(-40), rel=1e-6, abs=0)
    assert nn.cross_entropy(x, [2]) == INF


def test_an_ignored_line_may_hold_anything():
    x = normal(3, 37)
    x[1] = NAN
    loss, gradient = nr.value_and_grad(nn.cross_entropy)(
        nr.asarray(x), nr.asarray([4, 7, 36]), ignore_index=7
    )
    assert_close(loss, networks.cross_entropy(x[::2], np.array([4, 36])), 4)
    expected = (np.exp(networks.log_softmax(x, 1)) - np.eye(37)[[4, 7, 36]]) / 2
    assert_close(gradient, np.nan_to_num(expected), 4)
    assert math.isnan(nn.cross_entropy(x, [-100] * 3))


def test_a_long_mean_of_losses_does_not_drift():
    x = nr.broadcast_to(singles([0.1] * 37), (100_000, 37))
    assert float(nn.cross_entropy(x, nr.zeros(len(x), int))) == pytest.approx(math.log(37), rel=2e-7)


@pytest.mark.full
@pytest.mark.parametrize("shape", [(6, 5), (3, 5, 70)])
@pytest.mark.parametrize(
    ("reduction", "smoothing", "is_weighted"),
    [*itertools.product(["mean", "sum", "none"], [0, 0.2, 1], [0, 1])],
)
def test_every_form_of_cross_entropy(shape, reduction, smoothing, is_weighted):
    x, weight = normal(*shape, dtype="float64"), np.arange(1.0, 6.0) if is_weighted else None
    labels = np.random.default_rng(0).integers(0, 5, (shape[0], *shape[2:]))
    settings = {"reduction": reduction, "label_smoothing": smoothing}
    expected = networks.cross_entropy(x, labels, weight, 2, **settings)
    assert_close(nn.cross_entropy(x, labels, weight, ignore_index=2, **settings), expected, 8)
    assert_derivatives(
        lambda x: [nn.cross_entropy(x, labels, weight, ignore_index=2, **settings)], [nr.array(x)], 1e-6
    )
    shares = np.moveaxis(np.eye(5)[labels], -1, 1)
    losses = networks.cross_entropy(x, labels, weight, reduction="none", label_smoothing=smoothing)
    expected = losses if reduction == "none" else getattr(losses, reduction)()
    assert_close(nn.cross_entropy(x, shares, weight, **settings), expected, 8)
    assert_derivatives(
        lambda *x: [nn.cross_entropy(*x, weight, **settings)], [nr.array(x), nr.array(shares)], 1e-6
    )


def test_a_class_of_no_probability_adds_nothing():
    loss = nn.cross_entropy(singles([0, 0, *[-INF] * 35]), singles([0.5, 0.5, *[0] * 35]))
    assert float(loss) == pytest.approx(math.log(2))


def test_binary_cross_entropy_takes_infinite_logits():
    x, target = singles([INF, -INF, INF, 60]), singles([1, 0, 0, 1])
    losses = nn.binary_cross_entropy_with_logits(x, target, reduction="none")
    np.testing.assert_allclose(losses, [0, 0, INF, math.exp(-60)], rtol=1e-6)


LOOK_UPS = {
    "cross_entropy: the label": lambda x, labels: nn.cross_entropy(x[:3], labels),
    "embedding: the token": lambda x, labels: nn.embedding(labels, x),
    "one_hot: the label": lambda x, labels: nn.one_hot(labels, 37),
}


@pytest.mark.parametrize("opening", LOOK_UPS)
@pytest.mark.parametrize("wrapper", [lambda function: function, nr.compile], ids=["eager", "compiled"])
def test_a_label_out_of_range_is_named(opening, wrapper):
    function, x = wrapper(LOOK_UPS[opening]), nr.asarray(normal(37, 37))
    function(x, nr.asarray([0, 36, 1]))
    for label in (37, -1, -(2**63)):
        with pytest.raises(IndexError, match=f"^{opening} {label} is out of range for 37 ") as caught:
            function(x, nr.asarray([0, label, 1]))
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args


@pytest.mark.full
@pytest.mark.parametrize("opening", LOOK_UPS)
@pytest.mark.parametrize("wrapper", [lambda function: function, nr.compile], ids=["eager", "compiled"])
def test_a_gpu_names_a_label_out_of_range(opening, wrapper, gpu):
    x, labels = nr.asarray(normal(37, 37), device=gpu), nr.asarray([0, -3, 1], "int8", device=gpu)
    with pytest.raises(IndexError, match=f"^{opening} -3 is out of range for 37 "):
        wrapper(LOOK_UPS[opening])(x, labels).tolist()


def test_the_padding_row_takes_no_gradient():
    gradient = nr.grad(lambda w: nn.embedding([[0, 2], [0, 1]], w, padding_idx=-1).sum())(nr.ones((3, 2)))
    assert gradient.tolist() == [[2, 2], [1, 1], [0, 0]]


def test_one_hot_counts_its_classes():
    assert nn.one_hot([[2], [0]]).tolist() == [[[0, 0, 1]], [[1, 0, 0]]]
    assert nn.one_hot([], 3).shape == (0, 3)


def test_a_key_gives_a_fair_mask_of_its_own():
    x = nr.ones((333, 301), "float32")
    kept = [np.asarray(nn.dropout(x, 0.25, key=key_of(*words))) for words in ((0, 0), (0, 1), (1, 0), (0, 0))]
    assert set(np.unique(kept)) == {0, np.float32(4 / 3)}
    np.testing.assert_array_equal(kept[0], kept[3])
    masks = [(each > 0).ravel() for each in kept[:3]]
    limit = 4 / math.sqrt(x.size)
    assert abs(np.mean(masks, axis=1) - 0.75).max() < limit * math.sqrt(3 / 16)
    shifted = [np.roll(masks[0], step) for step in range(1, 9)]
    assert abs(np.corrcoef([*masks, *shifted])[0, 1:]).max() < limit


def test_a_recorded_dropout_follows_its_key():
    x, step = nr.ones(50, "float32"), nr.compile(lambda x, key: nn.dropout(x, key=key))
    for counter in range(2):
        assert step(x, key_of(5, counter)).tolist() == nn.dropout(x, key=key_of(5, counter)).tolist()


@pytest.mark.full
def test_a_key_gives_the_same_mask_on_a_gpu(gpu):
    x, key = nr.ones((7, 19), "float32"), key_of(2**63 + 1, 9)
    assert nn.dropout(x.to_device(gpu), key=key.to_device(gpu)).tolist() == nn.dropout(x, key=key).tolist()


def test_a_generator_drops_only_eagerly():
    x, rng = nr.ones(64, "float32"), nr.random.default_rng(0)
    first = nn.dropout(x, rng=rng).tolist()
    assert nn.dropout(x, rng=nr.random.default_rng(0)).tolist() == first != nn.dropout(x, rng=rng).tolist()
    with pytest.raises(TypeError, match="record"):
        nr.graph.record(lambda x: nn.dropout(x, rng=rng), x)


def test_the_ends_of_dropout():
    x = singles([1, INF, NAN])
    assert nn.dropout(x, 0) is nn.dropout(x, training=False) is x
    assert nn.dropout(x, 1, key=[0, 0]).tolist() == [0, 0, 0]


def test_an_activation_joins_the_product_before_it():
    arrays = map(nr.asarray, (normal(32, 16), normal(32, 16), normal(32)))
    assert kernels(checked_plan(lambda *x: nn.relu(nn.linear(*x)), *arrays, epsilons=4)) == ["gemm"]


def test_the_gradient_of_a_weight_has_its_layout():
    x, weight = nr.asarray(normal(5, 3)), nr.asarray(normal(4, 3))
    gradient = nr.grad(lambda weight: nn.linear(x, weight).sum())(weight)
    assert gradient.flags.c_contiguous
    assert_close(gradient, np.tile(np.sum(np.asarray(x), 0), (4, 1)), 4)


X = np.ones((2, 3), "float32")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: nn.gelu(X, "fast"), ValueError, "gelu: approximate .* 'fast'"),
        (lambda: nn.relu([1j]), TypeError, "relu is not defined for complex"),
        (lambda: nn.elu(X, X), TypeError, "elu: alpha must be a real number"),
        (lambda: nn.softplus(X, 0), ValueError, "softplus: beta"),
        (lambda: nn.softmax(X, 2), ValueError, "softmax: axis 2"),
        (lambda: nn.softmax([1j], 0), TypeError, "softmax is not defined for complex"),
        (lambda: nn.linear(X, X.T), ValueError, r"linear: .* \(2, 3\) and \(3, 2\)"),
        (lambda: nn.linear(X, X, X[0]), ValueError, r"linear: .* bias of shape \(2,\), not \(3,\)"),
        (lambda: nn.cross_entropy(X, [0]), ValueError, r"labels of shape \(2,\)"),
        (lambda: nn.cross_entropy(X, [0.0, 1.0]), ValueError, r"float64 of shape \(2,\)"),
        (lambda: nn.cross_entropy(X, [True, False]), TypeError, "the target is bool"),
        (lambda: nn.cross_entropy(X[:, :0], [0, 0]), ValueError, "C > 0"),
        (lambda: nn.cross_entropy(X, [0, 0], X[:, 0]), ValueError, r"weight must have shape \(3,\)"),
        (lambda: nn.cross_entropy(X, X, ignore_index=1), ValueError, "only to labels"),
        (lambda: nn.cross_entropy(X, [0, 0], label_smoothing=2), ValueError, "from 0 to 1, not 2"),
        (lambda: nn.mse_loss(X, X, reduction="max"), ValueError, "reduction .* 'max'"),
        (lambda: nn.mse_loss(X, X[:, :1]), ValueError, r"shape \(2, 3\), not \(2, 1\)"),
        (lambda: nn.mse_loss(X, None), TypeError, "mse_loss: .* None"),
        (lambda: nn.binary_cross_entropy_with_logits(X, X, X.T), ValueError, r"weight of shape \(3, 2\)"),
        (lambda: nn.embedding([0.0], X), TypeError, "tokens must be integers"),
        (lambda: nn.embedding([0], X[0]), ValueError, r"not \(3,\)"),
        (lambda: nn.embedding([0], X, 2), IndexError, "padding_idx 2"),
        (lambda: nn.one_hot([]), ValueError, "num_classes"),
        (lambda: nn.dropout(X), TypeError, "exactly one source"),
        (lambda: nn.dropout(X, mask=X > 0, key=[0, 0]), TypeError, "exactly one source"),
        (lambda: nn.dropout(X, NAN), ValueError, "p must be from 0 to 1"),
        (lambda: nn.dropout(X, mask=X), TypeError, "array of bool"),
        (lambda: nn.dropout(X[0], mask=X > 0), ValueError, "does not fit"),
        (lambda: nn.dropout(X, key=np.arange(2)), TypeError, "uint64, not of int64"),
        (lambda: nn.dropout(X, key=[1]), ValueError, r"not \(1,\)"),
        (lambda: nn.dropout(X, rng=np.random.default_rng()), TypeError, "numr.random.default_rng"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()
