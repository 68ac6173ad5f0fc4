"""Neural networks, exported to StableHLO and run by XLA."""

import re

import numpy as np
import pytest

import numr as nr
from numr import nn
from tests.graph.test_stablehlo import assert_exports, run_by_xla
from tests.support.cases import assert_close

IMAGES, LABELS = (4, 4, 9, 8), np.array([2, 0, 1, 2])
NETWORK_OPERATIONS = {
    "convolution",
    "reduce_window",
    "select_and_scatter",
    "batch_norm_training",
    "batch_norm_grad",
}


def drawn(*shapes, dtype="float32"):
    rng = np.random.default_rng(0)
    return [nr.asarray(rng.uniform(-1, 1, x)).astype(dtype) for x in shapes]


def operations(graph):
    return set(re.findall(r'"stablehlo\.(\w+)"', graph.to_stablehlo()))


def with_gradients(function):
    """Return the function that gives its result, and the gradients of an unevenly weighted sum of that."""

    def both(*arrays):
        y, pull_back = nr.vjp(function, *arrays)
        return y, *pull_back((nr.arange(y.size) % 7 - 2).astype(y.dtype).reshape(y.shape))

    return both


def test_a_cnns_training_step():
    def loss(parameters, x, labels):
        y = nn.conv2d(x, parameters["first"], padding=1)
        y = nn.batch_norm(y, None, None, parameters["scale"], parameters["shift"], training=True)
        y = nn.conv2d(
            nn.max_pool2d(nn.relu(y), 2), parameters["second"], parameters["bias"], stride=2, padding=1
        )
        return nn.cross_entropy(nn.linear(y.reshape(len(y), -1), parameters["last"]), labels)

    shapes = {
        "first": (6, 4, 3, 3),
        "scale": (6,),
        "shift": (6,),
        "second": (5, 6, 3, 3),
        "bias": (5,),
        "last": (3, 20),
    }
    x, *arrays = drawn(IMAGES, *shapes.values())
    parameters, step = dict(zip(shapes, arrays, strict=True)), nr.value_and_grad(loss)
    graph = nr.graph.record(step, parameters, x, LABELS)
    assert operations(graph) >= NETWORK_OPERATIONS
    value, gradients = step(parameters, x, LABELS)
    for ours, found in zip([value, *gradients.values()], run_by_xla(graph, *arrays, x, LABELS), strict=True):
        assert_close(ours, found, 64)


def cnn():
    rng = nr.random.default_rng(0)
    return nn.Sequential(
        nn.Conv2d(4, 6, 3, padding=1, bias=False, rng=rng),
        nn.BatchNorm(6),
        nn.relu,
        lambda x: nn.max_pool2d(x, 2),
        nn.Flatten(),
        nn.Dropout(0.25, rng=rng),
        nn.Linear(96, 3, rng=rng),
    )


def model_loss(model, x, labels):
    return nn.cross_entropy(model(x), labels)


@pytest.mark.full
def test_a_modules_loss_and_gradients():
    model, (x,) = cnn(), drawn(IMAGES)
    graph = nr.graph.record(nr.value_and_grad(model_loss), model, x, LABELS)
    assert operations(graph) >= NETWORK_OPERATIONS
    found = run_by_xla(graph, *model.parameters(), x, LABELS, *graph.state.values())
    value, gradients = nr.value_and_grad(model_loss)(model, x, LABELS)
    for ours, theirs in zip([value, *gradients.parameters()], found[:6], strict=True):
        assert_close(ours, theirs, 64)
    assert "batch_norm_inference" in operations(nr.graph.record(model.eval(), x))


@pytest.mark.full
def test_an_optimisers_step_returns_the_new_state():
    model, (x,) = cnn(), drawn(IMAGES)
    optimizer = nn.optim.AdamW(model.parameters())

    def step(x, labels):
        value, gradients = nr.value_and_grad(model_loss)(model, x, labels)
        optimizer.step(gradients)
        return value

    graph = nr.graph.record(step, x, LABELS)
    before = [each.copy() for each in graph.state.values()]
    value, *found = run_by_xla(graph, x, LABELS, *before)
    assert_close(step(x, LABELS), value, 64)
    changed = [new for old, new in zip(before, graph.state.values(), strict=True) if (old != new).any()]
    for ours, theirs in zip(changed, found, strict=True):
        assert_close(ours, theirs, 64)


def normalised(x, w, b):
    return nn.batch_norm(x, None, None, w, b, training=True)


def tied(x):
    return nr.round(x) + (x - nr.stop_gradient(x))


#: The operation that must be used, the function, and the shapes after those of the images.
WINDOWS = {
    "groups": (
        "convolution",
        lambda x, w, b: nn.conv2d(x, w, b, (2, 3), (2, 0), (1, 2), 2),
        (6, 2, 3, 2),
        (6,),
    ),
    "depthwise": ("convolution", lambda x, w: nn.depthwise_conv2d(x, w, padding="same"), (8, 1, 2, 3)),
    "transposed": ("convolution", lambda x, w: nn.conv_transpose1d(x[0], w, None, 3, 4, 2, 3), (9, 2, 3)),
    "overhang": (
        "select_and_scatter",
        lambda x: nn.max_pool2d(tied(x), (3, 2), (2, 3), 1, ceil_mode=True),
    ),
    "dilated": ("reduce_window", lambda x: nn.max_pool2d(tied(x), 2, 1, 1, 3)),
    "average": ("reduce_window", lambda x: nn.avg_pool2d(x, (3, 2), (4, 3), (1, 0), True, False)),
    "leftover": ("reduce_window", lambda x: nn.avg_pool1d(x[0], 3)),
    "batch norm": ("batch_norm_grad", normalised, (4,), (4,)),
}


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", WINDOWS)
def test_windows_and_their_gradients(name, dtype):
    operation, function, *shapes = WINDOWS[name]
    arrays = drawn(IMAGES, *shapes, dtype=dtype)
    assert operation in operations(nr.graph.record(with_gradients(function), *arrays))
    assert_exports(with_gradients(function), *arrays, epsilons=32)


@pytest.mark.full
def test_the_contract_is_written_out():
    def sums(x):
        return nn.conv1d(x[0], x), nn.avg_pool1d(x, 3000)

    assert_exports(sums, nr.ones((1, 1, 3000), "float16"))
    x = np.float32([[[-np.inf, -np.inf, 1, np.nan, np.nan, 2]]])
    assert_exports(with_gradients(lambda x: nn.max_pool1d(x, 3, 1, 1)), x)


@pytest.mark.full
def test_a_batch_norm_keeps_its_digits():
    x, w, b = drawn(IMAGES, (4,), (4,))
    assert_exports(normalised, x + 256, w, b, epsilons=1024)  # the mean square would leave none of 2**-16
    assert_exports(normalised, *drawn(IMAGES, (4,), (4,), dtype="float64"), epsilons=32)


def attention(x):
    return nn.scaled_dot_product_attention(x, x[:, :2], x[:, 2:], is_causal=True, enable_gqa=True)


FUNCTIONS = {
    "activations": lambda x: sum(
        f(x) for f in (nn.relu, nn.leaky_relu, nn.elu, nn.gelu, nn.silu, nn.sigmoid, nn.softplus)
    ),
    "softmax": lambda x: nn.softmax(x, 1) + nn.log_softmax(x, -1),
    "norms": lambda x: (
        nn.layer_norm(x, 8, x[0, 0, 0], x[0, 0, 1]) + nn.rms_norm(x, (9, 8)) + nn.group_norm(x, 2)
    ),
    "cross-entropy": lambda x: nn.cross_entropy(x[:, :, 0, 0], LABELS, ignore_index=1, label_smoothing=0.1),
    "other losses": lambda x: nn.mse_loss(x, x[::-1]) + nn.binary_cross_entropy_with_logits(x, x * x),
    "attention": attention,
    "embedding": lambda x: (
        nn.embedding(LABELS, x[0, 0], 0) * nn.one_hot((x[0, :, 0, 0] > 0) * 3, 8).astype(x.dtype)
    ),
    "dropout": lambda x: nn.dropout(x, 0.3, key=(x[0, 0, 0, :2] > 0).astype("uint64")),
    "adaptive": lambda x: nn.adaptive_avg_pool2d(x, (4, 3)),
    "indices": lambda x: x.reshape(-1)[nn.max_pool2d(x, 3, 2, 1, return_indices=True)[1]],
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_other_function_is_refused(name):
    assert operations(nr.graph.record(with_gradients(FUNCTIONS[name]), *drawn(IMAGES)))


@pytest.mark.full
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_other_function_and_its_gradient(name):
    assert_exports(with_gradients(FUNCTIONS[name]), *drawn(IMAGES), epsilons=32)
