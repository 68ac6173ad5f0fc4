"""Searches and sets, each beside NumPy's."""

import numpy as np

from ._table import _Table


def _sorted(count):
    return lambda rng: np.sort(rng.uniform(1, 9, count))


def _labels(count, kinds):
    return lambda rng: rng.integers(0, kinds, count)


_SETS = "i8", _labels(10**5, 10**5), _labels(10**5, 10**5)


class Search(_Table):
    cases = {
        "searchsorted 8": (lambda xp, a, v: xp.searchsorted(a, v), "f8", _sorted(1000), 8),
        "searchsorted 1e5 in 1e3": (lambda xp, a, v: xp.searchsorted(a, v), "f8", _sorted(1000), 10**5),
        "searchsorted 1e5 in 1e6": (lambda xp, a, v: xp.searchsorted(a, v), "f8", _sorted(10**6), 10**5),
        "searchsorted sorted 1e5": (
            lambda xp, a, v: xp.searchsorted(a, v),
            "f8",
            _sorted(10**5),
            _sorted(10**5),
        ),
        "digitize 1e5 in 10": (lambda xp, x, bins: xp.digitize(x, bins), "f8", 10**5, _sorted(10)),
    }


class Sets(_Table):
    cases = {
        "isin 1e5 in 3": (lambda xp, a, b: xp.isin(a, b), "f8", 10**5, 3),
        "isin 1e5 in 20": (lambda xp, a, b: xp.isin(a, b), "f8", 10**5, 20),
        "isin 1e5 in 50": (lambda xp, a, b: xp.isin(a, b), "f4", 10**5, 50),
        "isin 1e5 in 1e4": (lambda xp, a, b: xp.isin(a, b), "f8", 10**5, 10**4),
        "isin int64 1e5 in 1e5": (lambda xp, a, b: xp.isin(a, b), *_SETS),
        "unique 1e5": (lambda xp, a: xp.unique(a), "f8", 10**5),
        "unique 1e5 of 10": (lambda xp, a: xp.unique(a), "i8", _labels(10**5, 10)),
        "unique rows 1e4x3": (lambda xp, a: xp.unique(a, axis=0), "i8", _labels((10**4, 3), 10)),
        "unique_all 1e5": (lambda xp, a: xp.unique_all(a), "f8", 10**5),
        "unique_counts 1e5": (lambda xp, a: xp.unique_counts(a), "i8", _labels(10**5, 1000)),
        "unique_inverse 1e5": (lambda xp, a: xp.unique_inverse(a), "i8", _labels(10**5, 1000)),
        "unique_values 1e5": (lambda xp, a: xp.unique_values(a), "f4", 10**5),
        "intersect1d 1e5": (lambda xp, a, b: xp.intersect1d(a, b), *_SETS),
        "union1d 1e5": (lambda xp, a, b: xp.union1d(a, b), *_SETS),
        "setdiff1d 1e5": (lambda xp, a, b: xp.setdiff1d(a, b), *_SETS),
        "setxor1d 1e5": (lambda xp, a, b: xp.setxor1d(a, b), *_SETS),
    }
