"""Sorting and selection, each beside NumPy's."""

import numpy as np

from ._table import _Table

N = 10**6


def _normal(dtype, shape=N):
    return lambda rng: rng.normal(size=shape).astype(dtype)


def _integers(dtype):
    return lambda rng: rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, N, dtype)


def _few(rng):
    return rng.integers(0, 10, N) / 7


def _sort(xp, a):
    return xp.sort(a)


def _top_ten(xp, a):
    if xp is not np:
        return xp.top_k(a, 10)
    indices = np.argpartition(a, -10)[-10:]
    indices = indices[np.argsort(-a[indices])]
    return a[indices], indices


class Sort(_Table):
    cases = {
        "sort 8": (_sort, "f8", 8),
        "sort 1e3": (_sort, "f8", 1000),
        "sort 1e6": (_sort, "f8", _normal("f8")),
        "sort float32 1e6": (_sort, "f4", _normal("f4")),
        "sort int64 1e6": (_sort, "i8", _integers("i8")),
        "sort int32 1e6": (_sort, "i4", _integers("i4")),
        "sort int16 1e6": (_sort, "i2", _integers("i2")),
        "sort sorted 1e6": (_sort, "f8", lambda rng: np.arange(N) / 7),
        "sort reversed 1e6": (_sort, "f8", lambda rng: np.arange(N, 0, -1) / 7),
        "sort ten values 1e6": (_sort, "f8", _few),
        "sort short rows": (_sort, "f8", (10**5, 8)),
        "sort columns 1000^2": (lambda xp, a: xp.sort(a, axis=0), "f8", (1000, 1000)),
        "sort_complex 1e5": (lambda xp, a: xp.sort_complex(a), "c16", 10**5),
        "argsort 1e6": (lambda xp, a: xp.argsort(a), "f8", _normal("f8")),
        "stable argsort 1e6": (lambda xp, a: xp.argsort(a, stable=True), "f8", _normal("f8")),
        "stable argsort uint8 1e6": (lambda xp, a: xp.argsort(a, stable=True), "u1", _integers("u1")),
        "lexsort 1e6": (lambda xp, a, b: xp.lexsort((a, b)), "f8", N, _few),
    }


class Select(_Table):
    cases = {
        "partition 1e6": (lambda xp, a: xp.partition(a, N // 3), "f8", N),
        "argpartition 1e6": (lambda xp, a: xp.argpartition(a, N // 3), "f8", N),
        "top ten 1e6": (_top_ten, "f8", N),
        "median 1e6": (lambda xp, a: xp.median(a), "f8", N),
        "median short columns": (lambda xp, a: xp.median(a, axis=0), "f8", (9, 10**5)),
    }
