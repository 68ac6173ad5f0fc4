"""Indexing by arrays and masks."""

import numpy as np

from tests.support.cases import INEXACT, INTEGERS, ORDERED, Case, Slopes, Values

_RNG = np.random.default_rng(5)
COLUMNS = np.array([5, -1, 0, 5, 36, -37, 12])
ALONG = _RNG.integers(-37, 37, (3, 9))
MASK = _RNG.random((3, 37)) < 0.4
ROWS = np.array([2, 0, 2, 2])
A = Values()


def _after(write):
    """Return the call that gives its first input, once `write` has changed it."""

    def call(xp, a, *rest):
        write(xp, a, *rest)
        return a

    return call


def _assign(xp, a, j, mask, values):
    a[:, j] = values
    a[mask] = 1
    a[[2, 0], j[:2]] = values[1:3]


def _scatter_reduce(reduce):
    def call(xp, x, i, values):
        return [xp.scatter_reduce(x, i, values, reduce=reduce, include_self=x_too) for x_too in (True, False)]

    def reference(x, i, values):
        if x.dtype == bool and reduce not in ("max", "min"):
            x, values = x.astype(int), values.astype(int)
        results = x.copy(), x.copy()
        for row in set(i):
            terms = np.concatenate([x[row][None], values[i == row]])
            for result, used in zip(results, (terms, terms[1:]), strict=True):
                result[row] = getattr(np, reduce)(used, axis=0)
        return results

    dtypes = {"max": ORDERED, "min": ORDERED, "mean": (*INEXACT, *INTEGERS)}.get(reduce, Case.dtypes)
    inputs = Values(low=-3, high=3), ROWS, Values((4, 37), low=-3, high=3, nans=reduce in ("max", "min"))
    exact = reduce == "mean"
    return Case("scatter_reduce", call, inputs, dtypes, reference, 4, reads_device=exact, label=reduce)


CASES = [
    Case(
        "Array.__getitem__", lambda xp, a, j: [a[:, j], a[[2, 0], None, j[:2]]], (A, COLUMNS), label="arrays"
    ),
    Case(
        "Array.__getitem__",
        lambda xp, a, m: [a[m], a.T[m[0]], a[1:, m[1]]],
        (A, MASK),
        reads_device=True,
        label="masks",
    ),
    Case("Array.__setitem__", _after(_assign), (A, COLUMNS, MASK, Values((7,))), label="arrays"),
    Case(
        "take",
        lambda xp, a, j: [
            xp.take(a, j, 1),
            xp.take(a, j),
            xp.take(a, j, 0, mode="wrap"),
            xp.take(a, j, 0, mode="clip"),
        ],
        (A, COLUMNS),
    ),
    Case(
        "take_along_axis",
        lambda xp, a, j: [
            xp.take_along_axis(a, j),
            xp.take_along_axis(a.T, j.T[:, :1], 0),
            xp.take_along_axis(a, j[0], None),
        ],
        (A, ALONG),
    ),
    Case("put", _after(lambda xp, a, j, v: xp.put(a.T, j, v, mode="wrap")), (A, 7 * ALONG, Values((4,)))),
    Case(
        "put_along_axis", _after(lambda xp, a, j, v: xp.put_along_axis(a, j, v, 1)), (A, ALONG, Values((9,)))
    ),
    Case("putmask", _after(lambda xp, a, m, v: xp.putmask(a, m, v)), (A, MASK, Values((5,)))),
    Case("place", _after(lambda xp, a, m, v: xp.place(a, m, v)), (A, MASK, Values((5,))), reads_device=True),
    Case("copyto", _after(lambda xp, a, m, v: xp.copyto(a, v, where=m)), (A, MASK, Values((37,)))),
    Case(
        "compress extract",
        lambda xp, a, m: [
            xp.compress(m[0, :30], a, 1),
            xp.compress(m[0], a),
            xp.extract(m, a),
            xp.extract(m.T, a),
        ],
        (A, MASK),
        reads_device=True,
    ),
    Case(
        "choose",
        lambda xp, a, i: [xp.choose(i, [a[0], a, a[1]], mode=mode) for mode in ("wrap", "clip")],
        (A, _RNG.integers(-4, 5, (3, 37))),
    ),
    Case(
        "nonzero flatnonzero argwhere",
        lambda xp, a: [xp.nonzero(a), xp.nonzero(a[1]), xp.flatnonzero(a.T), xp.argwhere(a)],
        (Values(low=-1, high=1, nans=True),),
        ("int32", *(x for x in Case.dtypes if x != "int32")),
        reads_device=True,
        slopes=Slopes(unrecordable="nonzero"),
    ),
    Case("ix_", lambda xp, a, i, j: [xp.ix_(i, j), a[xp.ix_(i, j)]], (A, ROWS, COLUMNS)),
    Case(
        "unravel_index",
        lambda xp, i: [xp.unravel_index(i, (4, 5, 6)), xp.unravel_index(i, (4, 30), order="F")],
        (Values(low=0, high=119),),
        INTEGERS,
        reads_device=True,
    ),
    Case(
        "ravel_multi_index",
        lambda xp, i: [
            xp.ravel_multi_index(i, (5, 6, 7)),
            xp.ravel_multi_index((i[0], i[1]), (2, 3), mode=("wrap", "clip"), order="F"),
        ],
        (Values(low=0),),
        INTEGERS,
        reads_device=True,
    ),
    Case(
        "bincount",
        lambda xp, i, w: [xp.bincount(i), xp.bincount(i, w, minlength=50)],
        (Values((37,), low=0), _RNG.random(37).astype("float32")),
        (*INTEGERS, "bool"),
        reads_device=True,
        slopes=Slopes(unrecordable="bincount"),
    ),
    *map(_scatter_reduce, ("sum", "prod", "mean", "max", "min")),
    Case("add.at", _after(lambda xp, a, i, v: xp.add.at(a, i, v)), (A, ROWS, Values((4, 37)))),
    Case(
        "maximum.at",
        _after(lambda xp, a, j, v: xp.maximum.at(a, (1, j), v)),
        (A, COLUMNS, Values((7,))),
        ORDERED,
    ),
]
