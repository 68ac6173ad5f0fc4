"""Activations, norms, losses, embeddings and dropout."""

import math

import numpy as np

from numr import nn
from tests.support import networks
from tests.support.cases import FLOATS, INTEGERS, Case, Values

IMAGES, CHANNELS = Values((3, 4, 19)), Values((4,), 0.5, 2)
LABELS, TOKENS = np.array([36, -100, 0]), np.array([[1, 2], [0, 1]])
MASK = np.arange(37) % 3 > 0


def _sigmoid(x):
    return 1 / (1 + np.exp(-x))


def _row(names, call, reference, *inputs, epsilons=4, **keywords):
    """The reference works in float64, and rounds once."""

    def rounded(*arrays):
        found = reference(*(x.astype("float64") if x.dtype.kind == "f" else x for x in arrays))
        return np.asarray(found).astype(arrays[0].dtype)[()]

    names = " ".join(f"nn.{name}" for name in names.split())
    return Case(names, lambda _, *x: call(*x), inputs or (Values(),), FLOATS, rounded, epsilons, **keywords)


def _binary_cross_entropy(x, target, weight, emphasis):
    return -(weight * (emphasis * target * np.log(_sigmoid(x)) + (1 - target) * np.log(_sigmoid(-x)))).mean()


CASES = [
    _row("relu", nn.relu, lambda x: np.maximum(x, 0), epsilons=0),
    _row("leaky_relu", lambda x: nn.leaky_relu(x, 0.3), lambda x: np.where(x > 0, x, 0.3 * x)),
    _row("elu", lambda x: nn.elu(x, 0.7), lambda x: np.where(x > 0, x, 0.7 * np.expm1(x))),
    _row("gelu", nn.gelu, lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2),
    _row("silu", nn.silu, lambda x: x * _sigmoid(x)),
    _row("sigmoid", nn.sigmoid, _sigmoid),
    _row(
        "softplus", lambda x: nn.softplus(x, 2, 3), lambda x: np.where(x > 1.5, x, np.logaddexp(0, 2 * x) / 2)
    ),
    _row("softmax", lambda x: nn.softmax(x, -1), lambda x: np.exp(networks.log_softmax(x, 1))),
    _row("log_softmax", lambda x: nn.log_softmax(x, 1), lambda x: networks.log_softmax(x, 1), IMAGES),
    _row("linear", nn.linear, lambda x, w, b: x @ w.T + b, IMAGES, Values((4, 19)), CHANNELS),
    _row(
        "layer_norm",
        lambda x, w, b: nn.layer_norm(x, (37,), w, b),
        lambda x, w, b: networks.standardized(x, 1) * w + b,
        *(Values(), Values((37,)), Values((37,))),
    ),
    _row(
        "rms_norm",
        lambda x, w: nn.rms_norm(x, 37, w, 0.1),
        lambda x, w: networks.standardized(x, 1, 0.1, is_centred=False) * w,
        *(Values(), Values((37,))),
    ),
    _row(
        "group_norm",
        lambda x, w, b: nn.group_norm(x, 2, w, b),
        lambda x, w, b: networks.group_norm(x, 2, w, b),
        *(IMAGES, CHANNELS, CHANNELS),
    ),
    _row(
        "batch_norm",
        lambda x, w, b: nn.batch_norm(x, None, None, w, b, training=True),
        networks.batch_norm,
        *(IMAGES, CHANNELS, CHANNELS),
        label="training",
    ),
    _row(
        "batch_norm",
        nn.batch_norm,
        lambda x, mean, var, w, b: ((x.mT - mean) / np.sqrt(var + 1e-5) * w + b).mT,
        *(IMAGES, *[CHANNELS] * 4),
    ),
    _row(
        "cross_entropy",
        lambda x, labels: nn.cross_entropy(x, labels, label_smoothing=0.2),
        lambda x, labels: networks.cross_entropy(x, labels, label_smoothing=0.2),
        *(Values(), LABELS),
    ),
    _row("mse_loss", nn.mse_loss, lambda x, y: ((x - y) ** 2).mean(), Values(), Values()),
    _row(
        "binary_cross_entropy_with_logits",
        lambda x, y, w, emphasis: nn.binary_cross_entropy_with_logits(x, y, w, pos_weight=emphasis),
        _binary_cross_entropy,
        *(Values(), Values(low=0, high=1), Values((3, 1), 0.5, 2), Values((37,), 0.5, 2)),
    ),
    _row("embedding", lambda w, x: nn.embedding(x, w), lambda w, x: w[x], Values(), TOKENS, epsilons=0),
    _row(
        "dropout",
        lambda x, kept: nn.dropout(x, 0.3, mask=kept),
        lambda x, kept: x * kept / 0.7,
        Values(),
        MASK,
    ),
    Case(
        "nn.one_hot",
        lambda _, x: nn.one_hot(x, 5),
        (Values((2, 3), 0, 4),),
        INTEGERS,
        np.eye(5, dtype=int).__getitem__,
    ),
]
