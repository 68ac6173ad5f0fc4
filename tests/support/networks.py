"""The functions of networks in plain NumPy, straight from their formulas."""

import numpy as np


def standardized(x, axes, eps=1e-5, is_centred=True):
    x = np.asarray(x, "float64")
    x = x - x.mean(axes, keepdims=True) if is_centred else x
    return x / np.sqrt((x * x).mean(axes, keepdims=True) + eps)


def by_channel(values, x):
    return np.reshape(values, (-1, *[1] * (x.ndim - 2)))


def group_norm(x, groups, weight, bias):
    standard = standardized(x.reshape(len(x), groups, -1), 2).reshape(x.shape)
    return standard * by_channel(weight, x) + by_channel(bias, x)


def batch_norm(x, weight, bias):
    return standardized(x, (0, *range(2, x.ndim))) * by_channel(weight, x) + by_channel(bias, x)


def log_softmax(x, axis):
    x = np.asarray(x, "float64")
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def cross_entropy(x, labels, weight=None, ignore_index=-100, reduction="mean", label_smoothing=0):
    classes = x.shape[1]
    weight = by_channel(np.ones(classes) if weight is None else weight, x)
    chosen, counts = labels[:, None] == by_channel(np.arange(classes), x), labels != ignore_index
    shares = chosen * (1 - label_smoothing) + label_smoothing / classes
    losses = -(shares * weight * log_softmax(x, 1)).sum(1) * counts
    total = (chosen * weight * counts[:, None]).sum() if reduction == "mean" else 1
    return losses if reduction == "none" else losses.sum() / total
