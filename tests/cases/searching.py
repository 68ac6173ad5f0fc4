"""Searching sorted values, and sets."""

from dataclasses import replace

import numpy as np

from tests.support.cases import ORDERED, Case, Slopes, Values

KEYS = Values(nans=True)
#: Indices, by which the inputs get repeated values and rows.
REPEATS = np.random.default_rng(0).integers(0, 20, (3, 15))
OTHERS = np.random.default_rng(1).integers(10, 30, 17)
POOL = Values((30,), -40, 40, nans=True)


def _searchsorted(xp, a, v):
    ordered = xp.sort(a)
    return [
        xp.searchsorted(ordered, v),
        xp.searchsorted(ordered, a, "right"),
        xp.searchsorted(a, v[0, 0], sorter=xp.argsort(a)),
    ]


def _digitize(xp, x, bins):
    rising = xp.sort(bins)
    return [xp.digitize(x, rising), xp.digitize(bins, rising[::-1], right=True)]


def _isin(xp, pool, picks, others):
    x = pool[picks]
    return [xp.isin(x, pool[others]), xp.isin(x, pool[:3], invert=True)]


def _unique(xp, pool, picks):
    x = pool[picks]
    return [xp.unique(x), xp.unique(x, True, True, True), xp.unique(x, return_inverse=True)]


def _standard(xp, pool, picks):
    x = pool[picks]
    return [xp.unique_all(x), xp.unique_counts(x), xp.unique_inverse(x), xp.sort(xp.unique_values(x))]


def _sets(xp, pool, picks, others):
    a, b = pool[picks], pool[others]
    return [f(a, b) for f in (xp.union1d, xp.intersect1d, xp.setdiff1d, xp.setxor1d)] + [
        xp.intersect1d(a, b, return_indices=True)
    ]


_NO_NANS = replace(POOL, nans=False)

CASES = [
    Case("searchsorted", _searchsorted, (Values((50,), nans=True), KEYS)),
    Case("digitize", _digitize, (KEYS, Values((9,))), ORDERED, reads_device=True),
    Case("isin", _isin, (POOL, REPEATS, OTHERS)),
    Case("unique", _unique, (POOL, REPEATS), reads_device=True, slopes=Slopes(unrecordable="unique")),
    Case(
        "unique",
        lambda xp, a, picks: xp.unique(a[:, picks[0]], True, True, True, axis=1),
        (Values((2, 20, 2)), REPEATS),
        reads_device=True,
        label="slices",
        slopes=Slopes(unrecordable="unique"),
    ),
    Case(
        "unique_all unique_counts unique_inverse unique_values",
        _standard,
        (_NO_NANS, REPEATS),
        reads_device=True,
        slopes=Slopes(unrecordable="unique_all"),
    ),
    Case(
        "union1d intersect1d setdiff1d setxor1d",
        _sets,
        (POOL, REPEATS, OTHERS),
        reads_device=True,
        slopes=Slopes(unrecordable="union1d"),
    ),
]
