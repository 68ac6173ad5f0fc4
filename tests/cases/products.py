"""Matrix products."""

import numpy as np

from tests.support.cases import EVERY, FLOATS, INEXACT, ORDERED, Case, Values

_PAIR = Values((13, 9), -2, 2), Values((9, 7), -2, 2)
_WITH_BIAS = *_PAIR, Values((7,))
#: int8 widens, and has tests of its own.
_UNWIDENED = tuple(x for x in EVERY if x != "int8")
_NUMBERS = tuple(x for x in _UNWIDENED if x != "bool")


def _backward(grad, a, b, bias):
    slopes = grad * (a @ b + bias > 0)
    return slopes @ b.T, a.T @ slopes, slopes.sum(axis=0)


def _pruned_product(a, b):
    groups = a.reshape(len(a), -1, 4)
    ranks = np.argsort(np.argsort(-abs(groups), axis=-1, stable=True), axis=-1)
    return np.where(ranks < 2, groups, 0).reshape(a.shape) @ b


CASES = [
    Case("matmul", lambda xp, a, b: [xp.matmul(a, b), a @ b[:, 0]], _PAIR, _UNWIDENED, epsilons=4),
    Case(
        "matmul_bias", lambda xp, *x: xp.matmul_bias(*x), _WITH_BIAS, _NUMBERS, lambda a, b, c: a @ b + c, 4
    ),
    Case(
        "matmul_bias_residual",
        lambda xp, *x: xp.matmul_bias_residual(*x),
        (*_WITH_BIAS, Values((13, 7))),
        _NUMBERS,
        lambda a, b, bias, residual: a @ b + bias + residual,
        4,
    ),
    Case(
        "matmul_bias_activation",
        lambda xp, *x: xp.matmul_bias_activation(*x, "relu"),
        _WITH_BIAS,
        (*FLOATS, "int32", "uint16"),
        lambda a, b, bias: np.maximum(a @ b + bias, 0),
        4,
    ),
    Case(
        "matmul_bias_activation_backward",
        lambda xp, *x: xp.matmul_bias_activation_backward(*x, "relu"),
        (Values((13, 7)), *_WITH_BIAS),
        FLOATS,
        _backward,
        4,
    ),
    Case(
        "scaled_matmul",
        lambda xp, a, b: xp.scaled_matmul(a, b, 0.5, 3),
        _PAIR,
        FLOATS,
        lambda a, b: 1.5 * (a @ b),
        4,
    ),
    Case(
        "semiring_matmul",
        lambda xp, a, b: xp.semiring_matmul(a, b, "max_min"),
        _PAIR,
        ORDERED,
        lambda a, b: np.minimum(a[..., None], b).max(axis=1),
    ),
    Case(
        "prune_2_4",
        lambda xp, a, b: xp.prune_2_4(a) @ b,
        (Values((5, 8)), Values((8, 3))),
        (*INEXACT, "int32", "int64"),
        _pruned_product,
        4,
    ),
]
