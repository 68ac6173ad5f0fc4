"""Sorting, selection and the median."""

import numpy as np

from tests.support.cases import Case, Values

#: Lines along the first axis are ranked side by side, and those along the last take the vector sort.
WITH_NANS = (Values((5, 150), nans=True),)


def _descending_order(a):
    """Reversing a stable sort of the reversed lines keeps ties in order."""
    return a.shape[-1] - 1 - np.argsort(a[..., ::-1], stable=True)[..., ::-1]


def _partitioned(xp, a):
    selected = xp.partition(a, [20, -3])
    return [selected[:, 20], selected[:, -3], xp.sort(selected[:, :20]), xp.partition(a, 2, axis=0)[2]]


def _top(a):
    largest, smallest = _descending_order(a)[:, :7], np.argsort(a, axis=0, stable=True)[:2]
    return [np.take_along_axis(a, largest, 1), largest, np.take_along_axis(a, smallest, 0), smallest]


def _complex_sorted(xp, a):
    found = xp.sort_complex(a)
    return found if a.dtype in (np.float64, np.complex128) else xp.astype(found, np.complex64)


CASES = [
    Case("sort", lambda xp, a: [xp.sort(a), xp.sort(a, 0, "stable"), xp.sort(a, axis=None)], WITH_NANS),
    Case(
        "sort",
        lambda xp, a: [xp.sort(a, descending=True), xp.argsort(a, stable=True, descending=True)],
        WITH_NANS,
        reference=lambda a: [np.sort(a)[:, ::-1], _descending_order(a)],
        label="descending",
    ),
    Case("argsort", lambda xp, a: [xp.argsort(a, axis, stable=True) for axis in (0, -1, None)], WITH_NANS),
    Case(
        "lexsort",
        lambda xp, a, b: [xp.lexsort((a, b)), xp.lexsort((b, a), axis=0), xp.lexsort(a)],
        (Values(), np.arange(111, dtype=np.int32).reshape(3, 37) % 2),
    ),
    Case("sort_complex", _complex_sorted),
    Case("partition", _partitioned, WITH_NANS),
    Case(
        "argpartition",
        lambda xp, a: [xp.argpartition(a, [20, -3])[:, 20::127], xp.argpartition(a, 2, axis=0)[2]],
        WITH_NANS,
        reference=lambda a: [np.argsort(a, stable=True)[:, 20::127], np.argsort(a, 0, stable=True)[2]],
    ),
    Case(
        "top_k",
        lambda xp, a: [xp.top_k(a, 7), xp.top_k(a, 2, axis=0, mode="smallest")],
        WITH_NANS,
        reference=_top,
    ),
    Case(
        "median",
        lambda xp, a: [xp.median(a), xp.median(a, axis=1), xp.median(a, (2, 0), keepdims=True)],
        (Values((3, 5, 14)),),
        epsilons=1,
        floats_integers=True,
    ),
]
