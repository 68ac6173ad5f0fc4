"""Array's own methods, and printing."""

import numpy as np

from tests.cases.core import NARROWED
from tests.support.cases import FLOATS, REAL, Case, Slopes, Values


def in_place(a):
    ordered, filled = a.copy(), a.copy()
    ordered.sort(axis=0)
    filled[1].fill(1)
    filled.put([0, 2], a[2, :2])
    a.partition(5, -1, "introselect")
    return [ordered, filled, a[:, 5]]


CASES = [
    Case(
        "Array.reshape",
        lambda xp, a: [a.reshape(37, 3), a.T.ravel(), a.flatten("F"), a.transpose(1, 0), a.swapaxes(0, 1)],
    ),
    Case("Array.squeeze", lambda xp, a: [a[:1].squeeze(), a.diagonal(1), a.copy("F"), a.repeat(2, axis=0)]),
    Case("Array.view", lambda xp, a: [a.view(), a.view(np.uint8)], dtypes=("float32", "int64", "complex64")),
    Case(
        "Array.astype", lambda xp, a: [a.astype("complex64", "F", "same_kind")], dtypes=REAL, slopes=NARROWED
    ),
    Case(
        "Array.sum",
        lambda xp, a: [a.sum(0), a.prod(0), a.mean(1), a.var(1, ddof=1), a.std(keepdims=True), a.trace(1)],
        dtypes=FLOATS,
        epsilons=4,
    ),
    Case("Array.cumsum", lambda xp, a: [a.cumsum(0), a.cumprod(axis=0)], dtypes=FLOATS, epsilons=4),
    Case("Array.max", lambda xp, a: [a.max(0), a.min(), a.argmax(1), a.argmin(), a.any(0), a.all(1)]),
    Case("Array.clip", lambda xp, a: [a.clip(1, 2), a.clip(max=1), a.round(), a.conjugate()], dtypes=REAL),
    Case("Array.sort", lambda xp, a: in_place(a), reads_device=True),
    Case(
        "Array.argsort",
        lambda xp, a: [
            a.argsort(stable=True),
            xp.sort(a[0]).searchsorted(a),
            a[0, a[0].argpartition(3)[3:4]],
        ],
        reads_device=True,
    ),
    Case(
        "Array.take",
        lambda xp, a, i: [a.take(i, axis=1), a.nonzero(), a.compress(i > 0, axis=0), i.choose(a[:, :3])],
        (Values(), np.array([2, 0, 1])),
        reads_device=True,
        slopes=Slopes(unrecordable="nonzero"),
    ),
    Case(
        "Array.choose",
        lambda xp, a, i: [i.choose(a[0], a[1]), a],
        (Values((2, 3)), np.array([1, 0, 1])),
        reads_device=True,
    ),
    Case(
        "array2string",
        lambda xp, a: xp.array2string(a, precision=2, separator=";"),
        dtypes=("float32", "int64", "complex128"),
        reads_device=True,
        slopes=Slopes(unrecordable="array2string"),
    ),
]
