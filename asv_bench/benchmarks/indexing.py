"""Indexing by arrays and masks, each beside NumPy's."""

import numpy as np

from ._table import _Table

N = 10**5


def _integers(below, shape, dtype="i8"):
    return lambda rng: rng.integers(0, below, shape).astype(dtype)


def _mask(shape, share=0.5):
    return lambda rng: rng.random(shape) < share


def _assign(xp, a, index, values):
    a[index] = values


def _fill(xp, a, index):
    a[index] = 2


def _assign_columns(xp, a, j, values):
    a[:, j] = values


def _scatter_sum(xp, a, i, values):
    if xp is not np:
        return xp.scatter_reduce(a, i, values)
    totals = a.copy()
    np.add.at(totals, i, values)
    return totals


def _add_at(xp, a, i, values):
    xp.add.at(a, i, values)


def _one_in_two(rng):
    return np.arange(10 * N) % 2 == rng.integers(0, 2, 5 * N).repeat(2)


class Gather(_Table):
    cases = {
        "gather 8": (lambda xp, a, i: a[i], "f8", 8, _integers(8, 8)),
        "gather 1e5": (lambda xp, a, i: a[i], "f8", N, _integers(N, N)),
        "gather 1e6": (lambda xp, a, i: a[i], "f8", 10 * N, _integers(10 * N, 10 * N)),
        "gather by int32 1e5": (lambda xp, a, i: a[i], "f4", N, _integers(N, N, "i4")),
        "byte table 1e6": (lambda xp, a, i: a[i], "u1", 256, _integers(256, 10 * N, "u1")),
        "rows of 3": (lambda xp, a, i: a[i], "f8", (N, 3), _integers(N, N)),
        "rows of 64": (lambda xp, a, i: a[i, :], "f8", (5000, 64), _integers(5000, 5000)),
        "rows of 2000": (lambda xp, a, i: a[i, :], "f8", (500, 2000), _integers(500, 500)),
        "columns": (lambda xp, a, j: a[:, j], "f8", (1000, 1000), _integers(1000, 500)),
        "two columns": (lambda xp, a, j: a[:, j], "f8", (N, 5), _integers(5, 2)),
        "points 8": (lambda xp, a, i, j: a[i, j], "f8", (8, 8), _integers(8, 8), _integers(8, 8)),
        "points 1e5": (lambda xp, a, i, j: a[i, j], "f8", (300, 300), _integers(300, N), _integers(300, N)),
        "mesh 500^2": (lambda xp, a, i: a[i[:, None], i], "f8", (500, 500), _integers(500, 500)),
        "take 1e5": (lambda xp, a, i: xp.take(a, i), "f8", N, _integers(N, N)),
        "take wrap 1e5": (lambda xp, a, i: xp.take(a, i, mode="wrap"), "f8", N, _integers(2 * N, N)),
        "take rows of 3": (lambda xp, a, i: xp.take(a, i, axis=0), "f8", (N, 3), _integers(N, N)),
        "take_along_axis": (
            lambda xp, a, i: xp.take_along_axis(a, i, 1),
            "f8",
            (300, 300),
            _integers(300, (300, 300)),
        ),
        "choose 1e5": (lambda xp, i, a, b: xp.choose(i, [a, b, 0.0]), "f8", _integers(3, N), N, N),
    }


class Mask(_Table):
    cases = {
        "mask 8": (lambda xp, a, m: a[m], "f8", 8, _mask(8)),
        "mask 1e6": (lambda xp, a, m: a[m], "f8", 10 * N, _mask(10 * N)),
        "mask float32 1e6": (lambda xp, a, m: a[m], "f4", 10 * N, _mask(10 * N)),
        "mask bytes 1e6": (lambda xp, a, m: a[m], "u1", 10 * N, _mask(10 * N)),
        "sparse mask 1e6": (lambda xp, a, m: a[m], "f8", 10 * N, _mask(10 * N, 0.001)),
        "full mask 1e6": (lambda xp, a, m: a[m], "f8", 10 * N, _mask(10 * N, 1)),
        "masked rows": (lambda xp, a, m: a[m], "f8", (1800, 64), _mask(1800, 0.1)),
        "compress 1e6": (lambda xp, a, m: xp.compress(m, a), "f8", 10 * N, _mask(10 * N)),
        "extract 1000^2": (lambda xp, a, m: xp.extract(m, a), "f8", (1000, 1000), _mask((1000, 1000))),
        "flatnonzero 1e6": (lambda xp, m: xp.flatnonzero(m), "?", _mask(10 * N)),
        "nonzero 8": (lambda xp, m: xp.nonzero(m), "?", _mask(8)),
        "nonzero 1000^2": (lambda xp, m: xp.nonzero(m), "?", _mask((1000, 1000))),
        "argwhere 1000^2": (lambda xp, a: xp.argwhere(a), "f8", (1000, 1000)),
    }


class Scatter(_Table):
    cases = {
        "scatter 8": (_assign, "f8", 8, _integers(8, 8), 8),
        "scatter 1e5": (_assign, "f8", N, _integers(N, N), N),
        "fill 1e5": (_fill, "f8", N, _integers(N, N)),
        "scatter rows of 64": (_assign, "f8", (5000, 64), _integers(5000, 5000), (5000, 64)),
        "scatter columns": (_assign_columns, "f8", (1000, 1000), _integers(1000, 500), (1000, 500)),
        "masked fill 8": (_fill, "f8", 8, _mask(8)),
        "masked fill 1e6": (_fill, "f8", 10 * N, _mask(10 * N)),
        "sparse masked fill 1e6": (_fill, "f8", 10 * N, _mask(10 * N, 0.001)),
        "masked values 1e6": (_assign, "f8", 10 * N, _one_in_two, 5 * N),
        "put 1e5": (lambda xp, a, i, v: xp.put(a, i, v), "f8", N, _integers(N, N), N),
        "put_along_axis": (
            lambda xp, a, i: xp.put_along_axis(a, i, 0, 1),
            "f8",
            (300, 300),
            _integers(300, (300, 300)),
        ),
        "putmask 1e5": (lambda xp, a, m, v: xp.putmask(a, m, v), "f8", N, _mask(N), N),
        "place 1e5": (lambda xp, a, m, v: xp.place(a, m, v), "f8", N, _mask(N), 7),
        "copyto 1e5": (lambda xp, a, m, v: xp.copyto(a, v, where=m), "f8", N, _mask(N), N),
    }


class Bin(_Table):
    cases = {
        "bincount 1e5": (lambda xp, i: xp.bincount(i), "i8", _integers(1000, N)),
        "bincount 1800": (lambda xp, i: xp.bincount(i), "i8", _integers(10, 1800)),
        "weighted bincount 1e5": (lambda xp, i, w: xp.bincount(i, w), "f8", _integers(1000, N), N),
        "add.at 1e5": (_add_at, "f8", 1000, _integers(1000, N), N),
        "add.at int64 1e5": (_add_at, "i8", 1000, _integers(1000, N), N),
        "add.at rows of 64": (_add_at, "f8", (10, 64), _integers(10, 1800), (1800, 64)),
        "maximum.at 1e5": (lambda xp, a, i, v: xp.maximum.at(a, i, v), "f8", 1000, _integers(1000, N), N),
        "scatter_reduce 1e5": (_scatter_sum, "f8", 1000, _integers(1000, N), N),
        "unravel_index 1e5": (lambda xp, i: xp.unravel_index(i, (50, 40, 50)), "i8", _integers(N, N)),
        "ravel_multi_index 1e5": (
            lambda xp, i: xp.ravel_multi_index((i, i, i), (50, 50, 50)),
            "i8",
            _integers(50, N),
        ),
    }
